import { referencesOf } from "../../shared/defaults/references.ts";
import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { waitUntilGone } from "../../shared/kube/gone.ts";
import { groupKind, isKind, type KubeObject, type Ref } from "../../shared/kube/objects.ts";
import { CRDS, PODS, pathOf } from "../../shared/kube/resources.ts";
import { matchLabelsOf, selectsPods } from "../../shared/kube/selector.ts";
import { inParallel } from "../../shared/parallel.ts";
import { Failure } from "../app/errors.ts";
import { templateOf } from "../app/templates.ts";
import type { LivePod } from "../health/health.ts";
import type { Plan, Removal } from "../plan/step.ts";
import { WAVES, type Wave, waveOf } from "../plan/waves.ts";
import { dropShields, keep, shieldSurvivors } from "./keep.ts";
import { describeTerminating } from "./outcome.ts";
import { type Run, recordChange } from "./run.ts";

type Deleted = Pick<Removal, "ref" | "path" | "live">;

/** Webhooks go first: one that outlives its pods blocks what it intercepts, including the rest of this removal. */
const ORDER: Wave[] = ["webhooks", ...WAVES.toReversed().filter((wave) => wave !== "webhooks")];

const RETENTION = ["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"];

/** Changes a StatefulSet's retention policy if deleting it would delete its claims. */
async function retainClaims(run: Run, { path, live }: Removal): Promise<void> {
  if (!isKind(live, "StatefulSet.apps") || valueAt(live, RETENTION) !== "Delete") return;
  const patch = { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Retain", whenScaled: "Retain" } } };
  await run.writer.patch(path, patch).catch(ignoring(404));
}

async function deleteWave(run: Run, removals: Removal[], action: "pruned" | "deleted"): Promise<void> {
  const isInTheWay = ({ first, live }: Removal): boolean => first === true && isKind(live, "Job.batch", "Service");
  const waitsForPods = (removal: Removal): boolean => {
    const hasPods = !isKind(removal.live, "Pod") && templateOf(removal.live) !== undefined;
    return hasPods && (isInTheWay(removal) || (action === "deleted" && run.wait));
  };
  await inParallel(removals, async (removal) => {
    run.signal.throwIfAborted();
    const { ref, path, live, reason } = removal;
    await run.writer.remove(path, { uid: live.metadata.uid, foreground: waitsForPods(removal) }).catch(ignoring(409));
    recordChange(run, { ...ref, action, reason });
  });
  const takesTime = ({ live }: Removal): boolean =>
    Boolean(live.metadata.finalizers?.length) || isKind(live, "Namespace", groupKind(CRDS));
  const awaited = removals.filter((one) => (run.wait || isInTheWay(one)) && (waitsForPods(one) || takesTime(one)));
  await waitForDeletion(run, awaited);
  for (const { ref } of removals) run.inventory.remove(ref);
}

/** Carries out removals. Each wave is gone before the next: a finalizer needs its controller, and a pod its config. */
export async function carryOutRemovals(run: Run, removals: Removal[], action: "pruned" | "deleted"): Promise<void> {
  const withAction = (wanted: Removal["action"]): Removal[] => removals.filter((removal) => removal.action === wanted);
  for (const { ref, reason } of withAction("leave")) recordChange(run, { ...ref, action: "left", reason });
  await inParallel(withAction("prune"), (removal) => retainClaims(run, removal));
  const shielded = await shieldSurvivors(run, withAction("prune"));
  for (const wave of ORDER) {
    const inWave = withAction("prune").filter(({ live }) => waveOf(live) === wave);
    await deleteWave(run, inWave, action);
  }
  await dropShields(run, shielded);
  await inParallel(withAction("keep"), (removal) => keep(run, removal));
}

function needsOf(object: KubeObject, namespace: string | undefined): string[] {
  const spec = templateOf(object)?.spec;
  return spec ? referencesOf(spec).map(({ kind, name }) => `${kind}/${namespace}/${name}`) : [];
}

function goesWith({ live }: Removal, pod: LivePod): boolean {
  const { uid } = live.metadata;
  if (pod.metadata.uid === uid || pod.metadata.ownerReferences?.some((owner) => owner.uid === uid)) return true;
  return isKind(live, "Deployment.apps") && selectsPods(matchLabelsOf(live), pod.metadata.labels);
}

/**
 * Leaves config that running pods of an earlier revision still use for the next apply to prune. Such pods remain after
 * `--no-wait`, under `OnDelete`, and in a running Job.
 */
async function spareWhatPodsUse(client: Client, { steps, removals }: Plan): Promise<Removal[]> {
  const pruned = removals.filter(({ action }) => action === "prune");
  const config = pruned.filter(({ ref }) => isKind(ref, "ConfigMap", "Secret", "ServiceAccount"));
  const used = new Set<string>();
  for (const namespace of new Set(config.map(({ ref }) => ref.namespace))) {
    const query = { fieldSelector: "status.phase=Running" };
    for (const pod of (await client.list<LivePod>(pathOf(PODS, namespace), { query }).catch(ignoring(403))) ?? []) {
      if (pod.metadata.deletionTimestamp || pruned.some((removal) => goesWith(removal, pod))) continue;
      for (const use of needsOf(pod, namespace)) used.add(use);
    }
  }
  // Config that the new pods use too is not spared: it would never be pruned, and its author chose to drop it.
  for (const { object, ref } of used.size > 0 ? steps : [])
    for (const use of needsOf(object, ref.namespace)) used.delete(use);
  return removals.map((removal) => {
    const { kind, namespace, name } = removal.ref;
    const spared = config.includes(removal) && used.has(`${kind}/${namespace}/${name}`);
    return spared ? { ...removal, action: "leave", reason: "used-by-old-pods" } : removal;
  });
}

/** Deletes what was dropped from the app. It skips objects deleted before the rollout, and config that old pods use. */
export async function pruneUnused(run: Run, plan: Plan): Promise<void> {
  const removals = (await spareWhatPodsUse(run.cluster.client, plan)).filter(({ first }) => !first);
  await carryOutRemovals(run, removals, "pruned");
}

/** Waits until deleted objects are really gone. */
export async function waitForDeletion(run: Run, objects: Deleted[]): Promise<void> {
  const { cluster, owner, emit, signal, deadline } = run;
  const heldOf = ({ ref, live }: Deleted): { ref: Ref; finalizers: string[] } => ({
    ref,
    finalizers: live.metadata.finalizers ?? [],
  });
  function onSlow(remaining: Deleted[]): void {
    for (const one of remaining) emit({ type: "waiting-for-deletion", ...heldOf(one) });
  }
  const leaving = objects.map((one) => ({ ...one, uid: one.live.metadata.uid }));
  const remaining = await waitUntilGone(cluster.client, leaving, { deadline, signal, onSlow });
  const names = remaining.map((one) => describeTerminating(heldOf(one), owner.namespace));
  if (names.length > 0) throw new Failure(`timed out waiting for the deletion of ${names.join(", ")}`);
}
