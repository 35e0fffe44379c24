import type { Proof } from "../../../shared/policy/needs.ts";
import { type Conclusion, conclude, isInDoubt } from "./conclusion.ts";
import type { ContainerFacts } from "./container.ts";
import { keyOfDenial, mayBeHarmless } from "./denials.ts";
import type { Evidence } from "./evidence.ts";
import { gather, type Sources } from "./gather.ts";
import { type Attempt, loosen } from "./loosen.ts";
import { type Minimised, minimise } from "./minimise.ts";
import { grantsOf, type Need } from "./need.ts";
import { type Goal, startsFromInForce } from "./proposals.ts";
import { tryRendered } from "./rendered.ts";
import { type Candidate, CONTROL, type Trial, type TrialFailure } from "./trial.ts";
import { isFinal, type Verdict, Verdicts, works } from "./verdicts.ts";

// One container's way from evidence to result:
//   gather      what the live pods, the survey and the control show, as one list of evidence
//   proposals   at each level of lockdown, the needs that cover that evidence; a level that cannot is ruled out
//   loosen      tries the proposals, the tightest first, and answers their denials, until the pod works
//   minimise    takes away the needs that no evidence asks for
//   conclusion  the reason for each need, what became of each piece of evidence, and the proof

export interface Question extends Goal {
  containers: ContainerFacts[];
  /** The name of the main container. */
  main: string;
  /** Whether the pod to try is given, as a chart has rendered it. */
  isRendered?: boolean;
}

export interface Found {
  type: "found";
  containers: Conclusion[];
  /** The trial that passed with just these needs. */
  trial: Trial;
  /** Whether the result also works on an empty volume. Only for a pod with a claim. */
  newVolume?: { state: NonNullable<Proof["newVolume"]>; failure?: TrialFailure };
  /** The API server's refusal of the unchanged pod, if there was no control for that reason. */
  controlRefusal?: TrialFailure;
}

export type Answer =
  | Found
  /** No pod of this workload is admitted, or none can start. */
  | { type: "cannot-try"; failure?: TrialFailure }
  | { type: "control-failed"; failure?: TrialFailure }
  /** No proposal worked. If none could even be tried, `evidence` is what ruled them out. */
  | {
      type: "none-works";
      container?: string;
      failure?: TrialFailure;
      refusal?: TrialFailure;
      evidence?: Evidence;
      isEnforced: boolean;
    };

/** The trials to have running, the most urgent first, or the answer once none is wanted. */
type SearchStep = { wanted: Candidate[]; answer?: undefined } | { wanted: []; answer: Answer };

/** The limit on trials while minimising a pod of one container, the survey and the control included. */
const MOST_TRIALS = 23;
const MORE_FOR_A_CONTAINER = 8;

function isRefused({ failure }: Pick<Verdict, "failure">): boolean {
  return failure?.type === "refused";
}

function noneWorks(attempts: readonly Attempt[], { isEnforced }: Goal): Answer {
  const { seen, failed = [], ruledOut = [] } = attempts.find(({ proposals }) => proposals.length === 0) ?? {};
  const tries = failed.filter((each) => !isRefused(each));
  const { failure } =
    tries.findLast(({ proposal }) => proposal.level.user.uid === tries[0]?.proposal.level.user.uid) ?? {};
  const evidence = failure ? undefined : ruledOut[0]?.by;
  return {
    type: "none-works",
    container: seen?.name,
    failure,
    refusal: failed.find(isRefused)?.failure,
    evidence,
    isEnforced,
  };
}

function hasClaims({ data }: ContainerFacts): boolean {
  return data.some(({ isClaim }) => isClaim);
}

/**
 * Whether the trial of these needs uses an empty volume. One with `fsGroup` always does, and after its restart it finds
 * its own files with the modes that `fsGroup` gives.
 */
function isOnNewVolume(needs: readonly Need[], containers: readonly ContainerFacts[]): boolean {
  const holders = containers.filter(hasClaims);
  if (holders.length === 0) return false;
  const isAllNew = holders.every(
    ({ data, fsGroup }) => fsGroup === "authored" && data.every(({ owners }) => owners === "none"),
  );
  const hasServedNew = holders.every(({ inForce }) => inForce?.proof?.newVolume === "works");
  return isAllNew || hasServedNew || needs.some(({ field }) => field === "fsGroup");
}

/** The needs to try on an empty volume: with `fsGroup` added, if the user is not root and the pod may have one. */
function forNewVolume(
  needs: readonly Need[],
  attempts: readonly Attempt[],
  conclusions: Conclusion[],
): readonly Need[] {
  const holder = attempts.find(({ seen, proposals }) => hasClaims(seen) && proposals[0]?.level.user.uid !== 0);
  const user = holder?.proposals[0]?.level.user;
  if (!user || holder.seen.fsGroup !== "allowed" || holder.seen.unavailable.includes("fsGroup")) return needs;
  // `fsGroup` changes the stored files permanently, so it is added only to a result that is proved.
  if (conclusions.some(({ by }) => by === "none") || needs.some(({ field }) => field === "fsGroup")) return needs;
  return [...needs, { container: holder.seen.name, field: "fsGroup", value: user.gid || user.uid }];
}

