import { type Denial, keyOfDenial } from "./denials.ts";
import type { Need } from "./need.ts";
import { type Candidate, CONTROL, keyOfCandidate, type Trial, type TrialFailure } from "./trial.ts";

/** How a trial stands, once its denials have been compared with the control's. */
export interface Verdict {
  state: Trial["state"];
  failure?: TrialFailure;
  /** Those that the control did not log. */
  denials: Denial[];
  trial?: Trial;
}

export function works({ state }: Verdict): boolean {
  return state === "working" || state === "passed";
}

export function isFinal({ state }: Pick<Verdict, "state">): boolean {
  return state === "passed" || state === "failed";
}

export function withNeeds(needs: readonly Need[]): Candidate {
  return { type: "needs", needs };
}

/** Answers the search's questions from the trials so far, and notes the trials that it is still waiting for. */
export class Agenda {
  private readonly required: Candidate[] = [];
  private readonly optional: Candidate[] = [];
  private readonly harmless: Set<string>;
  /** Denials that nothing would answer, where there is no control to say whether they are usual. */
  readonly tolerated: Denial[] = [];

  constructor(readonly trials: ReadonlyMap<string, Trial>) {
    this.harmless = new Set(trials.get(keyOfCandidate(CONTROL))?.denials.map(keyOfDenial));
  }

  tolerate(denials: readonly Denial[]): void {
    this.tolerated.push(...denials);
    for (const denial of denials) this.harmless.add(keyOfDenial(denial));
  }

  verdictOn(candidate: Candidate): Verdict {
    const trial = this.trials.get(keyOfCandidate(candidate));
    if (!trial) return { state: "started", denials: [] };
    const { state, failure } = trial;
    const denials = candidate.type === "needs" ? trial.denials.filter((it) => !this.harmless.has(keyOfDenial(it))) : [];
    const [first] = denials;
    if (!first) return { state, failure, denials, trial };
    // Whether the program went on to exit depends on how soon the trial was stopped.
    const denied: TrialFailure = { type: "denial", container: first.container, output: first.line };
    return { state: "failed", failure: denied, denials, trial };
  }

  /** Asks whether these needs work at first. If they do, their trial may run on, in case it has to be proved. */
  sample(needs: readonly Need[]): Verdict {
    const candidate = withNeeds(needs);
    const verdict = this.verdictOn(candidate);
    if (verdict.state === "started") this.required.push(candidate);
    else if (verdict.state === "working" && verdict.trial?.isRunning) this.optional.unshift(candidate);
    return verdict;
  }

  /** Asks for a trial that runs to its end. */
  prove(candidate: Candidate): Verdict {
    const verdict = this.verdictOn(candidate);
    if (!isFinal(verdict)) this.required.push(candidate);
    return verdict;
  }

  /** Starts on a question that may come next, if there is room. */
  anticipate(needs: readonly Need[]): void {
    const candidate = withNeeds(needs);
    if (this.verdictOn(candidate).state === "started") this.optional.push(candidate);
  }

  /** Forgets the trials that were only running on, once the search has moved past them. */
  moveOn(): void {
    this.optional.length = 0;
  }

  /** The most urgent first. Empty when no answer is outstanding. */
  wanted(): Candidate[] {
    const all = this.required.length > 0 ? [...this.required, ...this.optional] : [];
    return [...new Map(all.map((candidate) => [keyOfCandidate(candidate), candidate])).values()];
  }
}
