import {
  DEFAULT_SCALAR_STYLE_RULES,
  DUMP_SCHEMA,
  type DumpOptions,
  defineScalarTag,
  dump,
  NOT_RESOLVED,
  SCALAR_STYLE,
  type ScalarLayout,
  strTag,
} from "js-yaml";
import { isRecord } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { KUBECTL_SCHEMA } from "../input/scalars.ts";
import { ODD_SPACE } from "../input/syntax.ts";
import { escaped } from "./output.ts";

/** These could steer a terminal, and js-yaml prints them as they are. */
const DIRECTION_MARKS = /[\u202a-\u202e\u2066-\u2069]/g;
/** kubectl takes U+0085, U+2028 and U+2029 for line ends, also in a block of text. */
const ALWAYS_QUOTED = new RegExp(`${DIRECTION_MARKS.source}|[\u0085\u2028\u2029]`);

const BASE64 = /^[A-Za-z0-9+/=]+$/;

/**
 * Strings that kubectl reads as text, but other YAML parsers as a date or a number. This tag makes js-yaml quote them.
 */
const ambiguousText = defineScalarTag("!ambiguous", {
  implicit: true,
  implicitFirstChars: [..."+-.0123456789<"],
  resolve: (text) => (DUMP_SCHEMA.checkImplicitScalarTag(text).tagName === strTag.tagName ? NOT_RESOLVED : text),
  identify: () => false,
});
/** kubectl refuses half of a surrogate pair, even when it is escaped. */
const wellFormedText = { ...strTag, represent: (text: string): string => text.toWellFormed() };

function quoteInvisibles(layout: ScalarLayout): void {
  const { value } = layout.node;
  const isRefusedUnquoted = ODD_SPACE.test(value) && !value.includes("\n");
  if (isRefusedUnquoted || ALWAYS_QUOTED.test(value)) layout.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

const OPTIONS: DumpOptions = {
  schema: KUBECTL_SCHEMA.withTags(ambiguousText, wellFormedText),
  scalarStyleRules: [quoteInvisibles, ...Object.values(DEFAULT_SCALAR_STYLE_RULES)],
  quoteStyle: "double",
  seqNoIndent: true,
  lineWidth: -1,
  noRefs: true,
  skipInvalid: true,
};

/** One document, which kubectl reads back as `value`. */
export function toYaml(value: unknown): string {
  return dump(value, OPTIONS).replace(DIRECTION_MARKS, escaped);
}

/** `flux envsubst` stops reading at a line of 64 KiB, and says nothing. A quoted value may go on in the next line. */
function withShortLines(object: KubeObject): string {
  const values = [object.binaryData, object.data].flatMap((map) => (isRecord(map) ? Object.values(map) : []));
  const long = values.filter((value) => typeof value === "string" && value.length > 60_000 && BASE64.test(value));
  if (long.length === 0) return toYaml(object);
  return toYaml(object).replace(/^( {2}\S+: )(\S+)$/gm, (line, key: string, value: string) =>
    long.includes(value) ? `${key}"${value.match(/.{1,4096}/g)?.join("\\\n    ")}"` : line,
  );
}

/** A document for each object. */
export function toManifest(objects: readonly KubeObject[]): string {
  return objects.map(withShortLines).join("---\n");
}
