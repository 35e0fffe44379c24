import { isAbsolute, normalize, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { sentence } from "../../shared/defaults/decision.ts";
import { VERSION } from "../../shared/version.ts";
import type { Audit, Finding, WorkloadReport } from "../audit/finding.ts";
import { remarksOf, workloadName } from "./audit.ts";

const LEVELS: Partial<Record<Finding["type"], string>> = { risk: "error", note: "note" };

/** A relative path stays relative: code scanning resolves it against the repository's root. */
function uriOf(file: string): string {
  if (/^https?:\/\//.test(file)) return new URL(file).href;
  if (isAbsolute(file)) return pathToFileURL(file).href;
  return normalize(file).split(sep).map(encodeURIComponent).join("/");
}

function resultOf(finding: Finding, report: WorkloadReport): object {
  const { rule, type, location } = finding;
  const name = workloadName(report);
  const physicalLocation = location && {
    artifactLocation: { uri: uriOf(location.file) },
    region: { startLine: location.line, startColumn: location.column },
  };
  return {
    ruleId: rule,
    level: LEVELS[type] ?? "warning",
    message: { text: `${name}: ${sentence(finding)}` },
    locations: [{ physicalLocation, logicalLocations: [{ name, fullyQualifiedName: `${report.namespace}/${name}` }] }],
  };
}

/**
 * SARIF 2.1.0, with a result for each line that the text form has under a workload. GitHub opens an alert for any
 * result, even a suppressed one, so accepted risks are listed apart.
 */
export function auditSarif({ workloads, warnings, time, cluster, policies }: Audit): object {
  const all = workloads.flatMap((report) => remarksOf(report).map((finding) => ({ finding, report })));
  const remarks = all.filter(({ finding }) => !finding.accepted);
  const acceptedRisks = all.flatMap(({ finding, report }) =>
    finding.accepted ? { ...resultOf(finding, report), level: "none", justification: finding.accepted.reason } : [],
  );
  const rules = [...new Set(remarks.map(({ finding }) => finding.rule))].map((id) => ({ id }));
  const notifications = warnings.map(({ rule, reason }) => ({ descriptor: { id: rule }, message: { text: reason } }));
  const run = {
    tool: { driver: { name: "kubectl-app", version: VERSION, rules } },
    invocations: [
      { executionSuccessful: true, startTimeUtc: time.toISOString(), toolExecutionNotifications: notifications },
    ],
    results: remarks.map(({ finding, report }) => resultOf(finding, report)),
    properties: { cluster, policies, acceptedRisks },
  };
  return { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
}
