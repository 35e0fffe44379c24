import type { CoreV1Event } from "@kubernetes/client-node";
import { groupBy } from "../../shared/group-by.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import type { KubeObject, Typed } from "../../shared/kube/objects.ts";
import { EVENTS, pathOf, type Resource } from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import { createSnapshot, relativesOf, type Snapshot, slimEvent } from "./snapshot.ts";
import type { Watched } from "./watch.ts";

/** Pages follow one another, so few large ones are quicker. */
const PAGE = 5000;

/** Resolves with `undefined` if the user may not list it. */
export function listAll<T = KubeObject>(
  client: Client,
  path: string,
  labelSelector?: string,
): Promise<T[] | undefined> {
  return client.list<T>(path, { query: { labelSelector, limit: PAGE } }).catch(ignoring(403, 404));
}

/**
 * These objects with their pods, claims and events, read once. It takes one list of each kind in each namespace or,
 * with `isClusterWide`, one of each kind.
 */
export async function readSnapshot(client: Client, watchable: Watched[], isClusterWide = false): Promise<Snapshot> {
  const own = watchable.map(({ object }) => object);
  const namespaced = own.filter(({ metadata }) => metadata.namespace);
  const scopes = groupBy(namespaced, ({ metadata }) => (isClusterWide ? "" : (metadata.namespace ?? "")));
  const read = await inParallel([...scopes], async ([scope, objects]) => {
    const list = <T>(resource: Resource, selector?: string): Promise<T[]> =>
      listIn<T>(client, resource, scope, objects, selector);
    const [events, relatives] = await Promise.all([
      list<Typed<CoreV1Event>>(EVENTS),
      inParallel(relativesOf(objects), ([resource, selector]) => list<KubeObject>(resource, selector)),
    ]);
    return { events: events.map(slimEvent), relatives: relatives.flat() };
  });
  const objects = [...read.flatMap(({ relatives }) => relatives), ...own];
  const events = read.flatMap((some) => some.events);
  return createSnapshot(objects, events);
}

/** A user who may not list a kind in the whole cluster may still do so where the objects are. */
async function listIn<T>(
  client: Client,
  resource: Resource,
  scope: string,
  objects: KubeObject[],
  selector: string | undefined,
): Promise<T[]> {
  const listed = await listAll<T>(client, pathOf(resource, scope), selector);
  if (listed || scope) return listed ?? [];
  const namespaces = [...new Set(objects.map(({ metadata }) => metadata.namespace))];
  const lists = await inParallel(namespaces, (namespace) => listAll<T>(client, pathOf(resource, namespace), selector));
  return lists.flatMap((list) => list ?? []);
}
