import { BASELINE_CAPABILITIES, NEEDS } from "../../policy/needs.ts";
import { type Context, enforcedLevel } from "../context.ts";
import type { Container, Rule } from "../draft.ts";
import { isProfileRefused, statedNeeds } from "../needs-in-force.ts";
import { isOutsideUidRange } from "../openshift.ts";
import { linuxExemption } from "../privileges.ts";
import { resolveProfile, type Settings, type StatedNeeds } from "../settings.ts";

/** Takes out the needs that would get the pod refused in this namespace, with a warning for each. */
function dropRefused(container: Container, needs: StatedNeeds, context: Context): void {
  const level = enforcedLevel(context);
  const { profile, runAsUser, escalation, capabilities, fsGroup } = needs;
  function drop(need: keyof StatedNeeds, what: string, cause = `the namespace enforces Pod Security ${level}`): void {
    container.skip([], { ...needs[need]?.why, reason: `it needs ${what}, but ${cause}`, warning: true });
    needs[need] = undefined;
  }

  if (isProfileRefused(needs, context)) drop("profile", `profile ${profile?.value}`);
  if (level === "restricted") {
    if (runAsUser?.value === 0) drop("runAsUser", "UID 0");
    if (escalation?.value) drop("escalation", "privilege escalation");
  }
  if (isOutsideUidRange(needs.runAsUser?.value, context)) {
    drop("runAsUser", `UID ${runAsUser?.value}`, "that is outside the namespace's range");
  }
  if (isOutsideUidRange(fsGroup?.value, context)) {
    drop("fsGroup", `fsGroup ${fsGroup?.value}`, "that is outside the namespace's range");
  }
  if (capabilities && (level === "restricted" || level === "baseline")) {
    const allowed = level === "restricted" ? ["NET_BIND_SERVICE"] : BASELINE_CAPABILITIES;
    const refused = capabilities.value.filter((name) => !allowed.includes(name));
    if (refused.length > 0) drop("capabilities", refused.join(", "));
    needs.capabilities = { ...capabilities, value: capabilities.value.filter((name) => allowed.includes(name)) };
  }
}

/** Whether a need has any effect under `baseline`, which leaves the user and the file system alone. */
function isAnsweredByBaseline(need: keyof StatedNeeds, needs: StatedNeeds): boolean {
  // An `fsGroup` that was found for another user would loosen a root database's file modes, and it would refuse to
  // start.
  if (need === "fsGroup") return !needs.runAsUser;
  return need === "escalation" || need === "capabilities" || need === "tighten";
}

function whyPointless(container: Container, isAnswered: boolean, profile: Settings["profile"]): string | undefined {
  const isPointless = profile === "none" || (profile === "baseline" && !isAnswered);
  return linuxExemption(container) ?? (isPointless ? `its profile is ${profile}` : undefined);
}

function withNeeds(container: Container, stated: StatedNeeds, settings: Settings, context: Context): Settings {
  const { profile: picked, ...needs } = stated;
  const chosen = { profile: picked };
  dropRefused(container, chosen, context);
  const profile = chosen.profile ? resolveProfile(chosen.profile.value, context) : settings.profile;
  const source = chosen.profile?.why;
  const byProfile = source ? { ...source, reason: `profile ${profile}: ${source.reason}` } : settings.byProfile;
  for (const need of Object.keys(needs) as (keyof typeof needs)[]) {
    const cause = whyPointless(container, isAnsweredByBaseline(need, stated), profile);
    if (!cause) continue;
    container.skip([], { ...needs[need]?.why, reason: `it gets no ${need}: ${cause}` });
    needs[need] = undefined;
  }
  dropRefused(container, needs, context);
  return { ...settings, profile, byProfile, needs };
}

/** Works out each container's needs and profile. It writes nothing: the rules after it do. */
export const needs: Rule = (pod, settings, context) => {
  for (const reason of pod.annotatedNeeds.warnings)
    pod.skip(["metadata", "annotations", NEEDS], { reason, warning: true });
  const byContainer = statedNeeds(pod, settings);
  for (const container of pod.containers) {
    const stated = byContainer.get(container.name);
    if (!stated || Object.keys(stated).length === 0) continue;
    pod.containerSettings.set(container.name, withNeeds(container, stated, settings, context));
  }
};
