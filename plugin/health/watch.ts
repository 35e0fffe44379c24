import { groupBy } from "../../shared/group-by.ts";
import type { Client } from "../../shared/kube/client.ts";
import { hasStatus } from "../../shared/kube/errors.ts";
import { type Informer, startInformer } from "../../shared/kube/informer.ts";
import { type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { EVENTS, pathOf, type Resource } from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import { PART_OF } from "../inventory/owner.ts";
import { hasTimeToLive } from "./jobs.ts";
import { createSnapshot, type Event, relativesOf, type Snapshot, slimEvent } from "./snapshot.ts";

/** An object as it was written or last read, and where to watch it. */
export interface Watched {
  resource: Resource;
  object: KubeObject;
}

/** Short watches, so that a silent link is noticed within seconds. */
const WATCHING = { watchSeconds: 5, retryFor: 2000 };

export interface Watch {
  snapshot(): Snapshot;
  /** What the user may not watch, such as "events". */
  forbidden(): string[];
  /** Why the first read failed, if it did. */
  failure: unknown;
  /** Whether a watch has broken. A snapshot can also be stale without that: only `refresh` proves it current. */
  isBroken(): boolean;
  /** Reads everything afresh. Resolves with the reason if some of it could not be read. */
  refresh(): Promise<unknown>;
}

async function fetchLive(client: Client, watchable: Watched[], signal: AbortSignal): Promise<KubeObject[]> {
  const found = await inParallel(watchable, ({ resource, object: { metadata } }) =>
    client.get(pathOf(resource, metadata.namespace, metadata.name), { signal, retryFor: WATCHING.retryFor }),
  );
  return found.filter((object) => object !== undefined);
}

/** Watches these objects with their pods, claims and events until the signal aborts. */
export async function watchObjects(client: Client, watchable: Watched[], signal: AbortSignal): Promise<Watch> {
  let snapshot: Snapshot | undefined;
  const all: [Resource, Informer<unknown>][] = [];
  function watch<Source extends KubeObject, Kept>(
    resource: Resource,
    namespace: string | undefined,
    labelSelector: string | undefined,
    keep: (object: Source) => Kept,
    fetchEach?: () => Promise<Source[]>,
  ): Informer<Kept> {
    const onChange = (): void => {
      snapshot = undefined;
    };
    const options = { ...WATCHING, query: { labelSelector }, signal, keep, fetchEach, onChange };
    const informer = startInformer(client, pathOf(resource, namespace), options);
    all.push([resource, informer]);
    return informer;
  }

  // Remembers Jobs with a time to live, which can be deleted between two snapshots, so that their result is not lost.
  const jobs = new Map<string, KubeObject>();
  const keep = (object: KubeObject): KubeObject => {
    if (hasTimeToLive(object)) jobs.set(keyOf(refOf(object)), object);
    return object;
  };
  const collections = groupBy(watchable, ({ resource, object }) => pathOf(resource, object.metadata.namespace));
  const own = [...collections.values()].map((group) => {
    const { resource, object } = group[0] as Watched;
    const ids = new Set(group.map((subject) => subject.object.metadata.labels?.[PART_OF]));
    const selector = ids.size === 1 && !ids.has(undefined) ? `${PART_OF}=${[...ids][0]}` : undefined;
    const fetchEach = (): Promise<KubeObject[]> => fetchLive(client, group, signal);
    return { group, watched: watch(resource, object.metadata.namespace, selector, keep, fetchEach) };
  });
  const namespaced = watchable.map(({ object }) => object).filter(({ metadata }) => metadata.namespace);
  const namespaces = [...groupBy(namespaced, ({ metadata }) => metadata.namespace ?? "")];
  const events = namespaces.map(([name]) => watch(EVENTS, name, undefined, slimEvent));
  const relatives = namespaces.flatMap(([name, objects]) =>
    relativesOf(objects).map(([resource, selector]) => watch(resource, name, selector, (object) => object)),
  );

  /** Whether an error makes the snapshot unreliable. A 403 does not, unless it is for the app's own objects. */
  function counts(error: unknown, informer: Informer<unknown>): boolean {
    const isDenied = hasStatus(error, 403) && !informer.heardAt && !own.some(({ watched }) => watched === informer);
    return error !== undefined && !hasStatus(error, 404) && !isDenied;
  }

  async function firstFailure(read: (informer: Informer<unknown>) => Promise<unknown>): Promise<unknown> {
    const results = await Promise.all(all.map(async ([, informer]) => [await read(informer), informer] as const));
    return results.find(([error, informer]) => counts(error, informer))?.[0];
  }

  const allEvents = (): Event[] => events.flatMap(({ items }) => [...items.values()]);
  function* objects(): Generator<KubeObject> {
    yield* jobs.values();
    for (const watched of relatives) yield* watched.items.values();
    for (const { group, watched } of own)
      yield* watched.heardAt ? watched.items.values() : group.map(({ object }) => object);
  }
  return {
    snapshot(): Snapshot {
      snapshot ??= createSnapshot(objects(), allEvents());
      return snapshot;
    },
    forbidden: () =>
      all.filter(([, { error, heardAt }]) => !heardAt && hasStatus(error, 403)).map(([{ plural }]) => plural),
    failure: await firstFailure((informer) => informer.attempted),
    isBroken: () => all.some(([, informer]) => counts(informer.error, informer)),
    refresh: () => firstFailure((informer) => informer.refresh()),
  };
}
