import { InputError } from "../app/errors.ts";

export interface Position {
  file: string;
  line: number;
  column: number;
}

/** A file's text, or the part of it that holds one document, with the position where that starts. */
export interface Source extends Position {
  text: string;
}

export function wholeFile(file: string, text: string): Source {
  return { file, text, line: 1, column: 1 };
}

export function positionAt({ file, text, line, column }: Source, offset: number): Position {
  const lines = text.slice(0, offset).split("\n");
  const lastLine = lines.at(-1) ?? "";
  const lineStart = lines.length > 1 ? 1 : column;
  return { file, line: line + lines.length - 1, column: lineStart + lastLine.length };
}

/** "app.yaml:9:3" */
export function placeOf(source: Source, offset: number): string {
  const { file, line, column } = positionAt(source, offset);
  return `${file}:${line}:${column}`;
}

/** The problem must not quote the input's values: any of them may be a secret. */
export function errorAt(source: Source, offset: number, problem: string): InputError {
  return new InputError(`${placeOf(source, offset)}: ${problem}`);
}

const SEPARATOR = /(?<=^|\n)(?:%YAML 1\.\d *\n)?\uFEFF?---[ \t]*(?:#[^\n]*)?(?:\n|$)/g;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\S/g;

/** Where each object starts and ends, if the text is nothing but JSON objects one after another. */
function jsonRanges(text: string): [number, number][] | undefined {
  const ranges: [number, number][] = [];
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of text.matchAll(JSON_TOKEN)) {
    if (token === '"' || (depth === 0 && token !== "{")) return undefined;
    if (token === "{" && depth++ === 0) start = index;
    if (token === "}" && --depth === 0) ranges.push([start, index + 1]);
  }
  return depth === 0 ? ranges : undefined;
}

function* yamlRanges(text: string): Generator<[number, number]> {
  let start = 0;
  for (const { 0: separator, index } of text.matchAll(SEPARATOR)) {
    yield [start, index];
    start = index + separator.length;
  }
  yield [start, text.length];
}

/** Like kubectl, cuts a file into documents before it parses any of them. */
export function* splitDocuments(whole: Source): Generator<Source> {
  let [rest, restStart] = [whole, 0];
  for (const [start, end] of jsonRanges(whole.text) ?? yamlRanges(whole.text)) {
    rest = { ...positionAt(rest, start - restStart), text: whole.text.slice(start) };
    restStart = start;
    yield { ...rest, text: whole.text.slice(start, end) };
  }
}
