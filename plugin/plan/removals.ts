import { parseRejection } from "../../shared/kube/messages.ts";
import { groupKind, isKind, type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { CLAIMS, CRDS, pathOf } from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import { GENERATE, isPaused } from "../app/app.ts";
import { isOwned, PART_OF } from "../inventory/owner.ts";
import type { Entry } from "../inventory/state.ts";
import { apiErrorOf } from "./dry-run.ts";
import { scopeOf } from "./scope.ts";
import type { Plan, PlanContext, Removal } from "./step.ts";
import { listClaims } from "./storage.ts";

const HOLD_DATA = ["PersistentVolumeClaim", "PersistentVolume", "Namespace", groupKind(CRDS)];

export function isGenerated(object: KubeObject): boolean {
  return isKind(object, "Secret") && object.metadata.annotations?.[GENERATE] !== undefined;
}

export function holdsData(object: KubeObject): boolean {
  const isKeptByHelm = object.metadata.annotations?.["helm.sh/resource-policy"]?.trim().toLowerCase() === "keep";
  return isKind(object, ...HOLD_DATA) || isGenerated(object) || isKeptByHelm;
}

/** An object of the same name that someone else made is not ours to delete, whatever its labels say. */
function isTheRecordedOne(entry: Entry, live: KubeObject, { owner }: PlanContext): boolean {
  if (entry.uid === undefined) return live.metadata.labels?.[PART_OF] === owner.id;
  return live.metadata.uid === entry.uid && isOwned(live, owner, entry.uid);
}

export function removalAction(live: KubeObject, { mode, purge }: PlanContext): Pick<Removal, "action" | "reason"> {
  if (isPaused(live)) return { action: "leave", reason: "paused" };
  if (mode !== "apply" && mode !== "delete" && isKind(live, "Job.batch"))
    return { action: "leave", reason: "kept-for-inspection" };
  if (purge || !holdsData(live)) return { action: "prune" };
  return { action: "keep", reason: "holds-data" };
}

async function dryRunRemoval(removal: Removal, { cluster }: PlanContext): Promise<Removal> {
  if (removal.action !== "prune" || removal.live.metadata.deletionTimestamp) return removal;
  const error = await apiErrorOf(cluster.client.remove(removal.path, { dryRun: true }));
  if (!error) return removal;
  const { type } = parseRejection(error.message);
  if (type === "protected-namespace") return { ...removal, action: "leave", reason: "protected" };
  // A failing webhook is no refusal: it may be the app's own, and those are removed first.
  if (type === "webhook-failed") return removal;
  return { ...removal, refusal: { message: `cannot be deleted: ${error.message}` } };
}

/** The entries of the inventory that a plan has to look at. */
export function entriesToRead({ inventory, targets, hooks, owner, purge, mode }: Omit<PlanContext, "live">): Entry[] {
  return [...inventory].flatMap(([key, entry]) => {
    // Release 0.1 applied hooks as ordinary objects. They stay for as long as the input has them.
    const isStillHook =
      mode !== "delete" && hooks.has(keyOf({ ...entry, namespace: entry.namespace ?? owner.namespace }));
    return targets.get(key)?.ref ?? (isStillHook || (entry.kept && !purge) ? [] : entry);
  });
}

/** What becomes of the objects that the app no longer has, and of the claims that its StatefulSets leave behind. */
export async function planRemovals(context: PlanContext): Promise<Pick<Plan, "removals" | "staleEntries">> {
  const removals = new Map<string, Removal>();
  const staleEntries: Entry[] = [];
  function remove(live: KubeObject, path: string): void {
    const ref = refOf(live);
    removals.set(keyOf(ref), { ref, path, live, ...removalAction(live, context) });
  }

  for (const entry of entriesToRead(context).filter((entry) => !context.targets.has(keyOf(entry)))) {
    const live = context.live.get(keyOf(entry));
    if (!live || !isTheRecordedOne(entry, live.object, context)) staleEntries.push(entry);
    else if (scopeOf(live.object, context)?.length !== 0) remove(live.object, live.path);
  }
  const leaving = [...removals.values()].filter(({ action }) => action === "prune");
  const claims = await inParallel(leaving, ({ live }) => listClaims(context.cluster.client, live));
  for (const claim of claims.flat()) remove(claim, pathOf(CLAIMS, claim.metadata.namespace, claim.metadata.name));

  const checked = await inParallel([...removals.values()], (removal) => dryRunRemoval(removal, context));
  return { removals: checked, staleEntries };
}
