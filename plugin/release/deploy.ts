import type { Client } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { keyOf } from "../../shared/kube/objects.ts";
import { NAMESPACES, pathOf } from "../../shared/kube/resources.ts";
import { startClock } from "../../shared/kube/timing.ts";
import { addressesOf } from "../health/health.ts";
import { lastGoodRevision, migrationsSince } from "../inventory/history.ts";
import { serverSideApply } from "../inventory/server-side-apply.ts";
import { lockHolder } from "../inventory/state.ts";
import { readState } from "../inventory/state-secret.ts";
import { changesAnything, type Plan } from "../plan/step.ts";
import { lacksConfigDigests, readLateConfigDigests } from "./config-digests.ts";
import { createInventory } from "./inventory.ts";
import { takeLock, waitForLock } from "./lock.ts";
import { awaitRecording, type Outcome } from "./outcome.ts";
import { isNamespace, type PreparedRelease, type PrepareOptions, prepareRelease } from "./prepare.ts";
import { finalState, finishedRevision, pendingState, recordAndUnlock, saveRevision } from "./record.ts";
import type { ReleaseRequest } from "./request.ts";
import { rollBack } from "./rollback.ts";
import { type Rollout, rollOut, stoppedRollout } from "./rollout.ts";
import { type LockedRun, type Run, type RunOptions, startLockedRun, startRun } from "./run.ts";
import { mayBeStuck } from "./stuck.ts";

interface DeployOptions extends RunOptions, PrepareOptions {
  /** Return to the last good revision on failure. */
  rollback: boolean;
}

/**
 * Makes a new revision of an app: plan, lock, roll out, and record or roll back.
 *
 * The plan is made without the lock. The lock is then taken by compare-and-swap on the state that the plan was made
 * against. If someone else was quicker, this waits for them and plans again.
 */
export async function deploy(cluster: Cluster, request: ReleaseRequest, options: DeployOptions): Promise<Outcome> {
  const { client } = cluster;
  const { owner } = request;
  const { signal, stealLock } = options;
  const deadline = startClock(client, options.timeout);
  // Neither call waits: with `stealLock`, `waitForLock` only reads the state and names the holder.
  let stored = await (stealLock ? waitForLock(client, owner, options, deadline) : readState(client, owner, { signal }));
  for (;;) {
    const prepared = await prepareRelease(cluster, request, stored?.state, options);
    signal.throwIfAborted();
    const inventory = createInventory(owner, prepared.state.inventory);
    // Waiting for an unverified revision ends in recording it or rolling it back, and both need the lock.
    const mustRecord =
      prepared.state.historyMax !== stored?.state.historyMax || (options.wait && !prepared.revision.verified);
    if (isUpToDate(prepared) && !mustRecord && !(await lacksConfigDigests(client, prepared.plan, prepared.state))) {
      // With nothing to write, the rollout only waits until the app is ready.
      const run = startRun(cluster, inventory, options);
      return outcomeOf(run, prepared, await rollOut(run, prepared.plan));
    }
    if (stealLock || !lockHolder(stored)) {
      if (prepared.isNamespaceMissing) await createNamespace(client, prepared.plan);
      inventory.addPlanned(prepared.plan);
      const pending = await pendingState(client, prepared, inventory);
      const lock = await takeLock(client, owner, stored, pending, prepared.release.description);
      if (lock) {
        const run = startLockedRun(cluster, inventory, lock, options);
        return deployLocked(run, prepared, options).finally(lock.abandon);
      }
    }
    stored = await waitForLock(client, owner, options, deadline);
  }
}

/** Whether the cluster and the state are both as they should be, so that not even the lock is needed. */
export function isUpToDate({ plan, state, partsToStore }: PreparedRelease): boolean {
  if (partsToStore || state.lock || state.deleting || state.adopting) return false;
  if (changesAnything(plan) || plan.staleEntries.length > 0) return false;
  if (state.revisions.some(({ rollbackFailure }) => rollbackFailure)) return false;
  const uids = new Map(state.inventory.map((entry) => [keyOf(entry), entry.uid]));
  // A finished Job's result has to be recorded while its events still exist.
  const unconfirmed = new Set(state.inventory.filter((entry) => entry.unconfirmed).map(keyOf));
  const present = plan.steps.filter(({ ref, reason }) => reason !== "finished" || unconfirmed.has(keyOf(ref)));
  return present.every((step) => uids.get(keyOf(step.ref)) === step.live?.metadata.uid && !mayBeStuck(step));
}

/** The state lives in the namespace, so this one write comes before the lock. */
async function createNamespace(client: Client, { owner, steps }: Plan): Promise<void> {
  const own = steps.find(({ object }) => isNamespace(object, owner.namespace));
  const plain = { apiVersion: "v1", kind: "Namespace", metadata: { name: owner.namespace } };
  if (own) await serverSideApply(client, owner, own, { force: false });
  else await client.create(pathOf(NAMESPACES), plain).catch(ignoring(409));
}

async function deployLocked(run: LockedRun, prepared: PreparedRelease, options: DeployOptions): Promise<Outcome> {
  const { plan } = prepared;
  for (const note of plan.notes) run.emit({ type: "note", note });
  const rollout = await saveRevision(run, prepared).then(() => rollOut(run, plan), stoppedRollout);
  const revision = finishedRevision(prepared.revision, rollout, run);

  const mustRollBack = revision.status === "failed" && options.rollback;
  const rollback = mustRollBack ? await rollBack(run, prepared, revision) : undefined;

  const state = finalState(run.lock.stored().state, revision, rollback);
  const isSuccess = rollout.result === "ready" || rollout.result === "applied";
  if (isSuccess && plan.adopting) state.adopting = undefined;
  // `sources` holds the digests of the Secrets and ConfigMaps that the app's pods read.
  if (isSuccess)
    state.sources = await readLateConfigDigests(run.cluster.client, plan, state).catch(() => state.sources);
  // The rollback undid any rotation, so the recorded previous values go back to what they were.
  if (rollback && !["failed", "interrupted"].includes(rollback.result))
    state.previousValues = prepared.state.previousValues;
  const outcome = {
    ...outcomeOf(run, prepared, rollout),
    ...(rollback && { changed: true, rollback, migrations: revision.migrations }),
  };
  return awaitRecording(outcome, run.lock, recordAndUnlock(run, state));
}

function undoOf({ plan, revision, state }: PreparedRelease): Outcome["undo"] {
  // This apply only repaired drift in the current revision, so a rollback would not undo it.
  if (revision.status === "deployed") return undefined;
  if (lastGoodRevision(state, revision.number)) return "rollback";
  // Deleting the app would also take what was there before, such as adopted workloads.
  return state.revisions.length === 0 && plan.steps.every(({ live }) => !live) ? "delete" : undefined;
}

function outcomeOf({ owner, changes }: Run, prepared: PreparedRelease, rollout: Rollout): Outcome {
  const { plan, release, revision, state } = prepared;
  const { isDeployed, healths, ...ending } = rollout;
  return {
    app: owner.name,
    namespace: owner.namespace,
    revision: revision.number,
    previous: lastGoodRevision(state, revision.number)?.number,
    undo: undoOf(prepared),
    changed: revision.status === "pending" || changesAnything(plan) || changes.some(({ reason }) => reason === "stuck"),
    ...ending,
    addresses: addressesOf(healths),
    changes,
    notes: plan.notes,
    migrations: release.target ? migrationsSince(state, release.target) : [],
  };
}
