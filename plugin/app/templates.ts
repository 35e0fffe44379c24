import type { V1PersistentVolumeClaim, V1PodSpec, V1StatefulSet } from "@kubernetes/client-node";
import { type Reference, referencesOf } from "../../shared/defaults/references.ts";
import { isRecord, valueAt } from "../../shared/json.ts";
import { groupKind, isKind, type KubeObject, type Metadata, type Typed } from "../../shared/kube/objects.ts";

export interface PodTemplate {
  metadata?: Metadata;
  spec: V1PodSpec;
}

const TEMPLATE = ["spec", "template"];

const TEMPLATE_PATHS = new Map<string, readonly string[]>([
  ["Pod", []],
  ["ReplicationController", TEMPLATE],
  ["Deployment.apps", TEMPLATE],
  ["StatefulSet.apps", TEMPLATE],
  ["DaemonSet.apps", TEMPLATE],
  ["ReplicaSet.apps", TEMPLATE],
  ["Job.batch", TEMPLATE],
  ["CronJob.batch", ["spec", "jobTemplate", ...TEMPLATE]],
]);

/** Where an object of this kind keeps its pod template; `undefined` for kinds that have none. */
export function templatePath(object: KubeObject): readonly string[] | undefined {
  return TEMPLATE_PATHS.get(groupKind(object));
}

/** The object's own pod template, not a copy. A Pod is its own. */
export function templateOf(object: KubeObject): PodTemplate | undefined {
  const path = templatePath(object);
  const template = path && valueAt(object, path);
  return isRecord(template) && isRecord(template.spec) ? (template as unknown as PodTemplate) : undefined;
}

export function claimTemplatesOf(object: KubeObject): V1PersistentVolumeClaim[] {
  const templates = isKind(object, "StatefulSet.apps") && (object as Typed<V1StatefulSet>).spec?.volumeClaimTemplates;
  return Array.isArray(templates) ? templates : [];
}

export function claimTemplateNames(object: KubeObject): string[] {
  return claimTemplatesOf(object).map((claim) => claim?.metadata?.name ?? "");
}

/** Whether it replaces its pods when their template changes. */
export function isRolling(type: { apiVersion: string; kind: string }): boolean {
  return isKind(type, "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps");
}

export function withPodAnnotation(object: KubeObject, key: string, value: string): KubeObject {
  const copy = structuredClone(object);
  const template = templateOf(copy);
  if (template)
    template.metadata = { ...template.metadata, annotations: { ...template.metadata?.annotations, [key]: value } };
  return copy;
}

/** The claims that its pods mount by name. */
export function mountedClaims(object: KubeObject): string[] {
  return (templateOf(object)?.spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
}

export type Use = Reference & { kind: "Secret" | "ConfigMap" };

/** The Secrets and ConfigMaps that a pod's containers read. */
export function usesOf(spec: V1PodSpec): Use[] {
  return referencesOf(spec).filter((one): one is Use => one.through !== "image pull" && one.through !== "account");
}

export function usedBy(workload: KubeObject): Use[] {
  const template = templateOf(workload);
  return template ? usesOf(template.spec).filter(({ name }) => name) : [];
}

/**
 * On a Workload's StatefulSet: its author chose the `fsGroup`, though it equals the default, so it is never removed.
 */
export const CHOSEN_GROUP = "kubectl-app.dev/chosen-fs-group";
