import { InputError } from "../errors.ts";
import { errorAt, type Source } from "./source.ts";

export const MAX_BYTES = 32 * 1024 * 1024;
export const MAX_DEPTH = 200;
const MAX_ENTRIES = 1_000_000;

/** What is left for one command's whole input. Aliases are charged for what they expand to. */
export interface Budget {
  entries: number;
  characters: number;
}

export function fullBudget(): Budget {
  return { entries: MAX_ENTRIES, characters: MAX_BYTES };
}

export const TOO_DEEP = `maps and lists are nested deeper than the limit of ${MAX_DEPTH} levels`;
export const TOO_EXPANDED = "aliases expand the input past the limit of 32 MiB or a million keys and items";

export function tooLarge(file: string): InputError {
  return new InputError(`${file}: the input is larger than the limit of 32 MiB; split it into several apps`);
}

/** Each key and item has one of these, so counting them bounds the parser's memory before it runs. */
const ENTRY_MARK = /[,[{]|[-?:](?=\s)/g;

export function charge(budget: Budget, source: Source): void {
  budget.characters -= source.text.length;
  if (budget.characters < 0) throw tooLarge(source.file);
  const mark = new RegExp(ENTRY_MARK);
  while (mark.test(source.text)) {
    if (--budget.entries >= 0) continue;
    const problem = "the input passes the limit of a million keys and items here; split it into several apps";
    throw errorAt(source, mark.lastIndex - 1, problem);
  }
}
