import { isDeepStrictEqual } from "node:util";
import type { V1CronJob, V1Job } from "@kubernetes/client-node";
import { holds } from "../../shared/kube/conditions.ts";
import type { KubeObject, Typed } from "../../shared/kube/objects.ts";
import { templateOf } from "../app/templates.ts";
import type { Assessment, Cause } from "./health.ts";
import { assessJob } from "./jobs.ts";
import { changedAt } from "./refused-pods.ts";
import { createdAt, type Snapshot } from "./snapshot.ts";

type CronJob = Typed<V1CronJob>;
type Job = Typed<V1Job>;

/** On a failed run: the job has since been run by hand, with success. */
export const RERUN = "kubectl-app.dev/rerun";

function hasEnded(job: Job): boolean {
  return holds(job, "Complete") || holds(job, "Failed");
}

function podsAskedFor(workload: KubeObject): unknown {
  const template = templateOf(workload);
  return [template?.spec, template?.metadata?.annotations];
}

/**
 * Whether the run is of an earlier template. It has to be older as well as different, since a webhook may change each
 * Job.
 */
export function isOutdated(run: Job, cronJob: CronJob): boolean {
  return createdAt(run) <= changedAt(cronJob) && !isDeepStrictEqual(podsAskedFor(run), podsAskedFor(cronJob));
}

/** Why a run that has not ended is doing no work. A container that runs again after a crash may yet succeed. */
function obstaclesOf(run: Job, snapshot: Snapshot): Cause[] {
  const { causes = [], pods = [] } = assessJob(run, snapshot);
  const obstacles = causes.filter(({ outlook, log }) => !(outlook === "transient" && log));
  const isWorking = pods.some(({ metadata }) => !obstacles.some(({ pod }) => pod === metadata.name));
  return isWorking ? [] : obstacles;
}

export function stuckRunsOf(cronJob: CronJob, snapshot: Snapshot): Job[] {
  return snapshot.childrenOf(cronJob, "Job").filter((run) => !hasEnded(run) && obstaclesOf(run, snapshot).length > 0);
}

/** A CronJob's health during an apply. Its runs do not count: a failed one may be what this apply fixes. */
export function assessCronJob({ spec }: CronJob): Assessment {
  return { state: "ready", summary: spec?.suspend ? "suspended" : `scheduled ${spec?.schedule}` };
}

function assessStuckRun(run: Job, cronJob: CronJob, snapshot: Snapshot): Assessment {
  const { name, namespace } = run.metadata;
  const blocks = cronJob.spec?.concurrencyPolicy === "Forbid" ? ", and blocks later runs" : "";
  const summary = `${assessCronJob(cronJob).summary}; its run job/${name} is stuck${blocks}`;
  const advice = `this run has an earlier template; end it with: kubectl delete job ${name} -n ${namespace}`;
  const causes = obstaclesOf(run, snapshot).map((cause) => (isOutdated(run, cronJob) ? { ...cause, advice } : cause));
  return { state: "progressing", summary, causes };
}

/** The last run that ended, if it failed. */
export function failedLastRun(cronJob: CronJob, snapshot: Snapshot): Job | undefined {
  const ended = snapshot.childrenOf(cronJob, "Job").filter(hasEnded);
  const [last] = ended.sort((a, b) => createdAt(b) - createdAt(a));
  return last && holds(last, "Failed") ? last : undefined;
}

/** A CronJob's health for `status`: it is unhealthy if a run is stuck or the last one failed. */
export function assessRuns(cronJob: CronJob, snapshot: Snapshot): Assessment {
  const [stuck] = stuckRunsOf(cronJob, snapshot);
  if (stuck) return assessStuckRun(stuck, cronJob, snapshot);
  const scheduled = assessCronJob(cronJob);
  const last = failedLastRun(cronJob, snapshot);
  if (!last) return scheduled;
  const summary = `${scheduled.summary}; its last run, job/${last.metadata.name}, failed`;
  if (last.metadata.annotations?.[RERUN]) return { state: "ready", summary: `${summary}; a run by hand succeeded` };
  if (isOutdated(last, cronJob)) return { state: "ready", summary: `${summary} before the template changed` };
  if (cronJob.spec?.suspend) return { state: "ready", summary };
  const advice = "fix the cause; this stays until the template changes or a run succeeds";
  const causes = assessJob(last, snapshot).causes?.map((one) => (one.reason === "Failed" ? { ...one, advice } : one));
  return { state: "failed", summary, causes: causes ?? [] };
}
