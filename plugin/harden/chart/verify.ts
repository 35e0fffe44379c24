import { labelOf, refOf } from "../../../shared/kube/objects.ts";
import type { PodTemplate } from "../../app/templates.ts";
import type { Chart, ChartObject, Values } from "./chart.ts";
import { type Difference, differences } from "./differences.ts";
import type { GapCause } from "./gap.ts";
import { endsWith, hasSameSwitch, type Key, pathText } from "./key.ts";
import { type ChartPod, chartPodsOf } from "./pods.ts";
import { foresee, valuesOf, type Write } from "./writes.ts";

// Checks values for side effects. Markers show which fields a key reaches, but only the real values show what else it
// does.

type Verification = { values: Values; objects: ChartObject[]; cause?: undefined } | { cause: (key: Key) => GapCause };

/** Tells whether writes change the chart as foreseen, and in no other way. */
type Verify = (writes: readonly Write[]) => Promise<Verification>;

function expectedAfter(base: readonly ChartObject[], writes: readonly Write[]): ChartObject[] {
  const copy = base.map((each) => (chartPodsOf([each]).length > 0 ? structuredClone(each) : each));
  const templates: PodTemplate[] = chartPodsOf(copy).map(({ template }) => template);
  for (const write of writes) foresee(templates, write);
  return copy;
}

/**
 * A write that restores a field of a security context that changed by accident. A switch also turns on the other
 * defaults of its map, and filling an empty map may replace the template's fallback.
 */
function repairOf(
  { index, path, expected }: Difference,
  writes: readonly Write[],
  keys: readonly Key[],
  pods: readonly ChartPod[],
): Write[] {
  const start = path.indexOf("securityContext");
  const container = /ontainers$/.test(`${path[start - 2]}`) ? `${path[start - 1]}` : undefined;
  if (start < 0) return [];
  const inPlay = keys.filter((key) => writes.some((write) => write.key === key || hasSameSwitch(write.key, key)));
  for (const key of inPlay) {
    const slot = key.reach.find(
      (each) => pods[each.pod]?.index === index && each.container === container && each.fixed === undefined,
    );
    const field = slot?.field.split(".").slice(1) ?? [];
    if (field.length === 0 || !endsWith(key.path, field)) continue;
    const map = key.path.slice(0, -field.length);
    const repair = { ...key, path: [...map, ...path.slice(start + 1)], reach: [] };
    const isWritten = writes.some((write) => pathText(write.key.path) === pathText(repair.path));
    return isWritten ? [] : [{ key: repair, value: expected ?? null }];
  }
  return [];
}

export function createVerifier(chart: Chart, keys: readonly Key[], start: Values): Verify {
  const pods = chartPodsOf(chart.base);
  const idOf = ({ index, path }: Difference): string => `${index} ${path.join("\n")}`;
  const changing = new Set<string>();

  /** The unexpected differences, without those that any two renders have, such as random values and times. */
  async function strays(expected: ChartObject[], objects: ChartObject[]): Promise<Difference[]> {
    const unexplained = (): Difference[] => differences(expected, objects).filter((each) => !changing.has(idOf(each)));
    if (unexplained().length === 0) return [];
    const again = await chart.render({});
    for (const each of differences(chart.base, again.objects ?? chart.base)) changing.add(idOf(each));
    return unexplained();
  }

  async function verify(writes: readonly Write[], repairs?: Write[]): Promise<Verification> {
    const values = valuesOf([...writes, ...(repairs ?? [])], chart.values, start);
    const { objects, error } = await chart.render(values);
    if (!objects) return { cause: ({ path }) => ({ type: "refused", key: pathText(path), error }) };
    const found = await strays(expectedAfter(chart.base, writes), objects);
    const [first] = found;
    if (!first) return { values, objects };
    const next = repairs ? [] : found.flatMap((difference) => repairOf(difference, writes, keys, pods));
    if (next.length > 0) return verify(writes, next);
    const change = `${pathText(first.path)}${first.path.length > 0 ? " of " : ""}${labelOf(refOf(first.of.object))}`;
    return { cause: ({ path }) => ({ type: "side-effect", key: pathText(path), change }) };
  }
  return (writes) => verify(writes);
}

/**
 * Finds the keys that caused a failed verification, by bisection. Each half is tried on top of the keys known to be
 * good, since a fault may depend on another key.
 */
export async function blame(
  writes: readonly Write[],
  verdict: Verification,
  verify: Verify,
): Promise<Map<Key, GapCause>> {
  const guilty = new Map<Key, GapCause>();
  const good: Key[] = [];
  async function sift(keys: Key[], known?: Verification): Promise<void> {
    const { cause } = known ?? (await verify(writes.filter(({ key }) => good.includes(key) || keys.includes(key))));
    const [only] = keys;
    if (!cause) good.push(...keys);
    else if (only && keys.length === 1) guilty.set(only, cause(only));
    else if (only) {
      await sift(keys.slice(0, keys.length >> 1));
      await sift(keys.slice(keys.length >> 1));
    }
  }
  await sift([...new Set(writes.map(({ key }) => key))], verdict);
  return guilty;
}
