// Runs js-yaml's parser, accepts what kubectl accepts beyond YAML 1.2, and explains what both refuse.
import { type Event, parseEvents, YAMLException } from "js-yaml";
import type { InputError } from "../app/errors.ts";
import { MAX_DEPTH, TOO_DEEP } from "./limits.ts";
import { errorAt, type Source } from "./source.ts";

export const QUOTE_IT = "if it is text, put it in quotes";
export const TEMPLATE = `"{{" starts a template that has not been filled in; render it first, or ${QUOTE_IT}`;

/** Text picks these up in browsers, chats and word processors. They look like a space, or like nothing. */
export const ODD_SPACE = /[\u00a0\u2000-\u200b\u202f\u205f\u2060\u3000\ufeff]/;

export function oddSpaceProblem(character: string): string {
  const code = `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  return /[\u200b\u2060\ufeff]/.test(character)
    ? `an invisible character (${code}); delete it`
    : `a no-break or other special space (${code}); type an ordinary space in its place`;
}

/** Causes that show in the text at or just above the line where the parser gave up. */
const COMMON_CAUSES: [RegExp, string | ((found: string) => string)][] = [
  [/^(```|~~~)/m, "a Markdown code fence is not YAML; delete this line and the text around the manifest"],
  [/^(<{7}|={7}|>{7})( |$)/m, "a merge conflict is not resolved"],
  [/^\s*<(!doctype|html|\?xml)/im, "this is HTML or XML, not YAML; download the raw file"],
  [/^\$ |^(kubectl|cat) .*<</m, "a shell command is not YAML; delete this line"],
  [/^(-{4,}|--|[–—]-*)$/m, 'documents are separated by exactly "---"'],
  [/(?<=^ *)\t(?=[\t ]*[^\s#])/m, "a tab indents this line; YAML takes only spaces"],
  [ODD_SPACE, oddSpaceProblem],
  [/(?<!["'$].{0,200})\{\{/, TEMPLATE],
  [/(?<=^ *)[–—•](?= )/m, 'a list item starts with a plain "-"'],
  [/(?<=^[ -]*[\w./-]+):(?=[^\s:/][^\s:]*$)/m, 'a key needs a space after its ":"'],
  [/(?<=^[ -]*[\w./-]+: +[^\s"'[{#][^#\n]{0,500}?):(?= |$)/m, `a second ":" on the line of a key; ${QUOTE_IT}`],
  [/(?<=: |- )[@`%]/, `a value cannot start with this character; ${QUOTE_IT}`],
  [/[“”‘’]/, "curly quotes are not quotes in YAML; use straight ones"],
];

/** The parser's reasons, reworded where they are obscure or could quote a value. */
const REASONS: [RegExp, string][] = [
  [/maxDepth/, TOO_DEEP],
  [/null byte|non-printable|valid JSON character/, 'a control character; delete it, or escape it in "double quotes"'],
  [/tab characters/, "a tab indents this line; YAML takes only spaces"],
  [/\btag\b/, `"!" starts a tag; ${QUOTE_IT}`],
  [/alias|anchor/, `"*" starts an alias and "&" an anchor; ${QUOTE_IT}`],
  [/escape|hexadecimal|code point/, "an unknown escape; double the backslash, or use 'single quotes'"],
  [/quoted scalar/, "a quote is opened and never closed"],
  [/within a flow collection/, 'a "[" or "{" is opened and never closed'],
  [/missed comma/, 'expected "," or the closing bracket; check the brackets and quotes up to here'],
  [/deficient/, "indent this line further than the key that it continues"],
  [
    /bad indentation|separator is expected/,
    "this does not line up with what is above it; check the indentation and the quotes",
  ],
  [
    /mapping key|implicit key/,
    'expected "key: value" on this line or the one above; check the ":" and the indentation',
  ],
];

/** The start of the last line above `offset` that is neither blank nor a comment. */
function startAbove(text: string, offset: number): number {
  let start = text.lastIndexOf("\n", offset - 1) + 1;
  while (start > 0) {
    const end = start - 1;
    start = end === 0 ? 0 : text.lastIndexOf("\n", end - 1) + 1;
    if (!/^\s*(#|$)/.test(text.slice(start, end))) break;
  }
  return start;
}

/** An error at the likely cause of what the parser refused, with its fix. */
function explainSyntax(source: Source, offset: number, reason: string): InputError {
  const { text } = source;
  const reworded = REASONS.find(([pattern]) => pattern.test(reason))?.[1] ?? reason;
  if (/maxDepth|null byte|non-printable|escape/.test(reason)) return errorAt(source, offset, reworded);
  const comment = /^\s*[{/]/.test(text) && /^ *\/[/*]/m.exec(text.slice(0, offset));
  if (comment) return errorAt(source, comment.index, "JSON has no comments; delete this one");
  const start = Math.max(startAbove(text, offset), offset - 1000);
  const nearby = text.slice(start, Math.min(`${text}\n`.indexOf("\n", offset), offset + 1000));
  for (const [pattern, problem] of COMMON_CAUSES) {
    const found = pattern.exec(nearby);
    if (found) return errorAt(source, start + found.index, typeof problem === "string" ? problem : problem(found[0]));
  }
  return errorAt(source, offset, reworded);
}

/** How many characters may be parsed again for repairs, each of which costs a parse. Past that, the error is shown. */
const REPAIR_EFFORT = 10_000_000;
const BLOCK_ENTRY = /^(-|[\w./-]+:)\s/;

function deepestIndent(text: string): number {
  return (text.match(/^[ -]+/gm) ?? []).reduce((deepest, { length }) => Math.max(deepest, length), 0);
}

/** Rewrites, with the same meaning and on the same line, what kubectl accepts and YAML 1.2 does not. */
function repair(text: string, at: number, reason: string, indent: string): string {
  const [before, after] = [text.slice(0, at), text.slice(at)];
  // Brackets and quotes may go on at any indentation.
  if (reason === "deficient indentation") return before.slice(0, before.lastIndexOf("\n") + 1) + indent + after;
  if (after.startsWith("#") && /["'\]}|>+-]/.test(before.at(-1) ?? "")) return `${before} ${after}`;
  if (reason.startsWith("missed comma") && /^-[,\]}]/.test(after)) return `${before}"-"${after.slice(1)}`;
  if (reason === "unknown escape sequence" && after.startsWith("'")) return before.slice(0, -1) + after;
  return text;
}

/** The events of a document, with the text that their offsets refer to. */
export function parseSource(written: Source): { events: Event[]; source: Source } {
  let source = written;
  let indent: string | undefined;
  let firstDedent: number | undefined;
  for (let effort = 0; ; ) {
    const { text } = source;
    try {
      return { events: parseEvents(text, { maxDepth: MAX_DEPTH }), source };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const at = error.mark?.position ?? 0;
      indent ??= " ".repeat(deepestIndent(text) + 1);
      effort += text.length;
      const repaired = effort < REPAIR_EFFORT ? repair(text, at, error.reason, indent) : text;
      if (repaired === text) {
        if (firstDedent === undefined) throw explainSyntax(source, at, error.reason);
        // An open quote or bracket swallows the lines below it, so the parser fails far from the cause.
        throw errorAt(source, firstDedent, "a quote or bracket is still open at the end of this line");
      }
      if (error.reason === "deficient indentation" && BLOCK_ENTRY.test(text.slice(at, at + 300))) {
        firstDedent ??= text.lastIndexOf("\n", at);
      }
      source = { ...source, text: repaired };
    }
  }
}
