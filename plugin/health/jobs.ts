import type { V1Job } from "@kubernetes/client-node";
import { valueAt } from "../../shared/json.ts";
import { conditionOf, holds } from "../../shared/kube/conditions.ts";
import { isKind, type KubeObject, type Typed } from "../../shared/kube/objects.ts";
import { isHook } from "../app/hooks.ts";
import { type Assessment, type Cause, type LivePod, terminal } from "./health.ts";
import { podCauses } from "./pod-causes.ts";
import { refusedPods } from "./refused-pods.ts";
import { createdAt, isActive, podsOf, type Snapshot } from "./snapshot.ts";

export const RUN_AGAIN = "fix the cause and apply again, which runs it anew";

/** A Job retries with a new pod each time, so its crashes are counted across them. */
function lastFailure(all: LivePod[], snapshot: Snapshot): Cause[] {
  const failed = all.filter(({ status }) => status?.phase === "Failed").sort((a, b) => createdAt(a) - createdAt(b));
  const last = failed.at(-1);
  const causes = last ? podCauses(last, snapshot, failed.length - 1) : [];
  const isRetrying = all.some((pod) => isActive(pod) && pod.status?.phase === "Running");
  return isRetrying ? causes.map((cause) => ({ ...cause, outlook: "transient" })) : causes;
}

/** Why a failed Job has no failed pod to show: someone deleted it, or the Job did after too many restarts. */
function whyNoPodIsLeft(job: Typed<V1Job>, all: LivePod[], snapshot: Snapshot): string | undefined {
  if (all.some(({ metadata, status }) => status?.phase === "Failed" && !metadata.deletionTimestamp)) return undefined;
  const events = snapshot.eventsOf(job);
  const podOf = (reason: string): string | undefined =>
    events.findLast((event) => event.reason === reason)?.message.replace(/^.*: /, "");
  const [created, deleted] = [podOf("SuccessfulCreate"), podOf("SuccessfulDelete")];
  if (deleted && job.spec?.template.spec?.restartPolicy === "OnFailure")
    return `pod ${deleted} kept failing, and the Job deleted it with its log, which restartPolicy: Never would have kept`;
  const pod = created ? `its pod ${created}` : "its pod";
  return `${pod} is gone, and one that is deleted while it runs, as by a drain or a preemption, counts as failed`;
}

export function assessJob(job: Typed<V1Job>, snapshot: Snapshot): Assessment {
  if (holds(job, "Complete")) return { state: "ready", summary: "complete", hasSucceeded: true };
  if (job.spec?.suspend) return { state: "ready", summary: "suspended" };
  const all = podsOf(job, snapshot);
  const pods = all.filter(isActive);
  const causes = [...pods.flatMap((pod) => podCauses(pod, snapshot)), ...lastFailure(all, snapshot)];
  const failure = conditionOf(job, "Failed");
  if (failure?.status === "True") {
    const lost = failure.reason === "BackoffLimitExceeded" ? whyNoPodIsLeft(job, all, snapshot) : undefined;
    const own = terminal("Failed", [failure.message ?? "it failed", lost].filter(Boolean).join("; "), RUN_AGAIN);
    return { state: "failed", summary: `failed (${failure.reason})`, causes: causes.length > 0 ? causes : [own] };
  }
  const refused = pods.length === 0 ? refusedPods(job, job, all, snapshot) : [];
  const succeeded = job.status?.succeeded ?? 0;
  const summary = `${succeeded}/${job.spec?.completions ?? 1} done`;
  return { state: "progressing", summary, succeeded, pods, causes: [...refused, ...causes] };
}

export function assessPod(pod: LivePod, snapshot: Snapshot): Assessment {
  const phase = pod.status?.phase ?? "Pending";
  if (phase === "Succeeded") return { state: "ready", summary: "complete" };
  if (holds(pod, "Ready") && isHook(pod)) return { state: "progressing", summary: "running", pods: [pod] };
  if (holds(pod, "Ready")) return { state: "ready", summary: "ready", pods: [pod] };
  const state = phase === "Failed" ? "failed" : "progressing";
  const summary = phase === "Running" ? "not ready" : phase.toLowerCase();
  return { state, summary, pods: [pod], causes: podCauses(pod, snapshot) };
}

/** Such a Job is deleted by the cluster once it has finished. */
export function hasTimeToLive(object: KubeObject): boolean {
  return isKind(object, "Job.batch") && valueAt(object, ["spec", "ttlSecondsAfterFinished"]) !== undefined;
}
