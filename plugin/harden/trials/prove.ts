import { containersOf } from "../../../shared/defaults/pod.ts";
import { Failure } from "../../app/errors.ts";
import { statusesOf } from "../../health/pod-causes.ts";
import type { Observation, Trial, TrialFailure } from "../search/trial.ts";
import { lastingContainers, runsToCompletion } from "../subject.ts";
import type { Blueprint } from "./pod.ts";
import { LIST_PORTS, OBSERVE, parseObservation, parsePorts, parseSurvey } from "./scripts.ts";
import { statusOf, timesEnded } from "./status.ts";
import { checkCommand, observerArguments, restartCommand, withTools } from "./tools.ts";
import { TrialFailed, type TrialPod } from "./trial-pod.ts";

/** What the control has shown of a pod that works. */
export interface Yardstick {
  ports?: number[];
  /** How long it took to work, once its containers ran. */
  startUp?: number;
}

export interface Proof {
  pod: TrialPod;
  trial: Trial;
  blueprint: Blueprint;
  yardstick: Yardstick;
}

const RETRY = 1000;
const USUAL_START_UP = 40_000;
/** A declared port may be one that the program never opens. */
const WAIT_FOR_DECLARED_PORT = 30_000;

function lastingNames({ blueprint }: Proof): string[] {
  return lastingContainers(blueprint.subject).map(({ name }) => name);
}

/** A candidate gets several times as long as the control took, and more on a node that is slow to run a command. */
function timeToWork({ pod, trial, blueprint: { timeout }, yardstick: { startUp } }: Proof): number {
  const usual = trial.candidate.type === "control" ? timeout : USUAL_START_UP + 5 * (startUp ?? 0);
  return Math.min(usual, timeout) * pod.slowness;
}

/** A pod that is out of time with none of its own containers running says nothing about their needs. */
async function overdue({ pod, blueprint }: Proof): Promise<never> {
  const statuses = statusesOf(pod.current).filter(({ name }) => !name.startsWith("kubectl-app-"));
  const slow = statuses.find(
    ({ name, state }) => state?.running && !lastingContainers(blueprint.subject).some((it) => it.name === name),
  );
  const container = (slow ?? statuses.findLast(({ state }) => state?.running))?.name;
  if (container) return pod.fail({ type: "not-ready", container });
  const { reason = "Pending", message = "" } = statuses.find(({ state }) => state?.waiting)?.state?.waiting ?? {};
  throw new Failure(
    `a trial pod did not start in time (${`${reason} ${message}`.trim()}); see the namespace's events, or raise --timeout`,
  );
}

function whyNotListening(proof: Proof, waited: number): TrialFailure | undefined {
  const { trial, blueprint, yardstick } = proof;
  const [container = ""] = lastingNames(proof);
  const open = (trial.ports ?? []).map(({ port }) => port);
  if (trial.candidate.type === "needs" && yardstick.ports) {
    const port = yardstick.ports.find((wanted) => !open.includes(wanted));
    return port === undefined ? undefined : { type: "not-listening", container, port };
  }
  const declared = lastingContainers(blueprint.subject)
    .flatMap(({ ports }) => ports ?? [])
    .map(({ containerPort }) => containerPort);
  const isEarly =
    waited < Math.min(WAIT_FOR_DECLARED_PORT, blueprint.timeout / 2) && blueprint.subject.checks.size === 0;
  const isSilent = declared.length > 0 && !declared.some((port) => open.includes(port));
  return isEarly && isSilent ? { type: "not-listening", container, port: declared[0] } : undefined;
}

async function whyNotWorking(proof: Proof, waited: number): Promise<TrialFailure | undefined> {
  const { pod, trial, blueprint } = proof;
  const [first = ""] = lastingNames(proof);
  const listing = await pod.timedExec(first, withTools(LIST_PORTS));
  if (listing.exitCode === undefined) return { type: "not-ready", container: first };
  trial.ports = parsePorts(listing.stdout);
  const unready = lastingNames(proof).find((name) => !statusOf(pod.current, name)?.ready);
  if (unready) return { type: "not-ready", container: unready };
  for (const [container, checks] of blueprint.subject.checks) {
    for (const check of checks) {
      const { exitCode, stdout, stderr } = await pod.exec(
        container,
        checkCommand(check),
        Math.min(timeToWork(proof), blueprint.timeout),
      );
      if (exitCode !== 0) return { type: "check", container, exitCode, output: `${stdout}${stderr}` };
    }
  }
  return whyNotListening(proof, waited);
}

async function waitUntilWorking(proof: Proof): Promise<void> {
  const started = Date.now();
  for (;;) {
    const waited = Date.now() - started;
    const failure = await whyNotWorking(proof, waited);
    if (!failure) break;
    if (waited >= timeToWork(proof)) await proof.pod.fail(failure);
    // On a slow node, running out of time says nothing about the needs.
    if (waited >= proof.blueprint.timeout) {
      if (proof.trial.candidate.type === "control") await proof.pod.fail(failure);
      throw new Failure("the node is too slow to tell whether a trial works; raise --timeout");
    }
    await proof.pod.pause(Math.max(RETRY, waited / 5));
  }
  await proof.pod.readLogs();
}

