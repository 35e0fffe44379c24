import { answersTo, missesToken } from "./cover.ts";
import { denialsIn, keyOfDenial } from "./denials.ts";
import { type Grant, isPath, keyOfGrant, type Need, normalized, TOKEN, without } from "./need.ts";
import type { Case, Proposal } from "./proposals.ts";
import type { TrialFailure } from "./trial.ts";
import { isFinal, type Verdict, type Verdicts, works } from "./verdicts.ts";

/** The proposal that a container is trying, and those left to try. */
export interface Attempt extends Case {
  /** The needs that were added to fix denials, each with the failure that called for it. */
  learned: { grant: Grant; failure: TrialFailure }[];
  /** How many times needs have been added to the current proposal. */
  rounds: number;
  /** The proposals that it has given up, each with how it failed. */
  failed: { proposal: Proposal; failure?: TrialFailure }[];
  /** Whether it gave up a proposal for a failure that another container may have caused. */
  isSuspect: boolean;
}

type Loosened = { attempts: Attempt[]; needs: Need[] } | { attempts: Attempt[]; needs?: undefined };

/** A program may name only one directory each time that it fails. */
const MOST_ROUNDS = 8;

function grantsAt({ proposals, learned, seen }: Attempt): Grant[] {
  return normalized([...(proposals[0]?.grants ?? []), ...learned.map(({ grant }) => grant)], seen.survey.volumes);
}

function needsAt(attempts: readonly Attempt[]): Need[] {
  return attempts.flatMap((attempt) => grantsAt(attempt).map((grant) => ({ ...grant, container: attempt.seen.name })));
}

/** Whether a proposal is sure to fail in the same way as the one that was just tried. */
function isHopeless(
  { level, grants }: Proposal,
  tried: Proposal,
  { failure, denials }: Omit<Verdict, "state">,
): boolean {
  if (failure?.type === "refused") return !level.isRestricted && !tried.level.isRestricted;
  if (failure?.type === "copy-killed")
    return !level.isRootWritable && grants.some(({ field }) => field === "writableCopy");
  return level.isRestricted && denials.some(({ type }) => type === "escalation");
}

function givenUp(attempt: Attempt, verdict: Omit<Verdict, "state">): Attempt {
  const [proposal, ...others] = attempt.proposals;
  if (!proposal) return attempt;
  const proposals = others.filter((next) => !isHopeless(next, proposal, verdict));
  // A directory that it could not write is needed whatever the user, as long as the root is read-only.
  const isLasting = ({ grant }: Attempt["learned"][number]): boolean =>
    grant.field === "token" || (isPath(grant) && proposals[0]?.level.isRootWritable === false);
  const failed = [...attempt.failed, { proposal, failure: verdict.failure }];
  const learned = verdict.failure?.type === "copy-killed" ? [] : attempt.learned.filter(isLasting);
  return { ...attempt, proposals, learned, rounds: 0, failed };
}

/** The attempt with needs added to fix the container's denials. `undefined` if there is nothing new to add. */
function answered(attempt: Attempt, { denials, failure }: Verdict): Attempt | undefined {
  const { seen, proposals } = attempt;
  const given = grantsAt(attempt);
  const level = proposals[0]?.level;
  if (!level || !failure || attempt.rounds >= MOST_ROUNDS) return undefined;
  // The denials of a check or a stop hook are in its own output, not in the container's log.
  const said = failure.container === seen.name && failure.type !== "denial" ? (failure.output ?? "") : "";
  const own = [...denials, ...(/^(check|stop-hook)$/.test(failure.type) ? denialsIn(seen.name, said) : [])];
  const learned: Attempt["learned"] = own
    .filter(({ container }) => container === seen.name)
    .flatMap((denial) => {
      const cause: TrialFailure = { type: "denial", container: seen.name, output: denial.line };
      return answersTo(denial, given, level, seen).map((grant) => ({ grant, failure: cause }));
    });
  if (seen.losesToken && missesToken(said)) learned.push({ grant: TOKEN, failure });
  const usable = learned.filter(({ grant }) => !seen.unavailable.includes(grant.field));
  const next = { ...attempt, learned: [...attempt.learned, ...usable], rounds: attempt.rounds + 1 };
  return grantsAt(next).map(keyOfGrant).join() === given.map(keyOfGrant).join() ? undefined : next;
}

/** These failures do not show which container of the pod caused them. */
const SHARED_FAILURE = /^(check|not-ready|not-listening|refused)$/;

