import { isDeepStrictEqual } from "node:util";
import type { V1Container } from "@kubernetes/client-node";
import { imageMatcher } from "../policy/image-pattern.ts";
import { NEED_NAMES } from "../policy/need-fields.ts";
import { NEEDS, type Needs, type Proof } from "../policy/needs.ts";
import { type Context, enforcedLevel, type PodLike } from "./context.ts";
import { Draft, type Why } from "./draft.ts";
import { isWaiter, type Pod } from "./pod.ts";
import { resolveProfile, type Settings, type StatedNeeds, settingsFor } from "./settings.ts";

interface Entry {
  needs: Needs;
  source: Why;
}

/** The needs that change a pod: all but `proof`. */
const EFFECTS = NEED_NAMES.filter((name) => name !== "proof");

/** The annotation's entry, then of each policy, strongest first, the first entry that matches. */
function entriesFor({ name, image }: V1Container, own: Needs | undefined, { merged }: Settings): Entry[] {
  const entries: Entry[] = own ? [{ needs: own, source: { reason: `the pod states this need in ${NEEDS}` } }] : [];
  const matches = imageMatcher(image);
  for (const { value: images, policy } of merged.images) {
    const needs = images.find(({ match, container = name }) => container === name && matches(match));
    if (needs) entries.push({ needs, source: { reason: `image ${needs.match} needs it`, policy } });
  }
  return entries;
}

/** For one field the first entry wins. The profile that a pod picks wins over a policy's. */
function merge(entries: Entry[], { isOwnProfile }: Settings): StatedNeeds {
  const stated: Record<string, unknown> = {};
  for (const { needs, source } of entries) {
    for (const need of EFFECTS) {
      if (needs[need] === undefined || (need === "profile" && isOwnProfile && source.policy)) continue;
      stated[need] ??= { value: needs[need], why: { ...source, need } };
    }
  }
  return stated;
}

/** The proof that applies. It lapses if a stronger entry states a need that differs from the proved entry's. */
function proofIn(entries: Entry[]): Proof | undefined {
  const index = entries.findIndex(({ needs }) => needs.proof);
  const proved = entries[index]?.needs;
  if (!proved) return undefined;
  const agrees = ({ needs }: Entry): boolean =>
    EFFECTS.every((need) => needs[need] === undefined || isDeepStrictEqual(needs[need], proved[need]));
  return entries.slice(0, index).every(agrees) ? proved.proof : undefined;
}

function entriesByContainer(pod: Draft, settings: Settings): [string, Entry[]][] {
  const annotated = pod.annotatedNeeds.valid;
  if (annotated.size === 0 && settings.merged.images.length === 0) return [];
  return pod.containers
    .filter(({ node, takesDefaults }) => takesDefaults && !isWaiter(node))
    .map(({ name, node }) => [name, entriesFor(node, annotated.get(name), settings)]);
}

/** The needs as stated, by container, before any is dropped for the profile or the namespace. */
export function statedNeeds(pod: Draft, settings: Settings): Map<string, StatedNeeds> {
  return new Map(entriesByContainer(pod, settings).map(([name, entries]) => [name, merge(entries, settings)]));
}

/** Whether the namespace would refuse the pod under the profile that its needs ask for. */
export function isProfileRefused({ profile }: StatedNeeds, context: Context): boolean {
  return enforcedLevel(context) === "restricted" && (profile?.value === "none" || profile?.value === "baseline");
}

interface NeedsInForce {
  /** As they are stated, with their proof. The decisions say which of them the container does not get. */
  needs: Needs;
  /** The profile that the container gets. */
  profile: Settings["profile"];
  /** Whether any entry is for this container, be it an empty one. */
  isStated: boolean;
  /** The policy of each such entry, strongest first; `undefined` stands for the pod's annotation. */
  sources: (string | undefined)[];
}

/** What the annotation and the policies together state for one container of a Pod or a pod template. */
export function needsInForce(pod: PodLike, container: string, context: Context = {}): NeedsInForce {
  const draft = new Draft(pod as Pod, context);
  const settings = settingsFor(draft, context);
  const entries = new Map(entriesByContainer(draft, settings)).get(container) ?? [];
  const stated = merge(entries, settings);
  const needs: Needs = Object.fromEntries(Object.entries(stated).map(([name, { value }]) => [name, value]));
  const proof = proofIn(entries);
  const picked = settings.skipped.has("security") || isProfileRefused(stated, context) ? undefined : needs.profile;
  return {
    needs: proof ? { ...needs, proof } : needs,
    profile: picked ? resolveProfile(picked, context) : settings.profile,
    isStated: entries.length > 0,
    sources: entries.map(({ source }) => source.policy),
  };
}
