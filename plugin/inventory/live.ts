import { groupBy } from "../../shared/group-by.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { groupKind, groupOf, type KubeObject, keyOf, type Ref, refOf } from "../../shared/kube/objects.ts";
import { pathOf, type Resource } from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import { markedOwner, type Owner, PART_OF } from "./owner.ts";

export interface Live {
  object: KubeObject;
  resource: Resource;
  path: string;
}

/** A recorded version may have been removed since; the object is then served at another. */
export async function resourceOf({ discovery }: Cluster, ref: Ref): Promise<Resource | undefined> {
  const exact = await discovery.resolve(ref);
  return exact ?? (await discovery.resourcesIn(groupOf(ref.apiVersion))).find(({ kind }) => kind === ref.kind);
}

/** Reads objects by `keyOf`, with one list for each kind and namespace. Those that are gone are left out. */
export async function readLive(cluster: Cluster, owner: Owner, refs: Ref[]): Promise<Map<string, Live>> {
  const found = new Map<string, Live>();
  const groups = groupBy(refs, (ref) => `${ref.apiVersion} ${groupKind(ref)} ${ref.namespace}`);
  await inParallel([...groups.values()], async (group) => {
    const first = group[0] as Ref;
    const resource = await resourceOf(cluster, first);
    if (!resource) return;
    const query = { labelSelector: `${PART_OF}=${owner.id}` };
    const collection = pathOf(resource, first.namespace);
    // A role may allow `get` on named objects and no `list`.
    const listed = group.length === 1 ? [] : await cluster.client.list(collection, { query }).catch(ignoring(403, 404));
    const byKey = new Map(listed?.map((object) => [keyOf(refOf(object)), object]));
    await inParallel(group, async (ref) => {
      const path = pathOf(resource, ref.namespace, ref.name);
      const object = byKey.get(keyOf(ref)) ?? (await cluster.client.get(path));
      if (object) found.set(keyOf(ref), { object, resource, path });
    });
  });
  return found;
}

/** The objects of any kind that carry the app's label, as far as the user may list them. It takes a request for each kind. */
export async function listLabelled({ client, discovery }: Cluster, owner: Owner): Promise<KubeObject[]> {
  const { groups = [] } = (await client.get<{ groups: { name: string }[] }>("/apis")) ?? {};
  // One dead aggregated API, or one kind that cannot be listed, must not hide the others.
  const served = await inParallel(["", ...groups.map(({ name }) => name)], (group) =>
    discovery.resourcesIn(group).catch(() => []),
  );
  const kinds = [...groupBy(served.flat(), groupKind).values()].flatMap((versions) => versions.slice(0, 1));
  const options = { query: { labelSelector: `${PART_OF}=${owner.id}` }, retryFor: 0 };
  // Controllers copy a Service's labels to its endpoints.
  const found = await inParallel(
    kinds.filter(({ kind }) => !["Endpoints", "EndpointSlice", "ComponentStatus"].includes(kind)),
    (resource) => client.list(pathOf(resource, owner.namespace), options).catch(() => []),
  );
  return found.flat().filter((object) => markedOwner(object)?.id === owner.id && !object.metadata.ownerReferences);
}
