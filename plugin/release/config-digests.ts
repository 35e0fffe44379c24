// `refresh` restarts pods whose Secrets or ConfigMaps have changed. A release records the digests that it compares with.
import type { Client } from "../../shared/kube/client.ts";
import { isKind, keyOf } from "../../shared/kube/objects.ts";
import { inParallel } from "../../shared/parallel.ts";
import { usedBy } from "../app/templates.ts";
import { isRefreshed, readDigests, sourceIn, sourceOf, sourceReader } from "../inventory/sources.ts";
import type { State } from "../inventory/state.ts";
import { changesPods } from "../plan/plan.ts";
import { isWrite, type Plan } from "../plan/step.ts";

/**
 * What the app's pods will have read once the plan is carried out. Pods that stay keep their digests, so `refresh`
 * will still restart them for someone else's change. It will not for a change that the plan itself makes.
 */
export async function readPlannedConfigDigests(
  client: Client,
  { owner, steps }: Plan,
  state: State,
): Promise<State["sources"]> {
  const own = steps.filter(({ ref }) => isKind(ref, "Secret", "ConfigMap"));
  const written = new Set(own.filter(isWrite).map(({ ref }) => sourceOf(ref)));
  const planned = own.map((step) => step.preview ?? (isWrite(step) ? step.object : (step.live ?? step.object)));
  const read = sourceReader(client, owner.namespace, planned);
  const workloads = steps.filter(({ ref, object }) => isRefreshed(ref, owner) && usedBy(object).length > 0);
  const entries = await inParallel(workloads, async (step) => {
    const before = changesPods(step) ? {} : (state.sources?.[keyOf(step.ref)] ?? {});
    const kept = Object.entries(before).filter(([id]) => !written.has(sourceIn(id)));
    return [keyOf(step.ref), { ...(await readDigests(step.object, state.salt, read)), ...Object.fromEntries(kept) }];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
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
