import { isRecord, type Path } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";

export interface Found {
  object: KubeObject;
  /** Where it is in its document: at the top, or among a List's items. */
  path: Path;
}

export type Complain = (path: Path, problem: string) => void;

const ASSIGNED = [
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
];
/** The first holds a copy of the whole object, a Secret's values included. */
const ASSIGNED_ANNOTATIONS = ["kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"];

/** Turns an object that was exported from a cluster back into what its author wrote. */
function dropAssigned(object: Record<string, unknown>, metadata: Record<string, unknown>): void {
  delete object.status;
  for (const field of Object.keys(metadata)) {
    if (metadata[field] === null || ASSIGNED.includes(field)) delete metadata[field];
  }
  const { annotations } = metadata;
  if (!isRecord(annotations) || !ASSIGNED_ANNOTATIONS.some((key) => key in annotations)) return;
  for (const key of ASSIGNED_ANNOTATIONS) delete annotations[key];
  if (Object.keys(annotations).length === 0) delete metadata.annotations;
}

/** The objects in one document's value. */
export function objectsIn(value: unknown, path: Path, complain: Complain): Found[] {
  if (value === null) return [];
  if (!isRecord(value) || typeof value.apiVersion !== "string" || typeof value.kind !== "string") {
    complain(path, "expected an object with apiVersion and kind");
    return [];
  }
  if (value.kind.endsWith("List") && Array.isArray(value.items)) {
    return value.items.flatMap((item, index) => objectsIn(item, [...path, "items", index], complain));
  }
  value.metadata ??= {};
  if (isRecord(value.metadata)) dropAssigned(value, value.metadata);
  return [{ object: value as KubeObject, path }];
}
