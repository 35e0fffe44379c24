import { isDeepStrictEqual } from "node:util";
import { isRecord, type Path, valueAt } from "../../../shared/json.ts";
import type { ChartObject } from "./chart.ts";
import { counterparts } from "./pods.ts";

export interface Difference {
  /** The index of the object among those that were expected; none for one that is new. */
  index?: number;
  /** In a pod's lists, a step is an item's name, or a mount's path. */
  path: Path;
  expected?: unknown;
  /** The expected object or, for a new one, the rendered object. */
  of: ChartObject;
}

const IDENTIFIED_BY: Record<string, string> = {
  containers: "name",
  initContainers: "name",
  volumes: "name",
  env: "name",
  volumeMounts: "mountPath",
};

/** Turns a pod's lists into maps by name, so that it does not matter where the chart inserts an item. */
function keyed(value: unknown, path: Path): unknown {
  const field = IDENTIFIED_BY[`${path.at(-1)}`];
  if (value == null && (field || path.includes("securityContext"))) return undefined;
  if (!field || !Array.isArray(value)) return value;
  const map: Record<string, unknown> = Object.create(null);
  for (const item of value) {
    let name = String(valueAt(item, [field]));
    while (name in map) name += " again";
    map[name] = item;
  }
  return map;
}

/** A chart may put a hash of its values into a name or an annotation, to roll its pods when they change. */
function isNewHash(a: unknown, b: unknown, path: Path): boolean {
  const masked = (text: string): string => text.replace(/(?<![a-z\d])[a-f\d]{7,}(?![a-z\d])/g, "");
  return path.includes("metadata") && typeof a === "string" && typeof b === "string" && masked(a) === masked(b);
}

function differencesAt(left: unknown, right: unknown, path: Path): { path: Path; expected?: unknown }[] {
  if (left === right) return [];
  const [a, b] = [keyed(left, path), keyed(right, path)];
  // In a security context and in a pod's lists, empty counts as absent. Not for a profile, which is invalid without its
  // type.
  const isInContext = path.includes("securityContext") && !`${path.at(-1)}`.endsWith("Profile");
  const isOptional = isInContext || `${path.at(-1)}` in IDENTIFIED_BY;
  const maps = [a, b].map((value) => (value == null && isOptional ? {} : value));
  if (maps.every(isRecord) || (Array.isArray(a) && Array.isArray(b) && a.length === b.length && !isOptional)) {
    const steps = new Set(maps.flatMap((map) => Object.keys(map as object)));
    return [...steps].flatMap((step) => differencesAt(valueAt(a, [step]), valueAt(b, [step]), [...path, step]));
  }
  const plain = (value: unknown): unknown =>
    isOptional && isDeepStrictEqual(value, []) ? undefined : (value ?? undefined);
  return isDeepStrictEqual(plain(a), plain(b)) || isNewHash(a, b, path) ? [] : [{ path, expected: a }];
}

/** All that is not as expected in a rendering. */
export function differences(expected: readonly ChartObject[], actual: readonly ChartObject[]): Difference[] {
  const found = counterparts(expected, actual);
  const changed = expected.flatMap((of, index): Difference[] => {
    const other = found[index];
    if (!other) return [{ index, of, path: [] }];
    const repeated = other.repeats > of.repeats ? [{ path: ["(a key that it then has twice)"] }] : [];
    return [...differencesAt(of.object, other.object, []), ...repeated].map((each) => ({ ...each, index, of }));
  });
  return [...changed, ...actual.filter((each) => !found.includes(each)).map((of) => ({ of, path: [] }))];
}
