// Custom resources have no one way to say how they are doing, but most follow one of a few conventions. This file knows
// the conventions, and no kind by name.
import { isRecord, valueAt } from "../../shared/json.ts";
import { type Condition, isBehind } from "../../shared/kube/conditions.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { type Assessment, type Cause, terminal } from "./health.ts";

/** On a custom resource: the type of the condition to wait for, in place of the conventions, or "none". */
const READY_CONDITION = "kubectl-app.dev/ready-condition";

/** Routes, policies and gateways have conditions for each gateway, router or listener, in these lists. */
const PARENT_LISTS = ["parents", "ancestors", "ingress", "listeners"];

// Conditions that are good when true. A false VERDICT is a refusal; a false GOAL may only need time.
const VERDICT = /^(Accepted|Admitted|ResolvedRefs)$/;
const GOAL = /^(Programmed|Valid|Installed|Deployed|Reconciled|ReconcileSuccess|Healthy)$|(Synced|Synchronized)$/;
const UNDECIDED = /Pending|NotReconciled|Waiting/;
/** Conditions that are bad when true. */
const TROUBLE = /^(Degraded|NotReady|Invalid|InvalidSpec|Failure)$|^Error|(Failed|Error)$/;

/** The status fields in which a controller sums up an object's state in one word. */
const PHASE_FIELDS = ["phase", "state", "status", "health"];
/**
 * Fields such as "updateStatus", which may describe only a part of the object. Not "lastBackupStatus", which is
 * history.
 */
const PART_FIELD = /^(?!last|previous)\w+(Status|State)$/;
const BAD_PHASE = /^(degraded|invalid|rejected|unhealthy|red)$|(failed|failure|error)$/i;
const EARLY_PHASE = /^(pending|progressing|creating|provisioning|initializing|installing|deploying|reconciling)$/i;

/** Words for trouble that a controller does not get over by trying again. */
const LASTING = /^(degraded|invalid|InvalidSpec|rejected|failed)$/i;

interface Report extends Condition {
  /** The gateway or listener that it is about. */
  parent?: string;
}

interface Trouble {
  summary: string;
  detail?: string;
  isLasting: boolean;
}

function textAt(value: unknown, ...path: string[]): string | undefined {
  const text = valueAt(value, path);
  return typeof text === "string" && text !== "" ? text : undefined;
}

