import type { KubeObject } from "../../shared/kube/objects.ts";

const ASSIGNED = new Set([
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
]);
/** The first holds a copy of the whole object, a Secret's values included. */
const ASSIGNED_ANNOTATIONS = ["kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"];

/** Turns an object that was exported from a cluster back into what its author wrote. */
export function dropAssigned(object: KubeObject): void {
  delete object.status;
  object.metadata = Object.fromEntries(
    Object.entries(object.metadata).filter(([field, value]) => value !== null && !ASSIGNED.has(field)),
  );
  const { annotations } = object.metadata;
  if (!annotations || !ASSIGNED_ANNOTATIONS.some((key) => key in annotations)) return;
  for (const key of ASSIGNED_ANNOTATIONS) delete annotations[key];
  if (Object.keys(annotations).length === 0) delete object.metadata.annotations;
}
