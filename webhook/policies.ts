import type { V1Condition } from "@kubernetes/client-node";
import type { KubeObject } from "../shared/kube/objects.ts";
import { parsePolicy } from "../shared/policy/parse.ts";
import type { Policy } from "../shared/policy/policy.ts";
import { POLICY_SIZE_LIMIT, policySize, tooLargeInSum } from "../shared/system/policy-size.ts";
import type { Judged } from "./policy-status.ts";

type StoredPolicy = KubeObject & { status?: { conditions?: V1Condition[] } };

export interface LoadedPolicy extends Judged {
  size: number;
  /** Absent if it cannot be used, or there is no room for it. */
  policy?: Policy;
  /** Why it cannot be used. */
  problem?: string;
  isReported?: boolean;
}

export function totalSize(policies: Iterable<LoadedPolicy>): number {
  let total = 0;
  for (const { size } of policies) total += size;
  return total;
}

/**
 * The policies to skip to stay under the size limit: the largest, with ties broken by name so that all replicas agree.
 */
function pastLimit(policies: ReadonlyMap<string, LoadedPolicy>): LoadedPolicy[] {
  if (totalSize(policies.values()) <= POLICY_SIZE_LIMIT) return [];
  let total = 0;
  return [...policies]
    .sort(([a, first], [b, second]) => first.size - second.size || (a < b ? -1 : 1))
    .map(([, loaded]) => loaded)
    .filter(({ size }) => {
      total += size;
      return total > POLICY_SIZE_LIMIT;
    });
}

interface PolicyLoader {
  load(stored: StoredPolicy): LoadedPolicy;
  /**
   * Call after each change. Returns whether there is now room for a policy that was skipped, which has to be read
   * again.
   */
  settle(all: ReadonlyMap<string, LoadedPolicy>): boolean;
}

/** Parses stored policies, keeps no more of them than the limit, and reports what became of each. */
export function createPolicyLoader(report: (policy: Judged, problem?: string) => void): PolicyLoader {
  // Tracks policies as they arrive. The informer shows a list only once it is complete, too late to limit its memory.
  let seen = new Map<string, LoadedPolicy>();

  function makeRoom(): Set<LoadedPolicy> {
    const excess = pastLimit(seen);
    for (const loaded of excess) if (loaded.policy) Object.assign(loaded, { policy: undefined, isReported: false });
    return new Set(excess);
  }

  return {
    load(stored): LoadedPolicy {
      const { name = "", uid, generation, resourceVersion } = stored.metadata;
      const { policy, problems } = parsePolicy(stored);
      const loaded = {
        metadata: { name, uid, generation, resourceVersion },
        ready: stored.status?.conditions?.find(({ type }) => type === "Ready"),
        size: policySize(stored),
        policy,
        problem: problems
          ?.slice(0, 20)
          .map(({ message }) => message)
          .join("; "),
      };
      seen.set(name, loaded);
      makeRoom();
      return loaded;
    },
    settle(all): boolean {
      seen = new Map(all);
      const excess = makeRoom();
      const loaded = [...all.values()];
      if (loaded.some((each) => !each.policy && !each.problem && !excess.has(each))) return true;
      for (const each of loaded.filter(({ isReported }) => !isReported)) {
        each.isReported = true;
        report(each, each.problem ?? (each.policy ? undefined : tooLargeInSum(totalSize(loaded))));
      }
      return false;
    },
  };
}
