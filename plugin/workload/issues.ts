import type * as z from "zod";
import type { Path } from "../../shared/json.ts";
import { didYouMean } from "../app/errors.ts";

type Issue = z.core.$ZodIssue;

/** A schema's complaint in our words. None quotes a value: that may be a password in the wrong place. */
export interface Complaint {
  path: Path;
  text: string;
  /** For a field that does not exist, the ones that do. */
  known?: string[];
}

const TYPES = new Map([
  ["string", "text"],
  ["int", "a whole number"],
  ["number", "a number"],
  ["boolean", "true or false"],
  ["array", "a list"],
  ["object", "a map"],
  ["record", "a map"],
]);

function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  if (typeof value === "number" && !Number.isInteger(value)) return "a fraction";
  return TYPES.get(Array.isArray(value) ? "array" : typeof value) ?? "so large a number";
}

/** The type or values that were expected, if the issue is about the value as a whole. */
function expectation(issue: Issue): string[] {
  if (issue.path.length > 0) return [];
  if (issue.code === "invalid_type") return [TYPES.get(issue.expected) ?? issue.expected];
  return issue.code === "invalid_value" ? issue.values.map(String) : [];
}

function mismatch(issues: Issue[], input: unknown): string {
  if (input === undefined) return "is missing";
  const expected = [...new Set(issues.flatMap(expectation))];
  const choices = issues.flatMap((issue) => (issue.code === "invalid_value" ? issue.values.map(String) : []));
  const wanted = `must be ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(expected)}`;
  if (typeof input === "string" && choices.length > 0) return `${wanted}${didYouMean(input, choices)}`;
  const hint = typeof input === "string" && expected.includes("a list") ? "; write it as [one, two]" : "";
  return `${wanted}, not ${typeOfValue(input)}${hint}`;
}

export function complaintsOf(issue: Issue, base: Path = []): Complaint[] {
  const path = [...base, ...(issue.path as Path)];
  switch (issue.code) {
    case "unrecognized_keys":
      return issue.keys.map((key) => ({ path: [...path, key], text: "", known: issue.message.split(" ") }));
    case "invalid_key":
      return [{ path, text: `has a name that ${issue.issues[0]?.message}` }];
    case "invalid_type":
    case "invalid_value":
      return [{ path, text: mismatch([{ ...issue, path: [] }], issue.input) }];
    case "invalid_union": {
      const meant = issue.errors.find((branch) => branch.flatMap(expectation).length === 0);
      if (meant) return meant.flatMap((inner) => complaintsOf(inner, path));
      return [{ path, text: mismatch(issue.errors.flat(), issue.input) }];
    }
    default:
      return [{ path, text: issue.message }];
  }
}
