import { isDeepStrictEqual } from "node:util";
import { valueAt } from "../../shared/json.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { pathOf } from "../../shared/kube/resources.ts";
import { WORKLOAD } from "../app/app.ts";
import { templateOf } from "../app/templates.ts";
import { dryRun } from "./dry-run.ts";
import type { Scope } from "./scope.ts";
import type { Step } from "./step.ts";

/** A Job's template is immutable. A Workload that is a Job means "run this", so a new template runs once the old has ended. */
export async function rerunOf(step: Step, live: KubeObject, scope: Scope): Promise<Step | undefined> {
  const { ref, resource, object } = step;
  if (!isKind(ref, "Job.batch") || !object.metadata.annotations?.[WORKLOAD] || valueAt(live, ["status", "ready"]))
    return undefined;
  const name = `${ref.name.slice(0, 40)}0-trial`;
  const trial = {
    ...step,
    path: pathOf(resource, ref.namespace, name),
    object: { ...object, metadata: { ...object.metadata, name } },
  };
  const { preview, refusal } = await dryRun(trial, scope);
  const same = preview && isDeepStrictEqual(templateOf(preview)?.spec, templateOf(live)?.spec);
  return same ? undefined : { ...step, action: "recreate", refusal };
}
