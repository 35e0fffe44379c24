import { type Need, without } from "./need.ts";
import { isFinal, type Verdicts, works } from "./verdicts.ts";

/** Needs that are taken away together. */
type Group = Need[];

/** With more needs to test than this, they are removed in groups. A group is split only if the pod fails without it. */
const MOST_GROUPS = 9;

function split(needs: readonly Need[], count: number): Group[] {
  const size = Math.ceil(needs.length / count);
  return Array.from({ length: Math.ceil(needs.length / size) }, (_, index) =>
    needs.slice(index * size, (index + 1) * size),
  );
}

/**
 * Removes as many as possible of the groups that are each unnecessary alone. `undefined` while a trial is outstanding.
 */
function withoutSpare(needs: readonly Need[], spare: readonly Group[], verdicts: Verdicts): Need[] | undefined {
  const together = verdicts.sample(without(needs, spare.flat()));
  if (together.state === "started") return undefined;
  if (works(together)) return without(needs, spare.flat());
  // The trial failed late, so one group may be needed after all. Running each group's trial to its end shows which.
  if (together.trial?.hasWorked) {
    const proofs = spare.map((group) => verdicts.prove(verdicts.candidateOf(without(needs, group))));
    if (!proofs.every(isFinal)) return undefined;
  }
  // Some needs can replace each other, so not all can go. A binary search finds how many can.
  let [enough, tooMany] = [1, spare.length];
  while (tooMany - enough > 1) {
    const count = Math.ceil((enough + tooMany) / 2);
    const verdict = verdicts.sample(without(needs, spare.slice(0, count).flat()));
    if (verdict.state === "started") return undefined;
    if (works(verdict)) enough = count;
    else tooMany = count;
  }
  return without(needs, spare.slice(0, enough).flat());
}

export interface Minimised {
  needs: readonly Need[];
  /** For each need that the pod fails without, the needs of the trial that showed it. */
  missed: Map<Need, readonly Need[]>;
}

/**
 * Tries the pod without each of the `doubtful` needs, in parallel, and keeps those that it fails without. It stops
 * early rather than exceed `mostTrials`. `undefined` while a trial is outstanding.
 */
export function minimise(
  all: readonly Need[],
  doubtful: readonly Need[],
  mostTrials: number,
  verdicts: Verdicts,
): Minimised | undefined {
  const missed: Minimised["missed"] = new Map();
  let needs = all;
  for (let groups = split(doubtful, MOST_GROUPS); groups.length > 0; ) {
    const untried = groups.filter((group) => !verdicts.on(verdicts.candidateOf(without(needs, group))).trial);
    if (untried.length > 0 && verdicts.trials.size + untried.length >= mostTrials) break;
    verdicts.moveOn();
    // Keep the trial with all these needs running: it may be the result, and its full run takes longest.
    verdicts.sample(needs);
    const removals = groups.map((group) => ({ group, ...verdicts.sample(without(needs, group)) }));
    if (removals.some(({ state }) => state === "started")) return undefined;
    const spare = removals.filter(works).map(({ group }) => group);
    const wanted = removals.filter((removal) => !works(removal)).map(({ group }) => group);
    for (const [need, other] of wanted) if (need && !other) missed.set(need, without(needs, [need]));
    if (spare.length > 1) verdicts.moveOn();
    const fewer = spare.length > 0 ? withoutSpare(needs, spare, verdicts) : needs;
    if (!fewer) return undefined;
    needs = fewer;
    const next = [...spare, ...wanted.flatMap((group) => (group.length > 1 ? split(group, 3) : []))];
    groups = next.map((group) => group.filter((need) => fewer.includes(need))).filter(({ length }) => length > 0);
  }
  return { needs, missed };
}
