import type { V1Container } from "@kubernetes/client-node";
import { containersOf } from "../../../shared/defaults/pod.ts";
import { Failure } from "../../app/errors.ts";
import { ACTIVITY, parseActivity } from "../scripts/activity.ts";
import { observerArguments } from "../scripts/observe.ts";
import { type Activity, lossIn } from "../search/observation.ts";
import type { Trial, TrialFailure } from "../search/trial.ts";
import { lastingContainers } from "../subject.ts";
import type { RunningPod } from "./running-pod.ts";
import { checkCommand, withTools } from "./tools.ts";

// Whether a server works, and how long to wait until it does.

/** The control trial, and the milliseconds from its containers' start until it worked. */
export interface Control {
  trial?: Trial;
  startUp?: number;
}

const RETRY = 1000;
const USUAL_START_UP = 40_000;
/** A program that has used no CPU for this long is no longer starting. */
const IDLE = 6000;
/** A declared port may be one that the program never opens. */
const WAIT_FOR_DECLARED_PORT = 30_000;
/** The CPU ticks per second that still count as idle: about what a server's timers and a failing check use. */
const IDLE_TICKS = 3;
/** The shell's exit codes for a program that it cannot find or run. */
const NO_SUCH_PROGRAM = [126, 127];

export type Looks = Map<string, NonNullable<ReturnType<typeof parseActivity>>>;

export function argumentsFor(pod: RunningPod, name: string): string[] {
  const { spec = { containers: [] } } = pod.current;
  return observerArguments(containersOf(spec).find((each) => each.name === name) as V1Container, spec);
}

/**
 * A declared port to keep waiting for. There is one only early on, with no check, and while no declared port is open.
 */
function awaitedPort(
  { blueprint: { subject, timeout } }: RunningPod,
  looks: Looks,
  waited: number,
): number | undefined {
  const open = [...looks.values()].flatMap(({ ports }) => ports.map(({ port }) => port));
  const declared = lastingContainers(subject).flatMap(({ ports }) => ports ?? []);
  const isEarly = waited < Math.min(WAIT_FOR_DECLARED_PORT, timeout / 2) && subject.checks.size === 0;
  return isEarly && !declared.some(({ containerPort }) => open.includes(containerPort))
    ? declared[0]?.containerPort
    : undefined;
}

/** What a trial has to match of the control's activity. Until the control has passed, that is only its TCP ports. */
function expected(usual: Activity, { state }: Trial, isRestarted: boolean): Activity {
  if (state === "passed" && !isRestarted) return usual;
  const ports = usual.ports.filter(({ protocol }) => protocol === "TCP" || state === "passed");
  return { processes: [], ports, filled: [] };
}

interface Waiting {
  control: Control;
  isRestarted: boolean;
}

async function whyNotWorking(
  pod: RunningPod,
  looks: Looks,
  waited: number,
  waiting: Waiting,
): Promise<TrialFailure | undefined> {
  const { subject, timeout } = pod.blueprint;
  const control =
    pod.trial.candidate.type === "needs" && waiting.control.trial?.activities ? waiting.control.trial : undefined;
  for (const container of pod.lasting) {
    const look = parseActivity(
      (await pod.timedExec(container, withTools(ACTIVITY, argumentsFor(pod, container)))).stdout,
    );
    if (!look) return { type: "not-ready", container };
    looks.set(container, look);
  }
  const unready = pod.lasting.find((name) => !pod.statusOf(name)?.ready);
  if (unready) return { type: "not-ready", container: unready };
  for (const [container, checks] of subject.checks) {
    for (const check of checks) {
      const { exitCode, stdout, stderr } = await pod.exec(
        container,
        checkCommand(check),
        Math.min(timeToWork(pod, waiting), timeout),
      );
      if (exitCode !== 0) return { type: "check", container, exitCode, output: `${stdout}${stderr}` };
    }
  }
  for (const [container, look] of looks) {
    const usual = control?.activities?.get(container);
    const loss = control && usual && lossIn(look, expected(usual, control, waiting.isRestarted));
    if (loss) return { ...loss, container };
  }
  const port = control ? undefined : awaitedPort(pod, looks, waited);
  return port === undefined ? undefined : { type: "not-listening", container: pod.lasting[0], port, protocol: "TCP" };
}

/** A candidate gets several times as long as the control took, and more on a node that is slow to run a command. */
function timeToWork({ trial, slowness, blueprint: { timeout } }: RunningPod, { control }: Waiting): number {
  const usual = trial.candidate.type === "control" ? timeout : USUAL_START_UP + 5 * (control.startUp ?? 0);
  return Math.min(usual, timeout) * slowness;
}

/** How long a pod with this failure may stay idle before the trial fails. */
function patienceWith(failure: TrialFailure, pod: RunningPod, looks: Looks, { control }: Waiting): number {
  const { settle } = pod.blueprint;
  if (pod.trial.candidate.type === "needs" && control.startUp !== undefined)
    return (IDLE + 2 * control.startUp) * pod.slowness;
  if (failure.type !== "check") return Infinity;
  if (NO_SUCH_PROGRAM.includes(failure.exitCode ?? 0)) return IDLE / 2;
  // With nothing to compare with, a program that does not listen yet may be waiting for something.
  return [...looks.values()].some(({ ports }) => ports.length > 0)
    ? Math.max(IDLE, 0.8 * settle) * pod.slowness
    : Infinity;
}

/** Resolves, once the pod works, with what each container was doing then. */
export async function waitUntilWorking(pod: RunningPod, waiting: Waiting): Promise<Looks> {
  const started = Date.now();
  let [idle, ticks, lookedAt] = [0, 0, started];
  for (;;) {
    const waited = Date.now() - started;
    const looks: Looks = new Map();
    const failure = await whyNotWorking(pod, looks, waited, waiting);
    if (!failure) return pod.readLogs().then(() => looks);

    const [total, interval] = [[...looks.values()].reduce((sum, look) => sum + look.ticks, 0), Date.now() - lookedAt];
    const isBusy = [...looks.values()].some((look) => look.isBusy) || total - ticks > (IDLE_TICKS * interval) / 1000;
    if (looks.size === pod.lasting.length && !isBusy) idle += interval;
    [ticks, lookedAt] = [total, Date.now()];
    if (waited >= timeToWork(pod, waiting) || idle >= patienceWith(failure, pod, looks, waiting))
      await pod.fail(failure);
    // On a slow node, running out of time says nothing about the needs.
    if (waited >= pod.blueprint.timeout) {
      if (pod.trial.candidate.type === "control") await pod.fail(failure);
      throw new Failure("the node is too slow to tell whether a trial works; raise --timeout");
    }
    await pod.pause(Math.max(RETRY / 2, waited / 5));
  }
}
