import { placeOf, type Source } from "./source.ts";

const SEPARATOR = /(?<=^|\n)\uFEFF?---[ \t]*(?:#[^\n]*)?(?:\n|$)/g;
const DIRECTIVES = /^%YAML 1\.\d *\n$/;

/** Where each object of a JSON stream starts and ends, if that is all that the text holds. */
function jsonRanges(text: string): [number, number][] | undefined {
  const ranges: [number, number][] = [];
  let [depth, start, inString] = [0, 0, false];
  for (let at = 0; at < text.length; at++) {
    const character = text[at] ?? "";
    if (inString) {
      if (character === "\\") at++;
      else if (character === '"') inString = false;
    } else if (character === "{") {
      if (depth++ === 0) start = at;
    } else if (depth === 0) {
      if (!" \t\n".includes(character)) return undefined;
    } else if (character === '"') inString = true;
    else if (character === "}" && --depth === 0) ranges.push([start, at + 1]);
  }
  return depth === 0 ? ranges : undefined;
}

function* yamlRanges(text: string): Generator<[number, number]> {
  let start = 0;
  for (const { index, 0: separator } of text.matchAll(SEPARATOR)) {
    // Directives belong to the document after them, and say nothing that kubectl heeds.
    if (index > start && !DIRECTIVES.test(text.slice(start, index))) yield [start, index];
    start = index + separator.length;
  }
  yield [start, text.length];
}

/** Like kubectl, cuts a file into documents before it parses any of them. */
export function* splitDocuments(whole: Source): Generator<Source> {
  let [previous, previousStart] = [whole, 0];
  for (const [start, end] of jsonRanges(whole.text) ?? yamlRanges(whole.text)) {
    const place = placeOf({ ...previous, text: whole.text.slice(previousStart, start) }, start - previousStart);
    [previous, previousStart] = [{ file: whole.file, text: whole.text.slice(start, end), ...place }, start];
    yield previous;
  }
}
