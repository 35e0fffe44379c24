import type { V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { isSidecar } from "../../shared/defaults/pod.ts";
import type { Client } from "../../shared/kube/client.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { claimSize, isKind, keyOf, type Ref, refOf, type Typed } from "../../shared/kube/objects.ts";
import { isPaused } from "../app/app.ts";
import { certificateWarnings } from "../app/certificates.ts";
import { maskerFor } from "../app/mask.ts";
import { templateOf } from "../app/templates.ts";
import { currentRevision, lastGoodRevision } from "../inventory/history.ts";
import { type Holder, lockHolder, type StoredApp } from "../inventory/state.ts";
import { assessInService } from "./assess.ts";
import { type Diagnosis, diagnoseAll, withoutFullLog } from "./diagnosis.ts";
import { type Address, addressesOf, type Health, isTroubled, type LivePod } from "./health.ts";
import type { AppObservation, AppView } from "./observation.ts";
import { claimsUsedBy, longRunningStatusesOf, statusesOf } from "./pod-causes.ts";
import { podsOf, type Snapshot } from "./snapshot.ts";
import { eventWarnings, historyWarnings, pauseWarning, refreshWarnings, unknownEndWarning } from "./warnings.ts";

type Phase = "Provisioning" | "Upgrading" | "Ready" | "Degraded" | "Unknown";

/** How long a revision that nobody waited for counts as on its way. */
const ROLLOUT = 10 * 60_000;

export function healthsOf({ watchable, missing, removedJobs }: AppObservation, snapshot: Snapshot): Health[] {
  const summary = "missing; apply again to restore it";
  const gone = missing.map(({ apiVersion, kind, namespace, name }): Health => {
    return { ref: { apiVersion, kind, namespace, name }, state: "failed", summary, causes: [], pods: [] };
  });
  return [...watchable.map(({ object }) => assessInService(object, snapshot)), ...gone, ...removedJobs];
}

/** Leaves out objects that the app no longer has, such as those that a failed revision left for inspection. */
export function currentHealths({ state }: StoredApp, healths: Health[]): Health[] {
  const dropped = new Set(state.inventory.filter((entry) => entry.dropped).map(keyOf));
  return healths.filter(({ ref }) => !dropped.has(keyOf(ref)));
}

export function phaseOf(stored: StoredApp, all: Health[], now: number): Phase {
  const current = currentRevision(stored.state);
  const healths = currentHealths(stored, all);
  if (healths.some(isTroubled) || stored.state.deleting) return "Degraded";
  const moving = current?.verified || lastGoodRevision(stored.state, current?.number) ? "Upgrading" : "Provisioning";
  if (lockHolder(stored)) return moving;
  if (stored.state.revisions.at(-1)?.rollbackFailure) return "Degraded";
  if (healths.every(({ state }) => state === "ready")) return "Ready";
  if (healths.every(({ state, isUnknown }) => state === "ready" || isUnknown)) return "Unknown";
  const recent = !current?.verified && now - Date.parse(current?.time ?? "") < ROLLOUT;
  return current?.status !== "failed" && (recent || healths.some(({ rolling }) => rolling)) ? moving : "Degraded";
}

export interface AppStatus {
  app: string;
  namespace: string;
  phase: Phase;
  revision?: number;
  lock?: Pick<Holder, "by" | "doing" | "since">;
  objects: { object: Ref; ready: boolean; summary: string }[];
  pods: {
    name: string;
    status: string;
    ready: number;
    containers: number;
    restarts: number;
    node?: string;
    created: string;
  }[];
  claims: { name: string; status: string; size: string; storageClass?: string }[];
  addresses: Address[];
  causes: Diagnosis[];
  warnings: string[];
}

/** The one word that `kubectl get pods` would show. */
function podStatus(pod: LivePod): string {
  const { metadata, status } = pod;
  if (metadata.deletionTimestamp) return "Terminating";
  if (status?.phase === "Succeeded") return "Completed";
  const trouble = statusesOf(pod)
    .map(({ state }) => state?.waiting?.reason ?? (state?.terminated?.exitCode ? state.terminated.reason : undefined))
    .find(Boolean);
  return status?.reason ?? trouble ?? status?.phase ?? "Pending";
}

function podRow(pod: LivePod): AppStatus["pods"][number] {
  const { metadata, spec } = pod;
  return {
    name: metadata.name ?? "",
    status: podStatus(pod),
    ready: longRunningStatusesOf(pod).filter(({ ready }) => ready).length,
    containers: (spec?.containers.length ?? 0) + (spec?.initContainers ?? []).filter(isSidecar).length,
    restarts: statusesOf(pod).reduce((sum, { restartCount }) => sum + restartCount, 0),
    node: spec?.nodeName,
    created: metadata.creationTimestamp ?? "",
  };
}

function claimRow(claim: Typed<V1PersistentVolumeClaim>): AppStatus["claims"][number] {
  const { metadata, spec, status } = claim;
  return {
    name: metadata.name ?? "",
    status: status?.phase ?? "Pending",
    size: status?.capacity?.storage ?? claimSize(claim),
    storageClass: spec?.storageClassName,
  };
}

/**
 * The status while the app cannot be read: "Unknown", with no objects, since they are neither known to be ready nor
 * gone.
 */
function unknownStatus({ stored: { owner, state }, outage }: AppView): AppStatus {
  const nothing = { objects: [], pods: [], claims: [], addresses: [], causes: [] };
  const warnings = [`the app cannot be read now: ${messageOf(outage)}`];
  const { name: app, namespace } = owner;
  return { app, namespace, phase: "Unknown", revision: state.current, ...nothing, warnings };
}

export async function readStatus(client: Client, view: AppView): Promise<AppStatus> {
  if (view.outage) return unknownStatus(view);
  const { stored, observation, snapshot } = view;
  const now = Date.now();
  const healths = healthsOf(observation, snapshot);
  const objects = observation.watchable.flatMap(({ object }) => snapshot.get(refOf(object)) ?? []);
  const pods = objects.filter((object) => templateOf(object)).flatMap((object) => podsOf(object, snapshot));
  const claims = new Set([
    ...objects.filter((object) => isKind(object, "PersistentVolumeClaim")),
    ...pods.flatMap((pod) => claimsUsedBy(pod, snapshot)),
  ]);
  const holder = lockHolder(stored);
  const mask = maskerFor(observation.secrets);
  const causes = await diagnoseAll(client, healths, mask, currentRevision(stored.state)?.restrictions);
  return {
    app: stored.owner.name,
    namespace: stored.owner.namespace,
    phase: phaseOf(stored, healths, now),
    revision: stored.state.current,
    lock: holder && { by: holder.by, doing: holder.doing, since: holder.since },
    objects: healths.map(({ ref, state, summary }) => ({ object: ref, ready: state === "ready", summary })),
    pods: pods.map(podRow).sort((a, b) => a.name.localeCompare(b.name)),
    claims: [...claims].map(claimRow),
    addresses: addressesOf(healths),
    causes: causes.map(withoutFullLog),
    warnings: [
      ...historyWarnings(stored),
      ...healths.filter(({ isUnknown }) => isUnknown).map(unknownEndWarning),
      ...objects.filter(isPaused).map(pauseWarning),
      ...certificateWarnings(observation.secrets, new Date(now)),
      ...(await refreshWarnings(client, stored, objects, observation.secrets)),
      ...eventWarnings(objects, healths, snapshot, now).map(mask),
    ],
  };
}
