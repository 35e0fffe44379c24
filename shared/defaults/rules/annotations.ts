import type { Rule } from "../draft.ts";
import { items } from "../pod.ts";

export const policyAnnotations: Rule = (pod, { merged }) => {
  for (const [key, { value, policy }] of merged.annotations) {
    pod.annotate(key, value, { reason: "the policy annotates its pods", policy });
  }
};

/** Keeps `kubectl logs` and `exec` on the app, also when something later puts a container in front of it. */
export const defaultContainer: Rule = (pod) => {
  const key = "kubectl.kubernetes.io/default-container";
  const [first, second] = items(pod.spec.containers);
  if (!second || typeof first?.name !== "string" || pod.annotation(key) !== undefined) return;
  pod.annotate(key, first.name, { reason: "the pod has several containers" });
};

/** The cluster autoscaler does not drain a node for a pod with an emptyDir, unless it is listed here. */
export const safeToEvict: Rule = (pod) => {
  if (pod.scratchVolumes.length === 0) return;
  pod.annotate("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", pod.scratchVolumes.join(","), {
    reason: "the added emptyDirs must not keep a node from being scaled down",
  });
};
