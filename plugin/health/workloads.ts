import type { V1DaemonSet, V1Deployment, V1ReplicaSet, V1StatefulSet } from "@kubernetes/client-node";
import { holds, isBehind } from "../../shared/kube/conditions.ts";
import type { KubeObject, Typed } from "../../shared/kube/objects.ts";
import type { Assessment, LivePod } from "./health.ts";
import { podCauses } from "./pod-causes.ts";
import { refusedPods } from "./refused-pods.ts";
import { createdAt, isActive, podsOf, type Snapshot } from "./snapshot.ts";

export const REVISION_HASH = "controller-revision-hash";
const REVISION = "deployment.kubernetes.io/revision";

interface Rollout {
  /** What creates the pods: the workload, or a Deployment's present ReplicaSet. */
  controller: KubeObject | undefined;
  isCurrent(pod: LivePod): boolean;
  wanted: number;
  available: number;
  /** How many pods still have to be replaced. */
  old: number;
}

function assessRollout(workload: KubeObject, snapshot: Snapshot, rollout: Rollout): Assessment {
  if (isBehind(workload)) return { state: "progressing", summary: "waiting for its controller" };
  const { controller, isCurrent, wanted, available, old } = rollout;
  const all = podsOf(workload, snapshot);
  const current = all.filter(isCurrent);
  const pods = current.filter(isActive);
  const unready = pods.filter((pod) => !holds(pod, "Ready"));
  const summary =
    old > 0 ? `${pods.length - unready.length}/${wanted} new ready, ${old} old` : `${available}/${wanted} ready`;
  if (available >= wanted && old <= 0 && unready.length === 0) return { state: "ready", summary, pods };
  const short = pods.length < wanted;
  // A pod that its node rejected is replaced at once, so only the newest such pod can still matter.
  const newest = current.toSorted((a, b) => createdAt(b) - createdAt(a))[0];
  const suspects = newest && short && !isActive(newest) ? [...unready, newest] : unready;
  const refused = controller && short ? refusedPods(workload, controller, all, snapshot) : [];
  const causes = [...refused, ...suspects.flatMap((pod) => podCauses(pod, snapshot))];
  return { state: "progressing", summary, pods, causes, rolling: old > 0 };
}

export function assessDeployment(deployment: Typed<V1Deployment>, snapshot: Snapshot): Assessment {
  const { spec, status = {}, metadata } = deployment;
  if (spec?.paused)
    return { state: "ready", summary: `paused, ${status.availableReplicas ?? 0}/${spec.replicas} ready` };
  const controller = snapshot
    .childrenOf(deployment, "ReplicaSet")
    .find((set) => set.metadata.annotations?.[REVISION] === metadata.annotations?.[REVISION]);
  return assessRollout(deployment, snapshot, {
    controller,
    isCurrent: (pod) => pod.metadata.ownerReferences?.some(({ uid }) => uid === controller?.metadata.uid) === true,
    wanted: spec?.replicas ?? 1,
    available: Math.min(status.availableReplicas ?? 0, status.updatedReplicas ?? 0),
    old: (status.replicas ?? 0) - (status.updatedReplicas ?? 0),
  });
}

export function assessReplicaSet(set: Typed<V1ReplicaSet>, snapshot: Snapshot): Assessment {
  const counts = { wanted: set.spec?.replicas ?? 1, available: set.status?.availableReplicas ?? 0, old: 0 };
  return assessRollout(set, snapshot, { controller: set, isCurrent: () => true, ...counts });
}

/** Whether a StatefulSet's controller replaces this pod by itself: never under OnDelete, nor below the partition. */
export function isRolled({ spec }: Typed<V1StatefulSet>, pod: LivePod): boolean {
  const position = Number(pod.metadata.name?.split("-").at(-1)) - (spec?.ordinals?.start ?? 0);
  return spec?.updateStrategy?.type !== "OnDelete" && position >= (spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
}

export function assessStatefulSet(set: Typed<V1StatefulSet>, snapshot: Snapshot): Assessment {
  const { spec, status } = set;
  const wanted = spec?.replicas ?? 1;
  const staying =
    spec?.updateStrategy?.type === "OnDelete" ? wanted : (spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
  const existing = status?.replicas ?? 0;
  return assessRollout(set, snapshot, {
    controller: set,
    isCurrent: (pod) => pod.metadata.labels?.[REVISION_HASH] === status?.updateRevision || !isRolled(set, pod),
    wanted,
    available: status?.availableReplicas ?? 0,
    old: Math.max(existing - staying - (status?.updatedReplicas ?? 0), existing - wanted),
  });
}

export function assessDaemonSet(set: Typed<V1DaemonSet>, snapshot: Snapshot): Assessment {
  const { spec, status } = set;
  const rolls = spec?.updateStrategy?.type !== "OnDelete";
  const newest = snapshot
    .childrenOf(set, "ControllerRevision")
    .sort((a, b) => Number(b.revision) - Number(a.revision))[0];
  return assessRollout(set, snapshot, {
    controller: set,
    isCurrent: (pod) => !rolls || pod.metadata.labels?.[REVISION_HASH] === newest?.metadata.labels?.[REVISION_HASH],
    wanted: status?.desiredNumberScheduled ?? 0,
    available: status?.numberAvailable ?? 0,
    old: rolls ? (status?.currentNumberScheduled ?? 0) - (status?.updatedNumberScheduled ?? 0) : 0,
  });
}
