import type { Flag, Flags } from "./command.ts";

/** One flag as it was typed, so that an error can quote it. */
export interface FlagUse {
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

/**
 * Rewrites each flag as `--NAME VALUE`, for the habits that no setting of yargs reads as kubectl does: `-nprod`,
 * `--dry_run`, `--wait=True`, and a boolean that leaves the next word alone, even `false`. An unknown flag, or one that
 * lacks its value, is only noted: yargs would refuse the whole line, and not say how the flag was typed.
 */
export function respell(argv: readonly string[], flags: Flags): { words: string[]; uses: FlagUse[] } {
  const rest = [...argv];
  const uses: FlagUse[] = [];

  function rewrite(word: string): string[] {
    const [, typed, equals, attached = ""] = /^(--[^=]*|-.)(=?)(.*)$/s.exec(word) ?? [];
    if (!typed) return [word];
    const [field, flag] = Object.entries(flags).find((entry) => isSpelling(typed, ...entry)) ?? [];
    if (field && flag?.type === "boolean") {
      const text = equals ? attached : "true";
      uses.push({ typed, field, flag, text, next: equals ? undefined : rest[0] });
      const furtherLetters = attached && !equals ? rewrite(`-${attached}`) : [];
      return [longName(field), NEGATED.test(typed) ? String(FALSE.test(text)) : text, ...furtherLetters];
    }
    const text = flag && (equals || attached ? attached : rest.shift());
    uses.push({ typed, field, flag, text });
    return field && text !== undefined ? [longName(field), text] : [];
  }

  const words: string[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift())
    words.push(...(word === "--" ? [word, ...rest.splice(0)] : rewrite(word)));
  return { words, uses };
}
