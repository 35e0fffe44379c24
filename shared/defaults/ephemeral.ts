import type { V1Container } from "@kubernetes/client-node";
import { isRecord } from "../json.ts";
import { NEEDS } from "../policy/needs.ts";
import { applyDefaults } from "./apply-defaults.ts";
import type { Context, PodLike } from "./context.ts";
import type { Decision } from "./decision.ts";
import { items, type Pod, SECURITY_PROFILE } from "./pod.ts";
import { enforcesRestricted, policiesFor } from "./settings.ts";

/**
 * The security context for the containers that `kubectl debug` adds, where the namespace would refuse them without it.
 * Elsewhere a debugger keeps its rights. Nothing else of a running pod may change, so no need or mount applies.
 */
export function ephemeralDecisions(updated: PodLike, old: PodLike, context: Context): Decision[] {
  const { metadata, spec } = updated as Pod;
  if (!enforcesRestricted(context) || !Array.isArray(spec.ephemeralContainers)) return [];
  const existing = items((old as Pod).spec.ephemeralContainers).map(({ name }) => name);
  // The new ephemeral containers are run through the rules as if they were the pod's containers, at the same indexes.
  const containers = spec.ephemeralContainers.map((each) =>
    isRecord(each) && !existing.includes(each.name) ? each : null,
  );
  const { [NEEDS]: _needs, [SECURITY_PROFILE]: _profile, ...annotations } = metadata?.annotations ?? {};
  const policies = policiesFor(updated as Pod, context).map((policy) => ({
    metadata: policy.metadata,
    spec: { priority: policy.spec.priority, skip: policy.spec.skip, security: policy.spec.security },
  }));
  const pod = {
    metadata: { annotations },
    spec: { ...spec, initContainers: [], containers: containers as V1Container[] },
  };
  return applyDefaults(pod, { ...context, policies, profile: "restricted" })
    .decisions.filter(({ path }) => path[1] === "containers" && path[3] === "securityContext")
    .map((decision) => ({ ...decision, path: decision.path.with(1, "ephemeralContainers") }));
}
