import type { V1PodSpec } from "@kubernetes/client-node";
import { isRecord, valueAt } from "../../shared/json.ts";
import { groupKind, type KubeObject, type Metadata } from "../../shared/kube/objects.ts";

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
