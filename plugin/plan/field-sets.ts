// The trees in `managedFields` that say which fields of an object a manager owns.
import { isDeepStrictEqual } from "node:util";
import { isRecord, valueAt } from "../../shared/json.ts";
import type { ManagedFields } from "../../shared/kube/objects.ts";

/** A key is `f:NAME` for a field, `k:{"name":"web"}` for a list's item by its keys, or `v:VALUE` for one of a set. */
export type FieldSet = Record<string, unknown>;

/** The keys that lead to one field of a set. */
export type FieldPath = string[];

export function union(into: FieldSet, more: FieldSet): FieldSet {
  for (const [key, fields] of Object.entries(more)) {
    const existing = into[key];
    into[key] = union(isRecord(existing) ? existing : {}, isRecord(fields) ? fields : {});
  }
  return into;
}

export function fieldSetOf(entries: (ManagedFields | undefined)[]): FieldSet {
  return entries.reduce<FieldSet>((all, entry) => union(all, entry?.fieldsV1 ?? {}), {});
}

function isItem(key: string, item: unknown): boolean {
  if (key.startsWith("v:")) return isDeepStrictEqual(JSON.parse(key.slice(2)), item);
  // A key that the item leaves to its default, such as a port's protocol, is in the set all the same.
  const matches = ([name, value]: [string, unknown]): boolean => (valueAt(item, [name]) ?? value) === value;
  return key.startsWith("k:") && Object.entries(JSON.parse(key.slice(2))).every(matches);
}

/** Maps each field or item of `value` with its key in `set`. Those for which `map` gives `undefined` are left out. */
function mapChildren(value: unknown, set: FieldSet, map: (child: unknown, key: string) => unknown): unknown {
  if (Array.isArray(value)) {
    const mapped = value.map((item) => map(item, Object.keys(set).find((key) => isItem(key, item)) ?? ""));
    return mapped.filter((item) => item !== undefined);
  }
  if (!isRecord(value)) return value;
  const mapped = Object.entries(value).map(([name, child]) => [name, map(child, `f:${name}`)]);
  return Object.fromEntries(mapped.filter(([, child]) => child !== undefined));
}

/** `value` without the fields that are in `removed` and not in `kept`. */
export function omitFields(value: unknown, removed: FieldSet, kept: FieldSet): unknown {
  return mapChildren(value, removed, (child, key) => {
    if (!removed[key]) return child;
    return kept[key] ? omitFields(child, removed[key] as FieldSet, kept[key] as FieldSet) : undefined;
  });
}

/** Only the fields of `value` that are in `set`. */
export function pickFields(value: unknown, set: FieldSet): unknown {
  if (Object.keys(set).length === 0) return value;
  return mapChildren(value, set, (child, key) => (set[key] ? pickFields(child, set[key] as FieldSet) : undefined));
}

/** `set` without the field at `path`, and without the maps that then hold nothing. */
export function withoutField(set: FieldSet, [key = "", ...rest]: FieldPath): FieldSet {
  const { [key]: below, ...others } = set;
  const left = isRecord(below) && rest.length > 0 ? withoutField(below, rest) : {};
  if (rest.length > 0 && valueAt(below, rest) === undefined) return set;
  return Object.keys(left).length > 0 ? { ...others, [key]: left } : others;
}

function childAt(value: unknown, key: string): unknown {
  if (Array.isArray(value)) return value.find((item) => isItem(key, item));
  return key.startsWith("f:") ? (valueAt(value, [key.slice(2)]) ?? undefined) : undefined;
}

function childrenOf(set: FieldSet): [string, FieldSet][] {
  return Object.entries(set).filter(([key]) => key !== ".") as [string, FieldSet][];
}

/** The outermost fields of `set` that `value` lacks. Each item of a list counts by itself. */
export function pathsMissingFrom(value: unknown, set: FieldSet): FieldPath[] {
  return childrenOf(set).flatMap(([key, below]) => {
    const child = childAt(value, key);
    const isList = childrenOf(below).some(([inner]) => !inner.startsWith("f:"));
    if (child === undefined && !isList) return [[key]];
    return pathsMissingFrom(child, below).map((path) => [key, ...path]);
  });
}

/** `value`, and those fields of `source` that are in `set` and that it lacks. */
export function addFields(value: unknown, source: unknown, set: FieldSet): unknown {
  if (value === undefined) return pickFields(source, set);
  if (typeof value !== "object" || value === null) return value;
  const result = Array.isArray(value) ? [...value] : { ...value };
  for (const [key, below] of childrenOf(set)) {
    const [own, theirs] = [childAt(value, key), childAt(source, key)];
    if (theirs === undefined) continue;
    const merged = addFields(own, theirs, below);
    if (Array.isArray(result)) result[own === undefined ? result.length : result.indexOf(own)] = merged;
    else Object.assign(result, { [key.slice(2)]: merged });
  }
  return result;
}

/** `spec.ports[port=80,protocol=TCP].name` */
export function describePath(path: FieldPath): string {
  const steps = path.map((key) => {
    const text = key.slice(2);
    if (!key.startsWith("k:")) return key.startsWith("f:") ? `.${text}` : `[${text}]`;
    return `[${Object.entries(JSON.parse(text)).map((pair) => pair.join("="))}]`;
  });
  return steps.join("").slice(1);
}
