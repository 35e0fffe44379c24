import type { Needs } from "../../../shared/policy/needs.ts";
import type { Profile } from "../../../shared/policy/policy.ts";

/**
 * One thing that a container is given, and that can be removed by itself. A `writableCopy` always comes with a
 * `writable` of the same path, so that the copy alone can be removed.
 */
export type Need = { container: string } & Grant;

export type Grant =
  | { field: "profile"; value: Profile }
  | { field: "runAsUser" | "runAsGroup" | "fsGroup"; value: number }
  /** `token` is the pod's API token, which the defaults would withhold. It is a setting of the policy, not a need. */
  | { field: "tighten" | "escalation" | "lowPorts" | "token"; value: true }
  | { field: "capabilities"; value: string }
  | Path
  | { field: "env"; name: string; value: string };

type Path = { field: "writable" | "writableCopy"; value: string };

/** The order in which needs are sorted: those that it is best to do without come first. */
const FIELDS: Grant["field"][] = [
  "profile",
  "tighten",
  "runAsUser",
  "runAsGroup",
  "fsGroup",
  "escalation",
  "capabilities",
  "token",
  "lowPorts",
  "writable",
  "writableCopy",
  "env",
];

export const LOW_PORTS: Grant = { field: "lowPorts", value: true };
export const ESCALATION: Grant = { field: "escalation", value: true };
export const TOKEN: Grant = { field: "token", value: true };
/** A program that carries this as a file capability cannot be started without it. Pod Security `restricted` allows it. */
export const BIND: Grant = { field: "capabilities", value: "NET_BIND_SERVICE" };

export function capabilityGrants(...names: string[]): Grant[] {
  return names.map((value) => ({ field: "capabilities", value }));
}

export function keyOfGrant(grant: Grant): string {
  const value = grant.field === "env" ? `${grant.name}=${grant.value}` : grant.value;
  return `${String(FIELDS.indexOf(grant.field)).padStart(2)} ${value}`;
}

export function keyOfNeed(need: Need): string {
  return `${need.container} ${keyOfGrant(need)}`;
}

export function isInside(path: string, directory: string): boolean {
  return path === directory || path.startsWith(directory === "/" ? "/" : `${directory}/`);
}

/** The path and each directory above it, except for "/". */
export function ancestorsOf(path: string): string[] {
  const all: string[] = [];
  for (let end = path.length; end > 1; end = path.lastIndexOf("/", end - 1)) all.push(path.slice(0, end));
  return all;
}

export function isPath(grant: Grant): grant is Path {
  return grant.field === "writable" || grant.field === "writableCopy";
}

/**
 * Whether a mount at `directory` is the one that the program finds at `path`. The runtime mounts each of the image's
 * `volumes` over whatever is above it, so only a mount at a `VOLUME` or inside it serves a path there.
 */
export function serves(directory: string, path: string, volumes: readonly string[]): boolean {
  return isInside(path, directory) && volumes.every((volume) => !isInside(path, volume) || isInside(directory, volume));
}

/** Whether `outer` gives all that `grant` does. */
export function includes(outer: Grant, grant: Grant, volumes: readonly string[]): boolean {
  if (!isPath(outer) || !isPath(grant)) return keyOfGrant(outer) === keyOfGrant(grant);
  return outer.field === grant.field && serves(outer.value, grant.value, volumes);
}

function sortedOnce(grants: readonly Grant[]): Grant[] {
  const byKey = new Map(grants.map((grant) => [keyOfGrant(grant), grant]));
  return [...byKey].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, grant]) => grant);
}

/**
 * Sorted and without repeats. A path that another serves is merged into that one, which becomes a copy if the inner
 * was.
 */
export function normalized(grants: readonly Grant[], volumes: readonly string[]): Grant[] {
  const paths = new Set(grants.filter(isPath).map(({ value }) => value));
  const outermost = (path: string): string =>
    ancestorsOf(path).findLast((each) => paths.has(each) && serves(each, path, volumes)) ?? path;
  return sortedOnce(grants.map((grant) => (isPath(grant) ? { ...grant, value: outermost(grant.value) } : grant)));
}

/** Removing a `writable` path removes its `writableCopy` too. */
export function without(needs: readonly Need[], removed: readonly Need[]): Need[] {
  const copies = removed.flatMap((need): Need[] => (isPath(need) ? [{ ...need, field: "writableCopy" }] : []));
  const keys = new Set([...removed, ...copies].map(keyOfNeed));
  return needs.filter((need) => !keys.has(keyOfNeed(need)));
}

/** Drops each `writable` that has a `writableCopy`: in a policy, a path is listed under only one of the two. */
export function withoutCopiedPaths<Each extends Grant>(grants: readonly Each[]): Each[] {
  const copied = grants.filter(({ field }) => field === "writableCopy").map(({ value }) => value);
  return grants.filter(({ field, value }) => !(field === "writable" && copied.includes(value)));
}

/** One container's needs, in the form that `applyDefaults` and policies take. */
export function needsOf(container: string, all: readonly Need[]): Needs {
  const needs: Needs = {};
  for (const need of withoutCopiedPaths(all.filter((each) => each.container === container))) {
    if (need.field === "env") needs.env = { ...needs.env, [need.name]: need.value };
    else if (need.field === "capabilities" || isPath(need))
      needs[need.field] = [...(needs[need.field] ?? []), need.value];
    else if (need.field !== "token") Object.assign(needs, { [need.field]: need.value });
  }
  return needs;
}

/** The inverse of `needsOf`. A profile is listed only if it differs from `profile`, the one that was asked for. */
export function grantsOf(needs: Needs, profile: Profile): Grant[] {
  const { writable = [], writableCopy = [], env = {} } = needs;
  const ids = (["runAsUser", "runAsGroup", "fsGroup"] as const).flatMap((field): Grant[] => {
    const value = needs[field];
    return value === undefined ? [] : [{ field, value }];
  });
  const switches = (["tighten", "escalation", "lowPorts"] as const).filter((field) => needs[field]);
  return sortedOnce([
    ...(needs.profile && needs.profile !== profile ? [{ field: "profile", value: needs.profile } as const] : []),
    ...ids,
    ...switches.map((field): Grant => ({ field, value: true })),
    ...capabilityGrants(...(needs.capabilities ?? [])),
    ...[...writable, ...writableCopy].map((value): Grant => ({ field: "writable", value })),
    ...writableCopy.map((value): Grant => ({ field: "writableCopy", value })),
    ...Object.entries(env).map(([name, value]): Grant => ({ field: "env", name, value })),
  ]);
}
