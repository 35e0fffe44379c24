import { isInteger, parse, stringify } from "lossless-json";

export type Path = readonly (string | number)[];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** What stands at `path`, or `undefined` if anything on the way is missing. */
export function valueAt(value: unknown, path: Path): unknown {
  let at = value;
  for (const key of path) {
    if (typeof at !== "object" || at === null || !Object.hasOwn(at, key)) return undefined;
    at = (at as Record<string | number, unknown>)[key];
  }
  return at;
}

/** A copy with `value` at a path through maps, or with nothing there if that is `undefined`. */
export function withValueAt<T>(holder: T, [key, ...rest]: Path, value: unknown): T {
  if (key === undefined) return value as T;
  if (value === undefined && valueAt(holder, [key]) === undefined) return holder;
  const map: Record<string, unknown> = { ...holder, [key]: withValueAt(valueAt(holder, [key]), rest, value) };
  if (map[key] === undefined) delete map[key];
  return map as T;
}

const LONG_NUMBER = /[:,[]\s*-?\d{16}/;

function parseNumber(digits: string): number | bigint {
  return isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits);
}

/** Kubernetes has 64-bit integers. Those that a number would round are read as bigints. */
export function fromJson(text: string): unknown {
  return LONG_NUMBER.test(text) ? parse(text, null, parseNumber) : JSON.parse(text);
}

/** Writes bigints with all their digits, which JSON.stringify refuses to do. */
export function toJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent);
  } catch {
    return stringify(value, null, indent) ?? "null";
  }
}

/** The map that a text holds; `undefined` if it holds anything else, or is no JSON. */
export function parseRecord(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** A copy with the keys of each map in order, and without the fields that are `omitted`. */
export function sortKeys(value: unknown, omitted?: null): unknown {
  if (Array.isArray(value)) return value.map((item) => sortKeys(item, omitted));
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).filter((key) => value[key] !== omitted);
  return Object.fromEntries(keys.sort().map((key) => [key, sortKeys(value[key], omitted)]));
}
