// js-yaml has no schema that reads unquoted scalars as kubectl (go-yaml v2) does. This one differs in its numbers.
import { boolYaml11Tag, CORE_SCHEMA, defineScalarTag, floatCoreTag, NOT_RESOLVED } from "js-yaml";

/** Nearly every integer is one of these, which need no bigint. */
const SHORT_DECIMAL = /^[1-9]\d{0,14}$/;
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+|0[0-7]*|[1-9]\d*)$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const FRACTION = /^\.\d+(_\d+)*([eE][-+]?\d+(_\d+)*)?$/;

function integerOf(text: string): number | bigint | typeof NOT_RESOLVED {
  if (SHORT_DECIMAL.test(text)) return Number(text);
  const [, sign, digits] = INTEGER.exec(text.replaceAll("_", "").replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits === undefined || digits.replace(/^0.?0*/, "").length > 64) return NOT_RESOLVED;
  const value = BigInt(digits.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
  if (value < -(2n ** 63n) || value >= 2n ** (sign ? 63n : 64n)) return NOT_RESOLVED;
  // Past 64 signed bits kubectl rounds too.
  return Number.isSafeInteger(Number(value)) || value >= 2n ** 63n ? Number(value) : value;
}

function floatOf(text: string): number | typeof NOT_RESOLVED {
  if (/^[-+]?\.(inf|nan)$/i.test(text)) return floatCoreTag.resolve(text, false, floatCoreTag.tagName);
  if (text.startsWith(".") && !FRACTION.test(text)) return NOT_RESOLVED;
  const digits = text.replaceAll("_", "");
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : NOT_RESOLVED;
}

function base64Of(text: string): string | typeof NOT_RESOLVED {
  const base64 = text.replaceAll("\n", "");
  const isValid = base64.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(base64);
  return isValid ? Buffer.from(base64, "base64").toString() : NOT_RESOLVED;
}

export const CORE_TAG = "tag:yaml.org,2002:";

export const KUBECTL_SCHEMA = CORE_SCHEMA.withTags(
  boolYaml11Tag,
  defineScalarTag(`${CORE_TAG}int`, {
    implicit: true,
    implicitFirstChars: [..."+-0123456789"],
    resolve: integerOf,
    identify: (value) => typeof value === "bigint" || Number.isSafeInteger(value),
  }),
  defineScalarTag(`${CORE_TAG}float`, {
    implicit: true,
    implicitFirstChars: [..."+-.0123456789"],
    resolve: floatOf,
    identify: (value) => typeof value === "number",
  }),
  defineScalarTag(`${CORE_TAG}binary`, { resolve: base64Of, identify: () => false }),
);
