import { policiesFor } from "../../shared/defaults/settings.ts";
import type { AcceptedRisk } from "../../shared/policy/policy.ts";
import { type AuditSubject, type Finding, isRisk } from "./finding.ts";

const DAY = 24 * 3600 * 1000;

export type Acceptance = AcceptedRisk & { policy: string };

export function acceptancesOf({ template, context }: AuditSubject): Acceptance[] {
  return policiesFor(template, context).flatMap(({ metadata, spec }) =>
    (spec.acceptedRisks ?? []).map((entry) => ({ policy: metadata.name, ...entry })),
  );
}

/** A risk stays accepted through the whole of its last day, in UTC. */
export function withAcceptance(findings: Finding[], acceptances: readonly Acceptance[]): Finding[] {
  const holds = ({ until }: Acceptance): boolean => Date.now() < Date.parse(until) + DAY;
  return findings.map((finding) => {
    const own = isRisk(finding) ? acceptances.filter(({ risk }) => risk === finding.rule) : [];
    const entry = own.find(holds) ?? own[0];
    if (!entry) return finding;
    const { risk: _risk, ...accepted } = entry;
    return { ...finding, type: holds(entry) ? "accepted" : "risk", accepted };
  });
}
