import { createHash } from "node:crypto";
import { toJson } from "../../shared/json.ts";
import { InputError } from "./errors.ts";

export const DNS_LABEL = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;
export const DNS_LABEL_RULE = 'at most 63 lower-case letters, digits and "-", with a letter or digit at each end';

export function checkAppName(name: string): void {
  if (DNS_LABEL.test(name)) return;
  const fix = /\/|\.(ya?ml|json)$|^\.$/.test(name)
    ? `to read a file or directory, write -f ${name}`
    : `use ${DNS_LABEL_RULE}`;
  throw new InputError(`"${name}" cannot name an app: ${fix}`);
}

export const DNS_NAME = /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;
export const HOST = /^(?=.{1,253}$)(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/;

/** "a, b and 3 more" */
export function listed(names: readonly string[], most = 3): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

// The functions below name live objects. Changing what one returns would rename those objects in every cluster.

export const NAME_LABEL = "app.kubernetes.io/name";
export const INSTANCE_LABEL = "app.kubernetes.io/instance";

const NAME_LIMIT = 63;

/** JSON in which the order of keys makes no difference. */
export function canonical(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (typeof value !== "object" || value === null) return toJson(value ?? null);
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  entries.sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${canonical(item)}`).join(",")}}`;
}

export function shortHash(value: unknown): string {
  return createHash("sha256").update(canonical(value)).digest("hex").slice(0, 10);
}

/** `name-suffix`, with as much of the name as fits. */
export function withSuffix(name: string, suffix: string): string {
  return `${name.slice(0, NAME_LIMIT - suffix.length - 1).replace(/-+$/, "")}-${suffix}`;
}

/** The parts joined. If that is too long it is cut, and ends in a hash of the whole to stay unique. */
export function derivedName(...parts: string[]): string {
  const name = parts.join("-");
  return name.length <= NAME_LIMIT ? name : withSuffix(name, shortHash(name));
}

/** "/var/lib/My Data" as "var-lib-my-data". */
export function slug(path: string): string {
  return (path.toLowerCase().match(/[a-z0-9]+/g) ?? ["data"]).join("-");
}

export function headlessName(workload: string): string {
  return derivedName(workload, "headless");
}

/** No namespace or Workload has a colon in its name, so no two of these are the same. */
export function clusterScopedName(namespace: string, workload: string): string {
  return `kubectl-app:${namespace}:${workload}`;
}
