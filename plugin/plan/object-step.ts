import { isDeepStrictEqual } from "node:util";
import { valueAt } from "../../shared/json.ts";
import { holds } from "../../shared/kube/conditions.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { authored, groupKind, isKind, type KubeObject, keyOf, withSpec } from "../../shared/kube/objects.ts";
import { CRDS } from "../../shared/kube/resources.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { isPaused, PAUSED, WORKLOAD } from "../app/app.ts";
import { generatedKeys } from "../app/generated.ts";
import { hasTimeToLive } from "../health/jobs.ts";
import { readRemovedJob } from "../health/removed-jobs.ts";
import { stillHolds } from "../inventory/apps.ts";
import { isOwned, markedOwner, type Owner, PART_OF } from "../inventory/owner.ts";
import { digestOf } from "../inventory/state.ts";
import { adjustToLive } from "./adjustments.ts";
import { SCALABLE } from "./autoscaling.ts";
import { dryRun, dryRunAsNew, dryRunUpdate } from "./dry-run.ts";
import { fingerprintOf, ownFields, owns, predecessorsOf } from "./managed-fields.ts";
import { limitToScope, scopeOfTarget } from "./scope.ts";
import type { PlanContext, Reason, Refusal, Step, Target } from "./step.ts";

export async function ownershipRefusal(
  { ref }: Target,
  live: KubeObject,
  context: PlanContext,
): Promise<Refusal | undefined> {
  if (isOwned(live, context.owner, context.inventory.get(keyOf(ref))?.uid)) return undefined;
  const other = markedOwner(live);
  if (other && (await stillHolds(context.cluster.client, other, ref))) {
    const fix = `give it another name, or have that app let go first (kubectl app delete ${other.name} -n ${other.namespace} --orphan)`;
    return { message: `belongs to app ${other.name} in namespace ${other.namespace}; ${fix}` };
  }
  if (context.adopt) return undefined;
  const whose =
    !other && live.metadata.labels?.[PART_OF] ? "belongs to another tool's ApplySet" : "is not part of this app";
  return { message: `already exists and ${whose}; pass --adopt to take it over` };
}

/** No revision holds a generated value, so no rollback could bring back one that was overwritten. */
function lossOfGenerated(object: KubeObject, live: KubeObject): Refusal | undefined {
  const [old, next] = [dataOf(live), dataOf(object)];
  const lost = generatedKeys(live).filter(
    (key) => old.get(key) && old.get(key) !== next.get(key) && !generatedKeys(object).includes(key),
  );
  if (lost.length === 0) return undefined;
  const { name, namespace } = live.metadata;
  const patch = JSON.stringify({ data: Object.fromEntries(lost.map((key) => [key, null])) });
  const fix = `supply the same value, or discard it first: kubectl patch secret ${name} -n ${namespace} -p '${patch}'`;
  return { message: `would lose the generated value of ${lost.join(", ")} for good; ${fix}` };
}

function isFailedJob(live: KubeObject): boolean {
  return isKind(live, "Job.batch") && holds(live, "Failed");
}

/** Most of a Job is immutable, so it is made again: if it failed, or if it is a changed Workload that is not running. */
function isRerun({ ref, object, refusal }: Step, live: KubeObject): boolean {
  if (isFailedJob(live)) return true;
  const isWorkload = isKind(ref, "Job.batch") && Boolean(object.metadata.annotations?.[WORKLOAD]);
  return isWorkload && refusal?.type === "immutable" && !valueAt(live, ["status", "ready"]);
}

/**
 * Whether the dry run shows no change. Equal values that others own still need a write, or we could never remove them.
 */
function changesNothing({ preview, autoscaled, isPartial }: Step, live: KubeObject, owner: Owner): boolean {
  if (!preview || !isDeepStrictEqual(authored(preview), authored(live))) return false;
  if (isPartial) return true;
  if (predecessorsOf(live, owner).length > 0) return false;
  return autoscaled || isDeepStrictEqual(ownFields(preview, owner)?.fieldsV1, ownFields(live, owner)?.fieldsV1);
}

const NEVER_ROLLED_BACK = ["PersistentVolumeClaim", "PersistentVolume", groupKind(CRDS)];

