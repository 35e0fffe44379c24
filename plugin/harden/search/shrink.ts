import { type Agenda, isFinal, withNeeds, works } from "./agenda.ts";
import { type Need, without } from "./need.ts";

/** A user gives no privilege, so where it and another need stand in for each other, the other goes. */
function usersLast(a: Need, b: Need): number {
  const isUser = ({ field, value }: Need): boolean => (field === "runAsUser" && value !== 0) || field === "runAsGroup";
  return Number(isUser(a)) - Number(isUser(b));
}

/** Takes away as many as it can of the needs that are each spare alone. `undefined` while that waits for a trial. */
function withoutSpare(needs: readonly Need[], spare: readonly Need[], agenda: Agenda): Need[] | undefined {
  const together = agenda.sample(without(needs, spare));
  if (together.state === "started") return undefined;
  if (works(together)) return without(needs, spare);
  // One of them may be missed only late in a trial. Whole trials tell which, and it then no longer counts as spare.
  if (together.trial?.hasWorked) {
    const proofs = spare.map((need) => agenda.prove(withNeeds(without(needs, [need]))));
    if (!proofs.every(isFinal)) return undefined;
  }
  // Some stand in for each other. Halving finds how many can go.
  let [enough, tooMany] = [1, spare.length];
  while (tooMany - enough > 1) {
    const count = Math.ceil((enough + tooMany) / 2);
    const verdict = agenda.sample(without(needs, spare.slice(0, count)));
    if (verdict.state === "started") return undefined;
    if (works(verdict)) enough = count;
    else tooMany = count;
  }
  return without(needs, spare.slice(0, enough));
}

/**
 * Takes each need away in turn, in trials side by side, until the pod fails without any one that is in doubt.
 * `undefined` while that waits for a trial.
 */
export function shrink(
  needs: readonly Need[],
  isInDoubt: (need: Need, needs: readonly Need[]) => boolean,
  agenda: Agenda,
): readonly Need[] | undefined {
  agenda.moveOn();
  const doubtful = needs.filter((need) => isInDoubt(need, needs)).sort(usersLast);
  const removals = doubtful.map((need) => ({ need, ...agenda.sample(without(needs, [need])) }));
  const spare = removals.filter(works).map(({ need }) => need);
  const isWaiting = removals.some(({ state }) => state === "started");
  // While nothing has turned out spare, this may be the answer, and its proof takes longest.
  if (spare.length === 0) return isFinal(agenda.prove(withNeeds(needs))) && !isWaiting ? needs : undefined;
  if (isWaiting) return undefined;
  if (spare.length > 1) agenda.moveOn();
  const fewer = withoutSpare(needs, spare, agenda);
  return fewer && shrink(fewer, isInDoubt, agenda);
}
