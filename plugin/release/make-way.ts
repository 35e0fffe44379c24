import type { ApiError } from "../../shared/kube/errors.ts";
import { type KubeObject, labelOf } from "../../shared/kube/objects.ts";
import { inParallel } from "../../shared/parallel.ts";
import { pollUntil } from "../../shared/poll.ts";
import { Failure } from "../app/errors.ts";
import { serverSideApply } from "../inventory/server-side-apply.ts";
import { addressesIn, movedFrom } from "../plan/address-clash.ts";
import { apiErrorOf } from "../plan/dry-run.ts";
import { asApplied } from "../plan/managed-fields.ts";
import type { Removal, Step } from "../plan/step.ts";
import { carryOutRemovals } from "./prune.ts";
import type { Run } from "./run.ts";

/** How long admission may go on seeing a host where it no longer is. */
const CACHE_LAG = 5000;

/** Tries a write until the cluster takes it. Resolves with the last refusal if it never does. */
async function lastingRefusal(write: () => Promise<unknown>, signal?: AbortSignal): Promise<ApiError | undefined> {
  let error: ApiError | undefined;
  async function isTaken(): Promise<boolean> {
    error = await apiErrorOf(write());
    return !error;
  }
  await pollUntil(isTaken, { deadline: Date.now() + CACHE_LAG, every: 100, signal });
  return error;
}

async function waitUntilAdmitted({ cluster, owner, signal }: Run, steps: Step[]): Promise<void> {
  await inParallel(steps, async (step) => {
    const error = await lastingRefusal(
      () => serverSideApply(cluster.client, owner, step, { dryRun: "All", force: true }),
      signal,
    );
    if (error) throw new Failure(`${labelOf(step.ref, owner.namespace)} was refused: ${error.message}`);
  });
}

/**
 * Moves old Ingresses off their hosts and checks that the new ones are then admitted. Unlike a deletion, this can be
 * undone.
 */
async function confirmClashes(run: Run, removals: Removal[]): Promise<void> {
  const { writer, owner } = run;
  const write = ({ path }: Removal, object: KubeObject): Promise<unknown> =>
    serverSideApply(writer, owner, { path, object }, { force: true });
  try {
    for (const old of removals) await write(old, movedFrom(addressesIn(old.live), asApplied(old.live, owner)));
    await waitUntilAdmitted(
      run,
      removals.flatMap(({ blocks }) => blocks?.step ?? []),
    );
  } catch (error) {
    for (const old of removals) {
      const refusal = await lastingRefusal(() => write(old, asApplied(old.live, owner)));
      if (refusal)
        throw new Failure(`${labelOf(old.ref, owner.namespace)} cannot have its host back: ${refusal.message}`);
    }
    throw error;
  }
}

/** Deletes the objects that hold a port, host or volume which their replacements need. */
export async function makeWay(run: Run, removals: Removal[]): Promise<void> {
  await confirmClashes(
    run,
    removals.filter(({ blocks }) => blocks?.isProven === false),
  );
  await carryOutRemovals(run, removals, "pruned");
  await waitUntilAdmitted(
    run,
    removals.flatMap(({ blocks }) => (blocks?.isProven ? blocks.step : [])),
  );
}
