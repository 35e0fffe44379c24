import { DUMP_SCHEMA, defineScalarTag, dump, NOT_RESOLVED } from "js-yaml";
import { plainValue } from "../input/scalars.ts";

/** Writes bigints, and has each string quoted that kubectl would read as something else. */
const SCHEMA = DUMP_SCHEMA.withTags(
  defineScalarTag("!kubectl", {
    implicit: true,
    resolve: (text) => (plainValue(text) === text ? NOT_RESOLVED : text),
    identify: (value) => typeof value === "bigint",
    represent: String,
  }),
);

/** One document, which kubectl reads back as `value`. */
export function toYaml(value: unknown): string {
  return dump(value, { schema: SCHEMA, noRefs: true, lineWidth: -1, skipInvalid: true, seqNoIndent: true });
}