function reasonToLeave({ object }: Target, live: KubeObject, { mode, owner }: PlanContext): Reason | undefined {
  // A pause that came from the input ends when the input drops it.
  const resumed = !isPaused(object) && owns(live, owner, "metadata", "annotations", PAUSED);
  if (isPaused(live) && !resumed) return "paused";
  return mode === "rollback" && isKind(live, ...NEVER_ROLLED_BACK) ? "never-rolled-back" : undefined;
}

function isUnchanged({ ref, digest }: Step, live: KubeObject, { inventory, owner }: PlanContext): boolean {
  return inventory.get(keyOf(ref))?.fingerprint === fingerprintOf(digest, live, owner);
}

async function planUpdate(base: Step, live: KubeObject, context: PlanContext): Promise<Step> {
  const { owner, autoscaling } = context;
  const scope = scopeOfTarget(base, context);
  const refusal = await ownershipRefusal(base, live, context);
  const isNeeded = scope?.length !== 0 && !(context.mode === "rollback" && isKind(live, "Secret"));
  if (refusal && !isNeeded) return { ...base, action: "leave", reason: "replaced-outside" };
  if (refusal) return { ...base, live, action: "update", refusal };
  const reason = reasonToLeave(base, live, context);
  if (reason) return { ...base, live, action: "leave", reason };
  if (scope?.length === 0)
    return { ...base, live, action: "unchanged", digest: isUnchanged(base, live, context) ? base.digest : "" };
  if (live.metadata.deletionTimestamp) return { ...base, live, action: "recreate" };

  if (isUnchanged(base, live, context)) return { ...base, live, action: isFailedJob(live) ? "recreate" : "unchanged" };
  const loss = scope ? undefined : lossOfGenerated(base.object, live);
  if (loss) return { ...base, live, action: "update", refusal: loss };

  const autoscaled = isKind(live, ...SCALABLE) && (await autoscaling.decides(base, live));
  const wanted = autoscaled ? withSpec(base.object, { replicas: undefined }) : base.object;
  const update: Step = { ...base, object: adjustToLive(wanted, live, owner), live, autoscaled, action: "update" };
  const whole = { ...update, ...(await dryRunUpdate(update, live, context)) };
  const checked = scope ? await limitToScope(whole, live, scope, context) : whole;
  if (isRerun(checked, live)) {
    return { ...checked, action: "recreate", refusal: (await dryRunAsNew(checked, context)).refusal };
  }
  return changesNothing(checked, live, owner) ? { ...checked, action: "unchanged" } : checked;
}

/** A Job that is gone through its time to live has run. It runs again only if it has changed, or is known to have failed. */
async function reasonNotToRerun({ ref, object, digest }: Step, context: PlanContext): Promise<Reason | undefined> {
  const entry = context.inventory.get(keyOf(ref));
  if (!hasTimeToLive(object) || !entry?.fingerprint) return undefined;
  const isSame = entry.digest === undefined ? context.isSameRevision : entry.digest === digest;
  if (!isSame) return undefined;
  if (!entry.unconfirmed) return "finished";
  const { hasSucceeded, isUnknown } = await readRemovedJob(context.cluster.client, entry);
  if (hasSucceeded) return "finished";
  return isUnknown ? "end-unknown" : undefined;
}

/** Decides what to do about one object. */
export async function planStep(target: Target, context: PlanContext): Promise<Step> {
  const digest = digestOf([target.object, context.autoscaling.inApp(target.ref)]);
  const base: Step = { ...target, action: "create", digest };
  const known = context.live.get(keyOf(target.ref))?.object;
  if (context.mode !== "apply" && isKind(target.ref, "Job.batch")) {
    if (known && holds(known, "Complete") && isUnchanged(base, known, context))
      return { ...base, live: known, action: "unchanged" };
    return { ...base, live: known, action: "leave", reason: "only-apply-runs-jobs" };
  }
  if (known) return planUpdate(base, known, context);
  const reason = await reasonNotToRerun(base, context);
  if (reason) return { ...base, action: "leave", reason };
  if (scopeOfTarget(target, context)?.length === 0) return { ...base, action: "leave", reason: "missing" };

  // The dry run also tells whether the name is taken, which saves a read for each new object.
  const checked = await dryRun(target, context);
  const isNew = checked.preview && !checked.preview.metadata.resourceVersion;
  const live = isNew ? undefined : await context.cluster.client.get(target.path).catch(ignoring(403));
  return live ? planUpdate(base, live, context) : { ...base, ...checked };
}
