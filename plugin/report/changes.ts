// The wording of what a plan or a release says about single objects.

import { groupBy } from "../../shared/group-by.ts";
import { labelOf, type Ref } from "../../shared/kube/objects.ts";
import { listed } from "../app/names.ts";
import type { Diagnosis } from "../health/diagnosis.ts";
import type { Note } from "../plan/step.ts";
import type { Change } from "../release/outcome.ts";

const REASONS = {
  paused: "paused",
  "never-rolled-back": "never rolled back",
  "only-apply-runs-jobs": "only apply runs jobs",
  refused: "refused",
  "holds-data": "holds data",
  "kept-for-inspection": "to be looked at",
  finished: "it has run, and its time to live removed it",
  "end-unknown": "it was removed before it was seen to succeed; change it to run it again",
  "helm-record": "Helm's record of the release",
  missing: "it is gone; apply puts it back",
  "replaced-outside": "it was replaced outside the app",
  stuck: "it was stuck on an earlier template",
  "deleted-by-others": "not by this command, which meant to keep it; probably by its operator",
  "may-be-shared": "you may not list other apps, which may have objects in it; delete it with kubectl",
  protected: "the cluster needs it",
  "used-by-old-pods": "old pods still use it; the next apply prunes it",
};

function reasonText(reason: Change["reason"]): string | undefined {
  if (typeof reason !== "object") return reason && REASONS[reason];
  if ("hook" in reason) return `${reason.hook} hook`;
  if ("size" in reason) return `to ${reason.size}`;
  return `app ${reason.sharedWith.name} in ${reason.sharedWith.namespace} has objects in it`;
}

export function changeText({ action, reason, ...ref }: Change, namespace: string): string {
  return `${labelOf(ref, namespace)} ${action}${reason ? ` (${reasonText(reason)})` : ""}`;
}

export function changesJson(changes: Change[]): object[] {
  return changes.map((change) => ({ ...change, reason: reasonText(change.reason) }));
}

/** "2 created, 1 updated". */
export function tally(changes: Change[]): string {
  return [...groupBy(changes, ({ action }) => action)].map(([action, some]) => `${some.length} ${action}`).join(", ");
}

function someOf(refs: Ref[], namespace: string): string {
  const labels = refs.map((ref) => labelOf(ref, namespace));
  return listed(labels, 10);
}

export function noteText(note: Note, namespace: string): string {
  const label = "ref" in note ? labelOf(note.ref, namespace) : "";
  switch (note.type) {
    case "selector-changes":
      return `downtime: ${label} changes its selector, so it serves nothing until pods with the new labels are ready`;
    case "target-port-moves":
      return `downtime: ${label} moves its targetPort from ${note.from} to ${note.to}, which cuts off the old pods; a named port does not`;
    case "stops-all-pods":
      return `downtime: ${label} stops its old pods before the new ones are ready`;
    case "stops-only-pod":
      return `downtime: ${label} stops its only pod before it starts the new one`;
    case "stops-node-pods":
      return `downtime: ${label} replaces its pods, and each node goes without one meanwhile`;
    case "removed-first":
      return `downtime: ${label} is removed before ${labelOf(note.replacement, namespace)} starts, as both need ${note.shared.what} ${note.shared.name}`;
    case "claims-deleted":
      return `${label} has whenScaled: Delete, so the claims of the pods that go are deleted`;
    case "paused":
      return `${label} is paused, so its pods do not change until kubectl rollout resume`;
    case "on-delete":
      return `${label} has the strategy OnDelete, so each pod changes only when you delete it`;
    case "no-readiness-probe":
      return `${label} has no readiness probe, so it may drop requests while it rolls`;
    case "job-stopped":
      return `${label} of an earlier apply has not ended; it is stopped before the next one starts`;
    case "secret-restored":
      return `${label} gets back its earlier value of ${note.keys.join(", ")}; if that was rotated or revoked since, apply with the new value instead`;
    case "outside-value-kept":
      return `${label} does not get back its earlier value of ${note.keys.join(", ")}, which was changed outside the app`;
    case "outside-value-replaced":
      return `${label} gets the input's value of ${note.keys.join(", ")}, in place of one that was set outside the app`;
    case "fields-displaced":
      return `${label} loses what someone else set and the input cannot stand beside: ${listed(note.fields, 10)}`;
    case "previous-value":
      return `until the next rotation, the old value can be read with: kubectl app secret get ${note.app} ${note.address} --previous -n ${namespace}`;
    case "generated-value-kept":
      return `${label} keeps its present ${note.keys.join(", ")}, which was generated after that revision; no revision holds the earlier value`;
    case "version-replaced":
      return `${label} is applied as ${note.ref.apiVersion}, since the cluster no longer serves ${note.stored}`;
    case "partial-adoption":
      return `Helm keeps its release ${note.release}, which also has ${someOf(note.others, namespace)}, so "helm uninstall ${note.release}" would still delete what is adopted; add those to the app, or name the app ${note.release}`;
    case "state-lost":
      return `the app's state was lost, or the app was orphaned. These objects carry its label and are not in the input: ${someOf(note.strays, namespace)}. They are kept until you delete them, or the app with --purge`;
    case "revision-lost":
      return `the Secrets of revision ${note.revision} are gone, so a failure cannot be rolled back; applying that revision's input again restores them`;
    case "making-room":
      return `the quota on Secrets is full, so the history loses revision ${note.revisions.join(", ")}; --history-max sets its length`;
    case "takeover":
      return `${label}${note.others > 0 ? ` and ${note.others} more` : ""}: fields that ${note.managers.join(" and ")} set and the input leaves out are removed`;
    case "undoes-edit":
      return `this undoes "${note.description}"`;
    case "revision-never-ready":
      return `revision ${note.revision} did not come up when it was applied`;
  }
}

/** The cause after `lead`, the end of the container's log, and what to do. */
export function diagnosisLines(
  lead: string,
  { message, log, advice }: Pick<Diagnosis, "message" | "log" | "advice">,
): string {
  return [`${lead}: ${message}`, ...log.map((line) => `  | ${line}`), `  -> ${advice}`].join("\n");
}
