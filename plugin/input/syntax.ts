import { type Event, parseEvents, YAMLException } from "js-yaml";
import { MAX_DEPTH } from "./limits.ts";
import { errorAt, type Source } from "./source.ts";
import { explainSyntax } from "./syntax-errors.ts";

/** Each repair costs another parse. After this many characters the error is shown instead. */
const REPAIR_EFFORT = 10_000_000;
const BLOCK_ENTRY = /^(-|[\w./-]+:)\s/;

function deepestIndent(text: string): number {
  return (text.match(/^[ -]+/gm) ?? []).reduce((deepest, { length }) => Math.max(deepest, length), 0);
}

/** Rewrites, with the same meaning and on the same line, what kubectl accepts and YAML 1.2 does not. */
function repair(text: string, at: number, reason: string, indent: string): string | undefined {
  const [before, after] = [text.slice(0, at), text.slice(at)];
  // Brackets and quotes may go on at any indentation.
  if (reason === "deficient indentation") return before.slice(0, before.lastIndexOf("\n") + 1) + indent + after;
  if (after.startsWith("#") && /["'\]}|>+-]/.test(before.at(-1) ?? "")) return `${before} ${after}`;
  if (reason.startsWith("missed comma") && /^-[,\]}]/.test(after)) return `${before}"-"${after.slice(1)}`;
  if (reason === "unknown escape sequence" && after.startsWith("'")) return before.slice(0, -1) + after;
  return undefined;
}

/** The events of a document, with the text that their offsets refer to. */
export function parseSource(source: Source): { events: Event[]; source: Source } {
  let { text } = source;
  let indent: string | undefined;
  let firstDedent: number | undefined;
  for (let effort = 0; ; ) {
    try {
      return { events: parseEvents(text, { maxDepth: MAX_DEPTH }), source: { ...source, text } };
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      const at = error.mark?.position ?? 0;
      indent ??= " ".repeat(deepestIndent(text) + 1);
      effort += text.length;
      const repaired = effort < REPAIR_EFFORT ? repair(text, at, error.reason, indent) : undefined;
      if (repaired !== undefined && repaired !== text) {
        if (error.reason === "deficient indentation" && BLOCK_ENTRY.test(text.slice(at, at + 300))) {
          firstDedent ??= text.lastIndexOf("\n", at) - 1;
        }
        text = repaired;
        continue;
      }
      // An open quote or bracket swallows the lines below it, so the parser fails far from the cause.
      if (firstDedent !== undefined) {
        throw errorAt({ ...source, text }, firstDedent + 1, "a quote or bracket is still open at the end of this line");
      }
      const { offset, problem } = explainSyntax(text, at, error.reason);
      throw errorAt({ ...source, text }, offset, problem);
    }
  }
}
