// `refresh` restarts pods whose Secrets or ConfigMaps have changed. A release records the digests that it compares with.
import type { Client } from "../../shared/kube/client.ts";
import { isKind, keyOf } from "../../shared/kube/objects.ts";
import { inParallel } from "../../shared/parallel.ts";
import { usedBy } from "../app/templates.ts";
import {
  digestId,
  isRefreshed,
  readDigests,
  type SourceReader,
  sourceIn,
  sourceOf,
  sourceReader,
} from "../inventory/sources.ts";
import type { State } from "../inventory/state.ts";
import { changesPods } from "../plan/plan.ts";
import { isWrite, type Plan, type Step, wholeObjectOf } from "../plan/step.ts";

function readersIn({ owner, steps }: Pick<Plan, "owner" | "steps">): Step[] {
  const whole = steps.map((step) => ({ ...step, object: wholeObjectOf(step) }));
  return whole.filter(({ ref, object }) => isRefreshed(ref, owner) && usedBy(object).length > 0);
}

/**
 * Digests of what the app's pods will have read once the plan is carried out. Pods that are not replaced keep their old
 * digests, so that `refresh` still restarts them for a change made by someone else, but not for one made by this plan.
 */
export async function readPlannedConfigDigests(
  client: Client,
  { owner, steps }: Plan,
  state: State,
): Promise<State["sources"]> {
  const own = steps.filter(({ ref, action }) => isKind(ref, "Secret", "ConfigMap") && action !== "leave");
  const planned = own.map((step) => step.preview ?? (isWrite(step) ? step.object : (step.live ?? step.object)));
  const read = sourceReader(client, owner.namespace, planned);
  const replaced = new Map(own.filter(isWrite).map(({ ref, live }) => [sourceOf(ref), live]));
  const readLive: SourceReader = async (source) => (replaced.has(source) ? replaced.get(source) : read(source));
  const entries = await inParallel(readersIn({ owner, steps }), async (step) => {
    const before = changesPods(step) ? {} : (state.sources?.[keyOf(step.ref)] ?? {});
    const now = await readDigests(step.object, state.salt, readLive);
    const after = await readDigests(step.object, state.salt, read);
    const kept = Object.entries(before).filter(([id]) => now[id] === after[id]);
    return [keyOf(step.ref), { ...after, ...Object.fromEntries(kept) }];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Whether a source that the pods use exists and has no digest, so that `refresh` would miss its next change. */
export async function lacksConfigDigests(client: Client, plan: Plan, { sources }: State): Promise<boolean> {
  const read = sourceReader(client, plan.owner.namespace);
  const unknown = readersIn(plan).flatMap(({ ref, object }) =>
    usedBy(object).filter((use) => sources?.[keyOf(ref)]?.[digestId(use)] === undefined),
  );
  return unknown.some(({ optional }) => optional) || (await inParallel(unknown.map(sourceOf), read)).some(Boolean);
}

/** Adds the sources that came into being during the rollout, such as the Secret of one of the app's ExternalSecrets. */
export async function readLateConfigDigests(
  client: Client,
  { owner, steps }: Plan,
  { salt, sources }: State,
): Promise<State["sources"]> {
  const read = sourceReader(client, owner.namespace);
  const workloads = steps.filter(({ ref }) => sources?.[keyOf(ref)]);
  const entries = await inParallel(workloads, async ({ ref, object }) => {
    const known = sources?.[keyOf(ref)] ?? {};
    const seen = new Set(Object.keys(known).map(sourceIn));
    const late = await readDigests(object, salt, async (source) => (seen.has(source) ? undefined : read(source)));
    return [keyOf(ref), { ...late, ...known }];
  });
  return sources && Object.fromEntries(entries);
}
