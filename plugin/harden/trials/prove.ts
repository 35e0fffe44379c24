import { containersOf, isSidecar, items } from "../../../shared/defaults/pod.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { EVENTS, pathOf } from "../../../shared/kube/resources.ts";
import { Failure } from "../../app/errors.ts";
import { statusesOf } from "../../health/pod-causes.ts";
import { OBSERVE, parseObservation, scratchMountsOf } from "../scripts/observe.ts";
import { parseSurvey } from "../scripts/survey.ts";
import { lasting } from "../search/observation.ts";
import { lastingContainers, runsToCompletion } from "../subject.ts";
import { digestsIn, timesEnded } from "./pod-status.ts";
import { excerpt, type RunningPod, TrialFailed } from "./running-pod.ts";
import {
  closedPathCommand,
  groupModesCommand,
  hookLookCommand,
  hookResultCommand,
  restartCommand,
  withTools,
} from "./tools.ts";
import { groupForStoredFiles } from "./volumes.ts";
import { argumentsFor, type Control, type Looks, waitUntilWorking } from "./working.ts";

// Takes one trial pod through its steps: start, work, settle, restart, and work again.

/** Even a slow starter has to stay up for this long once it works. */
const SHORTEST_SETTLE = 2000;

/**
 * Ends a trial that has timed out. If none of the workload's containers was running, that is an error and not the
 * needs' fault.
 */
async function overdue(pod: RunningPod): Promise<never> {
  const statuses = statusesOf(pod.current).filter(({ name }) => !name.startsWith("kubectl-app-"));
  const running = statuses.filter(({ state }) => state?.running).map(({ name }) => name);
  const container = running.find((name) => !pod.lasting.includes(name)) ?? running.at(-1);
  if (container) return pod.fail({ type: "not-ready", container });
  const { reason = "Pending", message = "" } = statuses.find(({ state }) => state?.waiting)?.state?.waiting ?? {};
  const why = `${reason} ${message}`.trim();
  throw new Failure(`a trial pod did not start in time (${why}); see the namespace's events, or raise --timeout`);
}

function record(pod: RunningPod, container: string, output: string, what: string, isLatest = true): void {
  const { trial, current } = pod;
  const observation = parseObservation(output, scratchMountsOf(container, current.spec));
  if (!observation) {
    pod.markUnread(container, what);
    return;
  }
  const others = trial.observations?.get(container) ?? [];
  trial.observations = new Map(trial.observations).set(
    container,
    isLatest ? [...others, observation] : [observation, ...others],
  );
}

/**
 * Records the containers' files and processes: for the control or, if the namespace refuses that, for the other trials.
 */
async function observe(pod: RunningPod, control: Control, isFirst: boolean): Promise<void> {
  const isStandIn = control.trial?.failure?.type === "refused" && isFirst;
  if (pod.trial.candidate.type !== "control" && !isStandIn) return;
  for (const name of pod.containers) {
    if (pod.lasting.includes(name)) {
      const { stdout } = await pod.exec(name, withTools(OBSERVE, argumentsFor(pod, name)));
      record(pod, name, stdout, "all of its files and processes in a trial");
    } else if (isFirst) {
      // A container that has ended has left its observation in its log.
      const { ours = [] } = (await pod.readLog(name)).at(-1) ?? {};
      if (ours.length > 0) record(pod, name, ours.join("\n"), "all of its files in a trial");
    }
  }
}

/** From now on, the trial fails if a long-running container exits more than `times` times. */
function allowEnding(pod: RunningPod, times: number): void {
  for (const name of pod.lasting) {
    const status = pod.statusOf(name);
    pod.mayEnd.set(name, (status ? timesEnded(status) : 0) + times);
  }
}

/** For each long-running container, the paths at which it mounts a claim writable. */
function claimMounts({ blueprint: { subject, data } }: RunningPod): [string, string[]][] {
  const claims = data.filter(({ isClaim }) => isClaim).map(({ volume }) => volume);
  return lastingContainers(subject).flatMap(({ name, volumeMounts }): [string, string[]][] => {
    const paths = items(volumeMounts).filter((mount) => claims.includes(mount.name) && !mount.readOnly);
    return paths.length > 0 ? [[name, paths.map(({ mountPath }) => mountPath)]] : [];
  });
}

/** A server may start on a volume that it cannot write, and fail only at its first write. */
async function requireOpenVolumes(pod: RunningPod): Promise<void> {
  for (const [container, paths] of claimMounts(pod)) {
    const path = (await pod.exec(container, closedPathCommand(paths))).stdout.trim();
    if (path) throw new TrialFailed({ type: "closed-volume", container, path });
  }
}

