import type { Context } from "../context.ts";
import type { Container, Draft, Rule, Why } from "../draft.ts";
import { statedNeeds } from "../needs-in-force.ts";
import { isOutsideUidRange, mayRelyOnAnyuid } from "../openshift.ts";
import { isSet } from "../pod.ts";
import { addedCapabilities, capabilityNames, linuxExemption } from "../privileges.ts";
import { isAdded, isNonRootProfile, resolveProfile, type Settings, type StatedNeeds } from "../settings.ts";

/** A container whose needs ask for `tighten`. */
interface Tightened {
  container: Container;
  needs: StatedNeeds;
  profile: Settings["profile"];
  why: Why;
}

/** What lets a container be root. The author may have written either for the whole pod. */
const ROOT = [
  ["runAsUser", 0],
  ["runAsNonRoot", false],
] as const;

function tightenedIn(pod: Draft, settings: Settings, context: Context): Tightened[] {
  const stated = statedNeeds(pod, settings);
  return pod.containers.flatMap((container) => {
    const needs = stated.get(container.name);
    if (!needs?.tighten?.value || linuxExemption(container)) return [];
    if (container.list === "initContainers" && isAdded(container.node, settings.policies)) return [];
    const profile = needs.profile ? resolveProfile(needs.profile.value, context) : settings.profile;
    const source = needs.tighten.why;
    const why = { ...source, reason: `tighten replaces what the author wrote: ${source.reason}` };
    return profile === "none" ? [] : { container, needs, profile, why };
  });
}

/**
 * Whether its needs have it run as a user other than root. If they list capabilities and no user, it stays root to use
 * them.
 */
function leavesRoot({ profile, needs: { runAsUser, capabilities } }: Tightened, context: Context): boolean {
  if (!isNonRootProfile(profile)) return false;
  if (runAsUser) return runAsUser.value !== 0 && !isOutsideUidRange(runAsUser.value, context);
  return (capabilities?.value ?? []).every((name) => name === "NET_BIND_SERVICE");
}

/**
 * Moves root settings from the pod to the containers that keep them. Pod Security refuses them on the pod in any case.
 */
function tightenPod(pod: Draft, leaving: Tightened[], why: Why): void {
  const others = pod.containers.filter((each) => each.takesDefaults && !leaving.some((it) => it.container === each));
  for (const [field, loose] of ROOT) {
    if (pod.spec.securityContext?.[field] !== loose) continue;
    pod.remove(["spec", "securityContext", field], why);
    for (const other of others.filter(({ node }) => !isSet(node.securityContext?.[field]))) {
      other.put(["securityContext", field], loose, { ...why, reason: "it keeps what the author wrote for the pod" });
    }
  }
}

function tightenUser({ container, needs: { runAsUser, runAsGroup }, why }: Tightened): void {
  const wasRoot = container.node.securityContext?.runAsUser === 0;
  for (const [field, loose] of ROOT) {
    if (container.node.securityContext?.[field] === loose) container.remove(["securityContext", field], why);
  }
  // Set the needed user now. The container would otherwise inherit the pod's, which its author had overridden.
  if (!wasRoot || !runAsUser || container.effective("runAsUser") === undefined) return;
  container.put(["securityContext", "runAsUser"], runAsUser.value, runAsUser.why);
  if (!runAsGroup && container.effective("runAsGroup") === undefined) {
    container.put(["securityContext", "runAsGroup"], runAsUser.value, runAsUser.why);
  }
}

function tightenCapabilities({ container, needs, profile, why }: Tightened): void {
  const needed = needs.capabilities?.value ?? [];
  const added = capabilityNames(container.node.securityContext?.capabilities?.add);
  for (const [index, name] of [...added.entries()].reverse()) {
    // `baseline` adds no capability back, so there an author's "ALL" stays if any capability is needed.
    const isNeeded = needed.includes(name) || (name === "ALL" && profile === "baseline" && needed.length > 0);
    if (!isNeeded) container.remove(["securityContext", "capabilities", "add", index], why);
  }
}

function tightenFlags({ container, needs, profile, why }: Tightened): void {
  const { allowPrivilegeEscalation, readOnlyRootFilesystem } = container.node.securityContext ?? {};
  const isExempt =
    profile === "baseline"
      ? addedCapabilities(container.node).length > 0
      : needs.capabilities?.value.includes("SYS_ADMIN");
  if (allowPrivilegeEscalation === true && !needs.escalation?.value && !isExempt) {
    container.remove(["securityContext", "allowPrivilegeEscalation"], why);
  }
  if (readOnlyRootFilesystem === false && profile === "hardened") {
    container.remove(["securityContext", "readOnlyRootFilesystem"], why);
  }
}

/**
 * The one exception to "the author wins". It takes out each loose value that the container's profile has a tighter one
 * for, and that its needs do not ask for. The rules after it fill the gaps like any others.
 */
export const tighten: Rule = (pod, settings, context) => {
  const all = tightenedIn(pod, settings, context);
  if (all.length === 0) return;
  const leaving = all.filter((each) => leavesRoot(each, context));
  if (leaving[0]) tightenPod(pod, leaving, leaving[0].why);
  leaving.forEach(tightenUser);
  all.forEach(tightenCapabilities);
  all.forEach(tightenFlags);
  pod.avoidsSeccomp = mayRelyOnAnyuid(pod.spec, isNonRootProfile(settings.profile), context);
};
