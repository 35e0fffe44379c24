import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { type KubeObject, keyOf, labelOf, refOf } from "../../shared/kube/objects.ts";
import { DEPLOYMENTS, pathOf } from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import { PAUSED } from "../app/app.ts";
import { holdsCertificate, nextRenewal } from "../app/certificates.ts";
import { currentRevision, revisionStatus } from "../inventory/history.ts";
import { changedSources, REFRESHER, readDigests, sourceOf, sourceReader } from "../inventory/sources.ts";
import { lockHolder, type StoredApp } from "../inventory/state.ts";
import type { Health } from "./health.ts";
import type { Snapshot } from "./snapshot.ts";

/** Older events are not reported. */
const RECENT = 10 * 60_000;

export function historyWarnings(stored: StoredApp): string[] {
  const { state } = stored;
  if (state.deleting && lockHolder(stored)) return ["it is being deleted"];
  if (state.deleting) return ["it is partly deleted; delete it again to finish, or apply it"];
  const [current, latest] = [currentRevision(state), state.revisions.at(-1)];
  if (!latest) return [];
  const revision = `revision ${latest.number}`;
  if (latest.rollbackFailure) {
    const fix = "its objects may be of either revision, so apply again";
    return [`${revision} failed, and so did the rollback to ${current?.number}: ${latest.rollbackFailure}; ${fix}`];
  }
  const edits = (current?.edits ?? []).map((edit) => `"${edit.description}" is in force until an apply says otherwise`);
  if (latest.status === "failed")
    return [`${revision} failed${latest === current ? "" : " and was rolled back"}: ${latest.failure}`, ...edits];
  const isInterrupted = revisionStatus(latest, stored) === "interrupted";
  return isInterrupted ? [`${revision} was interrupted; apply again, or roll back`, ...edits] : edits;
}

/** The latest warning about each object whose trouble no cause explains. */
export function eventWarnings(objects: KubeObject[], healths: Health[], snapshot: Snapshot, now: number): string[] {
  const explained = new Set(healths.filter(({ causes }) => causes.length > 0).map(({ ref }) => keyOf(ref)));
  return objects.flatMap((object) => {
    const event = snapshot.eventsOf(object).at(-1);
    return event?.warning && now - event.time < RECENT && !explained.has(keyOf(refOf(object)))
      ? `${labelOf(refOf(object))}: ${event.message}`
      : [];
  });
}

export function unknownEndWarning({ ref }: Health): string {
  return `nothing tells whether ${labelOf(ref)} succeeded; apply again, with a change to the Job if it has to run again`;
}

export function pauseWarning(object: KubeObject): string {
  return `${labelOf(refOf(object))} is annotated ${PAUSED}, so apply leaves it as it is`;
}

/** Warns of what `refresh` would do now, unless a refresher is running in the namespace and will do it. */
export async function refreshWarnings(
  client: Client,
  { owner, state }: StoredApp,
  objects: KubeObject[],
  secrets: KubeObject[],
): Promise<string[]> {
  const read = sourceReader(client, owner.namespace, secrets);
  const certificates = secrets.filter(holdsCertificate).map((secret) => sourceOf(refOf(secret)));
  const stale = await inParallel(objects, async (workload) => {
    const before = state.sources?.[keyOf(refOf(workload))];
    if (!before) return [];
    const changed = changedSources(workload, before, await readDigests(workload, state.salt, read), certificates);
    return changed.length > 0 ? [`${labelOf(refOf(workload))} has not read the change to ${changed.join(", ")}`] : [];
  });
  const reasons = [...stale.flat(), ...(Date.now() >= nextRenewal(secrets) ? ["a certificate needs renewing"] : [])];
  if (reasons.length === 0 || state.lock) return [];
  const refresher = await client.get(pathOf(DEPLOYMENTS, owner.namespace, REFRESHER)).catch(ignoring(403));
  if (valueAt(refresher, ["status", "availableReplicas"])) return [];
  const fix = refresher
    ? `the namespace's refresher is not running; see kubectl app status ${REFRESHER}`
    : `no refresher is installed; run "kubectl app refresh ${owner.name}" now, or "kubectl app refresh install" for good`;
  return [`a refresh is due (${reasons.join("; ")}), and ${fix}`];
}
