// What `list` shows. All apps share each read, so their number does not decide the number of requests.
import { groupBy } from "../../shared/group-by.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { keyOf, type Ref, refOf } from "../../shared/kube/objects.ts";
import { METADATA, METADATA_LIST, pathOf } from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import { isRolling } from "../app/templates.ts";
import { currentRevision } from "../inventory/history.ts";
import { resourceOf } from "../inventory/live.ts";
import { PART_OF } from "../inventory/owner.ts";
import type { Entry, StoredApp } from "../inventory/state.ts";
import { hasHealth } from "./assess.ts";
import { observationOf } from "./observation.ts";
import { listAll, readSnapshot } from "./read-snapshot.ts";
import { type AppStatus, currentHealths, healthsOf, phaseOf } from "./status.ts";
import type { Watched } from "./watch.ts";

/** One row of `list`. */
export interface AppSummary extends Pick<AppStatus, "app" | "namespace" | "phase" | "revision"> {
  readyWorkloads: number;
  workloads: number;
  updated?: string;
}

function entriesOf({ state }: StoredApp): Entry[] {
  return state.inventory.filter((entry) => !entry.kept && hasHealth(entry));
}

/** Groups objects so that one list request reads each group. `scope` is the namespace to list in. */
function byKind(refs: Ref[], isClusterWide: boolean): { group: Ref[]; first: Ref; scope?: string }[] {
  const scopeOf = (ref: Ref): string | undefined => (isClusterWide ? undefined : ref.namespace);
  const groups = groupBy(refs, (ref) => `${ref.apiVersion} ${ref.kind} ${scopeOf(ref)}`);
  return [...groups.values()].map((group) => ({ group, first: group[0] as Ref, scope: scopeOf(group[0] as Ref) }));
}

/** The live objects of these kinds, by `keyOf`. */
async function readKinds(cluster: Cluster, refs: Ref[], isClusterWide: boolean): Promise<Map<string, Watched>> {
  const { client } = cluster;
  const found = await inParallel(byKind(refs, isClusterWide), async ({ group, first, scope }): Promise<Watched[]> => {
    const resource = await resourceOf(cluster, first);
    if (!resource) return [];
    // A role may allow `get` on named objects and no `list`.
    const objects =
      (await listAll(client, pathOf(resource, scope))) ??
      (await inParallel(group, ({ namespace, name }) => client.get(pathOf(resource, namespace, name))));
    return objects.flatMap((object) => (object ? { resource, object } : []));
  });
  return new Map(found.flat().map((live) => [keyOf(refOf(live.object)), live]));
}

/** Which of these objects are gone, by `keyOf`. They have no health, so their metadata is enough. */
async function readGone(cluster: Cluster, refs: Ref[], isClusterWide: boolean): Promise<Set<string>> {
  const { client } = cluster;
  const gone = await inParallel(byKind(refs, isClusterWide), async ({ group, first, scope }) => {
    const resource = await resourceOf(cluster, first);
    if (!resource) return group;
    const options = { accept: METADATA_LIST, query: { labelSelector: PART_OF } };
    const listed = (await client.list(pathOf(resource, scope), options).catch(ignoring(403, 404))) ?? [];
    const seen = new Set(listed.map(({ metadata: { namespace, name = "" } }) => keyOf({ ...first, namespace, name })));
    // An object that the list lacks may only have lost its label, so it is read by name.
    const found = await inParallel(
      group.filter((ref) => !seen.has(keyOf(ref))),
      (ref) =>
        client
          .get(pathOf(resource, ref.namespace, ref.name), { accept: METADATA })
          .then((live) => (live ? [] : [ref]), ignoring(403)),
    );
    return found.flatMap((some) => some ?? []);
  });
  return new Set(gone.flat().map(keyOf));
}

export async function readSummaries(
  cluster: Cluster,
  apps: StoredApp[],
  isClusterWide: boolean,
): Promise<AppSummary[]> {
  const plain = apps.flatMap(({ state }) => state.inventory).filter((entry) => !entry.dropped && !hasHealth(entry));
  const [live, gone] = await Promise.all([
    readKinds(cluster, apps.flatMap(entriesOf), isClusterWide),
    readGone(cluster, plain, isClusterWide),
  ]);
  const judgedOf = (stored: StoredApp): Entry[] => [
    ...entriesOf(stored),
    ...stored.state.inventory.filter((entry) => gone.has(keyOf(entry))),
  ];
  const observed = await inParallel(apps, async (stored) => ({
    stored,
    observation: await observationOf(cluster.client, stored.owner, judgedOf(stored), live),
  }));
  const watchable = observed.flatMap(({ observation }) => observation.watchable);
  const snapshot = await readSnapshot(cluster.client, watchable, isClusterWide);
  return observed.map(({ stored, observation }) => {
    const healths = healthsOf(observation, snapshot);
    const workloads = currentHealths(stored, healths).filter(({ ref }) => isRolling(ref));
    return {
      app: stored.owner.name,
      namespace: stored.owner.namespace,
      phase: phaseOf(stored, healths, Date.now()),
      revision: stored.state.current,
      readyWorkloads: workloads.filter(({ state }) => state === "ready").length,
      workloads: workloads.length,
      updated: currentRevision(stored.state)?.time,
    };
  });
}
