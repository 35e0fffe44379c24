import { isDeepStrictEqual } from "node:util";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import { annotationOf, containersOf, DEFAULTS, type Pod, SECURITY_PROFILE, SKIP } from "../../shared/defaults/pod.ts";
import { MIRROR, policiesFor } from "../../shared/defaults/settings.ts";
import { groupBy } from "../../shared/group-by.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { mergePolicies } from "../../shared/policy/merge.ts";
import { PROFILES } from "../../shared/policy/policy.ts";
import { policyVersions, RENDERED_UNDER } from "../../shared/policy/versions.ts";
import { PART_OF } from "../inventory/owner.ts";
import { keepsRecord } from "../render/defaults.ts";
import type { Unserved } from "./admission.ts";
import type { AuditSubject, WorkloadReport } from "./finding.ts";

type Standing = Pick<WorkloadReport, "state" | "stateReason">;

const UNSERVED: Record<Unserved, string> = {
  "not-installed": "the webhook is not installed",
  "not-enabled": "the namespace is not enabled",
  paused: "the webhook is paused",
  down: "no replica of the webhook is ready",
  blocking: "no replica of the webhook is ready",
};

/** The policies that an object recorded when it got its defaults. None if it has not been given any. */
export function recordedVersions(object: KubeObject): string[] | undefined {
  const { annotations, labels } = object.metadata;
  const isStamped = isKind(object, "Pod") && annotations?.[DEFAULTS] !== undefined;
  const isOfApp = keepsRecord(object) && (annotations?.[RENDERED_UNDER] ?? labels?.[PART_OF]) !== undefined;
  if (!isStamped && !isOfApp) return undefined;
  return String(annotations?.[RENDERED_UNDER] ?? "").match(/[^,]+/g) ?? [];
}

export function differingPolicies(then: string[], now: string[]): string[] {
  const differing = [...then, ...now].filter((version) => then.includes(version) !== now.includes(version));
  return [...new Set(differing.map((version) => version.replace(/@.*/, "")))];
}

/** The policies that are new, changed or gone since an app's workload was rendered, or a pod was admitted. */
export function policiesChangedSince(object: KubeObject, selecting: string[], context: Context): string[] {
  const then = recordedVersions(object);
  return then ? differingPolicies(then, policyVersions(selecting, context)) : [];
}

/** The stricter profile that the pod would get without its own profile annotation, if there is one. */
function avoidedProfile({ template, defaulted, context }: AuditSubject): string | undefined {
  if (annotationOf(template, SECURITY_PROFILE) === undefined) return undefined;
  const { [SECURITY_PROFILE]: _own, ...annotations } = template.metadata?.annotations ?? {};
  const { profile } = applyDefaults({ ...template, metadata: { ...template.metadata, annotations } }, context);
  // The profiles are listed from the weakest to the strictest.
  return PROFILES.indexOf(profile) > PROFILES.indexOf(defaulted.profile) ? profile : undefined;
}

function exemptionOf(subject: AuditSubject): Standing | undefined {
  const { template, context, defaulted } = subject;
  const { skip, profile } = mergePolicies(policiesFor(template, context));
  const exemptions = [...groupBy(skip, ([, { policy = "" }]) => policy)].map(
    ([policy, areas]) => `policy ${policy} skips ${areas.map(([area]) => area).join(", ")}`,
  );
  if (profile?.value === "none" && defaulted.profile === "none") {
    exemptions.push(`policy ${profile.policy} sets the profile none`);
  }
  if (annotationOf(template, MIRROR) !== undefined) return { state: "exempt", stateReason: "it is a static pod" };

  const optOuts: string[] = [];
  if (defaulted.decisions.some(({ rule, policy, warning }) => rule === "opt-out" && !policy && !warning)) {
    optOuts.push(`its annotation ${SKIP} is "${annotationOf(template, SKIP)}"`);
  }
  const avoided = avoidedProfile(subject);
  if (avoided) optOuts.push(`its annotation ${SECURITY_PROFILE} picks ${defaulted.profile} in place of ${avoided}`);

  const stateReason = [...exemptions, ...optOuts].join("; ");
  return stateReason ? { state: exemptions.length > 0 ? "exempt" : "opted-out", stateReason } : undefined;
}

/** The state as far as the template tells it. Its running pods may still turn `current` into `needs-restart`. */
export function stateOf(subject: AuditSubject, unserved: Unserved | undefined): Standing {
  const { object, template, defaulted, context } = subject;
  const exemption = exemptionOf(subject);
  if (exemption) return exemption;
  // A template that holds all its defaults, as an app's does, has no use for the webhook.
  const reliesOnWebhook =
    defaulted.decisions.some(({ action }) => action !== "skip") || annotationOf(template, DEFAULTS) !== undefined;
  if (unserved && reliesOnWebhook) return { state: "not-served", stateReason: UNSERVED[unserved] };
  const changed = keepsRecord(object) ? policiesChangedSince(object, defaulted.policies, context) : [];
  if (changed.length > 0) return { state: "needs-apply", stateReason: `policies changed: ${changed.join(", ")}` };
  return { state: "current" };
}

/** The `securityContext` of each container, by its name. */
export type SecurityContexts = Map<string, unknown>;

export function securityContextsOf({ spec }: Pod): SecurityContexts {
  return new Map(containersOf(spec).map(({ name, securityContext }) => [name, securityContext ?? {}]));
}

/** How a running pod differs from one that is made today. */
export interface Drift {
  policies: string[];
  /**
   * If the webhook gave it another profile than it would today: today's profile, and the security contexts that it got.
   */
  profile?: { today: string; given: SecurityContexts };
  /** The containers that lack a default; `undefined` stands for the pod itself. */
  lacking: (string | undefined)[];
}

export function driftOf(pod: KubeObject, context: Context): Drift | undefined {
  const { decisions, policies: selecting, profile: today } = applyDefaults(pod, context);
  const given = /^profile=(\w+)/.exec(annotationOf(pod as unknown as Pod, DEFAULTS) ?? "")?.[1] ?? today;
  const policies = policiesChangedSince(pod, selecting, context);
  const lacking = [...new Set(decisions.filter(({ action }) => action !== "skip").map(({ container }) => container))];
  const profile = given === today ? undefined : { today, given: securityContextsOf(pod as unknown as Pod) };
  return policies.length > 0 || lacking.length > 0 || profile ? { policies, profile, lacking } : undefined;
}

/**
 * Whether the running pods need a restart. `next` is what a new pod gets. `reached` lists the containers to which a
 * restart would give defaults, if that is not all of them.
 */
export function restartState(drifts: Drift[], next: SecurityContexts, reached?: string[]): Standing | undefined {
  const policies = [...new Set(drifts.flatMap((drift) => drift.policies))];
  // Another profile makes no difference to a container that has its own, or whose author left nothing to fill in.
  const differs = (given: SecurityContexts): boolean =>
    [...next].some(([name, it]) => !isDeepStrictEqual(it, given.get(name)));
  const profile = drifts.find((drift) => drift.profile && differs(drift.profile.given))?.profile?.today;
  const isLacking = drifts.some(({ lacking }) => lacking.some((name) => !name || !reached || reached.includes(name)));
  const because = (stateReason: string): Standing => ({ state: "needs-restart", stateReason });
  if (policies.length > 0) return because(`policies changed: ${policies.join(", ")}`);
  if (profile) return because(`the profile is now ${profile}`);
  return isLacking ? because("its running pods lack defaults") : undefined;
}
