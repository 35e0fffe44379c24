import type { Needs } from "../../../shared/policy/needs.ts";
import type { Profile } from "../../../shared/policy/policy.ts";

/** One thing that a container is given, and that can be taken away by itself. A copy comes on top of `writable`. */
export type Need = { container: string } & Grant;

export type Grant =
  | { field: "profile"; value: Profile }
  | { field: "runAsUser" | "runAsGroup"; value: number }
  | { field: "escalation" | "lowPorts"; value: true }
  | { field: "capabilities"; value: string }
  | Path
  | { field: "env"; name: string; value: string };

type Path = { field: "writable" | "writableCopy"; value: string };

/** What is best done without comes first. */
const FIELDS: Grant["field"][] = [
  "profile",
  "runAsUser",
  "runAsGroup",
  "escalation",
  "capabilities",
  "lowPorts",
  "writable",
  "writableCopy",
  "env",
];

export function keyOfNeed(need: Need): string {
  const value = need.field === "env" ? `${need.name}=${need.value}` : need.value;
  return `${FIELDS.indexOf(need.field)} ${need.container} ${value}`;
}

export function isInside(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory === "/" ? "/" : `${directory}/`);
}

export function isPath(need: Grant): need is Path {
  return need.field === "writable" || need.field === "writableCopy";
}

/** In one order, without repeats, and without a path that lies in another. */
export function normalized(needs: readonly Need[]): Need[] {
  const covers = (outer: Need, need: Need): boolean =>
    outer.field === "writable" && isPath(need) && outer.value !== need.value && isInside(need.value, outer.value);
  const isCovered = (need: Need): boolean =>
    needs.some((outer) => outer.container === need.container && covers(outer, need));
  const byKey = new Map(needs.filter((need) => !isCovered(need)).map((need) => [keyOfNeed(need), need]));
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, need]) => need);
}

/** A path's copy goes with the path. */
export function without(needs: readonly Need[], removed: readonly Need[]): Need[] {
  const copies = removed.flatMap((need): Need[] => (isPath(need) ? [{ ...need, field: "writableCopy" }] : []));
  const keys = new Set([...removed, ...copies].map(keyOfNeed));
  return needs.filter((need) => !keys.has(keyOfNeed(need)));
}

/** Users state a copy in the place of its path, not on top of it. */
export function withoutCopiedPaths<Each extends Grant>(grants: readonly Each[]): Each[] {
  const copied = grants.filter(({ field }) => field === "writableCopy").map(({ value }) => value);
  return grants.filter(({ field, value }) => !(field === "writable" && copied.includes(value)));
}

/** One container's needs, as the core takes them. */
export function needsOf(container: string, all: readonly Need[]): Needs {
  const needs: Needs = {};
  for (const need of withoutCopiedPaths(all.filter((each) => each.container === container))) {
    if (need.field === "env") needs.env = { ...needs.env, [need.name]: need.value };
    else if (need.field === "capabilities" || isPath(need))
      needs[need.field] = [...(needs[need.field] ?? []), need.value];
    else Object.assign(needs, { [need.field]: need.value });
  }
  return needs;
}
