import { type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { hasTemplates } from "../app/custom-templates.ts";
import { isHook } from "../app/hooks.ts";

/** The workloads among a release's objects, each with its namespace. */
export function workloadsOfRelease(objects: readonly KubeObject[], namespace: string): KubeObject[] {
  return objects.filter(hasTemplates).map((object) => ({
    ...object,
    metadata: { ...object.metadata, namespace: object.metadata.namespace || namespace },
  }));
}

/**
 * Whether `live` is the object that Helm made from `recorded`. Never for a hook: its next run is made from the record.
 */
export function isLiveFormOf(recorded: KubeObject, live: KubeObject): boolean {
  return keyOf(refOf(recorded)) === keyOf(refOf(live)) && !isHook(recorded);
}
