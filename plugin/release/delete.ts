import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { groupKind, isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { CRDS, SECRETS } from "../../shared/kube/resources.ts";
import { startClock } from "../../shared/kube/timing.ts";
import { isHook } from "../app/hooks.ts";
import type { Diagnosis } from "../health/diagnosis.ts";
import { currentRevision } from "../inventory/history.ts";
import type { Owner } from "../inventory/owner.ts";
import { deleteRevisions, readRevision } from "../inventory/revisions.ts";
import type { Entry, StoredApp } from "../inventory/state.ts";
import { listStates } from "../inventory/state-secret.ts";
import { makePlan, throwIfRefused } from "../plan/plan.ts";
import type { Plan, Removal } from "../plan/step.ts";
import { runHooks } from "./hooks.ts";
import { createInventory } from "./inventory.ts";
import { takeLock, waitForLock } from "./lock.ts";
import { awaitRecording, type Change, endingOf, type Unrecorded } from "./outcome.ts";
import { isNamespace } from "./prepare.ts";
import { carryOutRemovals } from "./prune.ts";
import { type LockedRun, type RunOptions, startLockedRun } from "./run.ts";

interface DeleteOptions extends RunOptions {
  /** Delete the data too. */
  purge?: boolean;
  /** Forget the app and delete nothing. */
  orphan?: boolean;
  /** False runs no Helm hooks. */
  hooks?: boolean;
  /** Sees the plan before any write, and may throw. */
  approve?(plan: Plan): Promise<void>;
}

export interface DeleteOutcome {
  app: string;
  namespace: string;
  result: "deleted" | "orphaned" | "failed" | "interrupted";
  failure?: string;
  causes?: Diagnosis[];
  /** It stopped before anything was deleted. */
  isUntouched?: boolean;
  changes: Change[];
  unrecorded?: Unrecorded;
}

function contains({ live }: Removal, entry: Pick<Entry, "apiVersion" | "kind" | "namespace">): boolean {
  if (isKind(live, "Namespace")) return entry.namespace === live.metadata.name;
  return groupKind(entry) === `${valueAt(live, ["spec", "names", "kind"])}.${valueAt(live, ["spec", "group"])}`;
}

/** Deleting a namespace or a CRD deletes all that is in it, other apps' objects included. */
async function spareOtherApps(client: Client, owner: Owner, removals: Removal[]): Promise<Removal[]> {
  const sweeps = ({ ref, action }: Removal): boolean => action === "prune" && isKind(ref, "Namespace", groupKind(CRDS));
  if (!removals.some(sweeps)) return removals;
  const listed = await listStates(client).catch(ignoring(403));
  if (!listed) return removals.map((one) => (sweeps(one) ? { ...one, action: "keep", reason: "may-be-shared" } : one));
  const { states, unreadable } = listed;
  const others = [
    ...states.map((stored) => ({ owner: stored.owner, entries: stored.state.inventory })),
    ...unreadable.map((other) => ({ owner: other.owner, entries: [] })),
  ].filter((other) => other.owner.id !== owner.id);
  return removals.map((removal) => {
    const user = others.find(
      ({ entries, owner: { namespace } }) =>
        sweeps(removal) && [{ ...SECRETS, namespace }, ...entries].some((entry) => contains(removal, entry)),
    );
    return user ? { ...removal, action: "keep", reason: { sharedWith: user.owner } } : removal;
  });
}

async function readDeleteHooks(client: Client, { owner, state }: StoredApp): Promise<KubeObject[]> {
  const current = currentRevision(state);
  if (!current?.hooks?.some((event) => event.endsWith("-delete"))) return [];
  return (await readRevision(client, owner, current)).objects.filter(isHook);
}

export async function planDelete(
  cluster: Cluster,
  stored: StoredApp,
  { purge, orphan, hooks }: Pick<DeleteOptions, "purge" | "orphan" | "hooks">,
): Promise<Plan> {
  const { owner, state } = stored;
  const objects = orphan || hooks === false ? [] : await readDeleteHooks(cluster.client, stored);
  const inventory = orphan ? [] : state.inventory;
  const options = { mode: "delete", operation: "delete", purge } as const;
  const plan = await makePlan(cluster, { ...owner, objects }, { inventory }, options);
  // An unfinished delete has already run the pre-delete hooks, and what they need may be gone.
  if (state.deleting) plan.hooks.pre = [];
  throwIfRefused(plan);
  return { ...plan, removals: await spareOtherApps(cluster.client, owner, plan.removals) };
}

async function deleteLocked(run: LockedRun, plan: Plan, orphan = false): Promise<DeleteOutcome> {
  const { removals, hooks } = plan;
  const { owner, inventory, lock } = run;
  const common = { app: owner.name, namespace: owner.namespace, changes: run.changes };
  const home = removals.filter(({ live, action }) => action === "prune" && isNamespace(live, owner.namespace));
  const others = removals.filter((removal) => !home.includes(removal));
  try {
    await runHooks(run, plan, hooks.pre);
    inventory.addPlanned(plan);
    await lock.update((state) => ({ ...state, deleting: true, inventory: inventory.entries() }));
    await carryOutRemovals(run, others, "deleted");
    await runHooks(run, plan, hooks.post);
    await deleteRevisions(run.writer, owner, lock.stored().state.revisions);
    // While any object stays, so does the inventory: for a later purge, and so that no other app takes the object.
    const kept = orphan ? [] : inventory.entries();
    await lock.release(({ salt, previousValues }) =>
      kept.length > 0 ? { salt, previousValues, revisions: [], inventory: kept } : undefined,
    );
    // The app's own namespace holds the lock, so it goes last.
    await carryOutRemovals(run, home, "deleted");
    return { ...common, result: orphan ? "orphaned" : "deleted" };
  } catch (error) {
    const { result, failure, causes } = endingOf(error);
    const isUntouched = !lock.stored().state.deleting;
    const releasing = lock.release((state) => ({ ...state, inventory: inventory.entries() }));
    return awaitRecording({ ...common, result, failure, causes, isUntouched }, lock, releasing);
  }
}

/** Deletes an app. Resolves with `undefined` if there is none. */
export async function deleteApp(
  cluster: Cluster,
  owner: Owner,
  options: DeleteOptions,
): Promise<DeleteOutcome | undefined> {
  const deadline = startClock(cluster.client, options.timeout);
  for (;;) {
    const stored = await waitForLock(cluster.client, owner, options, deadline);
    if (!stored) return undefined;
    const plan = await planDelete(cluster, stored, options);
    // The time that the user takes to answer does not count.
    await options.approve?.(plan).then(() => startClock(cluster.client, options.timeout));
    options.signal.throwIfAborted();
    const inventory = createInventory(owner, stored.state.inventory);
    const lock = await takeLock(cluster.client, owner, stored, stored.state, "delete");
    if (!lock) continue;
    const run = startLockedRun(cluster, inventory, lock, { ...options, failFast: true });
    return deleteLocked(run, plan, options.orphan).finally(lock.abandon);
  }
}
