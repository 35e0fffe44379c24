import { isDeepStrictEqual } from "node:util";
import { holds } from "../../shared/kube/conditions.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { authored, isKind, keyOf, withSpec } from "../../shared/kube/objects.ts";
import { isPaused, PAUSED } from "../app/app.ts";
import { type Autoscaling, SCALABLE } from "./autoscaling.ts";
import { digestOf } from "./digest.ts";
import { dryRun, dryRunUpdate } from "./dry-run.ts";
import {
  fingerprintOf,
  ownFields,
  owns,
  predecessorsOf,
  withoutAccountAlias,
  withoutEarlierRestart,
} from "./fields.ts";
import { lossOfGenerated } from "./generated.ts";
import { ownershipRefusal } from "./ownership.ts";
import { isFailedJob, rerunOf } from "./rerun.ts";
import type { Scope } from "./scope.ts";
import type { Step, Target } from "./step.ts";
import { withLiveClaimSizes } from "./storage.ts";

const NEVER_ROLLED_BACK = [
  "PersistentVolumeClaim",
  "PersistentVolume",
  "CustomResourceDefinition.apiextensions.k8s.io",
];

function reasonToLeave({ object }: Target, live: KubeObject, { mode, owner }: Scope): string | undefined {
  // A pause that came from the input ends when the input drops it.
  const resumed = !isPaused(object) && owns(live, owner, "metadata", "annotations", PAUSED);
  if (isPaused(live) && !resumed) return "paused";
  return mode === "rollback" && isKind(live, ...NEVER_ROLLED_BACK) ? "never rolled back" : undefined;
}

function isAsWritten({ ref, digest }: Step, live: KubeObject, { inventory, owner }: Scope): boolean {
  return inventory.get(keyOf(ref))?.fingerprint === fingerprintOf(digest, live, owner);
}

async function stepForLive(
  base: Step,
  live: KubeObject,
  scope: Scope,
  autoscaling: Autoscaling,
  judged: boolean,
): Promise<Step> {
  const { owner } = scope;
  const refusal = await ownershipRefusal(base, live, scope);
  if (refusal) return { ...base, live, action: "update", refusal };
  const reason = reasonToLeave(base, live, scope);
  if (reason) return { ...base, live, action: "leave", reason };
  if (live.metadata.deletionTimestamp) return { ...base, live, action: "recreate" };

  if (isAsWritten(base, live, scope)) return { ...base, live, action: isFailedJob(live) ? "recreate" : "unchanged" };
  const loss = lossOfGenerated(base.object, live);
  if (loss) return { ...base, live, action: "update", refusal: loss };

  const autoscaled = isKind(live, ...SCALABLE) && (await autoscaling.decides(base, live));
  const sized = withLiveClaimSizes(autoscaled ? withSpec(base.object, { replicas: undefined }) : base.object, live);
  const object = withoutEarlierRestart(withoutAccountAlias(sized, live, owner), live, owner);
  const step: Step = { ...base, object, live, autoscaled, action: "update" };
  if (!judged) return step;
  const { preview, ...rest } = await dryRunUpdate(step, live, scope);
  const rerun = await rerunOf({ ...step, ...rest, preview }, live, scope);
  if (rerun) return rerun;
  const sameValues = preview && isDeepStrictEqual(authored(preview), authored(live));
  // The same values under other owners still need a write, or we could not remove those fields later.
  const sameOwners =
    autoscaled || (preview && isDeepStrictEqual(ownFields(preview, owner)?.fieldsV1, ownFields(live, owner)?.fieldsV1));
  const same = sameValues && sameOwners && predecessorsOf(live, owner).length === 0;
  return { ...step, ...rest, preview, action: same ? "unchanged" : "update" };
}

/** Decides what to do about one object. With `judged` off the API server cannot tell yet, and is not asked. */
export async function stepFor(target: Target, scope: Scope, autoscaling: Autoscaling, judged: boolean): Promise<Step> {
  const base: Step = { ...target, action: "create", digest: digestOf([target.object, autoscaling.inApp(target.ref)]) };
  const known = scope.live.get(keyOf(target.ref))?.object;
  if (scope.mode !== "apply" && isKind(target.ref, "Job.batch")) {
    if (known && holds(known, "Complete") && isAsWritten(base, known, scope))
      return { ...base, live: known, action: "unchanged" };
    return { ...base, live: known, action: "leave", reason: "only apply runs jobs" };
  }
  if (known) return stepForLive(base, known, scope, autoscaling, judged);

  // The dry run also tells whether the name is taken, which saves a read for each new object.
  const verdict = judged ? await dryRun(target, scope) : {};
  const isNew = verdict.preview && !verdict.preview.metadata.resourceVersion;
  const live = isNew ? undefined : await scope.cluster.client.get(target.path).catch(ignoring(403));
  return live ? stepForLive(base, live, scope, autoscaling, judged) : { ...base, ...verdict };
}
