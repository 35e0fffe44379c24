import type { V1Container } from "@kubernetes/client-node";
import { matchingPolicies, selectsContainer } from "../policy/match.ts";
import { type Merged, mergePolicies } from "../policy/merge.ts";
import type { Needs } from "../policy/needs.ts";
import { AREAS, type Policy, PROFILES, type Profile } from "../policy/policy.ts";
import type { Context } from "./context.ts";
import { enforcedLevel } from "./context.ts";
import type { Container, Draft, Why } from "./draft.ts";
import { isCopier, isWaiter, items, type Pod, SECURITY_PROFILE, SKIP } from "./pod.ts";

export const NON_ROOT_ID = 65532;

/** Needs, each with its source. */
export type StatedNeeds = { [Name in Exclude<keyof Needs, "proof">]?: { value: NonNullable<Needs[Name]>; why: Why } };

/** The result of the policies, the namespace and the pod's own annotations, for one pod. */
export interface Settings {
  /** Those that select the pod, strongest first. */
  policies: Policy[];
  merged: Merged;
  profile: Exclude<Profile, "auto">;
  /** The reason for what the profile fills in. */
  byProfile: Why;
  /** Whether the pod's annotation picked the profile. */
  isOwnProfile: boolean;
  /** A container's needs. Empty in the settings of the pod as a whole. */
  needs: StatedNeeds;
  /** The areas that are switched off. */
  skipped: Map<string, Why>;
}

export const MIRROR = "kubernetes.io/config.mirror";

export function isNonRootProfile(profile: Settings["profile"]): boolean {
  return profile === "restricted" || profile === "hardened";
}

export function enforcesRestricted(context: Context): boolean {
  return enforcedLevel(context) === "restricted";
}

/**
 * Whether this init container is one that the defaults add. Selectors ignore those, so that a second pass selects the
 * same.
 */
export function isAdded(container: V1Container, policies: readonly Policy[]): boolean {
  if (isWaiter(container) || isCopier(container)) return true;
  return policies.some(({ spec }) => spec.initContainers?.some(({ name }) => name === container.name));
}

/** The policies that select the pod, strongest first. */
export function policiesFor({ metadata, spec }: Pod, { policies = [], namespace }: Context): Policy[] {
  const byLabels = matchingPolicies(policies, namespace?.metadata?.labels, metadata?.labels);
  if (!byLabels.some((policy) => policy.spec.containerSelector)) return byLabels;
  const own = [...items(spec.initContainers).filter((each) => !isAdded(each, byLabels)), ...items(spec.containers)];
  return byLabels.filter(
    ({ spec: { containerSelector } }) =>
      !containerSelector || own.some((each) => selectsContainer(containerSelector, each)),
  );
}

/**
 * The containers that get a policy's variables and mounts. Never the init containers of `wait-for` and `writableCopy`.
 */
export function reachedBy({ spec: { containerSelector } }: Policy, pod: Draft, { policies }: Settings): Container[] {
  return pod.containers.filter(({ node, list, takesDefaults }) => {
    if (!takesDefaults || isWaiter(node)) return false;
    if (!containerSelector) return true;
    return selectsContainer(containerSelector, node) && (list === "containers" || !isAdded(node, policies));
  });
}

function misspelled(pod: Draft, key: string, word: string, known: readonly string[]): void {
  const reason = `annotation ${key} has the unknown value ${JSON.stringify(word.slice(0, 64))}; use ${known.join(", ")}`;
  pod.skip(["metadata", "annotations", key], { reason, warning: true });
}

function skippedAreas(pod: Draft, merged: Merged): Map<string, Why> {
  // The kubelet runs a static pod from its file: a change to the mirror could only misreport it.
  if (pod.annotation(MIRROR) !== undefined)
    return new Map(AREAS.map((area) => [area, { reason: "it is a mirror pod" }]));
  const skipped = new Map<string, Why>();
  for (const [area, { policy }] of merged.skip) skipped.set(area, { reason: "the policy exempts this pod", policy });
  const asked = new Set(pod.annotation(SKIP)?.match(/[^\s,]+/g));
  for (const area of AREAS) {
    if (asked.delete(area) || asked.has("true")) skipped.set(area, { reason: `the pod opts out with ${SKIP}` });
  }
  const unknown = [...asked].find((word) => word !== "true" && word !== "false");
  if (unknown) misspelled(pod, SKIP, unknown, ["true", ...AREAS]);
  return skipped;
}

export function resolveProfile(profile: Profile, context: Context): Settings["profile"] {
  if (profile !== "auto") return profile;
  return enforcesRestricted(context) ? "restricted" : "baseline";
}

function ownProfile(pod: Draft): Profile | undefined {
  const written = pod.annotation(SECURITY_PROFILE);
  const own = PROFILES.find((profile) => profile === written?.trim());
  if (written !== undefined && !own) misspelled(pod, SECURITY_PROFILE, written, PROFILES);
  return own;
}

export function settingsFor(pod: Draft, context: Context): Settings {
  const policies = policiesFor(pod.node, context);
  const merged = mergePolicies(policies);
  const skipped = skippedAreas(pod, merged);
  const own = ownProfile(pod);
  const chosen = own ?? context.profile ?? merged.profile?.value ?? "auto";
  const profile = resolveProfile(chosen, context);
  let reason = `profile ${profile}`;
  if (chosen === "auto" && profile === "restricted") reason += ", which the namespace enforces";
  else if (own === profile) reason += ", which the pod picks";
  return {
    policies,
    merged,
    profile: skipped.has("security") ? "none" : profile,
    byProfile: { reason, policy: own || context.profile ? undefined : merged.profile?.policy },
    isOwnProfile: own !== undefined,
    needs: {},
    skipped,
  };
}

export function settingsOf(container: Container, settings: Settings): Settings {
  return container.pod.containerSettings.get(container.name) ?? settings;
}
