// The parts of a Workload's pod template that depend on its namespace, or on all that its author wrote in `pod` and
// `patches`. Both are known only after expansion. What the author wrote stays as it is.
import type { V1PodSpec } from "@kubernetes/client-node";
import type { Context } from "../../../shared/defaults/context.ts";
import { tokenReader } from "../../../shared/defaults/meshes.ts";
import { uidRangeOf } from "../../../shared/defaults/openshift.ts";
import { NON_ROOT_ID } from "../../../shared/defaults/settings.ts";
import { type Path, valueAt } from "../../../shared/json.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { isBeforeJob } from "../../app/app.ts";
import { CHOSEN_GROUP, templateOf, templatePath } from "../../app/templates.ts";
import { entriesOf, type Workload } from "../workload.ts";
import { securityOf } from "./security.ts";

/**
 * Adds anti-affinity as a fallback, since the scheduler ignores all spread constraints on a node that has no zone
 * label.
 */
function keepApartWithoutZones(spec: V1PodSpec): void {
  const { topologyKey, labelSelector } = spec.topologySpreadConstraints?.[0] ?? {};
  if (!topologyKey) return;
  const terms = [{ weight: 100, podAffinityTerm: { topologyKey, labelSelector: structuredClone(labelSelector) } }];
  spec.affinity = { ...spec.affinity, podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: terms } };
}

/** `lineage` is the object's Workload, then those that it extends. */
export function adaptTemplate(original: KubeObject, lineage: Workload[], context: Context): KubeObject {
  const object = structuredClone(original);
  const template = templateOf(object);
  const spec = lineage[0]?.spec;
  if (!template || !spec) return original;

  const written = [
    spec.pod,
    ...(isBeforeJob(object) ? entriesOf(spec.before).map(([, job]) => job.pod) : []),
    ...entriesOf(spec.patches).map(([, patch]) => valueAt(patch, [...(templatePath(object) ?? []), "spec"])),
  ];
  const isWritten = (path: Path): boolean => written.some((pod) => valueAt(pod, path) !== undefined);

  const placements = [["topologySpreadConstraints"], ["affinity", "podAntiAffinity"], ["affinity", "podAffinity"]];
  if (!placements.some(isWritten)) keepApartWithoutZones(template.spec);

  const isTokenChosen =
    isWritten(["automountServiceAccountToken"]) ||
    lineage.some((each) => each.spec.serviceAccount?.token !== undefined);
  if (!isTokenChosen && template.spec.automountServiceAccountToken === false && tokenReader(template, context)) {
    template.spec.automountServiceAccountToken = true;
  }

  // OpenShift refuses a group outside the namespace's range, and gives a pod that names none one from inside it.
  const isGroupChosen = isWritten(["securityContext", "fsGroup"]) || securityOf(spec).fsGroup !== undefined;
  if (uidRangeOf(context) && !isGroupChosen) delete template.spec.securityContext?.fsGroup;
  if (isGroupChosen && object.kind === "StatefulSet" && template.spec.securityContext?.fsGroup === NON_ROOT_ID) {
    object.metadata.annotations = { ...object.metadata.annotations, [CHOSEN_GROUP]: "true" };
  }
  return object;
}
