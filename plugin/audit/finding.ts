import type { Defaulted } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import type { Decision } from "../../shared/defaults/decision.ts";
import type { Pod } from "../../shared/defaults/pod.ts";
import type { Path } from "../../shared/json.ts";
import type { KubeObject, Labels } from "../../shared/kube/objects.ts";
import type { Policy } from "../../shared/policy/policy.ts";
import { policyVersions } from "../../shared/policy/versions.ts";
import type { Position } from "../input/source.ts";
import { type FieldChange, fieldStep } from "./changes.ts";
import type { ContainerReport } from "./containers.ts";

/** One line of what `explain` and `audit` say about a workload. */
export interface Finding {
  /** A decision's action; a `risk`, which could break the workload; an `accepted` risk; or a `note`. */
  type: Decision["action"] | "risk" | "accepted" | "note";
  /** The rule that decided, or the cause of the risk or note. */
  rule: string;
  container?: string;
  /** From the container if there is one, else from the pod. */
  field?: string;
  value?: unknown;
  reason: string;
  policy?: string;
  warning?: boolean;
  /** On an accepted risk, and on one whose acceptance has ended. */
  accepted?: { policy: string; reason: string; until: string };
  location?: Position;
}

/** The states of a workload. If several fit, it gets the last. */
export const STATES = ["current", "needs-restart", "needs-apply", "not-served", "opted-out", "exempt"] as const;

export interface WorkloadReport {
  kind: string;
  namespace: string;
  name: string;
  /** Which pod template, where the object has several: "spec.templates.1.template". */
  template?: string;
  /** The loosest profile among its containers. */
  profile: string;
  containers: ContainerReport[];
  /**
   * How its next pod fares under Pod Security `restricted`. `would-pass`: only with defaults that it does not get
   * today. `refused`: the same, and the namespace refuses the pod until it gets them.
   */
  restricted: "passes" | "would-pass" | "refused" | "fails";
  policies: string[];
  /** This and the next three are there only in an audit of a cluster. */
  state?: (typeof STATES)[number];
  stateReason?: string;
  /** Whether the API server would refuse a new pod today. */
  refused?: boolean;
  /** Whether a new pod is admitted only with the webhook's defaults. */
  needsWebhook?: boolean;
  findings: Finding[];
  /** What the policies being tried would change in its pods. */
  changes?: FieldChange[];
  /**
   * The policies being tried whose effect `changes` may understate, since the template already holds their earlier
   * defaults.
   */
  hiddenChanges?: string[];
}

/** About the audit as a whole. */
export interface Warning {
  rule: string;
  reason: string;
  policy?: string;
}

export interface Audit {
  /** None for files. */
  cluster?: { server: string; version: string };
  time: Date;
  policies: { name: string; hash?: string }[];
  workloads: WorkloadReport[];
  warnings: Warning[];
}

/** An object with a pod template, and what the defaults make of it. */
export interface AuditSubject {
  object: KubeObject;
  namespace: string;
  template: Pod;
  /** Of the template, in the object. */
  path: Path;
  context: Context;
  defaulted: Defaulted<Pod>;
  containers: ContainerReport[];
  /** The command that finds out what its containers need. */
  harden: string;
}

export function isChange({ type }: Finding): boolean {
  return type === "add" || type === "remove";
}

export function isRisk({ type }: Finding): boolean {
  return type === "risk";
}

export function riskIn(container: string, rule: string, reason: string): Finding {
  return { type: "risk", rule, container, reason };
}

/** List indexes are left out: they shift from one decision to the next. */
export function findingOf({ action, rule, container, path, value, reason, policy, warning }: Decision): Finding {
  const keys = path.slice(container === undefined ? 0 : 3).filter((key) => typeof key === "string");
  const field = keys.map(fieldStep).join("").replace(/^\./, "");
  return { type: action, rule, container, field: field || undefined, value, reason, policy, warning };
}

export function hasRule(rule: string): (report: WorkloadReport) => boolean {
  return ({ findings }): boolean => findings.some((finding) => finding.rule === rule);
}

type Total = "workloads" | "changed" | "atRisk" | "failRestricted" | "olderPolicy" | "accepted" | "refused";

/** Each is a number of workloads. */
export function totalsOf(reports: WorkloadReport[]): Record<Total, number> {
  const having = (test: (finding: Finding) => boolean): number =>
    reports.filter(({ findings }) => findings.some(test)).length;
  return {
    workloads: reports.length,
    changed: having(isChange),
    atRisk: having(isRisk),
    failRestricted: having(({ rule }) => rule === "fails-restricted"),
    olderPolicy: having(({ rule }) => rule === "older-policy"),
    accepted: having(({ type }) => type === "accepted"),
    refused: reports.filter(({ refused }) => refused).length,
  };
}

export interface Audited {
  report: WorkloadReport;
  harden: string;
  /** Of its pods. */
  labels: Labels;
}

/**
 * One warning for all the workloads that lose privilege escalation under `baseline`. Few need it, so it is not a risk.
 */
function escalationWarning(audited: Audited[]): Warning[] {
  const affected = audited.filter(({ report: { containers, findings } }) => {
    const untried = containers.filter(({ profile, proof }) => profile === "baseline" && !proof).map(({ name }) => name);
    return findings.some((it) => it.rule === "escalation" && isChange(it) && untried.includes(it.container ?? ""));
  });
  const [first] = affected;
  if (!first) return [];
  const count = affected.length === 1 ? "1 workload" : `${affected.length} workloads`;
  const reason = `the profile baseline stops sudo and setuid programs, here in ${count}; try those that may use them, as with: ${first.harden}`;
  return [{ rule: "stops-setuid", reason }];
}

function sortKey({ report: { namespace, kind, name } }: Audited): string {
  return `${namespace} ${kind} ${name}`;
}

/** Those of the policies that select none of the workloads. */
export function idleAmong(policies: readonly Policy[], audited: readonly Audited[]): Policy[] {
  const selecting = new Set(audited.flatMap(({ report }) => report.policies));
  return policies.filter(({ metadata }) => !selecting.has(metadata.name));
}

/** Assembles an audit with its overall warnings, including one for each `expected` policy that selects nothing. */
export function summarize(
  audited: Audited[],
  policies: readonly Policy[],
  expected = policies,
): Omit<Audit, "cluster"> {
  const sorted = audited
    .map((each) => ({ key: sortKey(each), each }))
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ each }) => each);
  const workloads = sorted.map(({ report }) => report);
  const idle = idleAmong(expected, audited)
    .map(({ metadata }) => metadata.name)
    .map((policy) => ({ rule: "selects-nothing", policy, reason: `policy ${policy} selects none of these workloads` }));
  const hashes = policies.map((policy) => {
    const { name } = policy.metadata;
    return { name, hash: policyVersions([name], { policies: [policy] })[0]?.slice(name.length + 1) };
  });
  return { time: new Date(), policies: hashes, workloads, warnings: [...idle, ...escalationWarning(sorted)] };
}
