import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject, labelOf, refOf } from "../../shared/kube/objects.ts";
import { AUTOSCALERS, pathOf } from "../../shared/kube/resources.ts";
import { pickWorkloads } from "../app/address.ts";
import type { App } from "../app/app.ts";
import { Failure, InputError } from "../app/errors.ts";
import { isSuspended, isSuspendedByScale, resume, suspend } from "../app/suspension.ts";
import { SCALABLE, scaledBy, scaleKey } from "../plan/autoscaling.ts";
import type { EditedApp } from "../release/request.ts";
import { defineCommand } from "./cli/command.ts";
import { ROLLOUT_FLAGS } from "./cli/flags.ts";
import { editAndReport } from "./release.ts";

const isScalable = (object: KubeObject): boolean => isKind(object, ...SCALABLE);
const isCronJob = (object: KubeObject): boolean => isKind(object, "CronJob.batch");
const isStopped = (object: KubeObject): boolean => valueAt(object, ["spec", "replicas"]) === 0;
const namesOf = (objects: KubeObject[]): string => objects.map(({ metadata }) => metadata.name).join(", ");

/** The workloads and CronJobs that NAME[/WORKLOAD] means. */
function pick({ name, objects }: App, workload: string | undefined, replicas: number): KubeObject[] {
  const candidates = objects.filter((object) => isScalable(object) || isCronJob(object));
  const named = pickWorkloads(candidates, name, workload);
  if (named.length === 0) throw new Failure(`${name} has no Deployment, StatefulSet or CronJob to scale`);
  if (replicas === 0 && !workload) return named;
  const scalable = named.filter(isScalable);
  // One count is rarely meant for a web server and its database alike, unless it is zero.
  if (scalable.length > 1 && replicas > 0) {
    const choices = scalable.map(({ metadata }) => `${name}/${metadata.name}`);
    throw new InputError(`say which workload to scale: ${choices.join(", ")}`);
  }
  if (scalable.length > 0) return scalable;
  if (replicas > 1) throw new InputError("a CronJob has no replicas: --replicas 0 suspends it, and 1 resumes it");
  return workload ? named : [];
}

async function requireNoAutoscaler(client: Client, { objects, namespace }: App, object: KubeObject): Promise<void> {
  const ref = { ...refOf(object), namespace: object.metadata.namespace ?? namespace };
  const others = (await client.list(pathOf(AUTOSCALERS, ref.namespace)).catch(ignoring(403))) ?? [];
  if (scaledBy([...objects, ...others], namespace).has(scaleKey(ref)))
    throw new Failure(
      `an autoscaler decides the replicas of ${labelOf(ref)}; change its limits instead, or scale to 0`,
    );
}

/** Suspends or resumes CronJobs once the replicas are set. Returns those that it changed. */
function switchCronJobs({ objects }: App, picked: KubeObject[], replicas: number, hasStarted: boolean): KubeObject[] {
  if (replicas === 0) {
    const running = picked.filter((object) => isCronJob(object) && !isSuspended(object));
    running.forEach(suspend);
    return running;
  }
  const isAppBack = hasStarted && !objects.filter(isScalable).some(isStopped);
  const due = objects
    .filter((object) => isCronJob(object) && isSuspended(object))
    .filter((cronJob) => picked.includes(cronJob) || (isAppBack && isSuspendedByScale(cronJob)));
  due.forEach(resume);
  return due;
}

function howToResume({ name, namespace }: App, { metadata }: KubeObject): string {
  const command = `kubectl app scale ${name}/${metadata.name} --replicas 1 -n ${namespace}`;
  return `cronjob/${metadata.name} is suspended until every workload is scaled up again, the next apply, or: ${command}`;
}

export const command = defineCommand({
  usage: "NAME[/WORKLOAD]",
  summary: "Set a workload's replicas, as a revision",
  examples: [
    ["Run five of one workload", "kubectl app scale shop/web --replicas 5"],
    ["Stop the whole app, suspend its CronJobs and keep all else", "kubectl app scale shop --replicas 0"],
    ["Resume a CronJob", "kubectl app scale shop/backup --replicas 1"],
  ],
  flags: { replicas: { type: "integer", required: true, describe: "How many pods" }, ...ROLLOUT_FLAGS },
  completes: "app",
  async run(args, session) {
    const { replicas } = args;
    let reminders: string[] = [];

    async function scale(app: App, workload: string | undefined): Promise<EditedApp> {
      const { client } = await session.cluster();
      const picked = pick(app, workload, replicas);
      const scaled = picked.filter(isScalable);
      const hasStarted = scaled.length === 0 ? !workload : scaled.some(isStopped);
      for (const object of scaled) {
        // An autoscaler does nothing at zero replicas, so scaling to and from zero is allowed even if there is one.
        if (replicas > 0 && !isStopped(object)) await requireNoAutoscaler(client, app, object);
        (object.spec as { replicas?: number }).replicas = replicas;
      }
      const switched = switchCronJobs(app, picked, replicas, hasStarted);
      reminders = app.objects.filter(isSuspendedByScale).map((cronJob) => howToResume(app, cronJob));
      const steps = [
        ...(scaled.length > 0 ? [`scale ${namesOf(scaled)} to ${replicas}`] : []),
        ...(switched.length > 0 ? [`${replicas === 0 ? "suspend" : "resume"} ${namesOf(switched)}`] : []),
      ];
      const sets = picked.map((object) => ({ object, path: ["spec", isCronJob(object) ? "suspend" : "replicas"] }));
      return { description: steps.join(" and ") || `scale to ${replicas}`, objects: app.objects, sets };
    }

    const code = await editAndReport(args, session, scale);
    if (code === 0 && !args.dryRun) for (const reminder of reminders) session.stderr.line(reminder);
    return code;
  },
});
