import { sentence } from "../../shared/defaults/decision.ts";
import { groupBy } from "../../shared/group-by.ts";
import { isRecord, toJson } from "../../shared/json.ts";
import { VERSION } from "../../shared/version.ts";
import type { FieldChange } from "../audit/changes.ts";
import { profilesOf } from "../audit/containers.ts";
import {
  type Audit,
  type Finding,
  hasRule,
  isChange,
  isRisk,
  STATES,
  totalsOf,
  type Warning,
  type WorkloadReport,
} from "../audit/finding.ts";
import { table } from "./table.ts";

export function workloadName({ kind, name, template }: WorkloadReport): string {
  return `${kind.toLowerCase()}/${name}${template ? `[${template}]` : ""}`;
}

function title(report: WorkloadReport, withNamespace: boolean): string {
  return withNamespace ? `${workloadName(report)} in ${report.namespace}` : workloadName(report);
}

/** Enough to recognize a value by; `-o json` has the whole. */
function brief(value: unknown): string {
  if (!isRecord(value)) return typeof value === "string" ? value : toJson(value);
  const { name, type, mountPath, image, value: text } = value;
  if (mountPath !== undefined) return `${name} at ${mountPath}`;
  if (image !== undefined) return `${name} (${image})`;
  return text === undefined ? String(name ?? type) : `${name}=${text}`;
}

function change({ field = "-", value }: Finding): string {
  if (value === undefined) return field;
  const text = brief(value).replace(/\s+/g, " ");
  return `${field}: ${text.length > 60 ? `${text.slice(0, 57)}...` : text}`;
}

/** The widest that a column gets. A longer cell overflows, rather than push every row's reason off the screen. */
const WIDEST_FIELD = 52;

function decisionTable(decisions: Finding[]): string {
  const fields = ["FIELD", ...decisions.map(change)];
  const width = fields.reduce((most, { length }) => Math.max(most, Math.min(length, WIDEST_FIELD)), 0);
  const lastCell = (field: string, reason: string): string => `${field.padEnd(width)}   ${reason}`;
  const rows = decisions.map((finding) => {
    const { type, container = "-", policy = "-", reason } = finding;
    return [`  ${type}`, container, policy, lastCell(change(finding), reason)];
  });
  return table([["  ACTION", "CONTAINER", "POLICY", lastCell("FIELD", "REASON")], ...rows]);
}

function acceptanceNote({ type, accepted }: Finding): string {
  if (!accepted) return "";
  const { policy, until, reason } = accepted;
  if (type === "risk") return `\n    policy ${policy} accepted this only until ${until}`;
  return `\n    by policy ${policy}, until ${until}: ${reason}`;
}

function remark(finding: Finding): string {
  const { type, rule, location } = finding;
  const where = location ? `${location.file}:${location.line}:${location.column}: ` : "";
  return `  ${where}${isRemark(finding) ? type : "warning"} (${rule}): ${sentence(finding)}${acceptanceNote(finding)}`;
}

function isRemark({ type }: Finding): boolean {
  return type === "risk" || type === "accepted" || type === "note";
}

/** Each decision with its reason and policy, then the risks and notes. */
export function explanation(report: WorkloadReport, withNamespace: boolean): string {
  const { containers, policies, findings } = report;
  const profile = profilesOf(containers).join(" and ") || report.profile;
  const decisions = findings.filter((finding) => !isRemark(finding));
  const under =
    policies.length > 0 ? `${policies.length > 1 ? "policies" : "policy"} ${policies.join(", ")}` : "no policy";
  const lines = [`${title(report, withNamespace)}: profile ${profile}, ${under}`];
  if (decisions.length > 0) lines.push(decisionTable(decisions));
  if (!decisions.some(isChange)) lines.push("  The defaults have nothing to add.");
  return [...lines, ...findings.filter(isRemark).map(remark)].join("\n");
}

function rulesOf(findings: Finding[]): string {
  return [...new Set(findings.map(({ rule }) => rule))].join(",") || "-";
}

function auditTable({ workloads, cluster }: Audit, withNamespace: boolean): string {
  const header = ["NAMESPACE", "WORKLOAD", "PROFILE", "CHANGES", "RESTRICTED", "RISKS", cluster ? "STATE" : ""];
  const rows = workloads.map((report) => [
    report.namespace,
    workloadName(report),
    profilesOf(report.containers).join(",") || report.profile,
    String(report.findings.filter(isChange).length),
    report.restricted,
    rulesOf(report.findings.filter(isRisk)),
    report.state ?? "",
  ]);
  return table([header, ...rows].map((row) => row.slice(withNamespace ? 0 : 1)));
}

function containerTable(workloads: WorkloadReport[], withNamespace: boolean): string {
  const header = ["NAMESPACE", "WORKLOAD", "CONTAINER", "PROFILE", "ROOT", "PROOF"];
  const rows = workloads.flatMap((report) =>
    report.containers.map(({ name, profile, readOnlyRoot, proof }) => {
      const proved = proof?.image ? `${proof.by} (${proof.image})` : (proof?.by ?? "-");
      return [report.namespace, workloadName(report), name, profile, readOnlyRoot ? "read-only" : "writable", proved];
    }),
  );
  return table([header, ...rows].map((row) => row.slice(withNamespace ? 0 : 1)));
}

