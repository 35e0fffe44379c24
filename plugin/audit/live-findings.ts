import { containersOf } from "../../shared/defaults/pod.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { Policy } from "../../shared/policy/policy.ts";
import type { Restriction } from "../app/restrictions.ts";
import { NAMESPACE_NAME } from "../render/namespace-context.ts";
import { type Acceptance, acceptancesOf, withAcceptance } from "./acceptance.ts";
import { readDeniedRisks } from "./denied.ts";
import type { Audited, AuditSubject, WorkloadReport } from "./finding.ts";
import { type ClaimUse, claimUses, newVolumeRisks, type WhyNew } from "./new-volume.ts";
import type { SeenPod } from "./pods.ts";
import { movedTagRisks, unreachedRisks } from "./proof-risks.ts";
import { authorsRestrictions } from "./restrictions.ts";
import { restartState, type SecurityContexts, securityContextsOf } from "./state.ts";

/** What is kept of a workload until all pods have been seen. The object itself would take too much memory. */
export interface Pending extends Audited {
  uid: string;
  next: SecurityContexts;
  /** The containers that a restart would give their defaults, if not all. */
  reached?: string[];
  claims: ClaimUse[];
  acceptances: Acceptance[];
  /** The restrictions that the author wrote, by container. Present only if logs are to be read. */
  authors?: Map<string, Restriction[]>;
}

export function pendingOf(
  subject: AuditSubject,
  report: WorkloadReport,
  { isServed, logs }: { isServed: boolean; logs?: boolean },
): Pending {
  const { object, template, defaulted, harden } = subject;
  return {
    report,
    harden,
    labels: template.metadata?.labels ?? {},
    uid: object.metadata.uid ?? "",
    next: securityContextsOf(isServed ? defaulted.pod : template),
    // Without the webhook, a sidecar that something else injects never gets the defaults.
    reached: isServed ? undefined : containersOf(template.spec).map(({ name }) => name),
    claims: claimUses(subject),
    acceptances: acceptancesOf(subject),
    authors: logs ? authorsRestrictions(subject) : undefined,
  };
}

interface Surroundings {
  client: Client;
  readClaims(namespace: string): Promise<WhyNew>;
  /** The policies that select nothing. */
  idle: readonly Policy[];
  isTried(policy: Policy): boolean;
}

/** Adds to a report what its pods, its claims and the other reports show. */
export async function finishReport(
  pending: Pending,
  pods: readonly SeenPod[],
  { client, readClaims, idle, isTried }: Surroundings,
): Promise<void> {
  const { report, harden, next, reached, claims, acceptances, authors } = pending;
  const drifts = pods.flatMap(({ drift }) => drift ?? []);
  if (report.state === "current") Object.assign(report, restartState(drifts, next, reached));
  const isMeant = (policy: Policy): boolean =>
    policy.spec.namespaceSelector?.matchLabels?.[NAMESPACE_NAME] === report.namespace || isTried(policy);
  const risks = [
    ...unreachedRisks(pending, idle.filter(isMeant)),
    ...movedTagRisks(pending, pods),
    ...(claims.length > 0 ? newVolumeRisks(claims, await readClaims(report.namespace), harden) : []),
    ...(authors ? await readDeniedRisks(client, pending, pods, authors) : []),
  ];
  report.findings.push(...withAcceptance(risks, acceptances));
}