function advance(attempts: readonly Attempt[], verdict: Verdict, mayMove: (attempt: Attempt) => boolean): Attempt[] {
  const withAnswers = attempts.map((attempt) => (mayMove(attempt) && answered(attempt, verdict)) || attempt);
  if (withAnswers.some((attempt, index) => attempt !== attempts[index])) return withAnswers;
  const { type = "", container } = verdict.failure ?? {};
  const movable = attempts.filter(mayMove);
  const culprit = SHARED_FAILURE.test(type) ? undefined : movable.find(({ seen }) => seen.name === container);
  // A container that ran to completion is not to blame for another's failure.
  const servers = movable.filter(({ seen }) => seen.test !== "completion" || seen.name === container);
  const suspects = type === "refused" || servers.length === 0 ? movable : servers;
  const hasMore = suspects.filter(({ proposals }) => proposals.length > 1);
  const moving = culprit ? [culprit] : hasMore.length > 0 ? hasMore : suspects;
  return attempts.map((attempt) =>
    moving.includes(attempt)
      ? { ...givenUp(attempt, verdict), isSuspect: attempt.isSuspect || moving.length > 1 }
      : attempt,
  );
}

interface Rules {
  /**
   * Ignores these denials from now on. Without a control, a denial that no need fixes may be one that is always logged.
   */
  tolerate?(keys: string[]): void;
  /** Whether no evidence calls for the need. */
  isGuess(need: Need, attempt: Attempt): boolean;
}

function tryInTurn(
  first: readonly Attempt[],
  mayMove: (attempt: Attempt) => boolean,
  { tolerate, isGuess }: Rules,
  verdicts: Verdicts,
): Loosened | undefined {
  let hasFailedLate = false;
  for (let attempts = [...first]; ; ) {
    if (attempts.some(({ proposals }) => proposals.length === 0)) return { attempts };
    verdicts.moveOn();
    const needs = needsAt(attempts);
    const isFirst = attempts.every(({ failed, proposals }) => failed.length === 0 && !proposals[0]?.isInForce);
    // Most guessed needs are unnecessary. A parallel trial without them saves a round.
    const guesses = needs.filter((need) =>
      attempts.some((attempt) => isFirst && attempt.seen.name === need.container && isGuess(need, attempt)),
    );
    const lean = without(needs, guesses);
    const leanVerdict = verdicts.sample(lean);
    // After one trial has worked at first and failed later, wait for each trial's end before relying on it.
    if (hasFailedLate && works(leanVerdict) && !isFinal(verdicts.prove(verdicts.candidateOf(lean)))) return undefined;
    if (works(leanVerdict)) return { attempts, needs: lean };
    let verdict = verdicts.sample(needs);
    const isAnswerable = attempts.some((attempt) => answered(attempt, verdict));
    if (tolerate && verdict.failure?.type === "denial" && !isAnswerable && verdict.trial?.state !== "failed") {
      tolerate(verdict.denials.map(keyOfDenial));
      verdict = verdicts.sample(needs);
    }
    if (leanVerdict.state === "started" || verdict.state === "started") {
      const [only, other] = attempts;
      // Start the next proposal early, but only for a single container: with several, the one to loosen is not known
      // yet.
      const isSearching = only && !other && only.failed.length > 1 && only.proposals[1]?.level.isRestricted;
      if (isSearching) verdicts.anticipate(needsAt([givenUp(only, { denials: [] })]));
      return undefined;
    }
    if (works(verdict)) return { attempts, needs };
    hasFailedLate ||= verdict.trial?.hasWorked === true && verdict.failure?.type !== "denial";
    attempts = advance(attempts, verdict, mayMove);
  }
}

/** Gives the containers ever looser proposals until the pod works. `undefined` while a trial is outstanding. */
export function loosen(cases: readonly Case[], rules: Rules, verdicts: Verdicts): Loosened | undefined {
  const fresh = cases.map((each): Attempt => ({ ...each, learned: [], rounds: 0, failed: [], isSuspect: false }));
  let found = tryInTurn(fresh, () => true, rules, verdicts);
  // A container that was loosened only on suspicion starts again from its tightest, while the others keep what works.
  for (const [index, start] of fresh.entries()) {
    if (!found?.needs || !found.attempts[index]?.isSuspect) continue;
    const isIt = ({ seen }: Attempt): boolean => seen === start.seen;
    const again: Loosened | undefined = tryInTurn(found.attempts.with(index, start), isIt, rules, verdicts);
    if (!again || again.needs) found = again;
  }
  return found;
}
