import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import type { Context } from "../../shared/defaults/context.ts";
import { annotationOf, DEFAULTS, type Pod } from "../../shared/defaults/pod.ts";
import { enforcesRestricted, policiesFor } from "../../shared/defaults/settings.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { mergePolicies } from "../../shared/policy/merge.ts";
import { type TemplateAt, templatesIn } from "../app/custom-templates.ts";
import { PART_OF } from "../inventory/owner.ts";
import { accountRisks, type Lookups } from "./account-risks.ts";
import type { Admission } from "./admission.ts";
import { type Finding, findingOf, isRisk, type Subject, type WorkloadReport } from "./finding.ts";
import { restrictedViolations } from "./pod-security.ts";
import { baselineRefusal, refusalsOf } from "./refusals.ts";
import { policiesChangedSince, stateOf } from "./state.ts";
import { userRisks } from "./user-risks.ts";
import { controllerOf } from "./workloads.ts";

const DAY = 24 * 3600 * 1000;

function isStrict(profile: string | undefined): boolean {
  return profile === "restricted" || profile === "hardened";
}

/** A risk where `restricted` is the aim, also for a pod that opts out of it. Elsewhere a note on what it would take. */
function restrictedFindings({ template, defaulted, context }: Subject, minor?: number): Finding[] {
  const asked = context.profile ?? mergePolicies(policiesFor(template, context)).profile?.value;
  const isAimed = isStrict(defaulted.profile) || isStrict(asked) || enforcesRestricted(context);
  const pod = isAimed ? defaulted.pod : applyDefaults(template, { ...context, profile: "restricted" }).pod;
  return restrictedViolations(pod, minor).map(({ container, field, problem }) => ({
    type: isAimed ? "risk" : "note",
    rule: "fails-restricted",
    container,
    field,
    reason: `${field} ${problem}, which Pod Security restricted refuses`,
  }));
}

/** Defaults that are already there count as the author's, so a newer policy cannot change them. */
function olderPolicy({ object, defaulted, context }: Subject): Finding[] {
  const names = policiesChangedSince(object, defaulted.policies, context).join(", ");
  if (!names) return [];
  if (isKind(object, "Pod")) {
    const reason = `it was created under an older policy (changed since: ${names}); its replacement gets the new one`;
    return [{ type: "note", rule: "policy-changed", reason }];
  }
  const reason = `it was rendered under an older policy (changed since: ${names}); apply its app again`;
  return [{ type: "note", rule: "older-policy", reason }];
}

function webhookNote({ object, template }: Subject): Finding[] {
  const stamp = annotationOf(template, DEFAULTS);
  if (stamp === undefined) return [];
  const owner = controllerOf(object);
  const hint = owner ? `; explain ${owner.kind.toLowerCase()}/${owner.name} shows each decision` : "";
  return [{ type: "note", rule: "defaulted", reason: `the webhook has given it its defaults (${stamp})${hint}` }];
}

/** A risk stays accepted through the whole of its last day, in UTC. */
function withAcceptance(findings: Finding[], { template, context }: Subject): Finding[] {
  const holds = ({ until }: { until: string }): boolean => Date.now() < Date.parse(until) + DAY;
  const entries = policiesFor(template, context).flatMap(({ metadata, spec }) =>
    (spec.acceptedRisks ?? []).map((entry) => ({ policy: metadata.name, ...entry })),
  );
  return findings.map((finding) => {
    const own = isRisk(finding) ? entries.filter(({ risk }) => risk === finding.rule) : [];
    const entry = own.find(holds) ?? own[0];
    if (!entry) return finding;
    const { risk: _risk, ...accepted } = entry;
    return { ...finding, type: holds(entry) ? "accepted" : "risk", accepted };
  });
}

/** An app's live template has its defaults written in, so an app is hardened from its files. */
function hardenCommand({ kind, metadata: { uid, labels, name, namespace } }: KubeObject): string {
  const isFromFiles = uid === undefined || labels?.[PART_OF] !== undefined;
  return `kubectl app harden ${isFromFiles ? "-f FILE" : `${kind.toLowerCase()}/${name} -n ${namespace}`}`;
}

export function subjectOf(object: KubeObject, context: Context, at = templatesIn(object)[0] as TemplateAt): Subject {
  const template = at.template as Pod;
  const namespace = context.namespace?.metadata?.name ?? "";
  const defaulted = applyDefaults(template, context);
  return { object, namespace, template, path: at.path, context, defaulted, harden: hardenCommand(object) };
}

/** All there is to say about a workload. What only a cluster knows is left out unless it is given. */
export async function auditWorkload(
  subject: Subject,
  { lookups, admission }: { lookups?: Lookups; admission?: Admission },
): Promise<WorkloadReport> {
  const { object, namespace, defaulted, context } = subject;
  const { findings: refusals = [], ...verdict } = admission
    ? refusalsOf(subject, admission)
    : { findings: baselineRefusal(subject) };
  const findings = [
    ...defaulted.decisions.map(findingOf),
    ...refusals,
    ...(lookups ? await accountRisks(subject, lookups) : []),
    ...userRisks(subject),
    ...restrictedFindings(subject, admission?.minor),
    ...olderPolicy(subject),
    ...webhookNote(subject),
  ];
  return {
    kind: object.kind,
    namespace,
    name: object.metadata.name ?? object.metadata.generateName ?? "",
    template: templatesIn(object).length > 1 ? subject.path.join(".") : undefined,
    profile: defaulted.profile,
    policies: defaulted.policies,
    ...(admission && stateOf(subject, admission.whyUnserved(context.namespace))),
    ...verdict,
    findings: withAcceptance(findings, subject),
  };
}
