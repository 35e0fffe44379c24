import type { V1ContainerStatus } from "@kubernetes/client-node";
import { describeVolume } from "../../shared/defaults/describe-volume.ts";
import { isSidecar } from "../../shared/defaults/pod.ts";
import { valueAt } from "../../shared/json.ts";
import { conditionOf } from "../../shared/kube/conditions.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { CLAIMS } from "../../shared/kube/resources.ts";
import { mountedClaims } from "../app/templates.ts";
import { containerCause, missingCause } from "./container-causes.ts";
import { type Cause, type LivePod, transient } from "./health.ts";
import { createSnapshot, type Snapshot } from "./snapshot.ts";

export function statusesOf({ status }: LivePod): V1ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** Those of the containers that are meant to keep running: the app's, and sidecars. */
export function longRunningStatusesOf({ spec, status }: LivePod): V1ContainerStatus[] {
  const sidecars = (spec?.initContainers ?? []).filter(isSidecar).map(({ name }) => name);
  return [
    ...(status?.initContainerStatuses ?? []).filter(({ name }) => sidecars.includes(name)),
    ...(status?.containerStatuses ?? []),
  ];
}

export function claimsUsedBy(pod: LivePod, snapshot: Snapshot): KubeObject[] {
  const { namespace } = pod.metadata;
  return mountedClaims(pod).flatMap((name) => snapshot.get({ ...CLAIMS, namespace, name }) ?? []);
}

export function unboundCause(claim: KubeObject, detail: string): Cause {
  const advice = "check that its storage class exists and can make a volume of that size and access mode";
  return transient("UnboundClaim", `claim ${claim.metadata.name} is not bound: ${detail}`, advice);
}

function schedulingCause(pod: LivePod, snapshot: Snapshot): Cause | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (scheduled?.status !== "False") return undefined;
  const text = scheduled.message ?? scheduled.reason ?? "";
  const detail = text.replace(/ (no new claims to deallocate, )?preemption:.*/s, "");
  const { name } = pod.metadata;
  const unbound = claimsUsedBy(pod, snapshot).find((claim) => valueAt(claim, ["status", "phase"]) !== "Bound");
  if (unbound && /persistent ?volume|storage/i.test(detail)) {
    return unboundCause(unbound, snapshot.eventsOf(unbound).findLast(({ warning }) => warning)?.message ?? detail);
  }
  const absent = /persistentvolumeclaim "(.*?)" not found/.exec(detail)?.[1];
  if (absent) {
    const message = `pod ${name} needs the claim ${absent}, which is not found`;
    return transient("UnboundClaim", message, "add the claim to the app, or correct the name");
  }
  const advice =
    "unless an autoscaler is adding a node, lower its requests or loosen its node selector, affinity or tolerations";
  return transient("Unschedulable", `pod ${name} cannot be scheduled: ${detail}`, advice);
}

/**
 * What stops a pod before any container starts. Events outlast the trouble, so they count only until a container is
 * tried.
 */
function setUpCause(pod: LivePod, snapshot: Snapshot): Cause | undefined {
  const untried = statusesOf(pod).every(({ state }) =>
    /^(ContainerCreating|PodInitializing)$/.test(state?.waiting?.reason ?? ""),
  );
  const events = snapshot.eventsOf(pod);
  if (!untried || events.some(({ container }) => container)) return undefined;
  const event = events.findLast(({ reason }) => /^Failed(Mount|AttachVolume|MapVolume|CreatePodSandBox)$/.test(reason));
  // The kubelet's first try at a new Secret or ConfigMap often times out like this, and its second succeeds.
  if (!event || (event.message.includes("failed to sync") && event.count < 3)) return undefined;
  const who = `pod ${pod.metadata.name}`;
  const text = event.message.replace(/(?<=volume ")[^"]+/g, (name) => describeVolume(pod.spec, name));
  const message = `${who} cannot be set up: ${text}`;
  if (event.reason === "FailedCreatePodSandBox") {
    return transient("Network", message, "check the node's container runtime and network plugin");
  }
  const volume = transient("Volume", message, "check that the volume exists and that no other node holds it");
  return missingCause(text, who, pod.metadata.namespace) ?? volume;
}

function containerCauses(pod: LivePod, snapshot: Snapshot, earlierCrashes: number): Cause[] {
  const init = pod.spec?.initContainers ?? [];
  const events = snapshot.eventsOf(pod);
  return [...init, ...(pod.spec?.containers ?? [])].flatMap((spec) => {
    const status = statusesOf(pod).find(({ name }) => name === spec.name);
    const sidecar = isSidecar(spec) && init.includes(spec);
    // A sidecar is killed when its pod ends, which says nothing about why it did.
    if (!status || (sidecar && pod.status?.phase === "Failed")) return [];
    const own = events.filter(({ container }) => container === spec.name);
    const isInit = init.includes(spec) && !sidecar;
    const cause = containerCause({ pod, spec, status, isInit, events: own, earlierCrashes });
    return cause ? { ...cause, container: spec.name } : [];
  });
}

/** The node turned the pod away, or evicted it. */
function evictionCause({ status, metadata }: LivePod): Cause | undefined {
  if (status?.phase !== "Failed" || !status.reason) return undefined;
  return {
    reason: "PodRefused",
    outlook: status.reason === "Evicted" || status.reason.startsWith("OutOf") ? "transient" : "dependent",
    message: `pod ${metadata.name} was stopped by its node (${status.reason}): ${status.message ?? ""}`,
    advice: "change what the message names, or keep the pod off such nodes",
  };
}

/** Why a pod is not ready; without a snapshot, by its status alone. `earlierCrashes` counts those of the pods that it replaced. */
export function podCauses(pod: LivePod, snapshot: Snapshot = createSnapshot([], []), earlierCrashes = 0): Cause[] {
  if (pod.metadata.deletionTimestamp) return [];
  const early = evictionCause(pod) ?? schedulingCause(pod, snapshot) ?? setUpCause(pod, snapshot);
  const causes = early ? [early] : containerCauses(pod, snapshot, earlierCrashes);
  return causes.map((cause) => ({ ...cause, pod: pod.metadata.name }));
}
