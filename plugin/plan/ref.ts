import { groupKind, type KubeObject } from "../../shared/kube/objects.ts";

/** Names one object. Cluster-scoped objects have no namespace. */
export interface Ref {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
}

/** What the app's state remembers of an object. */
export interface Entry extends Ref {
  /** Missing from when we mean to create the object until we know that we did. */
  uid?: string;
  /** Of what we applied and the fields that we then owned. Missing while a write may be under way. */
  fingerprint?: string;
  /** Dropped, but it holds data and stays until `delete --purge`. */
  kept?: true;
  /** No longer in the app. */
  dropped?: true;
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): Ref {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name ?? "" };
}

/** The same for one object at every API version. */
export function keyOf(ref: Ref): string {
  return `${groupKind(ref)}/${ref.namespace ?? ""}/${ref.name}`;
}

/** "deployment/web", with its namespace if that is not `home`. */
export function labelOf({ kind, namespace, name }: Ref, home = namespace): string {
  return `${kind.toLowerCase()}/${name}${namespace && namespace !== home ? ` in ${namespace}` : ""}`;
}

export function isKind(type: { apiVersion: string; kind: string }, ...groupKinds: string[]): boolean {
  return groupKinds.includes(groupKind(type));
}
