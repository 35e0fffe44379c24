import { hasStatus } from "../../../shared/kube/errors.ts";
import { parseRejection } from "../../../shared/kube/messages.ts";
import { pollUntil } from "../../../shared/poll.ts";
import { withheldNeed } from "../locked-down.ts";
import { type Answer, type Question, search } from "../search/search.ts";
import { type Candidate, CONTROL, keyOfCandidate, type Trial } from "../search/trial.ts";
import type { Blueprint } from "./blueprint.ts";
import type { UseCopies } from "./inputs.ts";
import { toolsPod } from "./own-containers.ts";
import { podUnder, trialPod } from "./pod.ts";
import { prove } from "./prove.ts";
import { POLL, type TrialRun } from "./run.ts";
import { RunningPod, TrialFailed } from "./running-pod.ts";
import type { Control } from "./working.ts";

interface Drive {
  run: TrialRun;
  blueprint: Blueprint;
  useCopies: UseCopies;
  /** By `keyOfCandidate`. It is filled in as the trials go, and may be read at any time. */
  trials: Map<string, Trial>;
  signal: AbortSignal;
}

const TRIALS_AT_ONCE = 8;

function asRefusal(error: unknown): never {
  if (!hasStatus(error, 400, 403, 422)) throw error;
  throw new TrialFailed({ type: "refused", output: parseRejection(error.message).detail });
}

/** Creates the trial's pod, tests it, and resolves when the pod is gone again. */
async function runTrial(
  trial: Trial,
  { run, blueprint, useCopies }: Drive,
  control: Control,
  signal: AbortSignal,
): Promise<void> {
  const { candidate } = trial;
  const { subject } = blueprint;
  let name: string | undefined;
  try {
    const withheld = candidate.type === "needs" && withheldNeed(podUnder(blueprint, candidate), candidate.needs);
    if (withheld)
      throw new TrialFailed({
        type: "skipped",
        container: withheld.container,
        output: `${withheld.field} ${withheld.value}`,
      });
    const { metadata, spec } = trialPod(blueprint, candidate);
    const template = { metadata, spec: await useCopies(spec, () => toolsPod({ command: ["true"] }, subject)) };
    name = await run.createPod(subject.object.metadata.name ?? "", template, signal).catch(asRefusal);
    await prove(new RunningPod(name, run, blueprint, trial, signal), control);
    trial.state = "passed";
  } catch (error) {
    if (error instanceof TrialFailed) Object.assign(trial, { state: "failed", failure: error.failure });
    else if (!signal.aborted) throw error;
  } finally {
    trial.isRunning = false;
    if (name) await run.deletePod(name);
  }
}

/** Changes whenever the search could learn something new from the trial. */
function summaryOf({ state, isRunning, denials, unread, observations }: Trial): string {
  return [state, isRunning, denials.length, unread.length, [...(observations?.values() ?? [])].flat().length].join();
}

/** Runs the trials that the search wants, and stops those that it no longer does, until it has its answer. */
export async function driveSearch(question: Question, drive: Drive): Promise<Answer> {
  const { blueprint, trials, signal } = drive;
  const atOnce = blueprint.isSerial ? 1 : TRIALS_AT_ONCE;
  /** The trials that have a pod, even one that is on its way out. */
  const active = new Map<string, { stop: AbortController; gone: Promise<void> }>();
  const errors: unknown[] = [];
  const control: Control = { trial: trials.get(keyOfCandidate(CONTROL)) };
  let searched = "";

  function start(key: string, candidate: Candidate): void {
    const trial = trials.get(key) ?? { candidate, state: "started", isRunning: true, denials: [], unread: [] };
    trial.isRunning = true;
    trials.set(key, trial);
    if (candidate.type === "control") control.trial = trial;
    const stop = new AbortController();
    const gone = runTrial(trial, drive, control, stop.signal)
      .catch((error: unknown) => void errors.push(error))
      .finally(() => active.delete(key));
    active.set(key, { stop, gone });
  }

  function step(): Answer | undefined {
    if (errors.length > 0) throw errors[0];
    const known = [active.size, ...[...trials.values()].map(summaryOf)].join();
    if (known === searched) return undefined;
    searched = known;
    const { wanted, answer } = search(question, trials);
    const chosen = new Map(wanted.slice(0, atOnce).map((candidate) => [keyOfCandidate(candidate), candidate]));
    for (const [key, { stop }] of active) if (!chosen.has(key)) stop.abort();
    for (const [key, candidate] of chosen) if (!active.has(key) && active.size < atOnce) start(key, candidate);
    return answer;
  }

  try {
    return (await pollUntil(step, { every: POLL, signal })) as Answer;
  } finally {
    for (const { stop } of active.values()) stop.abort();
    await Promise.all([...active.values()].map(({ gone }) => gone));
  }
}
