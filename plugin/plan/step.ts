import type { Cluster } from "../../shared/kube/cluster.ts";
import type { Rejection } from "../../shared/kube/messages.ts";
import type { KubeObject, Ref } from "../../shared/kube/objects.ts";
import type { Resource } from "../../shared/kube/resources.ts";
import type { App } from "../app/app.ts";
import type { HookEvent, Operation } from "../app/hooks.ts";
import type { Live } from "../inventory/live.ts";
import type { Owner } from "../inventory/owner.ts";
import type { Entry, Field } from "../inventory/state.ts";
import type { Autoscaling } from "./autoscaling.ts";
import type { FieldPath } from "./field-sets.ts";

/** An object of the app, and where it goes. */
export interface Target {
  ref: Ref;
  resource: Resource;
  path: string;
  /** As it will be sent. */
  object: KubeObject;
  /** The `apiVersion` that the revision has, if the cluster no longer serves it. */
  storedVersion?: string;
}

/** Why an object is not written, or not deleted. */
export type Reason =
  | "paused"
  | "never-rolled-back"
  | "only-apply-runs-jobs"
  | "refused"
  | "holds-data"
  | "kept-for-inspection"
  | "protected"
  | "finished"
  | "end-unknown"
  | "helm-record"
  | "missing"
  | "replaced-outside"
  | "stuck"
  | "deleted-by-others"
  | "may-be-shared"
  | { hook: HookEvent }
  | "used-by-old-pods"
  | { sharedWith: Owner };

/** What happens to one object of the app. */
export interface Step extends Target {
  /** "recreate" deletes first: a Job that failed or changed, a hook that runs again, or what is already being deleted. */
  action: "create" | "update" | "recreate" | "unchanged" | "leave";
  reason?: Reason;
  /** A digest of the object as the input has it. Empty if the step does not make the live object match the input. */
  digest: string;
  live?: KubeObject;
  /** What the dry run made of it. */
  preview?: KubeObject;
  /** An autoscaler decides its replicas. */
  autoscaled?: boolean;
  /** It writes only what a quick change is for, and takes over nobody's other fields. */
  isPartial?: boolean;
  /** Fields that others have set, and that are removed because the object would be invalid with them. */
  displaced?: FieldPath[];
  refusal?: Refusal;
}

/** Why a step cannot be carried out. */
export interface Refusal {
  message: string;
  /** The input does not fit the kind's schema, so no cluster would take it. */
  malformed?: boolean;
  /** What the API server objects to, where that decides what is done instead. */
  type?: Rejection["type"];
}

/**
 * What happens to an object that the app no longer has.
 * "keep" drops it from the app without deleting it. "leave" skips it this time, so a later apply may prune it.
 */
export interface Removal {
  ref: Ref;
  path: string;
  live: KubeObject;
  action: "prune" | "keep" | "leave";
  reason?: Reason;
  /** It goes before its replacement is applied, since it holds a port, volume or replicas that the new one needs. */
  first?: boolean;
  /** The step that is refused while this object has its address. Without `isProven`, the cause is only suspected. */
  blocks?: { step: Step; isProven: boolean };
  /** It belongs to Helm until the adoption has succeeded, so it stays out of the inventory. */
  isHelms?: boolean;
  refusal?: Refusal;
}

/** A StatefulSet's claim that is smaller than the app now asks, or that its template would make so. */
export interface Resize {
  ref: Ref;
  path: string;
  /** As it is, or as the template would make it. */
  live: KubeObject;
  /** It is for a new replica, and is made before the StatefulSet's controller can. */
  isNew?: boolean;
  size: string;
  refusal?: Refusal;
}

/** What only one of two workloads can have. */
export type ExclusiveResource = { what: "host port" | "node port" | "claim" | "host"; name: string };

/** A Helm hook that is going to run. */
export interface Hook extends Step {
  event: HookEvent;
}

