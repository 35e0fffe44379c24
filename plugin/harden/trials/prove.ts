import { containersOf } from "../../../shared/defaults/pod.ts";
import { Failure } from "../../app/errors.ts";
import { statusesOf } from "../../health/pod-causes.ts";
import type { Observation, TrialFailure } from "../search/trial.ts";
import { lastingContainers, runsToCompletion } from "../subject.ts";
import { LIST_PORTS, OBSERVE, parseObservation, parsePorts, parseSurvey } from "./scripts.ts";
import { checkCommand, observerArguments, restartCommand, withTools } from "./tools.ts";
import { TrialFailed, type TrialPod, timesEnded } from "./trial-pod.ts";

const RETRY = 1000;
const USUAL_START_UP = 40_000;
/** A declared port may be one that the program never opens. */
const WAIT_FOR_DECLARED_PORT = 30_000;

/** A candidate gets several times as long as the control took, and more on a node that is slow to run a command. */
function timeToWork({ trial, slowness, blueprint: { timeout, yardstick } }: TrialPod): number {
  const usual = trial.candidate.type === "control" ? timeout : USUAL_START_UP + 5 * (yardstick.startUp ?? 0);
  return Math.min(usual, timeout) * slowness;
}

/** A pod that is out of time with none of its own containers running says nothing about their needs. */
async function overdue(pod: TrialPod): Promise<never> {
  const statuses = statusesOf(pod.current).filter(({ name }) => !name.startsWith("kubectl-app-"));
  const running = statuses.filter(({ state }) => state?.running).map(({ name }) => name);
  const container = running.find((name) => !pod.lasting.includes(name)) ?? running.at(-1);
  if (container) return pod.fail({ type: "not-ready", container });
  const { reason = "Pending", message = "" } = statuses.find(({ state }) => state?.waiting)?.state?.waiting ?? {};
  const why = `${reason} ${message}`.trim();
  throw new Failure(`a trial pod did not start in time (${why}); see the namespace's events, or raise --timeout`);
}

/** A port that the pod should listen on by now, and does not. */
function missingPort({ trial, blueprint }: TrialPod, waited: number): number | undefined {
  const { subject, timeout, yardstick } = blueprint;
  const isOpen = (wanted: number): boolean => (trial.ports ?? []).some(({ port }) => port === wanted);
  if (trial.candidate.type === "needs" && yardstick.ports) return yardstick.ports.find((port) => !isOpen(port));
  const declared = lastingContainers(subject).flatMap(({ ports }) => ports ?? []);
  const isEarly = waited < Math.min(WAIT_FOR_DECLARED_PORT, timeout / 2) && subject.checks.size === 0;
  const isSilent = !declared.some(({ containerPort }) => isOpen(containerPort));
  return isEarly && isSilent ? declared[0]?.containerPort : undefined;
}

async function whyNotWorking(pod: TrialPod, waited: number): Promise<TrialFailure | undefined> {
  const { subject, timeout } = pod.blueprint;
  const [first = ""] = pod.lasting;
  const listing = await pod.timedExec(first, withTools(LIST_PORTS));
  if (listing.exitCode === undefined) return { type: "not-ready", container: first };
  pod.trial.ports = parsePorts(listing.stdout);
  const unready = pod.lasting.find((name) => !pod.statusOf(name)?.ready);
  if (unready) return { type: "not-ready", container: unready };
  const timeToCheck = Math.min(timeToWork(pod), timeout);
  for (const [container, checks] of subject.checks) {
    for (const check of checks) {
      const { exitCode, stdout, stderr } = await pod.exec(container, checkCommand(check), timeToCheck);
      if (exitCode !== 0) return { type: "check", container, exitCode, output: `${stdout}${stderr}` };
    }
  }
  const port = missingPort(pod, waited);
  return port === undefined ? undefined : { type: "not-listening", container: first, port };
}

async function waitUntilWorking(pod: TrialPod): Promise<void> {
  const started = Date.now();
  for (;;) {
    const waited = Date.now() - started;
    const failure = await whyNotWorking(pod, waited);
    if (!failure) break;
    if (waited >= timeToWork(pod)) await pod.fail(failure);
    // On a slow node, running out of time says nothing about the needs.
    if (waited >= pod.blueprint.timeout) {
      if (pod.trial.candidate.type === "control") await pod.fail(failure);
      throw new Failure("the node is too slow to tell whether a trial works; raise --timeout");
    }
    await pod.pause(Math.max(RETRY, waited / 5));
  }
  await pod.readLogs();
}

