import type { V1CronJob, V1Job } from "@kubernetes/client-node";
import { valueAt } from "../../shared/json.ts";
import { conditionOf, holds } from "../../shared/kube/conditions.ts";
import type { Typed } from "../../shared/kube/objects.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { type Assessment, type Cause, type Pod, times } from "./health.ts";
import { podCauses } from "./pod-causes.ts";
import { refusedPods } from "./refused-pods.ts";
import { createdAt, isActive, podsOf, type Snapshot } from "./snapshot.ts";

/** A Job retries with a new pod each time, so its crashes are counted across them. */
function lastFailure(all: Pod[], snapshot: Snapshot): Cause[] {
  const failed = all.filter(({ status }) => status?.phase === "Failed").sort((a, b) => createdAt(a) - createdAt(b));
  const outlook = all.some((pod) => isActive(pod) && pod.status?.phase === "Running") ? "passing" : undefined;
  return failed.slice(-1).flatMap((pod) =>
    podCauses(pod, snapshot).map((cause) => {
      const counted = cause.crashes
        ? { crashes: failed.length, message: cause.message.replace(/, once$/, `, ${times(failed.length)}`) }
        : {};
      return { ...cause, ...counted, outlook: outlook ?? cause.outlook };
    }),
  );
}

export function assessJob(job: Typed<V1Job>, snapshot: Snapshot): Assessment {
  if (holds(job, "Complete")) return { state: "ready", summary: "complete" };
  if (job.spec?.suspend) return { state: "ready", summary: "suspended" };
  const all = podsOf(job, snapshot);
  const pods = all.filter(isActive);
  const causes = [...pods.flatMap((pod) => podCauses(pod, snapshot)), ...lastFailure(all, snapshot)];
  const failure = conditionOf(job, "Failed");
  if (failure?.status === "True") {
    const advice = "mend the cause and apply again, which runs it anew";
    const own: Cause = { reason: "Failed", outlook: "lasting", message: failure.message ?? "it failed", advice };
    return { state: "failed", summary: `failed (${failure.reason})`, causes: causes.length > 0 ? causes : [own] };
  }
  const refused = pods.length === 0 ? refusedPods(job, job, all, snapshot) : [];
  return {
    state: "progressing",
    summary: `${job.status?.succeeded ?? 0}/${job.spec?.completions ?? 1} done`,
    pods,
    causes: [...refused, ...causes],
  };
}

export function assessPod(pod: Pod, snapshot: Snapshot): Assessment {
  const phase = pod.status?.phase ?? "Pending";
  if (phase === "Succeeded") return { state: "ready", summary: "complete" };
  if (holds(pod, "Ready")) return { state: "ready", summary: "ready", pods: [pod] };
  const state = phase === "Failed" ? "failed" : "progressing";
  return {
    state,
    summary: phase === "Running" ? "not ready" : phase.toLowerCase(),
    pods: [pod],
    causes: podCauses(pod, snapshot),
  };
}

/** A failed run is told, but holds nothing up: it may be of an earlier revision, which this one mends. */
export function assessCronJob(cronJob: Typed<V1CronJob>, snapshot: Snapshot): Assessment {
  const { suspend, schedule } = cronJob.spec ?? {};
  const ended = snapshot.childrenOf(cronJob, "Job").filter((job) => holds(job, "Complete") || holds(job, "Failed"));
  const last = ended.sort((a, b) => createdAt(b) - createdAt(a))[0];
  const failure = last && holds(last, "Failed") ? `; its last run, job/${last.metadata.name}, failed` : "";
  return { state: "ready", summary: (suspend ? "suspended" : `scheduled ${schedule}`) + failure };
}

/** Such a Job is deleted by the cluster once it has finished. */
export function hasTimeToLive(object: KubeObject): boolean {
  return isKind(object, "Job.batch") && valueAt(object, ["spec", "ttlSecondsAfterFinished"]) !== undefined;
}
