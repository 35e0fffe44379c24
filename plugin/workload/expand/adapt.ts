// The parts of a Workload's pod template that depend on its namespace, which is known only after expansion. What the
// author wrote stays as it is.
import type { Context } from "../../../shared/defaults/context.ts";
import { tokenReader } from "../../../shared/defaults/meshes.ts";
import { uidRangeOf } from "../../../shared/defaults/openshift.ts";
import { type Path, valueAt } from "../../../shared/json.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { isBeforeJob } from "../../app/app.ts";
import { templateOf, templatePath } from "../../app/templates.ts";
import { entriesOf, type Workload } from "../workload.ts";
import { securityOf } from "./security.ts";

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

  const isTokenChosen =
    isWritten(["automountServiceAccountToken"]) ||
    lineage.some((each) => each.spec.serviceAccount?.token !== undefined);
  if (!isTokenChosen && template.spec.automountServiceAccountToken === false && tokenReader(template, context)) {
    template.spec.automountServiceAccountToken = true;
  }

  // OpenShift refuses a group outside the namespace's range, and gives a pod that names none one from inside it.
  const isGroupChosen = isWritten(["securityContext", "fsGroup"]) || securityOf(spec).fsGroup !== undefined;
  if (uidRangeOf(context) && !isGroupChosen) delete template.spec.securityContext?.fsGroup;
  return object;
}
