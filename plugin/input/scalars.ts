export type Scalar = string | number | bigint | boolean | null;

/** The pattern of text that needs no quotes in block style: it starts with no indicator and holds nothing that ends it. */
export const PLAIN_TEXT = '(?:[\\w/$(+.]|--?\\w)[!-9;-~]*(?:(?::(?=[!-~])| +(?=[!"$-~]))[!-9;-~]*)*';

const WORDS = new Map<string, Scalar>([
  ...spellings("y Y yes Yes YES true True TRUE on On ON", true),
  ...spellings("n N no No NO false False FALSE off Off OFF", false),
  ...spellings("~ null Null NULL", null),
  ...spellings(".inf .Inf .INF +.inf +.Inf +.INF -.inf -.Inf -.INF .nan .NaN .NAN", Number.NaN),
  ["", null],
]);

const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[oO][0-7]+|0[bB][01]+|0[0-7]*|[1-9]\d*)$/;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/;
const FRACTION = /^\.\d+(_\d+)*([eE][-+]?\d+(_\d+)*)?$/;

function spellings(words: string, value: Scalar): [string, Scalar][] {
  return words.split(" ").map((word) => [word, value]);
}

function integerOf(text: string): number | bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits === undefined || digits.replace(/^0.?0*/, "").length > 64) return undefined;
  const value = BigInt(digits.replace(/^0(?=\d)/, "0o")) * (sign === "-" ? -1n : 1n);
  if (value < -(2n ** 63n) || value >= 2n ** (sign ? 63n : 64n)) return undefined;
  // Past 64 signed bits kubectl rounds too.
  return Number.isSafeInteger(Number(value)) || value >= 2n ** 63n ? Number(value) : value;
}

function numberOf(text: string): number | bigint | undefined {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  if (/[^-+.\da-fox_]/i.test(text)) return undefined;
  if (text.startsWith(".") && !FRACTION.test(text)) return undefined;
  const digits = text.replaceAll("_", "");
  return integerOf(digits) ?? (FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : undefined);
}

/** What kubectl (go-yaml v2) makes of an unquoted scalar. Infinities come back as NaN: JSON holds neither. */
export function plainValue(text: string): Scalar {
  const word = text.length <= 5 ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  return /^[-+.\d]/.test(text) ? (numberOf(text) ?? text) : text;
}
