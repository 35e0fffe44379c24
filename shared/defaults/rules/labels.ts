import { valueAt } from "../../json.ts";
import { selects } from "../../policy/match.ts";
import type { Policy } from "../../policy/policy.ts";
import type { Rule } from "../draft.ts";

function selectsBy({ spec: { podSelector = {} } }: Policy, key: string): boolean {
  const { matchLabels = {}, matchExpressions = [] } = podSelector;
  return Object.hasOwn(matchLabels, key) || matchExpressions.some((expression) => expression.key === key);
}

/** Adds the policies' labels, except one that a policy selects by: a second pass could then match other policies. */
export const labels: Rule = (pod, { merged }, { policies = [], namespace }) => {
  for (const [key, { value, policy }] of merged.labels) {
    const path = ["metadata", "labels", key];
    const [selecting] = policies
      .filter((other) => selectsBy(other, key) && selects(other.spec.namespaceSelector, namespace?.metadata?.labels))
      .map(({ metadata }) => metadata.name)
      .sort();
    if (selecting && valueAt(pod.node, path) === undefined) {
      pod.skip(path, {
        reason: `label ${key} is left out: policy ${selecting} selects pods by it`,
        policy,
        warning: true,
      });
    } else pod.fill(path, value, { reason: "the policy labels its pods", policy });
  }
};
