import { isDeepStrictEqual } from "node:util";
import type { V1Deployment, V1Service, V1StatefulSet } from "@kubernetes/client-node";
import { valueAt } from "../../shared/json.ts";
import { isKind, type KubeObject, type Ref, type Typed } from "../../shared/kube/objects.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { templateOf } from "../app/templates.ts";
import type { Owner } from "../inventory/owner.ts";
import { describePath } from "./field-sets.ts";
import { predecessorsOf } from "./managed-fields.ts";
import type { Note, PlanOptions, Step } from "./step.ts";

function serviceNote(ref: Ref, live: Typed<V1Service>, next: Typed<V1Service>): Note | undefined {
  if (!isDeepStrictEqual(live.spec?.selector, next.spec?.selector)) return { type: "selector-changes", ref };
  for (const { port, protocol, targetPort: to } of next.spec?.ports ?? []) {
    const from = live.spec?.ports?.find((old) => old.port === port && old.protocol === protocol)?.targetPort;
    if (typeof from === "number" && from !== to) return { type: "target-port-moves", ref, from, to };
  }
  return undefined;
}

function deploymentNote(ref: Ref, next: Typed<V1Deployment>): Note | undefined {
  const { strategy, replicas = 1, paused } = next.spec ?? {};
  if (paused) return { type: "paused", ref };
  const unavailable = strategy?.rollingUpdate?.maxUnavailable;
  const stopsAll = strategy?.type === "Recreate" || unavailable === "100%" || Number(unavailable) >= replicas;
  if (stopsAll && replicas > 0) return { type: "stops-all-pods", ref };
  const containers = next.spec?.template.spec?.containers ?? [];
  const serves = containers.some(({ ports }) => ports?.length);
  const isProbed = containers.some(({ readinessProbe }) => readinessProbe);
  return serves && !isProbed ? { type: "no-readiness-probe", ref } : undefined;
}

/** What follows from a changed pod template. */
function rolloutNote(ref: Ref, next: KubeObject): Note | undefined {
  if (isKind(ref, "Deployment.apps")) return deploymentNote(ref, next);
  const { updateStrategy, replicas } = (next as Typed<V1StatefulSet>).spec ?? {};
  if (updateStrategy?.type === "OnDelete") return { type: "on-delete", ref };
  if (updateStrategy?.type !== "RollingUpdate") return undefined;
  if (isKind(ref, "DaemonSet.apps")) return { type: "stops-node-pods", ref };
  return replicas === 1 ? { type: "stops-only-pod", ref } : undefined;
}

function deletesClaims(live: KubeObject, next: KubeObject): boolean {
  const shrinks = Number(valueAt(next, ["spec", "replicas"])) < Number(valueAt(live, ["spec", "replicas"]));
  return shrinks && valueAt(next, ["spec", "persistentVolumeClaimRetentionPolicy", "whenScaled"]) === "Delete";
}

function updateNotes({ ref, live, preview, displaced }: Step): Note[] {
  if (!live || !preview) return [];
  const notes: (Note | undefined)[] = [];
  if (isKind(ref, "Service")) notes.push(serviceNote(ref, live, preview));
  if (!isDeepStrictEqual(templateOf(live), templateOf(preview))) notes.push(rolloutNote(ref, preview));
  if (deletesClaims(live, preview)) notes.push({ type: "claims-deleted", ref });
  if (displaced?.length) notes.push({ type: "fields-displaced", ref, fields: displaced.map(describePath) });
  return notes.filter((note) => note !== undefined);
}

function takeoverNotes(updates: Step[], owner: Owner): Note[] {
  const managersOf = ({ live }: Step): string[] =>
    (live ? predecessorsOf(live, owner) : []).map(({ manager }) => manager);
  const [first, ...others] = updates.filter((step) => managersOf(step).length > 0);
  const managers = [...new Set(updates.flatMap(managersOf))];
  return first ? [{ type: "takeover", ref: first.ref, others: others.length, managers }] : [];
}

/** A note for the Secret keys that a rollback sets back, since the old values may have been revoked. */
function restoredSecretNotes({ ref, live, object }: Step): Note[] {
  if (!isKind(ref, "Secret")) return [];
  const keys = [...dataOf(object)]
    .filter(([key, value]) => (dataOf(live).get(key) ?? value) !== value)
    .map(([key]) => key);
  return keys.length > 0 ? [{ type: "secret-restored", ref, keys }] : [];
}

export function notesOn(steps: Step[], owner: Owner, mode?: PlanOptions["mode"]): Note[] {
  const updates = steps.filter(({ action }) => action === "update");
  return [
    ...updates.flatMap(updateNotes),
    ...takeoverNotes(
      updates.filter(({ isPartial }) => !isPartial),
      owner,
    ),
    ...(mode === "rollback" ? updates.flatMap(restoredSecretNotes) : []),
    ...steps.flatMap(({ ref, storedVersion: stored }): Note[] =>
      stored ? [{ type: "version-replaced", ref, stored }] : [],
    ),
  ];
}
