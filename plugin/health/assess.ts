import { waitTargetsOf } from "../../shared/defaults/rules/wait-for.ts";
import { holds } from "../../shared/kube/conditions.ts";
import { groupKind, isCustom, isKind, type KubeObject, type Ref, refOf } from "../../shared/kube/objects.ts";
import { APP_INIT } from "../../shared/policy/policy.ts";
import { assessCronJob, assessRuns } from "./cron-jobs.ts";
import { assessByStatus } from "./custom-resources.ts";
import type { Assessment, Health, LivePod } from "./health.ts";
import { assessJob, assessPod, hasTimeToLive } from "./jobs.ts";
import { assessRemovedJob } from "./removed-jobs.ts";
import { assessClaim, assessDefinition, assessIngress, assessService } from "./resources.ts";
import type { Snapshot } from "./snapshot.ts";
import { assessDaemonSet, assessDeployment, assessReplicaSet, assessStatefulSet } from "./workloads.ts";

const ASSESSMENTS = new Map<string, (object: KubeObject, snapshot: Snapshot) => Assessment>([
  ["Deployment.apps", assessDeployment],
  ["StatefulSet.apps", assessStatefulSet],
  ["DaemonSet.apps", assessDaemonSet],
  ["ReplicaSet.apps", assessReplicaSet],
  ["ReplicationController", assessReplicaSet],
  ["Job.batch", assessJob],
  ["CronJob.batch", assessCronJob],
  ["Pod", assessPod],
  ["PersistentVolumeClaim", assessClaim],
  ["Service", assessService],
  ["Ingress.networking.k8s.io", assessIngress],
  ["CustomResourceDefinition.apiextensions.k8s.io", assessDefinition],
  ["APIService.apiregistration.k8s.io", assessByStatus],
]);

/** Whether objects of this kind have a health to assess. Any other is ready once it exists. */
export function hasHealth(ref: Ref): boolean {
  return ASSESSMENTS.has(groupKind(ref)) || isCustom(ref);
}

/** The targets that a pod's `app-init` is waiting for at this moment. */
export function awaitedBy(pod: LivePod): string[] {
  const isWaiting = pod.status?.initContainerStatuses?.some(({ name, state }) => name === APP_INIT && state?.running);
  return isWaiting ? waitTargetsOf(pod) : [];
}

function gone(known: KubeObject, snapshot: Snapshot): Assessment {
  if (!hasTimeToLive(known)) return { state: "failed", summary: "missing" };
  return holds(known, "Complete") ? assessJob(known, snapshot) : assessRemovedJob(snapshot.eventsOf(known));
}

/** How one object is doing. `known` is the object as it was written or last read. */
export function assess(known: KubeObject, snapshot: Snapshot): Health {
  const ref = refOf(known);
  const object = snapshot.get(ref);
  const assessment = object
    ? (ASSESSMENTS.get(groupKind(ref)) ?? assessByStatus)(object, snapshot)
    : gone(known, snapshot);
  const health = { ref, causes: [], pods: [], ...assessment };
  const awaited = health.pods.map((pod) => awaitedBy(pod).join(", ")).find(Boolean);
  return awaited ? { ...health, summary: `${health.summary}, waiting for ${awaited}` } : health;
}

/** An object's health for `status`. Unlike during a rollout, a CronJob's runs count. */
export function assessInService(known: KubeObject, snapshot: Snapshot): Health {
  const health = assess(known, snapshot);
  const cronJob = isKind(known, "CronJob.batch") && snapshot.get(health.ref);
  return cronJob ? { ...health, ...assessRuns(cronJob, snapshot) } : health;
}
