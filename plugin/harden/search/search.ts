import type { Profile } from "../../../shared/policy/policy.ts";
import { Agenda, type Verdict, withNeeds, works } from "./agenda.ts";
import { climb } from "./climb.ts";
import { keepsUser } from "./data.ts";
import type { Denial } from "./denials.ts";
import { isVolatile } from "./directories.ts";
import { type Facts, factsOf, type Known, type Use, withLowPorts } from "./facts.ts";
import { type Need, without } from "./need.ts";
import { shrink } from "./shrink.ts";
import { type Candidate, CONTROL, type Trial, type TrialFailure } from "./trial.ts";

export interface Question {
  containers: Known[];
  /** The name of the main one. */
  main: string;
  profile: Profile;
}

/** Why a need is kept. */
export type Evidence =
  | Use
  | { type: "listens"; ports: number[] }
  | { type: "image-content" | "starts-as" }
  | { type: "can-use-data" | "owners-unknown"; volumes: string[] }
  | { type: "fails-without"; failure?: TrialFailure };

export interface Found {
  type: "found";
  needs: (Need & { evidence: Evidence })[];
  facts: Facts[];
  /** Why there was no control. */
  controlRefusal?: TrialFailure;
  tolerated: Denial[];
}

export type Answer =
  | Found
  /** No pod of this workload is admitted, or none can start. */
  | { type: "cannot-try"; failure?: TrialFailure }
  | { type: "control-failed"; failure?: TrialFailure }
  | { type: "none-works"; failure?: TrialFailure; refusal?: TrialFailure };

/** The trials to have running, the most urgent first, or the answer once none is wanted. */
export type Step = { wanted: Candidate[]; answer?: undefined } | { wanted: []; answer: Answer };

function isRefused({ failure }: Verdict): boolean {
  return failure?.type === "refused";
}

/** The evidence for a need that takes no trial. */
function seenInUse(need: Need, needs: readonly Need[], pod: readonly Facts[], profile: Profile): Evidence | undefined {
  const facts = pod.find(({ name }) => name === need.container);
  if (!facts) return undefined;
  const { lowPorts, data, directories, survey } = facts;
  const own = needs.filter(({ container }) => container === need.container);
  if (need.field === "lowPorts") return lowPorts.length > 0 ? { type: "listens", ports: lowPorts } : undefined;
  if ((need.field === "runAsUser" || need.field === "runAsGroup") && data.length > 0) {
    const volumes = data.map(({ volume }) => volume);
    return { type: data.some(keepsUser) ? "owners-unknown" : "can-use-data", volumes };
  }
  // Beside such a capability the core leaves the user to the image, so to name it is the tighter choice.
  const hasCapability = own.some(({ field, value }) => field === "capabilities" && value !== "NET_BIND_SERVICE");
  if (need.field === "runAsUser" && hasCapability) return { type: "starts-as" };
  if (need.field === "writableCopy") {
    const hasContent = directories.get(need.value)?.hasContent ?? survey.directories.get(need.value)?.isEmpty === false;
    return hasContent && !isVolatile(need.value) ? { type: "image-content" } : undefined;
  }
  const isLoosened = own.some(({ field }) => field === "profile");
  const use = need.field === "writable" && profile === "hardened" && !isLoosened && directories.get(need.value);
  if (!use) return undefined;
  const { hasContent: _, ...evidence } = use;
  return evidence;
}

function answer({ containers, main, profile }: Question, agenda: Agenda): Answer | undefined {
  const control = agenda.prove(CONTROL);
  let survey = agenda.prove({ type: "survey", isLockedDown: false });
  const isLockedDown = isRefused(survey);
  if (isLockedDown) survey = agenda.prove({ type: "survey", isLockedDown: true });
  const hasControl = !isRefused(control);
  if (hasControl && control.state === "failed") return { type: "control-failed", failure: control.failure };
  if (survey.state === "failed") return { type: "cannot-try", failure: survey.failure };
  if (survey.state !== "passed" || (hasControl && !works(control))) return undefined;

  const gathered = containers.flatMap((known) => {
    const image = survey.trial?.surveys?.get(known.name);
    return image ? factsOf(known, image, control.trial?.observations?.get(known.name), isLockedDown) : [];
  });
  const trusted = hasControl ? [control.trial] : agenda.trials.values();
  const listening = [...containers.flatMap(({ live }) => live), ...trusted].flatMap((it) => it?.ports ?? []);
  const facts = withLowPorts(gathered, listening, main);
  const isInDoubt = (need: Need, needs: readonly Need[]): boolean => !seenInUse(need, needs, facts, profile);
  const isGuess = (need: Need): boolean => need.field !== "writable" && isInDoubt(need, []);

  const climbed = climb(facts, { profile, hasControl, isGuess }, agenda);
  if (!climbed) return undefined;
  if ("exhausted" in climbed) {
    const { exhausted } = climbed;
    const failure = exhausted.find((verdict) => !isRefused(verdict))?.failure;
    return { type: "none-works", failure, refusal: exhausted.find(isRefused)?.failure };
  }
  const least = shrink(climbed.needs, isInDoubt, agenda);
  if (!least) return undefined;
  const needs = least.map((need): Found["needs"][number] => {
    const { failure } = agenda.verdictOn(withNeeds(without(least, [need])));
    return { ...need, evidence: seenInUse(need, least, facts, profile) ?? { type: "fails-without", failure } };
  });
  return { type: "found", needs, facts, controlRefusal: control.failure, tolerated: agenda.tolerated };
}

/**
 * From the trials so far, by `keyOfCandidate`, to the next ones. It starts afresh each time and builds on trials that
 * work so far, so one that fails late simply leads the next call another way. The answer rests on finished trials.
 */
export function search(question: Question, trials: ReadonlyMap<string, Trial>): Step {
  const agenda = new Agenda(trials);
  const found = answer(question, agenda);
  const wanted = agenda.wanted();
  const isSettled = found && (found.type === "control-failed" || found.type === "cannot-try" || wanted.length === 0);
  return isSettled ? { wanted: [], answer: found } : { wanted };
}
