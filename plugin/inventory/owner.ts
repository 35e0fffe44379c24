import { createHash } from "node:crypto";
import type { KubeObject } from "../../shared/kube/objects.ts";

export const PART_OF = "applyset.kubernetes.io/part-of";
/** The app as "NAMESPACE/NAME", for error messages: the label `PART_OF` holds only a hash. */
const OWNER = "kubectl-app.dev/owner";

export const MANAGER_PREFIX = "kubectl-app/";

/** An app, as the cluster knows it. */
export interface Owner {
  name: string;
  namespace: string;
  /** Its ApplySet's id. */
  id: string;
  /** Its own field manager: two apps under one name would remove each other's fields. */
  manager: string;
}

export function stateName(app: string): string {
  return `kubectl-app.${app}`;
}

export function ownerOf({ name, namespace }: { name: string; namespace: string }): Owner {
  const parent = createHash("sha256")
    .update(`${stateName(name)}.${namespace}.Secret.`)
    .digest("base64url");
  const manager = `${MANAGER_PREFIX}${name}/${namespace}`.slice(0, 128);
  return { name, namespace, id: `applyset-${parent}-v1`, manager };
}

export function markOwned(object: KubeObject, owner: Owner): KubeObject {
  const labels = { ...object.metadata.labels, [PART_OF]: owner.id };
  const annotations = { ...object.metadata.annotations, [OWNER]: `${owner.namespace}/${owner.name}` };
  return { ...object, metadata: { ...object.metadata, labels, annotations } };
}

/** Whether the app owns a live object: by its label or, if that was removed, by the UID in the inventory. */
export function isOwned(live: KubeObject, owner: Owner, recordedUid: string | undefined): boolean {
  const id = live.metadata.labels?.[PART_OF];
  return id === undefined ? live.metadata.uid === recordedUid : id === owner.id;
}

/** The app whose marks an object carries. */
export function markedOwner(live: KubeObject): Owner | undefined {
  const [namespace, name] = live.metadata.annotations?.[OWNER]?.split("/") ?? [];
  const owner = namespace && name ? ownerOf({ name, namespace }) : undefined;
  return owner?.id === live.metadata.labels?.[PART_OF] ? owner : undefined;
}

/** The app whose state a Secret of this name holds. A revision's Secret has more dots in its name. */
export function appOfState(secretName: string): string | undefined {
  return /^kubectl-app\.([^.]+)$/.exec(secretName)?.[1];
}
