import { isRecord } from "../json.ts";
import type { Area, Profile } from "../policy/policy.ts";
import type { Context, PodLike } from "./context.ts";
import type { Decision } from "./decision.ts";
import type { ContainerRule } from "./draft.ts";
import { Draft, type Rule } from "./draft.ts";
import { mayRelyOnAnyuid } from "./openshift.ts";
import type { Pod } from "./pod.ts";
import { account } from "./rules/account.ts";
import { defaultContainer, policyAnnotations, safeToEvict } from "./rules/annotations.ts";
import { apiToken } from "./rules/api-token.ts";
import { appArmor } from "./rules/app-armor.ts";
import { appendEnv, appendSharedEnv } from "./rules/append-env.ts";
import { capabilities } from "./rules/capabilities.ts";
import { neededEnv, policyEnv } from "./rules/env.ts";
import { envOrder } from "./rules/env-order.ts";
import { escalation } from "./rules/escalation.ts";
import { fsGroup } from "./rules/fs-group.ts";
import { initContainers } from "./rules/init-containers.ts";
import { labels } from "./rules/labels.ts";
import { lowPorts } from "./rules/low-ports.ts";
import { mounts } from "./rules/mounts.ts";
import { needs } from "./rules/needs.ts";
import { nodeSelector } from "./rules/node-selector.ts";
import { projectedTokens } from "./rules/projected-tokens.ts";
import { pullSecrets } from "./rules/pull-secrets.ts";
import { readOnlyRoot } from "./rules/read-only-root.ts";
import { resources } from "./rules/resources.ts";
import { seccomp } from "./rules/seccomp.ts";
import { tighten } from "./rules/tighten.ts";
import { tolerations } from "./rules/tolerations.ts";
import { user } from "./rules/user.ts";
import { waitFor } from "./rules/wait-for.ts";
import { writable } from "./rules/writable.ts";
import { writableCopy } from "./rules/writable-copy.ts";
import { isNonRootProfile, settingsFor, settingsOf } from "./settings.ts";

export interface Defaulted<P> {
  /** Shares what did not change with the input, and is the input if nothing did. */
  pod: P;
  decisions: Decision[];
  profile: Exclude<Profile, "auto">;
  /** The names of the policies that select the pod, strongest first. */
  policies: string[];
}

/** Runs a rule on each container that has a profile, with that container's settings. */
function underProfile(rule: ContainerRule): Rule {
  return (pod, settings, context): void => {
    for (const container of pod.containers) {
      const own = settingsOf(container, settings);
      if (own.profile !== "none" && container.takesDefaults) rule(container, own, context);
    }
  };
}

// Each rule comes after the rules whose output it reads, so that applying the defaults twice changes nothing more.
const RULES: readonly (readonly [string, Area | undefined, Rule])[] = [
  ["labels", "labels", labels],
  ["node-selector", "scheduling", nodeSelector],
  ["tolerations", "scheduling", tolerations],
  ["annotations", "annotations", policyAnnotations],
  ["account", "serviceAccount", account],
  ["api-token", "serviceAccount", apiToken],
  ["pull-secrets", "serviceAccount", pullSecrets],
  ["resources", "resources", resources],
  ["tighten", "security", tighten],
  ["wait-for", "init", waitFor],
  ["init-containers", "init", initContainers],
  ["projected-tokens", "serviceAccount", projectedTokens],
  ["mounts", "mounts", mounts],
  ["needs", "security", needs],
  ["seccomp", "security", underProfile(seccomp)],
  ["app-armor", "security", underProfile(appArmor)],
  ["escalation", "security", underProfile(escalation)],
  ["capabilities", "security", underProfile(capabilities)],
  ["fs-group", "security", underProfile(fsGroup)],
  ["user", "security", underProfile(user)],
  ["low-ports", "security", underProfile(lowPorts)],
  ["writable-copy", "security", writableCopy],
  ["writable", "security", underProfile(writable)],
  ["read-only-root", "security", underProfile(readOnlyRoot)],
  ["needed-env", "security", underProfile(neededEnv)],
  ["env", "env", policyEnv],
  ["init-containers", "init", appendSharedEnv],
  ["append-env", "env", appendEnv],
  ["env-order", undefined, envOrder],
  ["default-container", "annotations", defaultContainer],
  ["safe-to-evict", "annotations", safeToEvict],
];

/** Fills in what the author of a Pod or a pod template left out, and says why. Pure: it changes neither argument. */
export function applyDefaults<P extends PodLike>(pod: P, context: Context = {}): Defaulted<P> {
  if (!isRecord(pod.spec)) return { pod, decisions: [], profile: "none", policies: [] };
  const draft = new Draft(pod as unknown as Pod, context);
  draft.rule = "opt-out";
  const settings = settingsFor(draft, context);
  const { skipped, profile } = settings;
  draft.avoidsSeccomp = mayRelyOnAnyuid(draft.spec, isNonRootProfile(profile), context);
  for (const [area, why] of skipped) draft.skip([], { ...why, reason: `no ${area} defaults: ${why.reason}` });
  for (const [name, area, rule] of RULES) {
    if (area && skipped.has(area)) continue;
    draft.rule = name;
    rule(draft, settings, context);
  }
  const policies = settings.policies.map(({ metadata }) => metadata.name);
  return { pod: draft.node as unknown as P, decisions: draft.decisions, profile, policies };
}