/** Waits until a server works and has stayed up for the settle time. Resolves with its activity at both moments. */
async function serve(pod: RunningPod, control: Control, isRestarted: boolean): Promise<[Looks, Looks]> {
  const { trial, blueprint } = pod;
  const ends = Number(isRestarted);
  const restarts = new Map(pod.lasting.map((name) => [name, (pod.statusOf(name)?.restartCount ?? 0) + ends]));
  // One container may well crash once while another, which it depends on, is still starting.
  allowEnding(pod, ends + Number(pod.lasting.length > 1));
  const isRunning = (name: string): boolean => {
    const status = pod.statusOf(name);
    return Boolean(status?.state?.running && status.restartCount >= (restarts.get(name) ?? 0));
  };
  const timeToStop = 1000 * (blueprint.subject.template.spec.terminationGracePeriodSeconds ?? 0);
  if (!(await pod.waitFor(() => pod.lasting.every(isRunning), blueprint.timeout + ends * timeToStop))) {
    if (isRestarted) throw new Failure("the node did not restart a trial pod in time; raise --timeout");
    await overdue(pod);
  }

  const runningAt = Date.now();
  const first = await waitUntilWorking(pod, { control, isRestarted });
  const settledAt = Math.max(runningAt + blueprint.settle, Date.now() + Math.min(blueprint.settle, SHORTEST_SETTLE));
  allowEnding(pod, 0);
  if (!isRestarted) {
    if (trial.candidate.type === "control") [control.startUp, trial.activities] = [Date.now() - runningAt, first];
    if (trial.candidate.type === "needs" && trial.candidate.isOnNewVolume) await requireOpenVolumes(pod);
    await observe(pod, control, true);
    Object.assign(trial, { state: "working", hasWorked: true });
  }
  await pod.pause(settledAt - Date.now());
  return [first, await waitUntilWorking(pod, { control, isRestarted })];
}

async function restart(pod: RunningPod): Promise<void> {
  const { spec } = pod.current;
  const group = spec && pod.trial.candidate.type === "needs" ? groupForStoredFiles(spec, pod.blueprint) : undefined;
  if (group !== undefined)
    for (const [name, paths] of claimMounts(pod)) await pod.exec(name, groupModesCommand(group, paths));
  const { exitCode, stderr } = await pod.exec(pod.lasting[0] ?? "", restartCommand(pod.lasting));
  if (exitCode === 0) return;
  // The likely cause is a crash, which shows in a moment and fails the trial instead.
  await pod.pause(10_000 * pod.slowness);
  throw new Failure(`cannot restart a trial pod: ${stderr}`);
}

/** Records the stop hooks that failed when the kubelet ran them for the restart. */
async function readHooks(pod: RunningPod): Promise<void> {
  const { trial, blueprint, run } = pod;
  const failed = new Map<string, string>();
  for (const { name, lifecycle } of lastingContainers(blueprint.subject)) {
    if (lifecycle?.preStop?.exec) {
      const { exitCode, stdout } = await pod.exec(name, hookResultCommand(name));
      if (exitCode !== 0) failed.set(name, excerpt(stdout));
      else if (trial.candidate.type === "control")
        record(pod, name, (await pod.exec(name, hookLookCommand(name))).stdout, "what its stop hook wrote", false);
    } else if (lifecycle?.preStop?.httpGet) {
      const fields = `involvedObject.name=${pod.name},involvedObject.fieldPath=spec.containers{${name}},reason=FailedPreStopHook`;
      const { client, namespace } = run.cluster;
      const [event] = await client.list<KubeObject>(pathOf(EVENTS, namespace), { query: { fieldSelector: fields } });
      if (event) failed.set(name, String(event.message));
    }
  }
  trial.failedHooks = failed;
}

async function serveTwice(pod: RunningPod, control: Control): Promise<void> {
  const { trial } = pod;
  const [first, settled] = await serve(pod, control, false);
  await observe(pod, control, false);
  await restart(pod);
  const [, again] = await serve(pod, control, true).catch((error: unknown) => {
    throw error instanceof TrialFailed ? new TrialFailed({ ...error.failure, afterRestart: true }) : error;
  });
  await readHooks(pod);
  if (trial.candidate.type !== "control") return void Object.assign(trial, { activities: settled });
  // A port that differs after a restart was chosen at random.
  const usual = [...settled].map(([name, look]) => {
    const steady = lasting(first.get(name) ?? look, look);
    return [name, { ...steady, ports: lasting(look, again.get(name) ?? look).ports, filled: look.filled }] as const;
  });
  trial.activities = new Map(usual);
}

async function readSurveys(pod: RunningPod): Promise<void> {
  const surveys = pod.containers.map(async (name) => {
    const survey = parseSurvey((await pod.readLog(name)).at(-1)?.ours.join("\n") ?? "");
    if (!survey)
      throw new Failure(`could not read all that the image of container ${name} holds: its list is too long for a log`);
    return [name, survey] as const;
  });
  pod.trial.surveys = new Map(await Promise.all(surveys));
}

async function runToEnd(pod: RunningPod, control: Control): Promise<void> {
  const { subject, timeout } = pod.blueprint;
  const isSurvey = pod.trial.candidate.type === "survey";
  // Goes by the containers and not by the pod's phase, since a sidecar that a mesh has added may never end.
  const sidecars = isSurvey ? [] : items(subject.template.spec.initContainers).filter(isSidecar);
  const ending = containersOf(subject.template.spec).filter((container) => !sidecars.includes(container));
  const isDone = (): boolean => ending.every(({ name }) => pod.statusOf(name)?.state?.terminated);
  if (!(await pod.waitFor(isDone, timeout))) await overdue(pod);
  if (isSurvey) return readSurveys(pod);
  await pod.readLogs();
  await observe(pod, control, true);
}

/** Resolves if the pod does its job, and throws `TrialFailed` if it does not. It records what it sees in the trial. */
export async function prove(pod: RunningPod, control: Control): Promise<void> {
  await pod.waitForNode();
  const ends = pod.trial.candidate.type === "survey" || runsToCompletion(pod.blueprint.subject);
  await (ends ? runToEnd(pod, control) : serveTwice(pod, control));
  pod.markGapsInLogs();
  pod.trial.digests = digestsIn(pod.current);
}
