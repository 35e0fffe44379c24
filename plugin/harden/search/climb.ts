import type { Profile } from "../../../shared/policy/policy.ts";
import { type Agenda, type Verdict, works } from "./agenda.ts";
import type { Facts } from "./facts.ts";
import { type Grant, keyOfNeed, type Need, normalized, without } from "./need.ts";
import { answersTo, type Proposal, proposalsFor } from "./proposals.ts";

/** How far one container has come. */
interface Position {
  facts: Facts;
  /** The one being tried, and those that are left. */
  proposals: Proposal[];
  /** Answers to the denials so far. A read-only root refuses any user, so answers to that are kept for the next. */
  learned: { grant: Grant; isLasting: boolean }[];
  /** How many rounds of answers this proposal has had. */
  rounds: number;
}

type Climbed = { needs: Need[] } | { exhausted: Verdict[] } | undefined;

/** A program may name only one directory each time that it fails. */
const MOST_ROUNDS = 8;
const LOOKAHEAD = 2;

function needsAt(positions: readonly Position[]): Need[] {
  const needs = positions.flatMap(({ facts, proposals, learned }) => {
    const grants = [...(proposals[0]?.grants ?? []), ...learned.map(({ grant }) => grant)];
    return grants.map((grant) => ({ ...grant, container: facts.name }));
  });
  return normalized(needs);
}

function nextProposal(position: Position, { denials }: Pick<Verdict, "denials">): Position {
  const wantsEscalation = denials.some(({ type }) => type === "escalation");
  return {
    ...position,
    proposals: position.proposals.slice(1).filter(({ isRestricted }) => !(wantsEscalation && isRestricted)),
    learned: position.learned.filter(({ isLasting }) => isLasting),
    rounds: 0,
  };
}

/** The same proposal with answers to the container's denials, if there are any that it has not had. */
function answered(position: Position, { denials }: Verdict): Position | undefined {
  const { facts } = position;
  const answers = denials
    .filter(({ container }) => container === facts.name)
    .flatMap((denial) => answersTo(denial, facts).map((grant) => ({ grant, isLasting: denial.type === "read-only" })));
  const next = { ...position, learned: [...position.learned, ...answers], rounds: position.rounds + 1 };
  const isNew = needsAt([next]).map(keyOfNeed).join() !== needsAt([position]).map(keyOfNeed).join();
  return isNew && next.rounds <= MOST_ROUNDS ? next : undefined;
}

/** A container that exits or complains is the one to blame. A failed check may be any container's fault. */
function advance(positions: readonly Position[], verdict: Verdict): Position[] {
  const { type, container } = verdict.failure ?? {};
  const isKnown = positions.some(({ facts }) => facts.name === container);
  const culprit = isKnown && (type === "exited" || type === "denial" || type === "not-started") ? container : undefined;
  const withAnswers = positions.map((position) => answered(position, verdict) ?? position);
  if (withAnswers.some((position, index) => position !== positions[index])) return withAnswers;
  return positions.map((position) =>
    culprit === undefined || culprit === position.facts.name ? nextProposal(position, verdict) : position,
  );
}

/** With no control to compare with, a complaint that nothing answers may be one that the program always makes. */
function isBeyondAnswering(positions: readonly Position[], verdict: Verdict): boolean {
  return verdict.denials.length > 0 && positions.every((position) => !answered(position, verdict));
}

interface Goal {
  profile: Profile;
  hasControl: boolean;
  /** Whether a need is there on a guess alone. */
  isGuess(need: Need): boolean;
}

/** Gives the containers more and more until the pod works. `undefined` while that waits for a trial. */
export function climb(pod: readonly Facts[], { profile, hasControl, isGuess }: Goal, agenda: Agenda): Climbed {
  let positions = pod.map(
    (facts): Position => ({ facts, proposals: proposalsFor(facts, profile), learned: [], rounds: 0 }),
  );
  const failures: Verdict[] = [];
  let isFirstProposal = true;
  const guesses = needsAt(positions).filter(isGuess);

  while (positions.every(({ proposals }) => proposals.length > 0)) {
    agenda.moveOn();
    const needs = needsAt(positions);
    // Most guesses are spare. Trying without them at the same time saves a round.
    const lean = isFirstProposal ? without(needs, guesses) : needs;
    const leanVerdict = agenda.sample(lean);
    if (works(leanVerdict)) return { needs: lean };
    let verdict = agenda.sample(needs);
    if (!hasControl && isBeyondAnswering(positions, verdict) && verdict.trial?.state !== "failed") {
      agenda.tolerate(verdict.denials);
      verdict = agenda.sample(needs);
    }
    if (leanVerdict.state === "started" || verdict.state === "started") {
      if (!isFirstProposal) anticipate(positions, agenda);
      return undefined;
    }
    if (works(verdict)) return { needs };
    failures.push(verdict);
    const next = advance(positions, verdict);
    isFirstProposal &&= next.every(({ proposals }, index) => proposals === positions[index]?.proposals);
    positions = next;
  }
  return { exhausted: failures };
}

function anticipate(positions: readonly Position[], agenda: Agenda): void {
  let [position, other] = positions;
  // With several containers, there is no telling which will move next.
  for (let step = 0; position && !other && step < LOOKAHEAD && position.proposals.length > 1; step++) {
    position = nextProposal(position, { denials: [] });
    agenda.anticipate(needsAt([position]));
  }
}
