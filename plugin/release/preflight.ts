// Checks of the app's own records, so that a release never finds out half way that it cannot be stored or undone.
import { randomBytes, randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { toJson, valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isKind, keyOf, refOf } from "../../shared/kube/objects.ts";
import { pathOf, RESOURCE_QUOTAS } from "../../shared/kube/resources.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { Failure } from "../app/errors.ts";
import { dispensableRevisions } from "../inventory/history.ts";
import { listLabelled } from "../inventory/live.ts";
import { PART_OF } from "../inventory/owner.ts";
import type { Entry, Revision, State } from "../inventory/state.ts";
import type { Plan } from "../plan/step.ts";

/** A Secret holds 1 MiB. The rest is kept free for the history's messages and logs. */
const MAX_STATE_BYTES = 900 * 1024;
/** Fewer entries than this always fit. */
const ALWAYS_FITS = 2000;

/** How many more Secrets the namespace's quotas allow. */
export async function readFreeSecrets(client: Client, namespace: string): Promise<number> {
  const quotas = (await client.list(pathOf(RESOURCE_QUOTAS, namespace)).catch(ignoring(403))) ?? [];
  const room = quotas.flatMap((quota) =>
    ["secrets", "count/secrets"].map((name) => {
      const [hard, used = 0] = ["hard", "used"].map((field) => valueAt(quota, ["status", field, name]));
      return hard === undefined ? Number.POSITIVE_INFINITY : parseQuantity(hard) - parseQuantity(used);
    }),
  );
  return Math.min(...room);
}

/**
 * The revisions to delete to stay within the quota on Secrets. `free` is the room left after storing the new revision.
 */
export function revisionsToEvict(
  { steps }: Plan,
  state: State,
  free: number,
  target: Revision | undefined,
): Revision[] {
  let lacking = steps.filter(({ ref, action }) => action === "create" && isKind(ref, "Secret")).length - free;
  const evicted: Revision[] = [];
  const candidates = dispensableRevisions(state).sort(
    (a, b) => Number(a.number === target?.number) - Number(b.number === target?.number),
  );
  for (const revision of candidates) {
    if (lacking <= 0) break;
    evicted.push(revision);
    lacking -= revision.parts;
  }
  if (lacking <= 0) return evicted;
  throw new Failure(
    `the namespace's quota on Secrets lacks room for ${lacking} more, which the app needs for its state and revisions; raise the quota or delete other Secrets\nnothing was written`,
  );
}

export function checkStateSize({ steps }: Plan, state: State): void {
  if (steps.length + state.inventory.length < ALWAYS_FITS) return;
  const entries = new Map<string, Entry>(state.inventory.map((entry) => [keyOf(entry), entry]));
  for (const { ref } of steps) {
    entries.set(keyOf(ref), { ...ref, uid: randomUUID(), fingerprint: randomBytes(16).toString("base64url") });
  }
  if (gzipSync(toJson({ ...state, inventory: [...entries.values()] })).length <= MAX_STATE_BYTES) return;
  throw new Failure(
    `the list of the app's ${entries.size} objects would not fit its state Secret; split it into several apps\nnothing was written`,
  );
}

/**
 * If an app has no state but its objects carry its label, the state was lost or the app was orphaned. The objects that
 * the input no longer has are then found by that label. They are kept, since after `--orphan` they are not ours to prune.
 */
export async function findStrays(cluster: Cluster, { owner, steps }: Plan): Promise<Entry[]> {
  if (!steps.some(({ live }) => live?.metadata.labels?.[PART_OF] === owner.id)) return [];
  const planned = new Set(steps.map(({ ref }) => keyOf(ref)));
  const strays = (await listLabelled(cluster, owner)).filter((object) => !planned.has(keyOf(refOf(object))));
  return strays.map((object) => ({ ...refOf(object), uid: object.metadata.uid, kept: true, dropped: true }));
}
