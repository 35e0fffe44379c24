import type { Cluster } from "../../shared/kube/cluster.ts";
import { labelOf } from "../../shared/kube/objects.ts";
import { currentRevision } from "../inventory/history.ts";
import type { Owner } from "../inventory/owner.ts";
import type { Revision, State } from "../inventory/state.ts";
import { assess, hasHealth } from "./assess.ts";
import { isTroubled } from "./health.ts";
import { observeApp } from "./observation.ts";
import { readSnapshot } from "./read-snapshot.ts";

/**
 * A revision that was applied with `--no-wait` counts as deployed. This looks at how it is doing now, and returns the
 * state with that revision marked as failed if it has a lasting fault.
 */
export async function recheckUnverifiedRevision(cluster: Cluster, owner: Owner, state: State): Promise<State> {
  const current = currentRevision(state);
  if (current?.status !== "deployed" || current.verified) return state;
  const { watchable, removedJobs } = await observeApp(
    cluster,
    { owner, state },
    (entry) => hasHealth(entry) && !entry.dropped,
  );
  // What cannot be read is no sign of a fault.
  const snapshot = await readSnapshot(cluster.client, watchable).catch(() => undefined);
  const healths = snapshot ? watchable.map(({ object }) => assess(object, snapshot)) : [];
  const troubled = [...healths, ...removedJobs].find(isTroubled);
  if (!troubled) return state;
  const failure = `${labelOf(troubled.ref, owner.namespace)} did not come up: ${troubled.causes[0]?.reason ?? troubled.summary}`;
  const failed: Revision = { ...current, status: "failed", failure };
  return { ...state, revisions: state.revisions.map((revision) => (revision === current ? failed : revision)) };
}