function recordsAt(value: unknown, key: string): Record<string, unknown>[] {
  const list = valueAt(value, [key]);
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

function conditionsIn(holder: unknown, parent?: string): Report[] {
  return recordsAt(holder, "conditions").map((condition) => ({
    type: textAt(condition, "type") ?? "",
    status: condition.status === true ? "True" : (textAt(condition, "status") ?? "Unknown"),
    reason: textAt(condition, "reason"),
    message: textAt(condition, "message"),
    observedGeneration: Number(condition.observedGeneration) || undefined,
    parent,
  }));
}

function reportsOf({ status }: KubeObject): Report[] {
  const byParent = PARENT_LISTS.flatMap((list) => recordsAt(status, list)).flatMap((entry) => {
    const reference = entry.parentRef ?? entry.ancestorRef ?? entry;
    return conditionsIn(entry, textAt(reference, "name") ?? textAt(entry, "routerName"));
  });
  return [...conditionsIn(status), ...byParent];
}

function explanationOf({ status }: KubeObject): string | undefined {
  const fields = ["message", "error", "errorMessage", "failureMessage", "reason", "description"];
  return fields.map((field) => textAt(status, field)).find(Boolean);
}

function describe({ type, status, reason, parent }: Report): string {
  return `${type} is ${status}${parent ? ` for ${parent}` : ""}${reason ? ` (${reason})` : ""}`;
}

function troubleIn(report: Report): Trouble | undefined {
  const { type, status, reason = "", message } = report;
  const trouble = { summary: describe(report), detail: message };
  if (status === "True") return TROUBLE.test(type) ? { ...trouble, isLasting: LASTING.test(type) } : undefined;
  if (status !== "False") return undefined;
  if (VERDICT.test(type)) return UNDECIDED.test(reason) ? undefined : { ...trouble, isLasting: true };
  if (type === "Progressing" && /DeadlineExceeded|Aborted/.test(reason)) return { ...trouble, isLasting: true };
  const isBadNews = /(Failed|Failure|Error)$/.test(reason) && !TROUBLE.test(type);
  return isBadNews ? { ...trouble, isLasting: false } : undefined;
}

function phaseTroubles(object: KubeObject): Trouble[] {
  const { status } = object;
  const fields = [...PHASE_FIELDS, ...Object.keys(status ?? {}).filter((key) => PART_FIELD.test(key))];
  const troubles = fields.flatMap((field) => {
    const phase = textAt(status, field) ?? textAt(status, field, "state") ?? "";
    const isLasting = PHASE_FIELDS.includes(field) && LASTING.test(phase);
    return BAD_PHASE.test(phase) ? { summary: `${field} is ${phase}`, detail: explanationOf(object), isLasting } : [];
  });
  const error = textAt(status, "failureMessage") ?? textAt(status, "error", "message");
  return error ? [...troubles, { summary: "it has an error", detail: error, isLasting: false }] : troubles;
}

/** Never "failed" at once: the status may be about an earlier spec, and its controller may still correct it. */
function troubled({ summary, detail, isLasting }: Trouble, isAtWork: boolean): Assessment {
  const cause: Cause = {
    reason: "Degraded",
    outlook: isLasting && !isAtWork ? "dependent" : "transient",
    message: `its controller reports that ${summary}${detail ? `: ${detail}` : ""}`,
    advice: `change what its controller objects to; if that is no fault, name the condition to wait for in the annotation ${READY_CONDITION}`,
  };
  return { state: "progressing", summary: `not ready: ${summary}`, causes: [cause] };
}

export function failedBy({ type, reason, message }: Condition, advice: string): Assessment {
  return { state: "failed", summary: reason ?? type, causes: [terminal("Failed", message || reason || type, advice)] };
}

function notReady(why: string): Assessment {
  return { state: "progressing", summary: `not ready: ${why}` };
}

function pendingOn({ message, reason, type }: Report): Assessment {
  return notReady(message ?? reason ?? type);
}

function assessByNamedCondition(type: string, reports: Report[]): Assessment {
  const named = reports.filter((report) => report.type === type);
  if (named.length === 0) return { state: "progressing", summary: `waiting for the condition ${type}` };
  const unmet = named.find(({ status }) => status !== "True");
  if (!unmet) return { state: "ready", summary: "ready" };
  const trouble = troubleIn(unmet);
  return trouble ? troubled(trouble, false) : pendingOn(unmet);
}

function isGoal({ type, reason = "" }: Report): boolean {
  return (VERDICT.test(type) || GOAL.test(type)) && !reason.includes("Paused");
}

function assessByConventions(object: KubeObject, reports: Report[], overall: Report | undefined): Assessment {
  const holding = (type: string): Report | undefined =>
    reports.find((report) => report.type === type && report.status === "True");
  // If Ready is true, the phase is ignored: it may be about something else, such as the result of a check.
  const troubles = [
    ...reports.flatMap((report) => troubleIn(report) ?? []),
    ...(holding("Ready") ? [] : phaseTroubles(object)),
  ];
  const worst = troubles.find(({ isLasting }) => isLasting) ?? troubles[0];
  if (worst) return troubled(worst, ["Reconciling", "Progressing"].some(holding));

  const goals = overall ? [overall] : reports.filter(isGoal);
  const pending = holding("Reconciling") ?? goals.find(({ status }) => status !== "True");
  if (pending) return pendingOn(pending);
  if (goals.length > 0) return { state: "ready", summary: "ready" };

  const phase = ["phase", "state"].map((field) => textAt(object.status, field)).find(Boolean);
  if (phase && EARLY_PHASE.test(phase)) return notReady(phase);
  return { state: "ready", summary: phase ?? "reports no status", hasNoStatus: true };
}

/** Any kind that has no assessment of its own. */
export function assessByStatus(object: KubeObject): Assessment {
  const named = object.metadata.annotations?.[READY_CONDITION];
  if (named === "none") return { state: "ready", summary: "not waited for" };
  const all = reportsOf(object);
  const own = (type: string): Report | undefined => conditionsIn(object.status).find((report) => report.type === type);
  const overall = named ? own(named) : (own("Ready") ?? own("Available"));
  const isStale = (observed: unknown): boolean => observed !== undefined && isBehind(object, observed);
  const observed = valueAt(object, ["status", "observedGeneration"]) ?? overall?.observedGeneration;
  // Stale conditions are ignored unless all are stale, since a gateway that the spec no longer names may leave some
  // behind.
  const reports = all.filter((report) => !isStale(report.observedGeneration ?? observed));
  const isUnseen = observed === undefined ? all.length > 0 && reports.length === 0 : isStale(observed);
  if (isUnseen) return { state: "progressing", summary: "waiting for its controller" };

  const stalled = reports.find(({ type, status }) => type === "Stalled" && status === "True");
  if (stalled) return failedBy(stalled, "change what its controller objects to");
  return named ? assessByNamedCondition(named, reports) : assessByConventions(object, reports, overall);
}
