import { sortKeys } from "../../../shared/json.ts";
import { Failure } from "../../app/errors.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { assign } from "./assign.ts";
import type { Chart, Values } from "./chart.ts";
import type { Wish } from "./demands.ts";
import type { Gap, GapCause } from "./gap.ts";
import { keptValues } from "./kept.ts";
import type { Key } from "./key.ts";
import { chartPodsOf, podsAgain } from "./pods.ts";
import { blame, createVerifier } from "./verify.ts";

export interface Expression {
  values: Values;
  /** The chart's pods, as it renders them with those values. */
  pods: PodTemplate[];
  gaps: Gap[];
}

/**
 * The values that bring the chart's pods as close to `wishes` as the chart allows, and change nothing else. Keys that
 * turn out to have side effects are added to `barred`.
 */
export async function express(
  chart: Chart,
  keys: readonly Key[],
  barred: Map<Key, GapCause>,
  wishes: readonly Wish[],
): Promise<Expression> {
  const verify = createVerifier(chart, keys, await keptValues(chart, keys, barred));
  for (;;) {
    const { writes, gaps } = assign({ pods: chartPodsOf(chart.base), keys, barred, wishes });
    const verdict = await verify(writes);
    if (!verdict.cause) {
      return { values: sortKeys(verdict.values) as Values, pods: podsAgain(chart.base, verdict.objects) ?? [], gaps };
    }
    const guilty = await blame(writes, verdict, verify);
    if (guilty.size === 0) throw new Failure("the chart renders other objects each time, so no values can be checked");
    for (const [key, cause] of guilty) barred.set(key, cause);
  }
}
