import { messageOf } from "../../shared/kube/errors.ts";
import type { EventToRecord } from "../../shared/kube/events.ts";
import { type KubeObject, keyOf, labelOf, refOf } from "../../shared/kube/objects.ts";
import type { WaitResult } from "../health/wait.ts";
import { type Owner, stateName } from "../inventory/owner.ts";
import type { LoopEvent } from "../refresh/loop.ts";
import type { Refreshed } from "../refresh/refresh.ts";
import { diagnosisLines } from "./changes.ts";
import type { Terminal } from "./output.ts";

/** One app's refresh, with the end of its rollouts if they were waited for. */
export interface RefreshReport {
  owner: Owner;
  refreshed?: Refreshed;
  wait?: WaitResult;
  error?: unknown;
}

/** A line for the log, which is also recorded as an Event. */
type Notice = Omit<EventToRecord, "component">;

function lowerKind(source: string): string {
  return source.replace(/^\w+/, (kind) => kind.toLowerCase());
}

function refWithUid(object: KubeObject): Notice["about"] {
  return { ...refOf(object), uid: object.metadata.uid };
}

function writeNotices({ renewed, rolled }: Refreshed): Notice[] {
  const renewals = renewed.map((about): Notice => {
    return { about, type: "Normal", reason: "CertificateRenewed", message: `${labelOf(about)} renewed` };
  });
  const restarts = rolled.map(({ object, changed }): Notice => {
    const message = `${labelOf(refOf(object))} restarted, since ${changed.map(lowerKind).join(", ")} changed`;
    return { about: refWithUid(object), type: "Normal", reason: "Refreshed", message };
  });
  return [...renewals, ...restarts];
}

/** An Event can be read by more people than a log can, so it names the cause and leaves the log out. */
function failureNotices({ rolled }: Refreshed, { unready, causes }: WaitResult): Notice[] {
  return unready.map(({ ref, summary }) => {
    const cause = causes.find(({ object }) => keyOf(object) === keyOf(ref))?.message ?? summary;
    const workload = rolled.find(({ object }) => keyOf(refOf(object)) === keyOf(ref));
    const message = `${labelOf(ref)} did not come up: ${cause}; it is not tried again until the next change`;
    return { about: workload ? refWithUid(workload.object) : ref, type: "Warning", reason: "RefreshFailed", message };
  });
}

export function noticesOf(event: LoopEvent): Notice[] {
  if (event.type === "refreshed") return writeNotices(event.refreshed);
  if (event.type === "rollout-ended") return failureNotices(event.refreshed, event.result);
  if (event.type !== "phase") return [];
  const { owner, from, to } = event;
  const about = { apiVersion: "v1", kind: "Secret", namespace: owner.namespace, name: stateName(owner.name) };
  const message = `app ${owner.name} is ${to}; it was ${from}`;
  return [{ about, type: to === "Degraded" ? "Warning" : "Normal", reason: `App${to}`, message }];
}

/** Returns a function that prints the events of `refresh --watch`. An error that goes on is printed once a minute. */
export function createLoopPrinter({ stdout, stderr }: Terminal, namespace: string): (event: LoopEvent) => void {
  const recent = new Set<string>();
  setInterval(() => recent.clear(), 60_000).unref();
  return (event) => {
    const time = new Date().toISOString().replace(/\.\d+/, "");
    for (const { message } of noticesOf(event)) stdout.line(`${time} ${message}`);
    if (event.type === "watching")
      stderr.line(`${time} watching namespace ${namespace}, which has ${event.apps} apps to refresh`);
    if (event.type !== "error") return;
    const text = `${event.owner ? `cannot refresh ${event.owner.name}: ` : ""}${messageOf(event.error)}`;
    if (!recent.has(text)) stderr.line(`${time} ${text}; trying again`, stderr.colors.yellow);
    recent.add(text);
  };
}

function resultOf({ refreshed, wait, error }: RefreshReport): "failed" | "skipped" | "refreshed" | "unchanged" {
  if (error || !refreshed || (wait && wait.end !== "ready")) return "failed";
  if (refreshed.isSkipped) return "skipped";
  return refreshed.renewed.length + refreshed.rolled.length > 0 ? "refreshed" : "unchanged";
}

function jsonOf(report: RefreshReport): object {
  const { owner, refreshed, wait, error } = report;
  return {
    app: owner.name,
    namespace: owner.namespace,
    result: resultOf(report),
    renewed: refreshed?.renewed ?? [],
    restarted: refreshed?.rolled.map(({ object, changed }) => ({ object: refOf(object), changed })) ?? [],
    failure: error ? messageOf(error) : undefined,
    causes: wait?.causes ?? [],
  };
}

function linesOf(report: RefreshReport, suffix: string): string[] {
  const { owner, refreshed, wait, error } = report;
  const silent =
    wait?.unready.filter(({ ref }) => !wait.causes.some(({ object }) => keyOf(object) === keyOf(ref))) ?? [];
  const endings = {
    unchanged: "needs no refresh",
    refreshed: suffix ? "needs a refresh" : "is refreshed",
    skipped: "is passed over, since its last apply or delete did not end well",
    failed: "did not come up after its refresh, and nothing is rolled back",
  };
  return [
    ...(refreshed ? writeNotices(refreshed) : []).map(({ message }) => message + suffix),
    ...(wait?.causes ?? []).map((cause) => diagnosisLines(`${labelOf(cause.object)} did not come up`, cause)),
    ...silent.map(({ ref, summary }) => `timed out waiting for ${labelOf(ref)}: ${summary}`),
    error ? `${owner.name}: ${messageOf(error)}` : `${owner.name} ${endings[resultOf(report)]}`,
  ];
}

/** Returns the exit code. */
export function reportRefresh(
  reports: RefreshReport[],
  { stdout, stderr }: Terminal,
  { output, dryRun }: { output?: string; dryRun: boolean },
): number {
  const hasFailed = (report: RefreshReport): boolean => resultOf(report) === "failed";
  if (output === "json") stdout.json({ apps: reports.map(jsonOf), dryRun });
  else if (reports.length === 0) stderr.line("no apps");
  for (const report of reports) {
    const text = linesOf(report, dryRun ? " (dry run)" : "").join("\n");
    if (hasFailed(report)) stderr.line(text, stderr.colors.red);
    else if (output !== "json") stdout.line(text);
  }
  return Number(reports.some(hasFailed));
}
