import { valueAt } from "../../shared/json.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { isKind, keyOf } from "../../shared/kube/objects.ts";
import { startClock } from "../../shared/kube/timing.ts";
import { identityOf } from "../app/app.ts";
import type { Health } from "../health/health.ts";
import { createdAt } from "../health/snapshot.ts";
import { lastGoodRevision, withRevision } from "../inventory/history.ts";
import type { Revision } from "../inventory/state.ts";
import { ownFields } from "../plan/managed-fields.ts";
import { refusalsOf } from "../plan/plan.ts";
import { isWrite, type Note, type Plan } from "../plan/step.ts";
import { readPlannedConfigDigests } from "./config-digests.ts";
import { endingOf, type Rollback } from "./outcome.ts";
import { adoptedBy, type PreparedRelease, planRelease } from "./prepare.ts";
import { pruneUnused } from "./prune.ts";
import { type Release, type ReleaseRequest, rollbackRequest } from "./request.ts";
import { rollOut } from "./rollout.ts";
import { type LockedRun, startLockedRun } from "./run.ts";

/** The notes to show during a rollback. The others only repeat, in reverse, what the failed apply has said. */
const SURPRISES: Note["type"][] = ["secret-restored", "outside-value-kept", "generated-value-kept", "version-replaced"];

/** After a failed apply, and still under its lock: records the failure, then goes back to the last good revision. */
export async function rollBack(
  run: LockedRun,
  prepared: PreparedRelease,
  failed: Revision,
): Promise<Rollback | undefined> {
  const { cluster, inventory, lock } = run;
  const good = lastGoodRevision(prepared.state, failed.number);
  if (!good) return undefined;
  // Forget adopted objects, so that the rollback does not prune them. Its plan adds back those that the good revision
  // has.
  const adopted = new Set(adoptedBy(prepared));
  for (const { ref } of prepared.plan.steps) if (adopted.has(keyOf(ref))) inventory.remove(ref);
  try {
    await lock.update((state) => ({ ...withRevision(state, failed), inventory: inventory.entries() }));
  } catch (error) {
    // If even this write fails, a rollback would only waste a second timeout.
    if (!run.signal.aborted) run.emit({ type: "cannot-roll-back", revision: good.number, reason: messageOf(error) });
    return undefined;
  }
  startClock(cluster.client, run.timeout);
  return restore(startLockedRun(cluster, inventory, lock, run), good, prepared);
}

/**
 * Limits the rollback of a failed quick change to that change's fields, and to the values that they had in the cluster.
 */
function limitsOf({ release: { scope, app }, plan }: PreparedRelease): Pick<Release, "scope" | "overrides"> {
  const found = new Map(plan.steps.map(({ object, live }) => [identityOf(object, app.namespace), live]));
  const overrides = scope?.flatMap(({ key, path }) => {
    const live = found.get(key);
    // Secrets are left out: a renewed certificate stays, and a rotated value is restored by `beforeRotation`.
    return live && path.length > 0 && !isKind(live, "Secret") ? { key, path, value: valueAt(live, path) } : [];
  });
  return { scope, overrides };
}

function undoRequest(failed: PreparedRelease, good: Revision): ReleaseRequest {
  const { owner, steps } = failed.plan;
  const limits = good.number === failed.state.current ? limitsOf(failed) : {};
  return {
    owner,
    async build(cluster, state): Promise<Release> {
      const release = await rollbackRequest(owner, good.number).build(cluster, state);
      return { ...release, ...limits, rotated: failed.release.beforeRotation, undone: steps };
    },
  };
}

async function restore(run: LockedRun, good: Revision, failed: PreparedRelease): Promise<Rollback> {
  const { cluster, inventory, lock } = run;
  const common = { revision: good.number, changes: run.changes };
  run.emit({ type: "rolling-back", revision: good.number });
  try {
    const prepared = await planRelease(cluster, undoRequest(failed, good), lock.stored().state, { hooks: false });
    const refusals = refusalsOf(prepared.plan);
    const plan = withoutRefused(prepared.plan);
    for (const note of plan.notes.filter(({ type }) => SURPRISES.includes(type))) run.emit({ type: "note", note });
    inventory.addPlanned(plan);
    // Back at the revision that was running, the pods that never stopped keep the digests from before the failed
    // release.
    const sources =
      good.number === failed.state.current
        ? failed.state.sources
        : await readPlannedConfigDigests(cluster.client, plan, prepared.state);
    await lock.update((state) => ({ ...state, sources, inventory: inventory.entries() }));

    const { result, failure, causes, healths, unready } = await rollOut(run, plan);
    // Prune what only the failed revision had, even if the good one is slow to come back.
    if (unready.length > 0) await pruneUnused({ ...run, wait: false }, plan);
    if (refusals.length > 0) return { ...common, result: "failed", failure: refusals.join("\n"), causes };
    if (unready.length > 0) return { ...common, result: "unready", failure, causes };
    const isServing = result === "ready" && keptServing(plan, healths);
    return { ...common, result: isServing ? "serving" : result, failure, causes };
  } catch (error) {
    const { result, failure, causes } = endingOf(error);
    return { ...common, result, failure, causes };
  }
}

/** If the cluster refuses some of a rollback, the rest is still worth doing. */
function withoutRefused(plan: Plan): Plan {
  const left = { action: "leave", reason: "refused" } as const;
  return {
    ...plan,
    steps: plan.steps.map((step) => (step.refusal ? { ...step, ...left, live: undefined } : step)),
    removals: plan.removals.map((removal) => (removal.refusal ? { ...removal, ...left } : removal)),
  };
}

/** Whether no Service was cut off, and each workload that is put back has a pod from before the failed apply. */
export function keptServing({ owner, steps, notes }: Plan, healths: Health[]): boolean {
  if (notes.some(({ type }) => type === "selector-changes" || type === "target-port-moves")) return false;
  if (healths.every(({ pods }) => pods.length === 0)) return false;
  const podsByKey = new Map(healths.map(({ ref, pods }) => [keyOf(ref), pods]));
  return steps.filter(isWrite).every(({ ref, live }) => {
    const pods = podsByKey.get(keyOf(ref)) ?? [];
    const failedApplyAt = Date.parse((live && ownFields(live, owner)?.time) ?? "");
    return pods.length === 0 || pods.some((pod) => createdAt(pod) < failedApplyAt);
  });
}
