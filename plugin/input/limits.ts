import { InputError } from "../app/errors.ts";
import { errorAt, type Source } from "./source.ts";

export const MAX_BYTES = 32 * 1024 * 1024;
export const MAX_DEPTH = 200;
/** A cluster stores no object that is larger, and js-yaml cannot print text that is much longer. */
export const MAX_SCALAR_LENGTH = 1.5 * 1024 * 1024;
const MAX_LINES = 1_000_000;
const MAX_ENTRIES = 1_000_000;
/**
 * A limit on the sum of all lines' depths. Output is indented by depth, so a small but deep input could make a huge
 * one.
 */
const MAX_LEVELS = 20_000_000;
/** js-yaml takes about 40 bytes for each level of the object that it is printing. */
export const MAX_OBJECT_LEVELS = 4_000_000;

/** What one command's input may still use of each limit. An alias is charged for what it expands to. */
export interface Budget {
  lines: number;
  entries: number;
  characters: number;
  /** The sum of the depths of all lines. */
  levels: number;
}

export function fullBudget(): Budget {
  return { lines: MAX_LINES, entries: MAX_ENTRIES, characters: MAX_BYTES, levels: MAX_LEVELS };
}

export const TOO_DEEP = `maps and lists are nested deeper than the limit of ${MAX_DEPTH} levels`;
export const TOO_MUCH_NESTING =
  "too many values are nested this deep: their depths add up to more than the limit of 4 million in one object, or 20 million in all";
export const TOO_EXPANDED = "aliases expand the input past the limit of 32 MiB or a million keys and items";

export function tooLarge(file: string): InputError {
  return new InputError(`${file}: the input is larger than the limit of 32 MiB; split it into several apps`);
}

/** Each key and item has one of these, so counting them bounds the parser's memory before it runs. */
const ENTRY_MARK = /[,[{]|[-?:](?=\s)/g;

/** Line breaks and escapes. The parser allocates a piece of string for each, so they are counted too. */
const LINE_MARK = /\r\n?|\n|\\.|''/g;

function chargeMarks(budget: Budget, field: keyof Budget, mark: RegExp, source: Source, limit: string): void {
  const problem = `the input passes the limit of ${limit} here; split it into several apps`;
  mark.lastIndex = 0;
  while (mark.test(source.text)) if (--budget[field] < 0) throw errorAt(source, mark.lastIndex - 1, problem);
}

export function charge(budget: Budget, source: Source): void {
  budget.characters -= source.text.length;
  if (budget.characters < 0) throw tooLarge(source.file);
  chargeMarks(budget, "lines", LINE_MARK, source, "a million lines");
  chargeMarks(budget, "entries", ENTRY_MARK, source, "a million keys and items");
}

export function isSpent(budget: Budget): boolean {
  return Object.values(budget).some((left) => left < 0);
}

/** Reads to the end, or stops at the limit: a pipe or a download may never end. */
export async function readBytes(stream: AsyncIterable<Uint8Array>, file: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > MAX_BYTES) throw tooLarge(file);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
