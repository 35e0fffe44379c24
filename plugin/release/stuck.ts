// Pods and runs that Kubernetes waits on for ever, so that a fixed template would never take effect.

import { isDeepStrictEqual } from "node:util";
import type { V1CronJob, V1StatefulSet } from "@kubernetes/client-node";
import type { Client } from "../../shared/kube/client.ts";
import { holds, isBehind } from "../../shared/kube/conditions.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject, refOf, type Typed } from "../../shared/kube/objects.ts";
import { JOBS, PODS, pathOf } from "../../shared/kube/resources.ts";
import { matchLabelsOf, selectorText } from "../../shared/kube/selector.ts";
import { inParallel } from "../../shared/parallel.ts";
import { pollUntil } from "../../shared/poll.ts";
import { usedBy } from "../app/templates.ts";
import { isOutdated, stuckRunsOf } from "../health/cron-jobs.ts";
import type { Cause, LivePod } from "../health/health.ts";
import { assessJob } from "../health/jobs.ts";
import { podCauses } from "../health/pod-causes.ts";
import { readSnapshot } from "../health/read-snapshot.ts";
import { createSnapshot } from "../health/snapshot.ts";
import { isRolled, REVISION_HASH } from "../health/workloads.ts";
import type { Step } from "../plan/step.ts";
import type { Run } from "./run.ts";

function isStuckPod(pod: LivePod, set: Typed<V1StatefulSet>): boolean {
  const { updateRevision, currentRevision, readyReplicas } = set.status ?? {};
  const revision = pod.metadata.labels?.[REVISION_HASH];
  if (revision === updateRevision || holds(pod, "Ready") || pod.metadata.deletionTimestamp || !isRolled(set, pod))
    return false;
  // A pod of the revision that other pods are serving from may just be starting, so it is stuck only if it has a fault.
  return revision !== currentRevision || !readyReplicas || podCauses(pod, createSnapshot([], [])).length > 0;
}

export function mayBeStuck({ ref, live, action }: Step): boolean {
  const { replicas, readyReplicas, updatedReplicas } = (live as Typed<V1StatefulSet> | undefined)?.status ?? {};
  if (!isKind(ref, "StatefulSet.apps") || !replicas) return false;
  const [isUnready, isOutdated] = [readyReplicas !== replicas, updatedReplicas !== replicas];
  return action === "update" ? isUnready || isOutdated : isUnready && isOutdated;
}

/** A StatefulSet waits for ever for a pod of an abandoned revision to be ready. Deleting the pod lets it go on. */
export async function replaceStuckPods(run: Run, step: Step): Promise<void> {
  if (!mayBeStuck(step)) return;
  const { ref, path } = step;
  const { client } = run.cluster;
  async function readOnceObserved(): Promise<{ set?: Typed<V1StatefulSet> } | false> {
    const set = await client.get<Typed<V1StatefulSet>>(path);
    return !(set && isBehind(set)) && { set };
  }
  const polling = { deadline: Date.now() + 10_000, every: 100, signal: run.signal };
  const { set } = (await pollUntil(readOnceObserved, polling)) ?? {};
  if (!set) return;
  const query = { labelSelector: selectorText(matchLabelsOf(set)) };
  const pods = await client.list<LivePod>(pathOf(PODS, ref.namespace), { query }).catch(ignoring(403));
  for (const pod of pods ?? []) {
    const { name = "", uid, ownerReferences } = pod.metadata;
    if (!ownerReferences?.some((owner) => owner.uid === set.metadata.uid) || !isStuckPod(pod, set)) continue;
    const removed = await run.writer.remove(pathOf(PODS, ref.namespace, name), { uid }).catch(ignoring(403, 409));
    if (!removed) continue;
    run.changes.push({ ...refOf(pod), action: "recreated", reason: "stuck" });
    run.emit({ type: "replacing-stuck-pod", pod: name, statefulSet: ref });
  }
}

/**
 * Whether a cause keeps a CronJob's run from ever starting. Not a lack of nodes or quota, a failing webhook or a crash,
 * which pass or end the run. A missing object is looked up, since this apply may have created it.
 */
async function stopsForGood(client: Client, cause: Cause, job: KubeObject, cronJob: KubeObject): Promise<boolean> {
  const { reason, outlook, crashes, missing } = cause;
  if (missing) return !(await client.get(missing).catch(ignoring(403)));
  if (reason === "MissingKey") return !isDeepStrictEqual(usedBy(job), usedBy(cronJob));
  return outlook === "terminal" || (outlook === "dependent" && !crashes && reason !== "Quota" && reason !== "Webhook");
}

/** A run whose pod cannot start never ends, and keeps a CronJob's fixed template from running. Deleting it makes way. */
export async function endStuckRuns(run: Run, step: Step, cronJob: Typed<V1CronJob>): Promise<void> {
  const { ref, action, resource } = step;
  if (!isKind(ref, "CronJob.batch") || action !== "update" || !cronJob.status?.active?.length) return;
  const snapshot = await readSnapshot(run.cluster.client, [{ resource, object: cronJob }]);
  for (const job of stuckRunsOf(cronJob, snapshot).filter((stuck) => isOutdated(stuck, cronJob))) {
    const { causes = [] } = assessJob(job, snapshot);
    const lasting = await inParallel(causes, (cause) => stopsForGood(run.cluster.client, cause, job, cronJob));
    if (!lasting.every(Boolean)) continue;
    const { name = "", uid } = job.metadata;
    const removed = await run.writer.remove(pathOf(JOBS, ref.namespace, name), { uid }).catch(ignoring(403, 409));
    if (!removed) continue;
    run.changes.push({ ...refOf(job), action: "deleted", reason: "stuck" });
    run.emit({ type: "ending-stuck-run", job: name, cronJob: ref });
  }
}
