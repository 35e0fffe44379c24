import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import { annotationOf, DEFAULTS, type Pod } from "../../shared/defaults/pod.ts";
import { enforcesRestricted, policiesFor } from "../../shared/defaults/settings.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { mergePolicies } from "../../shared/policy/merge.ts";
import { type TemplateAt, templatesIn } from "../app/custom-templates.ts";
import { PART_OF } from "../inventory/owner.ts";
import { acceptancesOf, withAcceptance } from "./acceptance.ts";
import { accountRisks, type Lookups } from "./account-risks.ts";
import type { Admission } from "./admission.ts";
import { containerReports, profilesOf } from "./containers.ts";
import { type AuditSubject, type Finding, findingOf, type WorkloadReport } from "./finding.ts";
import { passesRestricted, restrictedViolations, standardsVersion } from "./pod-security.ts";
import { proofRisks } from "./proof-risks.ts";
import { admissionVerdictOf, baselineRefusal } from "./refusals.ts";
import { policiesChangedSince, stateOf } from "./state.ts";
import { userRisks } from "./user-risks.ts";
import { controllerOf } from "./workloads.ts";

function isStrict(profile: string | undefined): boolean {
  return profile === "restricted" || profile === "hardened";
}

/**
 * Checks the pod against Pod Security `restricted`. A violation is a risk if the profile or the namespace asks for that
 * level, even if the pod opts out. Otherwise it is a note.
 */
function judgeRestricted(
  { template, defaulted, containers, context }: AuditSubject,
  minor: number,
  isServed: boolean,
): { findings: Finding[]; verdict: WorkloadReport["restricted"] } {
  const asked = context.profile ?? mergePolicies(policiesFor(template, context)).profile?.value;
  const isAimed = isStrict(defaulted.profile) || isStrict(asked) || enforcesRestricted(context);
  // Under `baseline`, judge the pod as the profile `restricted` would make it. Under `none`, judge it as it is.
  const isFinal = isAimed || !containers.some(({ profile }) => profile === "baseline");
  const pod = isFinal ? defaulted.pod : applyDefaults(template, { ...context, profile: "restricted" }).pod;
  const findings = restrictedViolations(pod, minor).map(
    ({ container, field, problem }): Finding => ({
      type: isAimed ? "risk" : "note",
      rule: "fails-restricted",
      container,
      field,
      reason: `${field} ${problem}, which Pod Security restricted refuses`,
    }),
  );
  if (findings.length > 0) return { findings, verdict: "fails" };
  const next = isServed ? defaulted.pod : template;
  return {
    findings,
    verdict: next === pod || passesRestricted(next, minor) ? "passes" : "would-pass",
  };
}

/** A note if a policy has changed since the object got its defaults. Those now count as the author's, so they stay. */
function olderPolicy({ object, defaulted, context }: AuditSubject): Finding[] {
  const names = policiesChangedSince(object, defaulted.policies, context).join(", ");
  if (!names) return [];
  if (isKind(object, "Pod")) {
    const reason = `it was created under an older policy (changed since: ${names}); its replacement gets the new one`;
    return [{ type: "note", rule: "policy-changed", reason }];
  }
  const reason = `it was rendered under an older policy (changed since: ${names}); apply its app again`;
  return [{ type: "note", rule: "older-policy", reason }];
}

function webhookNote({ object, template }: AuditSubject): Finding[] {
  const stamp = annotationOf(template, DEFAULTS);
  if (stamp === undefined) return [];
  const owner = controllerOf(object);
  const hint = owner ? `; explain ${owner.kind.toLowerCase()}/${owner.name} shows each decision` : "";
  return [{ type: "note", rule: "defaulted", reason: `the webhook has given it its defaults (${stamp})${hint}` }];
}

/** An app's live template has its defaults written in, so an app is hardened from its files. */
function hardenCommand({ kind, metadata: { uid, labels, name, namespace } }: KubeObject): string {
  const isFromFiles = uid === undefined || labels?.[PART_OF] !== undefined;
  return `kubectl app harden ${isFromFiles ? "-f FILE" : `${kind.toLowerCase()}/${name} -n ${namespace}`}`;
}

export function auditSubjectOf(
  object: KubeObject,
  context: Context,
  at = templatesIn(object)[0] as TemplateAt,
): AuditSubject {
  const template = at.template as Pod;
  const namespace = context.namespace?.metadata?.name ?? "";
  const defaulted = applyDefaults(template, context);
  const containers = containerReports(template, defaulted, context);
  return { object, namespace, template, path: at.path, context, defaulted, containers, harden: hardenCommand(object) };
}

/** All there is to say about a workload. What only a cluster knows is left out unless it is given. */
export async function auditWorkload(
  subject: AuditSubject,
  { lookups, admission }: { lookups?: Lookups; admission?: Admission },
): Promise<WorkloadReport> {
  const { object, namespace, defaulted, containers, context } = subject;
  const unserved = admission?.whyUnserved(context.namespace);
  const restricted = judgeRestricted(subject, standardsVersion(context.namespace, admission?.minor), !unserved);
  const { findings: refusals = [], ...verdict } = admission
    ? admissionVerdictOf(subject, admission)
    : { findings: baselineRefusal(subject) };
  const findings = [
    ...defaulted.decisions.map(findingOf),
    ...refusals,
    ...(lookups ? await accountRisks(subject, lookups) : []),
    ...userRisks(subject),
    ...proofRisks(subject),
    ...restricted.findings,
    ...olderPolicy(subject),
    ...webhookNote(subject),
  ];
  const isRefused = refusals.some(({ rule }) => rule === "refused-by-pod-security");
  return {
    kind: object.kind,
    namespace,
    name: object.metadata.name ?? object.metadata.generateName ?? "",
    template: templatesIn(object).length > 1 ? subject.path.join(".") : undefined,
    profile: profilesOf(containers)[0] ?? defaulted.profile,
    containers,
    restricted: restricted.verdict === "would-pass" && isRefused ? "refused" : restricted.verdict,
    policies: defaulted.policies,
    ...(admission && stateOf(subject, unserved)),
    ...verdict,
    findings: withAcceptance(findings, acceptancesOf(subject)),
  };
}
