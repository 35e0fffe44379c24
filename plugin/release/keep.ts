// What is called kept has to outlive what is deleted. The garbage collector takes any object whose owners are all gone,
// and an operator makes its custom resource the owner of claims and Secrets, directly or through objects of its own.

import { groupBy } from "../../shared/group-by.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import {
  groupKind,
  isCustom,
  isKind,
  type KubeObject,
  keyOf,
  type OwnerReference,
  refOf,
} from "../../shared/kube/objects.ts";
import { CLAIMS, NAMESPACES, pathOf } from "../../shared/kube/resources.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { inParallel } from "../../shared/parallel.ts";
import { generatedKeys } from "../app/generated.ts";
import { type Live, readLive, resourceOf } from "../inventory/live.ts";
import { owns } from "../plan/managed-fields.ts";
import { isGenerated } from "../plan/removals.ts";
import type { Removal } from "../plan/step.ts";
import { type Run, recordChange } from "./run.ts";

/** An object that is to stay, with the owners whose deletion would take it along (`leaving`) and the others. */
interface Shielded extends Live {
  leaving: OwnerReference[];
  staying: OwnerReference[];
}

/** The owner; `undefined` if it is gone, and "unknown" if it may not be read. */
async function readOwner(
  cluster: Cluster,
  reference: OwnerReference,
  namespace?: string,
): Promise<KubeObject | "unknown" | undefined> {
  const resource = await resourceOf(cluster, reference);
  if (!resource) return undefined;
  const path = pathOf(resource, namespace, reference.name);
  const found = await cluster.client.get(path).then((owner) => ({ owner }), ignoring(403));
  if (!found) return "unknown";
  return found.owner?.metadata.uid === reference.uid ? found.owner : undefined;
}

/** Whether an owner may be deleted along with `pruned`. `seen` stops a cycle of owners. */
async function mayGo(
  cluster: Cluster,
  reference: OwnerReference,
  namespace: string | undefined,
  pruned: Removal[],
  seen: string[] = [],
): Promise<boolean> {
  if (seen.includes(reference.uid)) return false;
  if (pruned.some(({ live }) => live.metadata.uid === reference.uid)) return true;
  const owner = await readOwner(cluster, reference, namespace);
  if (owner === "unknown") return pruned.some(({ ref }) => isCustom(ref));
  if (!owner || owner.metadata.deletionTimestamp) return true;
  const above = (owner.metadata.ownerReferences ?? []).map((next) =>
    mayGo(cluster, next, namespace, pruned, [...seen, reference.uid]),
  );
  return (await Promise.all(above)).some(Boolean);
}

async function setOwners({ writer }: Run, path: string, ownerReferences: OwnerReference[]): Promise<void> {
  await writer.patch(path, { metadata: { ownerReferences } }).catch(ignoring(404));
}

/** An owner reference to the namespace. It keeps the object alive even if an operator puts its own reference back. */
async function readAnchor({ client }: Cluster, name: string | undefined): Promise<OwnerReference[]> {
  const namespace = name && (await client.get(pathOf(NAMESPACES, undefined, name)).catch(ignoring(403)));
  return namespace ? [{ ...refOf(namespace), uid: namespace.metadata.uid ?? "" }] : [];
}

/** Protects the objects that stay from the garbage collector, where one of their owners goes with `pruned`. */
export async function shieldSurvivors(run: Run, pruned: Removal[]): Promise<Shielded[]> {
  const { cluster, inventory, owner, applied } = run;
  if (pruned.length === 0) return [];
  const going = new Set(pruned.map(({ ref }) => keyOf(ref)));
  const entries = inventory
    .entries()
    .filter((entry) => !going.has(keyOf(entry)))
    .filter(
      (entry) => entry.dropped || isKind(entry, CLAIMS.kind) || applied.get(keyOf(entry))?.metadata.ownerReferences,
    );
  // Someone with more rights may have kept a kind that this user cannot read.
  const kinds = await inParallel([...groupBy(entries, groupKind).values()], (some) =>
    readLive(cluster, owner, some).catch(ignoring(403)),
  );
  const shielded = await inParallel(
    kinds.flatMap((found) => [...(found?.values() ?? [])]),
    async (live) => {
      const { ownerReferences = [], namespace } = live.object.metadata;
      const goes = await Promise.all(ownerReferences.map((reference) => mayGo(cluster, reference, namespace, pruned)));
      const leaving = ownerReferences.filter((_, index) => goes[index]);
      if (leaving.length === 0) return [];
      const staying = ownerReferences.filter((reference) => !leaving.includes(reference));
      await setOwners(run, live.path, staying.length > 0 ? staying : await readAnchor(cluster, namespace));
      return [{ ...live, leaving, staying }];
    },
  );
  return shielded.flat();
}

/** Removes the namespace from the owners of each protected object, once its former owners are gone. */
export async function dropShields(run: Run, shielded: Shielded[]): Promise<void> {
  await inParallel(shielded, async ({ path, object, leaving, staying }) => {
    const left = await Promise.all(leaving.map((one) => readOwner(run.cluster, one, object.metadata.namespace)));
    if (!left.some(Boolean)) await setOwners(run, path, staying);
  });
}

/** Records an object as kept, if it is still there. A kept Secret loses the values that the input supplied. */
export async function keep(run: Run, removal: Removal): Promise<void> {
  const { ref, path, reason } = removal;
  const live = await run.cluster.client.get(path);
  if (!live || live.metadata.deletionTimestamp) {
    run.inventory.remove(ref);
    recordChange(run, { ...ref, action: "deleted", reason: "deleted-by-others" });
    return;
  }
  const keys = isGenerated(live) ? [...dataOf(live).keys()] : [];
  const supplied = keys.filter((key) => !generatedKeys(live).includes(key) && owns(live, run.owner, "data", key));
  if (supplied.length > 0)
    await run.writer.patch(path, { data: Object.fromEntries(supplied.map((key) => [key, null])) });
  run.inventory.markKept(removal);
  recordChange(run, { ...ref, action: "kept", reason });
}
