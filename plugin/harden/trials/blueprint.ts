import type { V1PersistentVolumeClaimSpec } from "@kubernetes/client-node";
import type { Profile } from "../../../shared/policy/policy.ts";
import type { TrialPlan } from "../plan.ts";
import type { Data } from "../search/access.ts";

export interface TrialOptions {
  profile: Profile;
  /** In milliseconds, as is `timeout`. */
  settle: number;
  /** How long a pod may take to start working. */
  timeout: number;
}

/** All that the trials of one workload go by. */
export interface Blueprint extends TrialPlan, TrialOptions {
  data: readonly Data[];
  /** By volume, a claim for a new volume of its own class, where that class makes and deletes volumes by itself. */
  newClaims: ReadonlyMap<string, V1PersistentVolumeClaimSpec>;
}