/** A workload's risks and notes, then the defaults' warnings that do not repeat those. */
export function remarksOf(report: WorkloadReport): Finding[] {
  const remarks = report.findings.filter((finding) => isRemark(finding) && finding.rule !== "defaulted");
  // A warning about the user, or about an account that is missing, is already there as a risk.
  const isRepeat = ({ rule }: Finding): boolean =>
    rule === "user" || (rule === "account" && hasRule("missing-account")(report));
  return [...remarks, ...report.findings.filter((finding) => finding.warning && !isRepeat(finding))];
}

/** A paragraph for each workload that has lines. */
function paragraphs(
  reports: WorkloadReport[],
  withNamespace: boolean,
  linesOf: (report: WorkloadReport) => string[],
): string[] {
  return reports.flatMap((report) => {
    const lines = linesOf(report);
    return lines.length > 0 ? [title(report, withNamespace), ...lines].join("\n") : [];
  });
}

/** The states whose reason is printed under each workload, rather than in the totals. */
function isExcepted(state: WorkloadReport["state"]): boolean {
  return state === "opted-out" || state === "exempt";
}

function details(report: WorkloadReport): string[] {
  const { state, stateReason } = report;
  return [...(isExcepted(state) ? [`  ${state}: ${stateReason}`] : []), ...remarksOf(report).map(remark)];
}

function totalsLine(reports: WorkloadReport[]): string {
  const { workloads, changed, atRisk, failRestricted, olderPolicy, accepted } = totalsOf(reports);
  if (workloads === 0) return "No workloads found.";
  const counts = [
    `${changed} would change, ${atRisk} at risk`,
    ...(accepted > 0 ? [`${accepted} with accepted risks`] : []),
    `${failRestricted} would still fail restricted`,
    ...(olderPolicy > 0 ? [`${olderPolicy} rendered under an older policy`] : []),
  ];
  return `${workloads} workload${workloads > 1 ? "s" : ""}: ${counts.join(", ")}.`;
}

/** Workloads that share a state and its reason share a line. */
function stateLines(reports: WorkloadReport[]): string[] {
  const lines = STATES.flatMap((state) => {
    const inState = reports.filter((report) => report.state === state);
    const byReason = groupBy(inState, ({ stateReason = "" }) => (isExcepted(state) ? "" : stateReason));
    return [...byReason].map(([reason, { length }]) => `  ${length} ${state}${reason && `: ${reason}`}`);
  });
  const { refused } = totalsOf(reports);
  return refused > 0 ? [...lines, `New pods of ${refused} would be refused today.`] : lines;
}

function provenance({ cluster, time, policies }: Audit): string {
  const subject = cluster ? `${cluster.server} (Kubernetes ${cluster.version})` : "files";
  const named = policies.map(({ name, hash }) => (hash ? `${name}@${hash}` : name)).join(", ") || "none";
  const when = time.toISOString().replace(/\.\d+/, "");
  return `Audit of ${subject} at ${when}, by kubectl-app ${VERSION}. Policies: ${named}.`;
}

function warningLine({ rule, reason }: Warning): string {
  return `warning (${rule}): ${reason}`;
}

export function auditText(audit: Audit, withNamespace: boolean): string {
  const { workloads, warnings } = audit;
  return [
    ...(workloads.length > 0 ? [auditTable(audit, withNamespace), containerTable(workloads, withNamespace)] : []),
    ...paragraphs(workloads, withNamespace, details),
    ...warnings.map(warningLine),
    [totalsLine(workloads), ...stateLines(workloads), provenance(audit)].join("\n"),
  ].join("\n\n");
}

export function auditJson({ cluster, time, policies, workloads, warnings }: Audit): object {
  const states = STATES.map((state) => [state, workloads.filter((report) => report.state === state).length]);
  const summary = { ...totalsOf(workloads), states: cluster && Object.fromEntries(states) };
  return { cluster, time: time.toISOString(), version: VERSION, policies, workloads, warnings, summary };
}

/** The short form: each risk with its cause, and the totals. */
export function risksText({ workloads, warnings }: Audit, withNamespace: boolean): string {
  const risks = paragraphs(workloads, withNamespace, ({ findings }) => findings.filter(isRisk).map(remark));
  return [...risks, ...warnings.map(warningLine), totalsLine(workloads)].join("\n\n");
}

function changeLine({ field, before, after }: FieldChange): string {
  if (before === undefined) return `  + ${field}: ${toJson(after)}`;
  if (after === undefined) return `  - ${field}: ${toJson(before)}`;
  return `  ~ ${field}: ${toJson(before)} -> ${toJson(after)}`;
}

function changeLines({ changes = [], hiddenChanges = [] }: WorkloadReport): string[] {
  const hidden = `  ? it holds earlier defaults, which hide what else changes under ${hiddenChanges.join(", ")}`;
  return [...changes.map(changeLine), ...(hiddenChanges.length > 0 ? [hidden] : [])];
}

/** Only what the policy under trial changes, field by field. */
export function changesText(audit: Audit, withNamespace: boolean): string {
  const { workloads, warnings } = audit;
  const changed = paragraphs(workloads, withNamespace, changeLines);
  const idle = warnings.filter(({ rule }) => rule === "selects-nothing").map(warningLine);
  const totals = `${changed.length} of ${workloads.length} workloads would change, ${totalsOf(workloads).atRisk} at risk.`;
  return [...changed, ...idle, `${totals}\n${provenance(audit)}`].join("\n\n");
}
