import type { V1Container } from "@kubernetes/client-node";
import type { Defaulted } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import { needsInForce } from "../../shared/defaults/needs-in-force.ts";
import {
  annotationOf,
  containersOf,
  isCopier,
  isWaiter,
  type Pod,
  SECURITY_PROFILE,
} from "../../shared/defaults/pod.ts";
import { NEEDS, type Needs, type Proof } from "../../shared/policy/needs.ts";
import { PROFILES } from "../../shared/policy/policy.ts";

export interface ContainerReport {
  name: string;
  image?: string;
  /**
   * The container's profile, which may differ from the pod's. `hardened` without a read-only root shows as
   * `restricted`.
   */
  profile: string;
  readOnlyRoot: boolean;
  /** Present only if its needs are a result of `harden`. A result without a proof has just `by: "none"`. */
  proof?: Pick<Proof, "by"> & Partial<Pick<Proof, "image" | "digest" | "newVolume">>;
}

/** Whether the needs came from `harden`, which always states a profile: in the needs or, for a Workload, on the pod. */
function isResult(needs: Needs, template: Pod): boolean {
  const isStated = Object.values(needs).some((value) => value !== undefined);
  return isStated && (needs.profile ?? annotationOf(template, SECURITY_PROFILE)) !== undefined;
}

function proofOf(needs: Needs, template: Pod): ContainerReport["proof"] {
  if (!needs.proof) return isResult(needs, template) ? { by: "none" } : undefined;
  const { by, image, digest, newVolume } = needs.proof;
  return { by, image, digest, newVolume };
}

/**
 * What each container gets. The init containers of `wait-for` and `writableCopy` are left out: no profile changes them.
 */
export function containerReports(template: Pod, defaulted: Defaulted<Pod>, context: Context): ContainerReport[] {
  const policies = context.policies?.filter(({ metadata }) => defaulted.policies.includes(metadata.name)) ?? [];
  const hasNeeds = annotationOf(template, NEEDS) !== undefined || policies.some(({ spec }) => spec.images);
  const reportOf = ({ name, image, securityContext }: V1Container): ContainerReport => {
    const { profile, needs } = hasNeeds
      ? needsInForce(defaulted.pod, name, { ...context, policies })
      : { profile: defaulted.profile, needs: {} };
    const readOnlyRoot = securityContext?.readOnlyRootFilesystem === true;
    const proof = profile === "none" ? undefined : proofOf(needs, template);
    return {
      name,
      image,
      profile: profile === "hardened" && !readOnlyRoot ? "restricted" : profile,
      readOnlyRoot,
      proof,
    };
  };
  return containersOf(defaulted.pod.spec)
    .filter((container) => !isWaiter(container) && !isCopier(container))
    .map(reportOf);
}

/** The profiles that these containers have, the loosest first. */
export function profilesOf(containers: readonly ContainerReport[]): string[] {
  return PROFILES.filter((name) => containers.some(({ profile }) => profile === name));
}
