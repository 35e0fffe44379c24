import type { V1PodSpec } from "@kubernetes/client-node";
import type { Rule } from "../draft.ts";
import { items, requiredNodeTerms } from "../pod.ts";
import { OS_LABELS, runsOnWindows } from "../windows.ts";

/** Why requiring this label could leave the pod with no node. */
function conflict(spec: V1PodSpec, key: string): string | undefined {
  const terms = requiredNodeTerms(spec);
  // The pods of a DaemonSet name their node in `matchFields`.
  if (spec.nodeName || terms.some(({ matchFields }) => items(matchFields).length > 0)) return "the pod names its node";
  if (terms.some((term) => items(term.matchExpressions).some((expression) => expression.key === key))) {
    return "the pod's node affinity names that label";
  }
  return OS_LABELS.includes(key) && (spec.os?.name || runsOnWindows(spec)) ? "the pod names its OS" : undefined;
}

export const nodeSelector: Rule = (pod, { merged }) => {
  for (const [key, { value, policy }] of merged.nodeSelector) {
    const path = ["spec", "nodeSelector", key];
    const reason = conflict(pod.spec, key);
    if (reason) pod.skip(path, { reason, policy });
    else pod.fill(path, value, { reason: "the policy picks its pods' nodes", policy });
    pod.isWindows = runsOnWindows(pod.spec);
  }
};
