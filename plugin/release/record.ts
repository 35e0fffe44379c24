// What a release writes in the app's state and history, from first to last.
import type { Client } from "../../shared/kube/client.ts";
import { expiredRevisions, withoutRevisions, withRevision } from "../inventory/history.ts";
import { deleteRevisions, storeRevision } from "../inventory/revisions.ts";
import type { Revision, State } from "../inventory/state.ts";
import { readPlannedConfigDigests } from "./config-digests.ts";
import type { Inventory } from "./inventory.ts";
import type { Rollback } from "./outcome.ts";
import type { PreparedRelease } from "./prepare.ts";
import type { Rollout } from "./rollout.ts";
import type { LockedRun, Run } from "./run.ts";
import { retryWhileTooEarly } from "./write.ts";

/** The state has to hold these for each failed revision. */
const KEPT_CAUSES = 3;

/** The state that the lock is taken with. It names the revision and its objects before any of them is written. */
export async function pendingState(client: Client, prepared: PreparedRelease, inventory: Inventory): Promise<State> {
  const { plan, state, revision, changedOutside, release } = prepared;
  const { address, value } = release.beforeRotation ?? {};
  return {
    ...withRevision(state, revision),
    changedOutside,
    previousValues: address && value ? { ...state.previousValues, [address]: value } : state.previousValues,
    inventory: inventory.entries(),
    adopting: plan.adopting ?? state.adopting,
    sources: await readPlannedConfigDigests(client, plan, state),
  };
}

/** Stores the revision's objects, after making room for them. */
export async function saveRevision(run: LockedRun, prepared: PreparedRelease): Promise<void> {
  const { revision, partsToStore: parts, evicted } = prepared;
  const { lock, writer, owner } = run;
  const makesRoom = evicted.length > 0;
  if (makesRoom) {
    await deleteRevisions(writer, owner, evicted);
    await lock.update((state) => withoutRevisions(state, evicted));
  }
  if (parts) await retryWhileTooEarly(run, () => storeRevision(writer, lock.stored(), revision, parts), makesRoom);
}

/** The revision as the history will show it. */
export function finishedRevision(
  revision: Revision,
  rollout: Rollout,
  run: Pick<Run, "completedJobs" | "wait">,
): Revision {
  const { isDeployed, result, failure, causes, unready } = rollout;
  const migrations = [...new Set([...revision.migrations, ...run.completedJobs])];
  const verified = revision.verified || run.wait;
  if (isDeployed)
    return { ...revision, migrations, status: "deployed", verified, adopted: verified ? undefined : revision.adopted };
  // A failed repair of drift leaves a verified revision as it is. An unverified one is marked failed if it is not
  // ready.
  if (revision.status === "deployed" && (revision.verified || causes.length + unready.length === 0)) return revision;
  if (result === "interrupted" || rollout.inconclusive) return { ...revision, migrations, status: "interrupted" };
  const summary = (causes[0]?.message ?? failure)?.slice(0, 300);
  const kept = causes
    .slice(0, KEPT_CAUSES)
    .map(({ object, message, advice, log, fullLog }) => ({ object, message, advice, log: fullLog ?? log }));
  return { ...revision, migrations, status: "failed", failure: summary, causes: kept };
}

export function finalState(state: State, revision: Revision, rollback: Rollback | undefined): State {
  if (!rollback || rollback.result === "interrupted") return withRevision(state, revision);
  const rollbackFailure = rollback.result === "failed" ? rollback.failure?.slice(0, 300) : undefined;
  return { ...withRevision(state, { ...revision, rollbackFailure }), current: rollback.revision };
}

export async function recordAndUnlock({ lock, writer, owner, inventory }: LockedRun, state: State): Promise<void> {
  const expired = expiredRevisions(state);
  // What cannot be deleted now stays in the history, for the next revision to delete.
  const trimmed = await deleteRevisions(writer, owner, expired).then(
    () => withoutRevisions(state, expired),
    () => state,
  );
  await lock.release(() => ({ ...trimmed, inventory: inventory.entries() }));
}
