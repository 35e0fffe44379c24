import type { ContainerRule } from "../draft.ts";
import { isSet } from "../pod.ts";

const SECURITY = ["spec", "securityContext"];

/**
 * Lets a non-root user write to a new claim. It is set only if a need asks, since it changes stored files permanently.
 */
export const fsGroup: ContainerRule = ({ pod, name }, { needs }) => {
  if (!needs.fsGroup) return;
  const { value, why } = needs.fsGroup;
  const present = pod.spec.securityContext?.fsGroup;
  if (present === value) return;
  if (isSet(present)) {
    const reason = `container ${name} needs fsGroup ${value}, but the pod has another`;
    return pod.skip([...SECURITY, "fsGroup"], { ...why, reason, warning: true });
  }
  const forContainer = { ...why, reason: `the group of volumes for ${name}: ${why.reason}` };
  pod.fill([...SECURITY, "fsGroup"], value, forContainer);
  pod.fill([...SECURITY, "fsGroupChangePolicy"], "OnRootMismatch", forContainer);
};
