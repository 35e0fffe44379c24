import type { V1PersistentVolumeClaimSpec } from "@kubernetes/client-node";
import type { Profile } from "../../../shared/policy/policy.ts";
import type { TrialPlan } from "../plan.ts";
import type { Data } from "../search/access.ts";

export interface TrialOptions {
  profile: Profile;
  /** How long a pod has to stay up. In milliseconds, as is `timeout`. */
  settle: number;
  /** How long a pod may take to start working. */
  timeout: number;
}

/** Everything from which the trial pods of one workload are made. */
export interface Blueprint extends TrialPlan, TrialOptions {
  data: readonly Data[];
  /**
   * For each volume, the spec of an empty claim of the same storage class, if that class provisions and deletes
   * volumes.
   */
  newClaims: ReadonlyMap<string, V1PersistentVolumeClaimSpec>;
}
