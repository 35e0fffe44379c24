import type { V1Toleration } from "@kubernetes/client-node";
import type { Toleration } from "../../policy/policy.ts";
import type { Rule } from "../draft.ts";
import { items } from "../pod.ts";

const FIELD = ["spec", "tolerations"];

/** Whether a toleration already covers the wanted one. An empty key or effect matches any. */
function answers({ key, effect, operator, value }: V1Toleration, wanted: Toleration): boolean {
  if (key && key !== wanted.key) return false;
  if (effect && effect !== wanted.effect) return false;
  return operator === "Exists" || (wanted.operator !== "Exists" && (value ?? "") === (wanted.value ?? ""));
}

/** Adds a toleration unless the pod already has one for that taint, however long that lets it stay. */
export const tolerations: Rule = (pod, { merged }) => {
  for (const { value: wanted, policy } of merged.tolerations) {
    if (items(pod.spec.tolerations).some((written) => answers(written, wanted))) continue;
    pod.append(FIELD, wanted, { reason: "the policy adds it", policy });
  }
};
