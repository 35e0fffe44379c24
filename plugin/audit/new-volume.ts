import { containersOf, items } from "../../shared/defaults/pod.ts";
import { findVolume } from "../../shared/defaults/volumes.ts";
import { valueAt } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { listed } from "../app/names.ts";
import { type AuditSubject, type Finding, riskIn } from "./finding.ts";
import { isFinished } from "./workloads.ts";

/** A volume that a container writes to, with needs that are not known to work when that volume is empty. */
export interface ClaimUse {
  container: string;
  volume: string;
  /** The names of its claims. Absent for an ephemeral volume, which is new in each pod. */
  claims?: string[];
  /** Whether the claims come from a claim template. */
  isTemplate: boolean;
  hasFailed: boolean;
  /** When the workload last ran to its end, if it is a CronJob. */
  lastSuccess?: string;
}

/** Whether the claim, or the template of one, asks for a volume that has data already. */
export function startsFilled(claim: unknown): boolean {
  return ["dataSource", "dataSourceRef"].some((field) => valueAt(claim, ["spec", field]));
}

function claimsOf(volume: string, subject: AuditSubject): Pick<ClaimUse, "claims" | "isTemplate"> | undefined {
  const { object, path, template } = subject;
  const beside = (...fields: string[]): unknown => valueAt(object, [...path.slice(0, -1), ...fields]);
  const made = items(beside("volumeClaimTemplates") as KubeObject[]).find(({ metadata }) => metadata?.name === volume);
  if (made) {
    const [first, length] = [Number(beside("ordinals", "start") ?? 0), Number(beside("replicas") ?? 1)];
    const nameOf = (_: unknown, index: number): string => `${volume}-${object.metadata.name}-${first + index}`;
    return startsFilled(made)
      ? undefined
      : { claims: Array.from({ length: Math.min(length, 1000) }, nameOf), isTemplate: true };
  }
  const { persistentVolumeClaim: named, ephemeral } = findVolume(template.spec, volume) ?? {};
  if (ephemeral) return startsFilled(ephemeral.volumeClaimTemplate) ? undefined : { isTemplate: true };
  return named && !named.readOnly ? { claims: [named.claimName], isTemplate: false } : undefined;
}

export function claimUses(subject: AuditSubject): ClaimUse[] {
  const { object, template, containers } = subject;
  return containers.flatMap(({ name: container, proof }) => {
    if (!proof || proof.newVolume === "works" || isFinished(object)) return [];
    const mounts = items(containersOf(template.spec).find(({ name }) => name === container)?.volumeMounts);
    const lastSuccess = valueAt(object, ["status", "lastSuccessfulTime"]) as string | undefined;
    return [...new Set(mounts.filter(({ readOnly }) => !readOnly).map(({ name }) => name))].flatMap((volume) => {
      const claims = claimsOf(volume, subject);
      return claims ? { container, volume, ...claims, hasFailed: proof.newVolume === "fails", lastSuccess } : [];
    });
  });
}

/** Why a claim counts as new, in words that follow its name; `undefined` if it holds data. */
export type WhyNew = (claim: string, use: ClaimUse) => string | undefined;

export function newVolumeRisks(uses: readonly ClaimUse[], whyNew: WhyNew, harden: string): Finding[] {
  return uses.flatMap((use) => {
    const { container, volume, claims, hasFailed } = use;
    const fresh = claims?.filter((claim) => whyNew(claim, use));
    if (fresh?.length === 0) return [];
    const what = fresh
      ? `claim ${listed(fresh)} ${whyNew(fresh[0] ?? "", use)}`
      : `volume ${volume} is new in each pod`;
    const verdict = hasFailed
      ? "it does not start on a new volume under its needs"
      : `its needs are not proved on a new volume; try them with: ${harden}`;
    return riskIn(container, "new-volume", `${what}, and ${verdict}`);
  });
}
