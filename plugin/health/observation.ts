import { setTimeout as sleep } from "node:timers/promises";
import type { Client, RequestOptions } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { isKind, type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { retryOf } from "../../shared/kube/retry.ts";
import { inParallel } from "../../shared/parallel.ts";
import { requireApp } from "../inventory/apps.ts";
import { readLive } from "../inventory/live.ts";
import { isOwned, type Owner } from "../inventory/owner.ts";
import type { Entry, StoredApp } from "../inventory/state.ts";
import { hasHealth } from "./assess.ts";
import type { Health } from "./health.ts";
import { isUnconfirmedJob, readRemovedJob } from "./removed-jobs.ts";
import type { Snapshot } from "./snapshot.ts";
import { type Watch, type Watched, watchObjects } from "./watch.ts";

/** The live objects of a stored app. */
export interface AppObservation {
  /** Those whose health can be assessed. */
  watchable: Watched[];
  secrets: KubeObject[];
  missing: Entry[];
  /** How each Job ended that has been deleted before any command saw it succeed. */
  removedJobs: Health[];
}

/** Reads the app's objects, or those that `only` picks. */
export async function observeApp(
  cluster: Cluster,
  { owner, state }: Pick<StoredApp, "owner" | "state">,
  only: (entry: Entry) => boolean = () => true,
): Promise<AppObservation> {
  const entries = state.inventory.filter((entry) => !entry.kept && only(entry));
  return observationOf(cluster.client, owner, entries, await readLive(cluster, owner, entries));
}

/** `live` is by `keyOf`, and may hold the objects of other apps too. */
export async function observationOf(
  client: Client,
  owner: Owner,
  entries: Entry[],
  live: ReadonlyMap<string, Watched>,
): Promise<AppObservation> {
  const found = entries.flatMap((entry) => {
    const one = live.get(keyOf(entry));
    return one && isOwned(one.object, owner, entry.uid) ? one : [];
  });
  // A finished Job may be cleaned up, and an entry with no UID may never have been written.
  const gone = entries.filter((entry) => entry.uid && !entry.dropped && !live.has(keyOf(entry)));
  return {
    watchable: found.filter(({ object }) => hasHealth(refOf(object))),
    secrets: found.map(({ object }) => object).filter((object) => isKind(object, "Secret")),
    missing: gone.filter((entry) => !isKind(entry, "Job.batch")),
    removedJobs: await inParallel(gone.filter(isUnconfirmedJob), (entry) => readRemovedJob(client, entry)),
  };
}

export interface AppView {
  stored: StoredApp;
  observation: AppObservation;
  snapshot: Snapshot;
  /** What the user may not list. */
  forbidden: string[];
  /** Why the app cannot be read now. The rest of the view is then what was last seen. */
  outage?: unknown;
}

const EVERY = 500;
/** Whoever follows an app has to hear of an outage within seconds. */
const PROMPTLY = { retryFor: 1000, timeout: 5000 };

/** Yields the app as it is now, and again twice a second, through its later revisions and through outages. */
export async function* followApp(
  cluster: Cluster,
  owner: Owner,
  only?: (entry: Entry) => boolean,
): AsyncGenerator<AppView> {
  let watching = new AbortController();
  let last: { version: string; observation: AppObservation; watch: Watch } | undefined;

  async function readView(options?: RequestOptions): Promise<AppView> {
    const stored = await requireApp(cluster.client, owner, options);
    const version = stored.state.inventory.map((entry) => `${keyOf(entry)} ${entry.uid}`).join();
    // While an apply runs, an object that is in the inventory without a UID may be created at any moment.
    const awaited = stored.state.lock && stored.state.inventory.some(({ uid }) => !uid);
    if (last?.version !== version || awaited) {
      const observation = await observeApp(cluster, stored, only);
      if (last?.version === version && last.observation.watchable.length === observation.watchable.length)
        last.observation = observation;
      else {
        watching.abort();
        watching = new AbortController();
        const watch = await watchObjects(cluster.client, observation.watchable, watching.signal);
        last = { version, observation, watch };
      }
    }
    const { observation, watch } = last;
    const failure = watch.isBroken() && (await watch.refresh());
    if (failure) throw failure;
    return { stored, observation, snapshot: watch.snapshot(), forbidden: watch.forbidden() };
  }

  try {
    for (let view = await readView(); ; ) {
      yield view;
      await sleep(EVERY);
      view = await readView(PROMPTLY).catch((outage: unknown) => {
        if (retryOf(outage) === "never") throw outage;
        return { ...view, outage };
      });
    }
  } finally {
    watching.abort();
  }
}
