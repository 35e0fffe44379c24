import type { Decision } from "../../shared/defaults/decision.ts";

/** One line of what `explain` and `audit` say about a workload. */
export interface Finding {
  /** A decision's action; a `risk`, which could break the workload; or a `note`, which is only worth knowing. */
  type: Decision["action"] | "risk" | "note";
  /** The rule that decided, or the cause of the risk or note. */
  rule: string;
  container?: string;
  /** From the container if there is one, else from the pod. */
  field?: string;
  value?: unknown;
  reason: string;
  policy?: string;
  warning?: boolean;
}

export interface WorkloadReport {
  kind: string;
  namespace: string;
  name: string;
  profile: string;
  policies: string[];
  findings: Finding[];
}

export function isChange({ type }: Finding): boolean {
  return type === "add" || type === "remove";
}

export function isRisk({ type }: Finding): boolean {
  return type === "risk";
}

/** List indexes are left out: they shift from one decision to the next. */
export function findingOf({ action, rule, container, path, value, reason, policy, warning }: Decision): Finding {
  const keys = path.slice(container === undefined ? 0 : 3).filter((key) => typeof key === "string");
  const field = keys
    .map((key) => (/^\w+$/.test(key) ? `.${key}` : `[${key}]`))
    .join("")
    .slice(1);
  return { type: action, rule, container, field: field || undefined, value, reason, policy, warning };
}

export function hasRule(rule: string): (report: WorkloadReport) => boolean {
  return ({ findings }): boolean => findings.some((finding) => finding.rule === rule);
}

export function totalsOf(
  reports: WorkloadReport[],
): Record<"workloads" | "changed" | "atRisk" | "failRestricted" | "olderPolicy", number> {
  return {
    workloads: reports.length,
    changed: reports.filter(({ findings }) => findings.some(isChange)).length,
    atRisk: reports.filter(({ findings }) => findings.some(isRisk)).length,
    failRestricted: reports.filter(hasRule("fails-restricted")).length,
    olderPolicy: reports.filter(hasRule("older-policy")).length,
  };
}
