import type { Path } from "../../../shared/json.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { type Chart, prefixOf, type Values } from "./chart.ts";
import { startsWith } from "./key.ts";
import { podsAgain } from "./pods.ts";

/** A limit on renders rather than on seconds, so that the result is the same on any machine. */
const MAX_RENDERS = 80;

export interface Effort {
  renders: number;
  /** How many keys were still to be probed when it reached its limit. */
  untried: number;
}

interface Item {
  path: Path;
}

function namesIn(batch: readonly Item[]): unknown[] {
  return [...new Set(batch.map(({ path }) => path.at(-1)))];
}

/**
 * Splits a failed batch in two: by the subchart or value that Helm's error names, else by the keys' names, else in
 * half.
 */
function split<Each extends Item>(batch: Each[], error: string): Each[][] {
  const fields = new Set(error.match(/(?<=\.)\w+/g));
  const scope = prefixOf(/[^\s(]*\/templates\//.exec(error)?.[0] ?? "");
  const names = namesIn(batch);
  const guesses = [
    ({ path }: Each): boolean => startsWith(path, scope),
    ({ path }: Each): boolean => fields.has(`${path.at(-1)}`),
    ({ path }: Each): boolean => names.indexOf(path.at(-1)) < names.length / 2,
    (item: Each): boolean => batch.indexOf(item) < batch.length / 2,
  ];
  const splits = guesses.map((isSuspect) => [batch.filter(isSuspect), batch.filter((item) => !isSuspect(item))]);
  return splits.find((parts) => parts.every(({ length }) => length > 0)) ?? [];
}

interface Batching<Each> {
  chart: Chart;
  effort: Effort;
  onRender(): void;
  valuesOf(batch: Each[]): Values;
  /** Gets each batch that rendered, with the chart's pods as they came out. */
  read(batch: Each[], pods: PodTemplate[]): void;
}

/**
 * Renders many items at once. A batch that breaks the chart, or makes a pod vanish, is split until the items at fault
 * are alone.
 */
export async function renderInBatches<Each extends Item>(first: Each[][], batching: Batching<Each>): Promise<void> {
  const { chart, effort, onRender, valuesOf, read } = batching;
  let batches = first.filter(({ length }) => length > 0);
  while (batches.length > 0) {
    // Large batches go first, since they tell the most if the renders run out.
    const affordable = batches.sort((a, b) => b.length - a.length).splice(0, MAX_RENDERS - effort.renders);
    effort.untried += batches.flat().length;
    const renderings = await Promise.all(
      affordable.map(async (batch) => {
        const { objects, error = "" } = await chart.renderUnchecked(valuesOf(batch));
        effort.renders++;
        onRender();
        return { batch, error, pods: objects && podsAgain(chart.base, objects) };
      }),
    );
    for (const { batch, pods } of renderings) if (pods) read(batch, pods);
    const failed = renderings.filter(({ pods }) => !pods);
    // If two batches of same-named keys fail with one error, a shared template is at fault, and splitting them is
    // pointless.
    const isHopeless = (each: (typeof failed)[number]): boolean =>
      failed.some(
        (other) =>
          other !== each && other.error === each.error && namesIn([...each.batch, ...other.batch]).length === 1,
      );
    batches = failed.flatMap((each) => (isHopeless(each) ? [] : split(each.batch, each.error)));
  }
}