/** When a command of ours fails, the likely cause is a crash, which shows in a moment and fails the trial instead. */
async function unlessCrashed(pod: TrialPod, message: string): Promise<never> {
  await pod.pause(10 * RETRY * pod.slowness);
  throw new Failure(message);
}

/** A container that has ended has left its observation in its log. */
async function observe(pod: TrialPod): Promise<void> {
  const { trial, blueprint } = pod;
  if (trial.candidate.type !== "control") return;
  const observations = new Map<string, Observation>();
  for (const container of containersOf(pod.current.spec ?? { containers: [] })) {
    const { name } = container;
    if (!pod.containers.includes(name)) continue;
    const isLasting = pod.lasting.includes(name);
    const command = withTools(OBSERVE, observerArguments(container));
    const output = isLasting ? (await pod.exec(name, command)).stdout : await pod.readLog(name);
    const observation = parseObservation(output) ?? trial.observations?.get(name);
    if (observation) observations.set(name, observation);
    else if (isLasting) await unlessCrashed(pod, `cannot look into container ${name} of a trial pod`);
  }
  trial.observations = observations;
  blueprint.yardstick.ports = trial.ports?.filter(({ protocol }) => protocol === "TCP").map(({ port }) => port);
}

/** From now on, no container that is to keep running may end more than `times`. */
function allowEnding(pod: TrialPod, times: number): void {
  for (const name of pod.lasting) {
    const status = pod.statusOf(name);
    pod.mayEnd.set(name, (status ? timesEnded(status) : 0) + times);
  }
}

/** Takes a server from its start through the time to settle. `ends` is how often it is to end first. */
async function serve(pod: TrialPod, ends: number): Promise<void> {
  const { trial, blueprint, lasting } = pod;
  const restarts = new Map(lasting.map((name) => [name, (pod.statusOf(name)?.restartCount ?? 0) + ends]));
  // One container may well crash once while another, which it depends on, is still starting.
  allowEnding(pod, ends + Number(lasting.length > 1));
  const isRunning = (name: string): boolean => {
    const status = pod.statusOf(name);
    return Boolean(status?.state?.running && status.restartCount >= (restarts.get(name) ?? 0));
  };
  if (!(await pod.waitFor(() => lasting.every(isRunning), blueprint.timeout))) {
    if (ends > 0) throw new Failure("the node did not restart a trial pod in time; raise --timeout");
    await overdue(pod);
  }

  const runningAt = Date.now();
  await waitUntilWorking(pod);
  const workingAt = Date.now();
  allowEnding(pod, 0);
  if (ends === 0) {
    if (trial.candidate.type === "control") blueprint.yardstick.startUp = workingAt - runningAt;
    await observe(pod);
    Object.assign(trial, { state: "working", hasWorked: true });
  }
  await pod.pause(workingAt + blueprint.settle - Date.now());
  await waitUntilWorking(pod);
  if (ends === 0) await observe(pod);
}

async function serveTwice(pod: TrialPod): Promise<void> {
  await serve(pod, 0);
  const { exitCode, stderr } = await pod.exec(pod.lasting[0] ?? "", restartCommand(pod.lasting));
  if (exitCode !== 0) await unlessCrashed(pod, `cannot restart a trial pod: ${stderr}`);
  await serve(pod, 1).catch((error: unknown) => {
    throw error instanceof TrialFailed ? new TrialFailed({ ...error.failure, afterRestart: true }) : error;
  });
}

/** Resolves if the pod does its job, and throws `TrialFailed` if it does not. It records what it sees in the trial. */
export async function prove(pod: TrialPod): Promise<void> {
  const { subject, timeout } = pod.blueprint;
  const isSurvey = pod.trial.candidate.type === "survey";
  await pod.waitForNode();
  if (!isSurvey && !runsToCompletion(subject)) return serveTwice(pod);
  // Not the pod's phase: a sidecar that a mesh has added may never end.
  const ending = containersOf(subject.template.spec).filter(({ restartPolicy }) => isSurvey || !restartPolicy);
  const isDone = (): boolean => ending.every(({ name }) => pod.statusOf(name)?.state?.terminated);
  if (!(await pod.waitFor(isDone, timeout))) await overdue(pod);
  if (isSurvey) {
    const surveys = pod.containers.map(async (name) => [name, parseSurvey(await pod.readLog(name))] as const);
    pod.trial.surveys = new Map(await Promise.all(surveys));
  } else {
    await pod.readLogs();
    await observe(pod);
  }
}
