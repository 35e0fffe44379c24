import { isRecord } from "../../shared/json.ts";

type Item = Record<string, unknown>;

/** What makes two items of a list the same one. A list that has none is replaced whole. */
export type IdentityOf = (field: string, items: unknown[]) => ((item: Item) => unknown) | undefined;

const byName = (item: Item): unknown => item.name;

/** The lists that a Workload's expansion writes and a patch adds to. */
const LISTS = new Map<string, (item: Item) => unknown>([
  ["containers", byName],
  ["initContainers", byName],
  ["env", byName],
  ["envFrom", (item): unknown => JSON.stringify(item)],
  ["volumes", byName],
  ["imagePullSecrets", byName],
  ["ports", byName],
  ["volumeMounts", (item): unknown => item.mountPath],
  ["volumeClaimTemplates", (item): unknown => (isRecord(item.metadata) ? item.metadata.name : undefined)],
]);

export const podLists: IdentityOf = (field) => LISTS.get(field);

/** Maps whose keys the user chooses, so that a key there is never taken for a field of Kubernetes. */
const FREE_FORM = ["labels", "annotations", "data", "stringData", "binaryData"];

/** Fields of which Kubernetes takes only one: a patch that sets one drops the others. */
const ALTERNATIVES = [
  ["exec", "httpGet", "tcpSocket", "grpc", "sleep"],
  ["value", "valueFrom"],
  ["minAvailable", "maxUnavailable"],
];

/** Merges Kubernetes' own fields much as `kubectl patch` would: maps merge, and `null` deletes. */
export function merge<Value extends object>(base: Value, patch: object | undefined, identityOf = podLists): Value {
  function mergeList(list: unknown[], items: unknown[], identity: (item: Item) => unknown): unknown[] {
    const merged = [...list];
    for (const item of items) {
      const id = isRecord(item) ? identity(item) : undefined;
      const index = id === undefined ? -1 : merged.findIndex((other) => isRecord(other) && identity(other) === id);
      if (isRecord(item) && item.$patch === "delete") merged.splice(index, index < 0 ? 0 : 1);
      else if (index < 0) merged.push(mergeValue(undefined, item));
      else merged[index] = mergeValue(merged[index], item);
    }
    return merged;
  }

  function mergeValue(old: unknown, value: unknown, field = ""): unknown {
    if (Array.isArray(old) && Array.isArray(value)) {
      const identity = identityOf(field, [...old, ...value]);
      return identity ? mergeList(old, value, identity) : value;
    }
    if (!isRecord(value)) return value;
    const merged = new Map(Object.entries(isRecord(old) ? old : {}));
    for (const group of FREE_FORM.includes(field) ? [] : ALTERNATIVES) {
      if (!group.some((key) => (value[key] ?? null) !== null)) continue;
      for (const key of group) if (!(key in value)) merged.delete(key);
    }
    if (value.type === "Recreate" || value.type === "OnDelete") merged.delete("rollingUpdate");
    for (const [key, child] of Object.entries(value)) {
      if (child === null) merged.delete(key);
      else if (child !== undefined) merged.set(key, mergeValue(merged.get(key), child, key));
    }
    return Object.fromEntries(merged);
  }

  return patch ? (mergeValue(base, patch) as Value) : base;
}
