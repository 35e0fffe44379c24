// The trees in `managedFields` that say which fields of an object a manager owns.
import { isDeepStrictEqual } from "node:util";
import { isRecord, valueAt } from "../../shared/json.ts";
import type { ManagedFields } from "../../shared/kube/objects.ts";

/** A key is `f:NAME` for a field, `k:{"name":"web"}` for a list's item by its keys, or `v:VALUE` for one of a set. */
type FieldSet = Record<string, unknown>;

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
