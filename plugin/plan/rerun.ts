import { valueAt } from "../../shared/json.ts";
import { holds } from "../../shared/kube/conditions.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { pathOf } from "../../shared/kube/resources.ts";
import { WORKLOAD } from "../app/app.ts";
import { dryRun } from "./dry-run.ts";
import type { Scope } from "./scope.ts";
import type { Step } from "./step.ts";

export function isFailedJob(live: KubeObject): boolean {
  return isKind(live, "Job.batch") && holds(live, "Failed");
}

/**
 * Most of a Job is immutable. One that failed runs anew whatever has changed, and a Workload that is a Job means
 * "run this", so a change that it cannot take runs once the old has ended. `update` has had its dry run.
 */
export async function rerunOf(update: Step, live: KubeObject, scope: Scope): Promise<Step | undefined> {
  const { ref, resource, object } = update;
  const isIdleWorkload =
    isKind(ref, "Job.batch") && object.metadata.annotations?.[WORKLOAD] && !valueAt(live, ["status", "ready"]);
  if (!isFailedJob(live) && !(isIdleWorkload && update.refusal?.immutable)) return undefined;
  const name = `${ref.name.slice(0, 40)}0-trial`;
  const trial = {
    ...update,
    path: pathOf(resource, ref.namespace, name),
    object: { ...object, metadata: { ...object.metadata, name } },
  };
  const { refusal } = await dryRun(trial, scope);
  return { ...update, action: "recreate", refusal };
}
