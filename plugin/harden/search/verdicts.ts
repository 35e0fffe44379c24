import { type Denial, keyOfDenial } from "./denials.ts";
import type { Need } from "./need.ts";
import { lossIn } from "./observation.ts";
import { type Candidate, CONTROL, keyOfCandidate, type Trial, type TrialFailure } from "./trial.ts";

/** How a trial stands, once it has been compared with the control. */
export interface Verdict {
  state: Trial["state"];
  failure?: TrialFailure;
  /** The denials that the control did not log too. */
  denials: Denial[];
  trial?: Trial;
}

export function works({ state }: Verdict): boolean {
  return state === "working" || state === "passed";
}

export function isFinal({ state }: Pick<Verdict, "state">): boolean {
  return state === "passed" || state === "failed";
}

/** What a container did in the control, and did not do in a trial that has otherwise passed. */
function shortfall(trial: Trial, control: Trial | undefined): TrialFailure | undefined {
  for (const [container, output] of trial.failedHooks ?? []) {
    if (!control?.failedHooks?.has(container)) return { type: "stop-hook", container, output };
  }
  if (control?.state !== "passed") return undefined;
  for (const [container, usual] of control.activities ?? []) {
    const seen = trial.activities?.get(container);
    const loss = seen && lossIn(seen, usual);
    if (loss) return { ...loss, container };
  }
  const container = [...(control.logged ?? [])].find(
    (name) => control.activities?.has(name) && !trial.logged?.has(name),
  );
  return container === undefined ? undefined : { type: "lost-log", container };
}

/** Answers the search's questions from the trials so far, and notes the trials that it is still waiting for. */
export class Verdicts {
  private readonly required: Candidate[] = [];
  private readonly optional: Candidate[] = [];
  private readonly control: Trial | undefined;
  private readonly usual: Set<string>;
  /** Whether this denial may be logged without failing the trial. */
  isTolerated: (denial: Denial) => boolean = () => false;

  constructor(
    readonly trials: ReadonlyMap<string, Trial>,
    private readonly isOnNewVolume: (needs: readonly Need[]) => boolean,
  ) {
    this.control = trials.get(keyOfCandidate(CONTROL));
    this.usual = new Set(this.control?.denials.map(keyOfDenial));
  }

  /** Whether the control logs this denial too. */
  isUsual(denial: Denial): boolean {
    return this.usual.has(keyOfDenial(denial));
  }

  candidateOf(needs: readonly Need[]): Candidate {
    return { type: "needs", needs, isOnNewVolume: this.isOnNewVolume(needs) };
  }

  on(candidate: Candidate): Verdict {
    const trial = this.trials.get(keyOfCandidate(candidate));
    if (!trial) return { state: "started", denials: [] };
    const { state, failure } = trial;
    if (candidate.type !== "needs") return { state, failure, denials: [], trial };
    const denials = trial.denials.filter((denial) => !this.isUsual(denial));
    const grave = denials.find((denial) => !this.isTolerated(denial));
    // A denial is reported in preference to an exit, since a trial may be stopped before the program exits.
    const denied: TrialFailure | undefined = grave && {
      type: "denial",
      container: grave.container,
      output: grave.line,
    };
    const found = denied ?? (state === "passed" ? shortfall(trial, this.control) : failure);
    return { state: found ? "failed" : state, failure: found, denials, trial };
  }

  /**
   * Asks only whether the pod starts working with these needs. The trial may then keep running, in case it is the
   * result.
   */
  sample(needs: readonly Need[]): Verdict {
    const candidate = this.candidateOf(needs);
    const verdict = this.on(candidate);
    if (verdict.state === "started") this.required.push(candidate);
    else if (verdict.state === "working" && verdict.trial?.isRunning) this.optional.unshift(candidate);
    return verdict;
  }

  /** Asks for a trial that runs to its end. */
  prove(candidate: Candidate): Verdict {
    const verdict = this.on(candidate);
    if (!isFinal(verdict)) this.required.push(candidate);
    return verdict;
  }

  /** Starts a trial that may be needed next, if there is room. */
  anticipate(needs: readonly Need[]): void {
    const candidate = this.candidateOf(needs);
    if (this.on(candidate).state === "started") this.optional.push(candidate);
  }

  /** Drops the trials that were kept running or started early, once the search no longer has a use for them. */
  moveOn(): void {
    this.optional.length = 0;
  }

  /** The trials to have running, the most urgent first. Empty when none is outstanding. */
  pending(): Candidate[] {
    const all = this.required.length > 0 ? [...this.required, ...this.optional] : [];
    return [...new Map(all.map((candidate) => [keyOfCandidate(candidate), candidate])).values()];
  }
}
