import type { CoreV1Event } from "@kubernetes/client-node";
import { groupBy } from "../../shared/group-by.ts";
import { type KubeObject, keyOf, type Ref, refOf, type Typed } from "../../shared/kube/objects.ts";
import { CLAIMS, CONTROLLER_REVISIONS, JOBS, PODS, REPLICA_SETS, type Resource } from "../../shared/kube/resources.ts";
import { matchLabelsOf } from "../../shared/kube/selector.ts";
import { templateOf } from "../app/templates.ts";
import type { LivePod } from "./health.ts";

export interface Event {
  /** The UID of the object that it is about. */
  about: string;
  container?: string;
  warning: boolean;
  reason: string;
  message: string;
  count: number;
  /** When it last happened, by the reporter's clock. */
  time: number;
}

/** What the cluster held at one moment. */
export interface Snapshot {
  get(ref: Ref): KubeObject | undefined;
  /** The objects of one kind that `owner` controls. */
  childrenOf(owner: KubeObject, kind: string): KubeObject[];
  /** Oldest first. */
  eventsOf(object: KubeObject): Event[];
}

export function createSnapshot(objects: Iterable<KubeObject>, events: Event[]): Snapshot {
  const byKey = new Map<string, KubeObject>();
  for (const object of objects) byKey.set(keyOf(refOf(object)), object);
  const byOwner = groupBy(
    byKey.values(),
    ({ metadata }) => metadata.ownerReferences?.find(({ controller }) => controller)?.uid ?? "",
  );
  const oldestFirst = events.toSorted((a, b) => a.time - b.time);
  const bySubject = groupBy(oldestFirst, ({ about }) => about);
  return {
    get: (ref) => byKey.get(keyOf(ref)),
    childrenOf: (owner, kind) =>
      (byOwner.get(owner.metadata.uid ?? "none") ?? []).filter((child) => child.kind === kind),
    eventsOf: (object) => bySubject.get(object.metadata.uid ?? "none") ?? [],
  };
}

/** A workload's pods, of every revision. */
export function podsOf(workload: KubeObject, snapshot: Snapshot): LivePod[] {
  if (workload.kind === "Pod") return [workload];
  const between = [...snapshot.childrenOf(workload, "ReplicaSet"), ...snapshot.childrenOf(workload, "Job")];
  return [workload, ...between].flatMap((owner) => snapshot.childrenOf(owner, "Pod"));
}

export function createdAt({ metadata }: KubeObject): number {
  return Date.parse(metadata.creationTimestamp ?? "");
}

export function isActive({ metadata, status }: LivePod): boolean {
  return !metadata.deletionTimestamp && status?.phase !== "Failed" && status?.phase !== "Succeeded";
}

export function slimEvent(event: Typed<CoreV1Event>): Event {
  const { involvedObject, series } = event;
  const time = series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp;
  return {
    about: involvedObject.uid ?? "",
    container: /\{(.*)\}/.exec(involvedObject.fieldPath ?? "")?.[1],
    warning: event.type === "Warning",
    reason: event.reason ?? "",
    message: event.message ?? "",
    count: series?.count ?? event.count ?? 1,
    time: Date.parse(String(time)),
  };
}

/** A label that all these workloads select by, so that a crowded namespace is not read whole. */
function commonSelector(workloads: KubeObject[]): string | undefined {
  const labels = workloads.map((object) => matchLabelsOf(object) ?? templateOf(object)?.metadata?.labels ?? {});
  const selectors = Object.keys(labels[0] ?? {})
    .filter((key) => labels.every((one) => Object.hasOwn(one, key)))
    .map((key) => `${key} in (${[...new Set(labels.map((one) => one[key]))].join(",")})`);
  return selectors.sort((a, b) => a.length - b.length).find((selector) => selector.length < 2000);
}

/** What else to read to assess these objects of one namespace: each a resource, with an optional label selector. */
export function relativesOf(objects: KubeObject[]): [Resource, string?][] {
  const workloads = objects.filter((object) => templateOf(object));
  if (workloads.length === 0) return [];
  const selector = commonSelector(workloads);
  const ifAny = (kind: string, ...relative: [Resource, string?]): [Resource, string?][] =>
    workloads.some((object) => object.kind === kind) ? [relative] : [];
  return [
    [PODS, selector],
    [CLAIMS],
    ...ifAny("Deployment", REPLICA_SETS, selector),
    ...ifAny("DaemonSet", CONTROLLER_REVISIONS, selector),
    ...ifAny("CronJob", JOBS),
  ];
}
