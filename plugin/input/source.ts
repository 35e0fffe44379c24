import { InputError } from "../errors.ts";

/** A file's text, or the part of it that holds one document. */
export interface Source {
  file: string;
  /** The whole file. */
  whole: string;
  /** The part, which starts at `start` in `whole`. */
  text: string;
  start: number;
}

/** "app.yaml:9:3", for an offset in the part. */
export function position({ file, whole, start }: Source, offset: number): string {
  const end = start + offset;
  let [line, lineStart] = [1, 0];
  for (let at = whole.indexOf("\n"); at !== -1 && at < end; at = whole.indexOf("\n", at + 1)) {
    line++;
    lineStart = at + 1;
  }
  return `${file}:${line}:${end - lineStart + 1}`;
}

/** The problem must not quote the input's values: any of them may be a secret. */
export function errorAt(source: Source, offset: number, problem: string): InputError {
  return new InputError(`${position(source, offset)}: ${problem}`);
}