/** A side effect that the user should hear of before it happens. */
export type Note =
  | { type: "selector-changes" | "stops-all-pods" | "stops-only-pod" | "stops-node-pods"; ref: Ref }
  | { type: "claims-deleted" | "paused" | "on-delete" | "no-readiness-probe" | "job-stopped"; ref: Ref }
  | { type: "secret-restored" | "generated-value-kept"; ref: Ref; keys: string[] }
  | { type: "outside-value-kept" | "outside-value-replaced"; ref: Ref; keys: string[] }
  | { type: "fields-displaced"; ref: Ref; fields: string[] }
  | { type: "previous-value"; app: string; address: string }
  | { type: "version-replaced"; ref: Ref; stored: string }
  | { type: "partial-adoption"; release: string; others: Ref[] }
  | { type: "state-lost"; strays: Ref[] }
  | { type: "revision-lost" | "revision-never-ready"; revision: number }
  | { type: "making-room"; revisions: number[] }
  | { type: "target-port-moves"; ref: Ref; from: number; to?: number | string }
  | { type: "removed-first"; ref: Ref; replacement: Ref; shared: ExclusiveResource }
  | { type: "takeover"; ref: Ref; others: number; managers: string[] }
  | { type: "undoes-edit"; description: string };

/** All that one apply, rollback or delete would do. Making it writes nothing. */
export interface Plan extends Pick<App, "restrictions">, Pick<PlanOptions, "scope"> {
  owner: Owner;
  steps: Step[];
  resizes: Resize[];
  removals: Removal[];
  /** Entries of the inventory whose objects are gone, or no longer ours. */
  staleEntries: Entry[];
  notes: Note[];
  hooks: { pre: Hook[]; post: Hook[] };
  /** Set while an adoption is unfinished: the Helm releases that it takes over. */
  adopting?: string[];
}

/** A value to write in place of the revision's. `undefined` leaves the field out. */
export interface Override extends Field {
  value: unknown;
}

export interface PlanOptions {
  /** Only "apply" runs Jobs. A "rollback" also leaves claims and CRDs as they are. */
  mode: "apply" | "edit" | "rollback" | "delete";
  adopt?: boolean;
  /** An adoption may delete the objects of a Helm release that the app does not have. */
  pruneRelease?: boolean;
  purge?: boolean;
  /** The app's namespace will be made if it is missing. */
  createNamespace?: boolean;
  /** Whose hooks to run, if any. An "install" that adopts objects is an upgrade. */
  operation?: Operation;
  /** The objects are those of the current revision, which is deployed. */
  isSameRevision?: boolean;
  /** For a quick change: all that it may alter. */
  scope?: Field[];
  overrides?: Override[];
}

/** What planning one object may know of the others. The maps are by `keyOf`. */
export interface PlanContext extends PlanOptions, Pick<App, "locate"> {
  cluster: Cluster;
  owner: Owner;
  targets: Map<string, Target>;
  inventory: Map<string, Entry>;
  live: Map<string, Live>;
  /** The `identityOf` each of the app's Helm hooks. */
  hooks: Set<string>;
  autoscaling: Autoscaling;
  /** The CRDs, namespaces and LimitRanges that the plan writes. A dry run would still be judged by the old ones. */
  changingRules: Ref[];
}

export function isWrite({ action }: Pick<Step, "action">): boolean {
  return action === "create" || action === "update" || action === "recreate";
}

/** The step's whole object. A partial write sends only some fields, so for that it is the dry run's result. */
export function wholeObjectOf({ isPartial, preview, object }: Step): KubeObject {
  return (isPartial && preview) || object;
}

export function changesAnything({ steps, resizes, removals, hooks }: Plan): boolean {
  if (hooks.pre.length + hooks.post.length > 0) return true;
  return steps.some(isWrite) || resizes.length > 0 || removals.some(({ action }) => action !== "leave");
}

export function stepsWithHooks({ steps, hooks }: Pick<Plan, "steps" | "hooks">): Step[] {
  return [...hooks.pre, ...steps, ...hooks.post];
}
