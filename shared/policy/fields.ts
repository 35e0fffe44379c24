import * as z from "zod";
import { ENV_NAME, MAX_ID, PATH_SEGMENT } from "./needs.ts";
import { API_TOKEN_PATH } from "./policy.ts";

// Every string and list has a bound, because the API server prices a CEL rule by the largest input that it could meet.

export interface Check<T> {
  message: string;
  holds: (value: T) => boolean;
  /** The same condition, for the API server. */
  cel: string;
}

/** Conditions that a structural schema cannot state. */
export function checked<S extends z.ZodType>(schema: S, ...checks: Check<z.output<S>>[]): S {
  const refined = checks.reduce((sofar, { holds, message }) => sofar.refine(holds, message), schema);
  return refined.meta({
    ...schema.meta(),
    "x-kubernetes-validations": checks.map(({ cel, message }) => ({ rule: cel, message })),
  });
}

export function exactlyOne<T extends object>(...fields: (keyof T & string)[]): Check<T> {
  return {
    message: `set exactly one of ${fields.join(", ")}`,
    holds: (value) => fields.filter((field) => value[field] !== undefined).length === 1,
    cel: `${fields.map((field) => `(has(self.${field}) ? 1 : 0)`).join(" + ")} == 1`,
  };
}

/** A list in which no two items have the same `key`. */
export function keyedList<S extends z.ZodType<object>>(
  item: S,
  key: keyof z.output<S> & string,
  most: number,
): z.ZodArray<S> {
  return z
    .array(item)
    .max(most)
    .refine((list) => new Set(list.map((entry) => entry[key])).size === list.length, `two items have the same ${key}`)
    .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key] });
}

/** A map whose keys match a pattern. A CRD has no `propertyNames`, so that takes CEL. */
export function stringMap<Value extends z.ZodType>(
  keys: RegExp,
  message: string,
  value: Value,
  ...more: Check<object>[]
): z.ZodRecord<z.ZodString, Value> {
  const most = 64;
  const map = z
    .record(z.string(), value)
    .refine((entries) => Object.keys(entries).length <= most, `at most ${most} keys`)
    .meta({ maxProperties: most });
  const holds = (entries: object): boolean => Object.keys(entries).every((key) => keys.test(key));
  return checked(map, { message, holds, cel: `self.all(k, k.matches(r'${keys.source}'))` }, ...more);
}

/** For a map: no key matches the pattern. */
export function noKeyLike(pattern: RegExp, message: string): Check<object> {
  return {
    message,
    holds: (entries) => !Object.keys(entries).some((key) => pattern.test(key)),
    cel: `!self.exists(k, k.matches(r'${pattern.source}'))`,
  };
}

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const WORD = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";

export const QUALIFIED_NAME = new RegExp(`^(${SUBDOMAIN}/)?${WORD}$`);

export const dnsLabel = z
  .string()
  .max(63)
  .regex(new RegExp(`^${LABEL}$`), "use lower-case letters, digits and dashes");
export const objectName = z
  .string()
  .max(253)
  .regex(new RegExp(`^${SUBDOMAIN}$`), "use lower-case letters, digits, dashes and dots");
export const labelValue = z
  .string()
  .max(63)
  .regex(new RegExp(`^(${WORD})?$`), "not a valid label value");
export const labelKey = z.string().max(317).regex(QUALIFIED_NAME, "not a valid label key");
export const objectOrKey = z
  .string()
  .max(507)
  .regex(new RegExp(`^${SUBDOMAIN}(/\\.?[-\\w][-\\w.]{0,251})?$`), "use NAME or NAME/KEY");
export const envName = z.string().max(253).regex(ENV_NAME, "not a valid name for a variable");
export const image = z
  .string()
  .max(1024)
  .regex(/^[!-~]+$/, "not a valid image reference");
export const imagePattern = z
  .string()
  .max(512)
  .regex(/^[-\w.:/@*]+$/, "use a repository with an optional tag, in which * matches any text");
export const id = z.int().min(1).max(MAX_ID);
export const variables = stringMap(ENV_NAME, "a key is not a valid name for a variable", z.string());

/** Absolute and already in its shortest form, with at least so many segments. */
export function plainAbsolutePath(segments: number): z.ZodString {
  const message = segments > 1 ? "use a plain absolute path of a file in a directory" : "use a plain absolute path";
  return z
    .string()
    .max(512)
    .regex(new RegExp(`^(/${PATH_SEGMENT}){${segments},}$`), message);
}

export const relativePath = z
  .string()
  .max(512)
  .regex(new RegExp(`^${PATH_SEGMENT}(/${PATH_SEGMENT})*$`), "use a plain relative path");

/** The API server mounts its own token there, read-only, in some pods and not in others. */
export function clearOfApiToken(kind: "directory" | "file"): Check<string> {
  const parents = API_TOKEN_PATH.split("/")
    .slice(1)
    .reduceRight((below, segment) => `(/${segment.replace(".", "[.]")}${below})?`, "(/.*)?");
  const pattern = `^${parents}${kind === "file" ? "/[^/]+" : ""}$`;
  const overlapping = new RegExp(pattern);
  return {
    message: `its mount would overlap the API token's, ${API_TOKEN_PATH}; use a directory of its own`,
    holds: (path) => !overlapping.test(path),
    cel: `!self.matches(r'${pattern}')`,
  };
}

export const appendedVariables = stringMap(
  ENV_NAME,
  "a key is not a valid name for a variable",
  z.string().regex(/^[ ,:;]?[^ ,:;]/, "give the text to append, after at most one separator"),
);
