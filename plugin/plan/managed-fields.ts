import { isDeepStrictEqual } from "node:util";
import { isRecord, valueAt, withValueAt } from "../../shared/json.ts";
import { isKind, type KubeObject, type ManagedFields } from "../../shared/kube/objects.ts";
import { MANAGER_PREFIX, type Owner } from "../inventory/owner.ts";
import { digestOf } from "../inventory/state.ts";
import { type FieldSet, fieldSetOf, omitFields, pickFields, union, withoutField } from "./field-sets.ts";
import type { Step } from "./step.ts";

/** Tools that wrote a whole manifest before we did. Unless we inherit their fields, we can never remove one. */
const PREDECESSORS = new Set([
  "kubectl-client-side-apply",
  "kubectl-create",
  "kubectl",
  "before-first-apply",
  "helm",
  // Flux.
  "kustomize-controller",
  "helm-controller",
  // Argo CD.
  "argocd-controller",
  "argocd-application-controller",
]);

/** Our own entry among an object's managed fields. */
export function ownFields(live: KubeObject, owner: Owner): ManagedFields | undefined {
  return live.metadata.managedFields?.find(
    ({ manager, operation }) => manager === owner.manager && operation === "Apply",
  );
}

export function owns(live: KubeObject, owner: Owner, ...path: string[]): boolean {
  const steps = path.map((field) => `f:${field}`);
  return valueAt(ownFields(live, owner)?.fieldsV1, steps) !== undefined;
}

/**
 * Whoever changes or removes a field of ours takes it out of our entry. So while this stays the same,
 * neither the input nor the object has drifted, and no dry run is needed to know it.
 */
export function fingerprintOf(digest: string, live: KubeObject, owner: Owner): string {
  const own = ownFields(live, owner);
  return digestOf([digest, live.metadata.uid, own?.time, own?.fieldsV1]);
}

/** The field that holds a rolling update's defaulted settings, if the step moves to a strategy that forbids them. */
export function abandonedStrategy(object: KubeObject, live: KubeObject): string | undefined {
  if (!isKind(object, "Deployment.apps", "StatefulSet.apps")) return undefined;
  const field = object.kind === "Deployment" ? "strategy" : "updateStrategy";
  const rolls = (valueAt(object, ["spec", field, "type"]) ?? "RollingUpdate") === "RollingUpdate";
  return !rolls && valueAt(live, ["spec", field, "rollingUpdate"]) ? field : undefined;
}

export function predecessorsOf(live: KubeObject, owner: Owner): ManagedFields[] {
  return (live.metadata.managedFields ?? []).filter(
    ({ manager, subresource }) =>
      !subresource && manager !== owner.manager && (PREDECESSORS.has(manager) || manager.startsWith(MANAGER_PREFIX)),
  );
}

/** The entries of those who applied the object as a whole: we, and the tools before us. */
export function appliersOf(live: KubeObject, owner: Owner): (ManagedFields | undefined)[] {
  return [ownFields(live, owner), ...predecessorsOf(live, owner)];
}

/** The fields of everyone else: controllers, and people who changed something by hand. */
export function othersFields(live: KubeObject, owner: Owner): FieldSet {
  const appliers = appliersOf(live, owner);
  return fieldSetOf((live.metadata.managedFields ?? []).filter((entry) => !appliers.includes(entry)));
}

/**
 * An apply removes the fields that we own and leave out. So this takes over the fields that should go, and gives up
 * those that should stay. Returns the new `managedFields`, or `undefined` if they need no change.
 */
export function managedFieldsFor(step: Step, live: KubeObject, owner: Owner): ManagedFields[] | undefined {
  const own = ownFields(live, owner);
  const predecessors = predecessorsOf(live, owner);
  const fields = fieldSetOf([own, ...predecessors]);
  const taken = [...(step.displaced ?? [])];
  const theirs = othersFields(live, owner);
  for (const path of taken) union(fields, withValueAt({}, path, valueAt(theirs, path)));
  const strategy = abandonedStrategy(step.object, live);
  if (strategy) {
    const settings = Object.keys(valueAt(live, ["spec", strategy, "rollingUpdate"]) ?? {});
    const rollingUpdate = Object.fromEntries([".", ...settings.map((name) => `f:${name}`)].map((key) => [key, {}]));
    union(fields, { "f:spec": { [`f:${strategy}`]: { "f:rollingUpdate": rollingUpdate } } });
    taken.push(["f:spec", `f:${strategy}`, "f:rollingUpdate"]);
  }
  if (step.autoscaled && isRecord(fields["f:spec"])) delete fields["f:spec"]["f:replicas"];
  if (predecessors.length + taken.length === 0 && isDeepStrictEqual(fields, own?.fieldsV1 ?? {})) return undefined;
  const others = (live.metadata.managedFields ?? [])
    .filter((entry) => entry !== own && !predecessors.includes(entry))
    .map((entry) => ({ ...entry, fieldsV1: taken.reduce(withoutField, entry.fieldsV1 ?? {}) }));
  const { apiVersion } = own ?? step.ref;
  return [
    ...others,
    { manager: owner.manager, operation: "Apply", apiVersion, fieldsType: "FieldsV1", fieldsV1: fields },
  ];
}

/** An object without the fields that only earlier tools own. */
export function withoutPredecessorsFields(object: KubeObject, owner: Owner): KubeObject {
  const predecessors = predecessorsOf(object, owner);
  const others = (object.metadata.managedFields ?? []).filter((entry) => !predecessors.includes(entry));
  return omitFields(object, fieldSetOf(predecessors), fieldSetOf(others)) as KubeObject;
}

/** A live object as we last applied it, without what the server and others have added. */
export function asApplied(live: KubeObject, owner: Owner): KubeObject {
  const own = pickFields(live, ownFields(live, owner)?.fieldsV1 ?? {}) as KubeObject;
  const { name, namespace } = live.metadata;
  return { ...own, apiVersion: live.apiVersion, kind: live.kind, metadata: { ...own.metadata, name, namespace } };
}
