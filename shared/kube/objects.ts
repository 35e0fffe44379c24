import { valueAt } from "../json.ts";

export type Labels = Record<string, string>;

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
}

export interface ManagedFields {
  manager: string;
  operation: "Apply" | "Update";
  apiVersion: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: Record<string, unknown>;
}

export interface Metadata {
  name?: string;
  generateName?: string;
  namespace?: string;
  labels?: Labels;
  annotations?: Labels;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

/** Any object, as plain JSON. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: Metadata;
  [field: string]: unknown;
}

/** An object of a known kind: `Typed<V1Service>` has that model's fields and is still plain JSON. */
export type Typed<Model> = KubeObject & Omit<Model, "apiVersion" | "kind" | "metadata">;

/** The API group of an `apiVersion`; the core group is "". */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** "Deployment.apps", or "Service" in the core group: a kind that no custom resource can be mistaken for. */
export function groupKind({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

/** Names one object. Cluster-scoped objects have no namespace. */
export interface Ref {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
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

export function withSpec(object: KubeObject, fields: Record<string, unknown>): KubeObject {
  return { ...object, spec: { ...(object.spec as object), ...fields } };
}

/** An object as its author sees it: without what the cluster keeps for itself. */
export function authored({ status: _status, ...object }: KubeObject): KubeObject {
  const { managedFields, resourceVersion, generation, uid, creationTimestamp, ...metadata } = object.metadata;
  return { ...object, metadata };
}

const BUILT_IN =
  /^(|apps|batch|autoscaling|policy|(admissionregistration|apiextensions|apiregistration|certificates|coordination|discovery|flowcontrol\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage)\.k8s\.io)$/;

export function isCustom({ apiVersion }: { apiVersion: string }): boolean {
  return !BUILT_IN.test(groupOf(apiVersion));
}

/** The storage that a claim, or a claim template, asks for. */
export function claimSize(claim: unknown): string {
  return String(valueAt(claim, ["spec", "resources", "requests", "storage"]));
}
