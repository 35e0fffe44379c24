import { deadlineIn } from "../../shared/duration.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { type Ref, refOf } from "../../shared/kube/objects.ts";
import { inParallel } from "../../shared/parallel.ts";
import { maskerFor } from "../app/mask.ts";
import { type WaitResult, waitForReady } from "../health/wait.ts";
import { noSuchApp } from "../inventory/apps.ts";
import type { Owner } from "../inventory/owner.ts";
import { serverSideApply } from "../inventory/server-side-apply.ts";
import type { Writer } from "../inventory/state.ts";
import { type Lock, type LockOptions, takeLock, waitForLock } from "../release/lock.ts";
import { type Due, isAnythingDue, isRefreshable, type Roll, readDue } from "./due.ts";

/** On a pod template. It belongs to a field manager of its own, so `apply` leaves it. */
const REFRESHED = "kubectl-app.dev/refreshed";
const FIELD_MANAGER = "kubectl-app-refresh";

/** What one refresh of one app wrote. */
export interface Refreshed {
  owner: Owner;
  /** Passed over, because its last apply did not end well. */
  isSkipped?: true;
  renewed: Ref[];
  rolled: Roll[];
  due?: Due;
}

async function roll(writer: Writer, workload: Roll): Promise<Roll> {
  const object = await writer.request({
    method: "PATCH",
    path: workload.path,
    query: { fieldManager: FIELD_MANAGER },
    contentType: "application/merge-patch+json",
    body: { spec: { template: { metadata: { annotations: { [REFRESHED]: workload.mark } } } } },
  });
  return { ...workload, object };
}

/** The digests are written last, so whatever a killed refresh left undone is still due. */
async function carryOut(lock: Lock, owner: Owner, due: Due): Promise<Roll[]> {
  for (const secret of due.certificates) await serverSideApply(lock.writer, owner, secret, { force: true });
  const rolled = await inParallel(due.rolls, (workload) => roll(lock.writer, workload));
  await lock.release((state) => ({ ...state, sources: due.sources }));
  return rolled;
}

/** Renews the certificates that are due and starts the rollouts that are needed. With nothing to do, it takes no lock. */
export async function refreshApp(
  cluster: Cluster,
  owner: Owner,
  options: LockOptions & { dryRun?: boolean },
): Promise<Refreshed> {
  const { client } = cluster;
  const deadline = deadlineIn(options.timeout);
  for (;;) {
    const stored = await waitForLock(client, owner, options, deadline);
    if (stored?.state.current === undefined) throw await noSuchApp(client, owner);
    if (!isRefreshable(stored)) return { owner, isSkipped: true, renewed: [], rolled: [] };
    const due = await readDue(cluster, stored);
    const refreshed = { owner, due, renewed: due.certificates.map(({ ref }) => ref), rolled: due.rolls };
    if (options.dryRun || !isAnythingDue(stored, due)) return refreshed;
    options.signal.throwIfAborted();
    // Store the pods' present digests along with the lock: if this is killed, the next refresh still sees the change.
    const locked = { ...stored.state, sameInputs: due.sameInputs, sources: due.sourcesBefore };
    const lock = await takeLock(client, owner, stored, locked, "refresh");
    if (lock) return { ...refreshed, rolled: await carryOut(lock, owner, due).finally(lock.abandon) };
  }
}

/** Waits for the rollouts as `apply` would, but without the lock: nothing is rolled back, so nothing more is written. */
export function waitForRolls(cluster: Cluster, { rolled, due }: Refreshed, options: LockOptions): Promise<WaitResult> {
  return waitForReady(cluster, {
    ...options,
    objects: rolled,
    until: (isReady) => rolled.every(({ object }) => isReady(refOf(object))),
    matters: () => true,
    isNew: () => true,
    failFast: true,
    deadline: deadlineIn(options.timeout),
    mask: maskerFor(due?.secrets ?? []),
  });
}
