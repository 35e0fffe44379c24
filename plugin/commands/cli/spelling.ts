import yargs, { type Options } from "yargs";
import type { Flag, Flags } from "./command.ts";

/** One flag as it was typed, so that an error can quote it. */
interface FlagUse {
  /** Without its value: "-n", "--no-wait". */
  typed: string;
  /** Both are absent if there is no such flag. */
  field?: string;
  flag?: Flag;
  /** Absent if the line ends where the value should be. */
  text?: string;
  /** The word after a boolean that has no `=`. It is not the flag's value. */
  next?: string;
}

/** A command line, split but not yet checked: help and completion also work on a line with mistakes. */
export interface Line {
  words: string[];
  /** The words after `--`. */
  trailing: string[];
  /** By field, the text of each use of a flag. `--no-wait` is "false". */
  texts: Record<string, string[]>;
  uses: FlagUse[];
}

export const TRUE = /^(1|t|T|true|True|TRUE)$/;
export const FALSE = /^(0|f|F|false|False|FALSE)$/;
export const NEGATED = /^--no[-_]/;

/** The field `failFast` is the flag `--fail-fast`. */
export function longName(field: string, prefix = "--"): string {
  return prefix + field.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
}

/** The spelling that changes something: `--no-wait` where waiting is the default. */
export function usualSpelling(field: string, flag: Flag): string {
  return longName(field, flag.default === true ? "--no-" : "--");
}

function isSpelling(typed: string, field: string, { type, short }: Flag): boolean {
  const spellings = [longName(field), short && `-${short}`, type === "boolean" && longName(field, "--no-")];
  // kubectl reads `--dry_run` as `--dry-run`.
  return spellings.includes(typed.replaceAll("_", "-"));
}

export function splitLine(argv: readonly string[], flags: Flags): Line {
  const rest = [...argv];
  const uses: FlagUse[] = [];

  /** Rewrites a flag as `--FIELD=VALUE`, because yargs misreads `-nprod`, `-Rf` and `--wait=True`. */
  function respell(word: string): string[] {
    const [, typed, equals, attached = ""] = /^(--[^=]*|-.)(=?)(.*)$/s.exec(word) ?? [];
    if (!typed) return [word];
    const [field, flag] = Object.entries(flags).find((entry) => isSpelling(typed, ...entry)) ?? [];
    if (flag?.type === "boolean") {
      const text = equals ? attached : "true";
      uses.push({ typed, field, flag, text, next: equals ? undefined : rest[0] });
      const furtherLetters = attached && !equals ? respell(`-${attached}`) : [];
      return [`--${field}=${NEGATED.test(typed) ? FALSE.test(text) : text}`, ...furtherLetters];
    }
    // As in kubectl, a flag that needs a value takes the next word, whatever that looks like.
    const text = flag && (equals || attached ? attached : rest.shift());
    uses.push({ typed, field, flag, text });
    return text === undefined ? [] : [`--${field}=${text}`];
  }

  const respelled: string[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    respelled.push(...(word === "--" ? [word, ...rest.splice(0)] : respell(word)));
  }
  const fields = Object.keys(flags);
  // Every value stays text: yargs would make 1.1 of "1.10".
  const option: Options = { type: "string", nargs: 1 };
  const parsed = yargs(respelled)
    .parserConfiguration({ "parse-positional-numbers": false, "camel-case-expansion": false, "populate--": true })
    .help(false)
    .version(false)
    .options(Object.fromEntries(fields.map((field) => [field, option])))
    .parseSync();
  const textsOf = (field: string): string[] => [parsed[field] ?? []].flat().map(String);
  const texts = Object.fromEntries(fields.map((field) => [field, textsOf(field)]));
  return { words: textsOf("_"), trailing: textsOf("--"), texts, uses };
}
