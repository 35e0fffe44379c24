/** How much work a run does. A quick one only shows that the benchmark works. */
export interface Effort {
  quick: boolean;
  rounds: number;
}

type Target = { atMost: number } | { atLeast: number };

/** One line of the report. With a peer the target is for the ratio of ours to theirs; without, for ours itself. */
export interface Figure {
  what: string;
  unit: string;
  /** A value for each round. */
  ours: number[];
  peer?: { name: string; values: number[] };
  target?: Target;
}

/** Each contestant runs once a round, and the order turns, so that a slow spell of the machine hits all alike. */
export async function interleave<Name extends string, Sample>(
  rounds: number,
  contestants: Record<Name, () => Promise<Sample>>,
): Promise<Record<Name, Sample[]>> {
  const names = Object.keys(contestants) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as Sample[]])) as Record<Name, Sample[]>;
  for (let round = 0; round < rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) samples[name].push(await contestants[name]());
  }
  return samples;
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** Round by round, since only samples of one round ran under the same conditions. */
export function ratiosOf({ ours, peer }: Figure): number[] {
  return peer?.values.map((theirs, round) => (ours[round] ?? Number.NaN) / theirs) ?? [];
}

export function isMet(figure: Figure): boolean | undefined {
  const { target } = figure;
  const value = median(figure.peer ? ratiosOf(figure) : figure.ours);
  return target && ("atMost" in target ? value <= target.atMost : value >= target.atLeast);
}