/** Runs the minimal needs through a full trial, and on an empty volume. `undefined` while a trial is outstanding. */
function prove(attempts: Attempt[], least: Minimised, verdicts: Verdicts): Found | undefined {
  const candidate = verdicts.candidateOf(least.needs);
  const verdict = verdicts.prove(candidate);
  const concluded = (needs: readonly Need[], trial: Trial): Found => ({
    type: "found",
    containers: attempts.map((attempt) => conclude(attempt, { ...least, needs }, trial, verdicts)),
    trial,
  });
  if (!verdict.trial) return undefined;
  const found = concluded(least.needs, verdict.trial);
  const holders = attempts.filter(({ seen }) => hasClaims(seen));
  if (holders.length === 0) return found;
  if (candidate.type === "needs" && candidate.isOnNewVolume) return { ...found, newVolume: { state: "works" } };
  // The needs in force were tried on a new volume when they were found.
  const isAsBefore = attempts.every(({ proposals: [first], learned }) => first?.isInForce && learned.length === 0);
  if (isAsBefore && holders.every(({ seen }) => seen.inForce?.proof?.newVolume === "fails"))
    return { ...found, newVolume: { state: "fails" } };
  const needs = forNewVolume(least.needs, attempts, found.containers);
  const onNew = verdicts.prove({ type: "needs", needs, isOnNewVolume: true });
  if (!isFinal(onNew) || !onNew.trial) return undefined;
  if (works(onNew))
    return { ...(needs === least.needs ? found : concluded(needs, onNew.trial)), newVolume: { state: "works" } };
  return { ...found, newVolume: { state: isRefused(onNew) ? "untried" : "fails", failure: onNew.failure } };
}

function findNeeds(question: Question, sources: Sources, verdicts: Verdicts): Answer | undefined {
  const { containers } = question;
  const tolerated = new Set<string>();
  verdicts.isTolerated = (denial): boolean =>
    tolerated.has(keyOfDenial(denial)) ||
    (mayBeHarmless(denial) && containers.some(({ name, test }) => name === denial.container && test));
  const tolerate = (keys: string[]): void => void keys.map((key) => tolerated.add(key));
  const rules = { isGuess: isInDoubt, tolerate: sources.control ? undefined : tolerate };

  const loosened = loosen(gather(containers, sources, question, verdicts), rules, verdicts);
  if (!loosened) return undefined;
  const { attempts, needs } = loosened;
  if (!needs) return noneWorks(attempts, question);
  const standIn = verdicts.on(verdicts.candidateOf(needs)).trial;
  if (!sources.control && !sources.standIn && standIn) return findNeeds(question, { ...sources, standIn }, verdicts);

  const doubtful = needs.filter((need) =>
    attempts.some((it) => it.seen.name === need.container && isInDoubt(need, it)),
  );
  const least = minimise(needs, doubtful, MOST_TRIALS + MORE_FOR_A_CONTAINER * (containers.length - 1), verdicts);
  return least && prove(attempts, least, verdicts);
}

/** Starts the trial of today's needs before the evidence is in, since they usually still work. */
function anticipateInForce({ containers, profile }: Question, verdicts: Verdicts): void {
  if (!containers.every(startsFromInForce)) return;
  const needs = containers.flatMap(({ name, inForce = {} }) =>
    grantsOf(inForce, profile).map((grant) => ({ ...grant, container: name })),
  );
  verdicts.sample(needs);
}

function answer(question: Question, verdicts: Verdicts): Answer | undefined {
  const control = verdicts.prove(CONTROL);
  let survey = verdicts.prove({ type: "survey", isLockedDown: false });
  if (isRefused(survey)) survey = verdicts.prove({ type: "survey", isLockedDown: true });
  const hasControl = !isRefused(control);
  if (hasControl && control.state === "failed") return { type: "control-failed", failure: control.failure };
  if (survey.state === "failed") return { type: "cannot-try", failure: survey.failure };
  if (survey.state !== "passed" || !survey.trial || (hasControl && !works(control))) {
    anticipateInForce(question, verdicts);
    return undefined;
  }
  const found = findNeeds(
    question,
    { survey: survey.trial, control: hasControl ? control.trial : undefined },
    verdicts,
  );
  return found?.type === "found" ? { ...found, controlRefusal: control.failure } : found;
}

/**
 * Takes the trials so far, by `keyOfCandidate`, and returns the next ones to run, or the answer. It keeps no state and
 * assumes that a trial which works so far will pass: if one fails later, the next call takes another path. The answer
 * rests on finished trials alone.
 */
export function search(question: Question, trials: ReadonlyMap<string, Trial>): SearchStep {
  const verdicts = new Verdicts(trials, (needs) => isOnNewVolume(needs, question.containers));
  const found = (question.isRendered ? tryRendered : answer)(question, verdicts);
  const wanted = verdicts.pending();
  const isSettled = found && (found.type === "control-failed" || found.type === "cannot-try" || wanted.length === 0);
  return isSettled ? { wanted: [], answer: found } : { wanted };
}
