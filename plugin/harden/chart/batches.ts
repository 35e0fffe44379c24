import type { Path } from "../../../shared/json.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { type Chart, prefixOf, type Values } from "./chart.ts";
import { startsWith } from "./key.ts";
import { podsAgain } from "./pods.ts";

/** It counts renders and not seconds, so that the result is the same on any machine. */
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

/** Helm's error often names the subchart or the value at fault. Failing that, keys of one name tend to fail together. */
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
 * Renders as many items at once as the chart will bear. A batch that breaks it, or makes a pod vanish, is split until
 * the items at fault stand alone.
 */
export async function renderInBatches<Each extends Item>(first: Each[][], batching: Batching<Each>): Promise<void> {
  const { chart, effort, onRender, valuesOf, read } = batching;
  let batches = first.filter(({ length }) => length > 0);
  while (batches.length > 0) {
    // Large batches first: when renders run out, they have the most to show.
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
    // One template serves many components. If two batches of its key break it alike, so would each of them alone.
    const isHopeless = (each: (typeof failed)[number]): boolean =>
      failed.some(
        (other) =>
          other !== each && other.error === each.error && namesIn([...each.batch, ...other.batch]).length === 1,
      );
    batches = failed.flatMap((each) => (isHopeless(each) ? [] : split(each.batch, each.error)));
  }
}