/** When a command of ours fails, the likely cause is a crash, which shows in a moment and fails the trial instead. */
async function unlessCrashed(pod: TrialPod, message: string): Promise<never> {
  await pod.pause(10 * RETRY * pod.slowness);
  throw new Failure(message);
}

/** A container that has ended has left its observation in its log. */
async function observe(proof: Proof): Promise<void> {
  const { pod, trial, yardstick } = proof;
  if (trial.candidate.type !== "control") return;
  const observations = new Map<string, Observation>();
  for (const container of containersOf(pod.current.spec ?? { containers: [] })) {
    const { name } = container;
    if (!pod.containers.includes(name)) continue;
    const command = withTools(OBSERVE, observerArguments(container));
    const output = lastingNames(proof).includes(name)
      ? (await pod.exec(name, command)).stdout
      : await pod.readLog(name);
    const observation = parseObservation(output) ?? trial.observations?.get(name);
    if (observation) observations.set(name, observation);
    else if (lastingNames(proof).includes(name))
      await unlessCrashed(pod, `cannot look into container ${name} of a trial pod`);
  }
  trial.observations = observations;
  yardstick.ports = trial.ports?.filter(({ protocol }) => protocol === "TCP").map(({ port }) => port);
}

/** From now on, no container that is to keep running may end more than `times`. */
function allowEnding(proof: Proof, times: number): void {
  for (const name of lastingNames(proof)) {
    const status = statusOf(proof.pod.current, name);
    proof.pod.mayEnd.set(name, (status ? timesEnded(status) : 0) + times);
  }
}

/** Takes a server from its start through the time to settle. `ends` is how often it is to end first. */
async function serve(proof: Proof, ends: number): Promise<void> {
  const { pod, trial, blueprint, yardstick } = proof;
  const names = lastingNames(proof);
  const restarts = new Map(names.map((name) => [name, (statusOf(pod.current, name)?.restartCount ?? 0) + ends]));
  // One container may well crash once while another, which it depends on, is still starting.
  allowEnding(proof, ends + Number(names.length > 1));
  const isRunning = (name: string): boolean => {
    const status = statusOf(pod.current, name);
    return Boolean(status?.state?.running && status.restartCount >= (restarts.get(name) ?? 0));
  };
  if (!(await pod.waitFor(() => names.every(isRunning), blueprint.timeout))) {
    if (ends > 0) throw new Failure("the node did not restart a trial pod in time; raise --timeout");
    await overdue(proof);
  }

  const runningAt = Date.now();
  await waitUntilWorking(proof);
  const workingAt = Date.now();
  allowEnding(proof, 0);
  if (ends === 0) {
    if (trial.candidate.type === "control") yardstick.startUp = workingAt - runningAt;
    await observe(proof);
    Object.assign(trial, { state: "working", hasWorked: true });
  }
  await pod.pause(workingAt + blueprint.settle - Date.now());
  await waitUntilWorking(proof);
  if (ends === 0) await observe(proof);
}

async function serveAgain(proof: Proof): Promise<void> {
  const { pod } = proof;
  const names = lastingNames(proof);
  const { exitCode, stderr } = await pod.exec(names[0] ?? "", restartCommand(names));
  if (exitCode !== 0) await unlessCrashed(pod, `cannot restart a trial pod: ${stderr}`);
  await serve(proof, 1).catch((error: unknown) => {
    throw error instanceof TrialFailed ? new TrialFailed({ ...error.failure, afterRestart: true }) : error;
  });
}

/** Resolves if the pod does its job, and throws `TrialFailed` if it does not. It records what it sees in the trial. */
export async function prove(proof: Proof): Promise<void> {
  const { pod, trial, blueprint } = proof;
  const isSurvey = trial.candidate.type === "survey";
  await pod.waitForNode();
  if (!isSurvey && !runsToCompletion(blueprint.subject)) {
    await serve(proof, 0);
    return serveAgain(proof);
  }
  // Not the pod's phase: a sidecar that a mesh has added may never end.
  const ending = containersOf(blueprint.subject.template.spec).filter(
    ({ restartPolicy }) => isSurvey || !restartPolicy,
  );
  const isDone = (): boolean => ending.every(({ name }) => statusOf(pod.current, name)?.state?.terminated);
  if (!(await pod.waitFor(isDone, blueprint.timeout))) await overdue(proof);
  if (isSurvey) {
    const surveys = pod.containers.map(async (name) => [name, parseSurvey(await pod.readLog(name))] as const);
    trial.surveys = new Map(await Promise.all(surveys));
  } else {
    await pod.readLogs();
    await observe(proof);
  }
}
