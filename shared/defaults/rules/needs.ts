import { imageMatcher } from "../../policy/image-pattern.ts";
import { NEED_NAMES } from "../../policy/need-fields.ts";
import { BASELINE_CAPABILITIES, NEEDS, type Needs } from "../../policy/needs.ts";
import { type Context, enforcedLevel } from "../context.ts";
import type { Container, Rule, Why } from "../draft.ts";
import { readNeedsAnnotation } from "../needs-annotation.ts";
import { isOutsideUidRange } from "../openshift.ts";
import { isWaiter } from "../pod.ts";
import { linuxExemption } from "../privileges.ts";
import { resolveProfile, type Settings, type StatedNeeds } from "../settings.ts";

/** For one field the annotation wins, then the strongest policy. In a policy, the first entry that matches counts. */
function statedNeeds(container: Container, own: Needs | undefined, { merged, isOwnProfile }: Settings): StatedNeeds {
  const stated: Record<string, unknown> = {};
  function offer(needs: Needs, source: Why): void {
    for (const need of NEED_NAMES) {
      if (needs[need] !== undefined) stated[need] ??= { value: needs[need], why: { ...source, need } };
    }
  }
  if (own) offer(own, { reason: `the pod states this need in ${NEEDS}` });
  for (const { value: entries, policy } of merged.images) {
    const matches = imageMatcher(container.node.image);
    const entry = entries.find(
      ({ match, container: name = container.name }) => name === container.name && matches(match),
    );
    if (!entry) continue;
    offer(isOwnProfile ? { ...entry, profile: undefined } : entry, { reason: `image ${entry.match} needs it`, policy });
  }
  return stated;
}

/** Takes out the needs that would get the pod refused in this namespace, with a warning for each. */
function dropRefused(container: Container, needs: StatedNeeds, context: Context): void {
  const level = enforcedLevel(context);
  const { profile, runAsUser, escalation, capabilities } = needs;
  function drop(need: keyof Needs, what: string, cause = `the namespace enforces Pod Security ${level}`): void {
    container.skip([], { ...needs[need]?.why, reason: `it needs ${what}, but ${cause}`, warning: true });
    needs[need] = undefined;
  }

  if (level === "restricted") {
    if (profile?.value === "none" || profile?.value === "baseline") drop("profile", `profile ${profile.value}`);
    if (runAsUser?.value === 0) drop("runAsUser", "UID 0");
    if (escalation?.value) drop("escalation", "privilege escalation");
  }
  if (isOutsideUidRange(needs.runAsUser?.value, context)) {
    drop("runAsUser", `UID ${runAsUser?.value}`, "that is outside the namespace's range");
  }
  if (capabilities && (level === "restricted" || level === "baseline")) {
    const allowed = level === "restricted" ? ["NET_BIND_SERVICE"] : BASELINE_CAPABILITIES;
    const refused = capabilities.value.filter((name) => !allowed.includes(name));
    if (refused.length > 0) drop("capabilities", refused.join(", "));
    needs.capabilities = { ...capabilities, value: capabilities.value.filter((name) => allowed.includes(name)) };
  }
}

/** `baseline` leaves the user and the file system alone, so all but two needs have nothing to answer. */
function whyPointless(container: Container, need: keyof Needs, profile: Settings["profile"]): string | undefined {
  const exempt = linuxExemption(container);
  if (exempt) return exempt;
  const isAnswered = profile === "baseline" ? need === "escalation" || need === "capabilities" : profile !== "none";
  return isAnswered ? undefined : `its profile is ${profile}`;
}

function withNeeds(
  container: Container,
  { profile: picked, ...needs }: StatedNeeds,
  settings: Settings,
  context: Context,
): Settings {
  const chosen = { profile: picked };
  dropRefused(container, chosen, context);
  const profile = chosen.profile ? resolveProfile(chosen.profile.value, context) : settings.profile;
  const source = chosen.profile?.why;
  const byProfile = source ? { ...source, reason: `profile ${profile}: ${source.reason}` } : settings.byProfile;
  for (const need of Object.keys(needs) as (keyof typeof needs)[]) {
    const cause = whyPointless(container, need, profile);
    if (!cause) continue;
    container.skip([], { ...needs[need]?.why, reason: `it gets no ${need}: ${cause}` });
    needs[need] = undefined;
  }
  dropRefused(container, needs, context);
  return { ...settings, profile, byProfile, needs };
}

/** Works out each container's needs and profile. It writes nothing: the rules after it do. */
export const needs: Rule = (pod, settings, context) => {
  const annotated = readNeedsAnnotation(pod);
  if (annotated.size === 0 && settings.merged.images.length === 0) return;
  for (const container of pod.containers) {
    if (isWaiter(container.node) || !container.takesDefaults) continue;
    const stated = statedNeeds(container, annotated.get(container.name), settings);
    if (Object.keys(stated).length === 0) continue;
    pod.containerSettings.set(container.name, withNeeds(container, stated, settings, context));
  }
};
