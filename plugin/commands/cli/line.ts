import yargs, { type Options } from "yargs";
import type { Flags } from "./command.ts";
import { type FlagUse, longName, respell } from "./spelling.ts";

/** A command line, split but not yet checked: help and completion also work on a line with mistakes. */
export interface Line {
  words: string[];
  /** The words after `--`. */
  trailing: string[];
  /** By field, the text of each use of a flag. `--no-wait` is "false". */
  texts: Record<string, string[]>;
  uses: FlagUse[];
}

const AS_IN_KUBECTL = {
  "camel-case-expansion": false,
  // A flag that needs a value takes the next word, whatever that looks like.
  "nargs-eats-options": true,
  "parse-positional-numbers": false,
  "populate--": true,
};

export function splitLine(argv: readonly string[], flags: Flags): Line {
  const { words, uses } = respell(argv, flags);
  // Every value stays text: yargs would make 1.1 of "1.10", and false of "True".
  const options = Object.keys(flags).map((field): [string, Options] => [
    longName(field, ""),
    { type: "string", nargs: 1 },
  ]);
  const parsed = yargs(words)
    .parserConfiguration(AS_IN_KUBECTL)
    .help(false)
    .version(false)
    .options(Object.fromEntries(options))
    .parseSync();
  const textsOf = (name: string): string[] => [parsed[name] ?? []].flat().map(String);
  const texts = Object.fromEntries(Object.keys(flags).map((field) => [field, textsOf(longName(field, ""))]));
  return { words: textsOf("_"), trailing: textsOf("--"), texts, uses };
}
