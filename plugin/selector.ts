import { valueAt } from "../shared/json.ts";
import type { KubeObject, Labels } from "../shared/kube/objects.ts";
import { selects } from "../shared/policy/match.ts";

export function matchLabelsOf(workload: KubeObject): Labels | undefined {
  return valueAt(workload, ["spec", "selector", "matchLabels"]) as Labels | undefined;
}

/** "app=web,tier=front", for a query. */
export function selectorText(selector: Labels | undefined): string {
  return Object.entries(selector ?? {})
    .map(([key, value]) => `${key}=${value}`)
    .join(",");
}

/** As a Service selects pods: an empty selector selects none. */
export function selectsPods(selector: Labels | undefined, podLabels: Labels | undefined): boolean {
  return Object.keys(selector ?? {}).length > 0 && selects({ matchLabels: selector }, podLabels);
}
