import type { V1KeyToPath, V1PersistentVolumeClaim, V1PodSpec, V1StatefulSet } from "@kubernetes/client-node";
import { containersOf, items } from "../../shared/defaults/pod.ts";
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

export interface Use {
  kind: "Secret" | "ConfigMap";
  name?: string;
  /** All of them, if `undefined`. */
  keys?: string[];
  optional?: boolean;
}

function use(
  kind: Use["kind"],
  source?: { name?: string; key?: string; items?: V1KeyToPath[]; optional?: boolean },
): Use[] {
  if (!source) return [];
  const keys = source.key ? [source.key] : source.items && items(source.items).map(({ key }) => key);
  return [{ kind, name: source.name, keys, optional: source.optional }];
}

/** The Secrets and ConfigMaps that a pod's containers read. */
export function usesOf(spec: V1PodSpec): Use[] {
  const ofContainers = containersOf(spec).flatMap(({ env, envFrom }) => [
    ...items(env).map(({ valueFrom }) => ({ secret: valueFrom?.secretKeyRef, configMap: valueFrom?.configMapKeyRef })),
    ...items(envFrom).map(({ secretRef, configMapRef }) => ({ secret: secretRef, configMap: configMapRef })),
  ]);
  const ofVolumes = items(spec.volumes).flatMap(({ secret, configMap, projected }) => [
    { secret: secret && { ...secret, name: secret.secretName }, configMap },
    ...items(projected?.sources),
  ]);
  const sources = [...ofContainers, ...ofVolumes];
  return sources.flatMap(({ secret, configMap }) => [...use("Secret", secret), ...use("ConfigMap", configMap)]);
}

export function usedBy(workload: KubeObject): Use[] {
  const template = templateOf(workload);
  return template ? usesOf(template.spec).filter(({ name }) => name) : [];
}

/** On a Workload's StatefulSet whose author asked for the `fsGroup` that `storage` would have given it. */
export const CHOSEN_GROUP = "kubectl-app.dev/chosen-fs-group";
