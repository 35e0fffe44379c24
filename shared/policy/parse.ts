import * as z from "zod";
import { type Path, sortKeys, valueAt } from "../json.ts";
import type { Policy } from "./policy.ts";
import { policySchema } from "./schema.ts";

interface Problem {
  path: Path;
  /** Names the field. */
  message: string;
  /** For an unknown field: those that may stand there. */
  known?: string[];
  /** For a wrong value: the right ones. */
  choices?: string[];
}

type ParsedPolicy = { policy: Policy; problems?: undefined } | { policy?: undefined; problems: Problem[] };

function fieldsAt(schema: z.core.$ZodType | undefined, path: Path): string[] {
  if (schema instanceof z.ZodOptional) return fieldsAt(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return fieldsAt(schema.element, path.slice(1));
  if (!(schema instanceof z.ZodObject)) return [];
  const [key, ...rest] = path;
  return key === undefined ? Object.keys(schema.shape) : fieldsAt(schema.shape[key], rest);
}

/** Turns a `WorkloadDefaults` object into a usable policy, or says why it is none. */
export function parsePolicy(object: unknown): ParsedPolicy {
  // Sorts keys and drops nulls as the API server does, so that a file gives the same pods as a stored policy.
  const { data, error } = policySchema.safeParse(sortKeys(object, null));
  if (data) return { policy: { metadata: { name: data.metadata.name }, spec: data.spec } };
  const problems = error.issues.flatMap((issue): Problem[] => {
    const path = issue.path as Path;
    const field = path.join(".") || "the policy";
    if (issue.code === "invalid_value") {
      const choices = issue.values.map(String);
      return [{ path, message: `${field}: use ${choices.join(", ")}`, choices }];
    }
    if (issue.code === "invalid_type" && valueAt(object, path) === undefined)
      return [{ path, message: `${field} is missing` }];
    if (issue.code !== "unrecognized_keys") return [{ path, message: `${field}: ${issue.message}` }];
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `unknown field ${JSON.stringify(key)} in ${field}`,
      known: fieldsAt(policySchema, path),
    }));
  });
  return { problems };
}
