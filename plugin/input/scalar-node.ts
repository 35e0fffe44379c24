import { getScalarValue, SCALAR_STYLE, type ScalarEvent } from "js-yaml";
import type { Node } from "./node.ts";
import { CURLY_QUOTED, ODD_LAYOUT, ODD_SPACE, oddSpaceProblem } from "./pasted.ts";
import { plainValue, type Scalar } from "./scalars.ts";
import { errorAt, type Source } from "./source.ts";
import { QUOTE_IT } from "./syntax-errors.ts";

export type WarnAt = (offset: number, problem: string) => void;

const FITS = new Map<string, (value: Scalar) => boolean>([
  ["int", (value): boolean => typeof value === "bigint" || Number.isInteger(value)],
  ["float", (value): boolean => typeof value === "bigint" || typeof value === "number"],
  ["bool", (value): boolean => typeof value === "boolean"],
  ["null", (value): boolean => value === null],
]);

function taggedNode(tag: string, text: string, offset: number, source: Source, warn: WarnAt): Node {
  const type = /^(?:!!|!<tag:yaml\.org,2002:)(\w+)>?$/.exec(tag)?.[1];
  if (type === "binary") {
    const base64 = text.replaceAll("\n", "");
    if (base64.length % 4 || !/^[A-Za-z\d+/]*={0,2}$/.test(base64))
      throw errorAt(source, offset, "!!binary takes base64");
    const decoded = Buffer.from(base64, "base64").toString();
    return { offset, value: decoded, text: decoded };
  }
  if (type === undefined) warn(offset, `"!" starts a tag, which is left out of the value; ${QUOTE_IT}`);
  const fits = FITS.get(type ?? "");
  const value = fits ? plainValue(text) : text;
  if (fits && !fits(value)) throw errorAt(source, offset, `this value is no !!${type}`);
  return { offset, value, text };
}

function checkPasted(text: string, offset: number, source: Source, warn: WarnAt): void {
  const odd = ODD_SPACE.test(text) ? ODD_LAYOUT.exec(text) : null;
  if (odd) throw errorAt(source, offset + odd.index, oddSpaceProblem(odd[0]));
  if (CURLY_QUOTED.test(text)) warn(offset, "curly quotes become part of the value; straight ones would not");
}

export function scalarNode(event: ScalarEvent, source: Source, warn: WarnAt): Node {
  const { style, tagStart, tagEnd, valueStart } = event;
  const text = getScalarValue(source.text, event);
  if (tagStart >= 0) return taggedNode(source.text.slice(tagStart, tagEnd), text, tagStart, source, warn);
  if (style !== SCALAR_STYLE.PLAIN) {
    const quoted = style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED;
    return { offset: Math.max(0, quoted ? valueStart - 1 : valueStart), value: text, text };
  }
  const offset = Math.max(0, valueStart);
  if (/[^ -~]/.test(text)) checkPasted(text, offset, source, warn);
  const value = plainValue(text);
  if (Number.isNaN(value)) throw errorAt(source, offset, `JSON has no infinity and no NaN; ${QUOTE_IT}`);
  return { offset, value, text };
}
