import { type Certificate, dueTime, isIssuedBy, isValidAt, matchesKey, toPem } from "../../shared/pki/read.ts";
import { type Material, whyUnusable } from "../../shared/system/tls-secret.ts";
import { HANDOVER, isServed, type RotationSettings, type RotationState, type RotationStep } from "./step.ts";

export const AUTHORITY_NAME = "kubectl-app webhook CA";

function authorityOf({ bundle: [authority], caKey }: Material, now: number): Certificate | undefined {
  return authority?.x509.ca && isValidAt(authority, now) && matchesKey(authority, caKey) ? authority : undefined;
}

function endOf(authority: Certificate, { retire }: Material): number {
  return Math.min(authority.notAfter, retire[authority.x509.fingerprint256] ?? Infinity);
}

export function retiring(
  authorities: Certificate[],
  time: number,
  earlier: Material["retire"] = {},
): Material["retire"] {
  return Object.fromEntries(
    authorities.map(({ x509: { fingerprint256: name } }) => [name, Math.min(time, earlier[name] ?? Infinity)]),
  );
}

function isForeign(other: Certificate, { bundle }: Material, now: number): boolean {
  const isKnown = other.x509.subject?.includes(AUTHORITY_NAME) || bundle.some(({ pem }) => pem === other.pem);
  return !isKnown && isValidAt(other, now);
}

/** Drops the earlier CAs that have expired or were retired, and the cross-signatures that they made. */
function pruned(material: Material, now: number): Material {
  const bundle = material.bundle.filter((authority, index) => index === 0 || now < endOf(authority, material));
  const chain = material.chain.filter((link) => bundle.some((authority) => isIssuedBy(link, authority)));
  const retire = Object.entries(material.retire).filter(([name]) =>
    bundle.some(({ x509 }) => x509.fingerprint256 === name),
  );
  return { ...material, bundle, chain, retire: Object.fromEntries(retire) };
}

/**
 * The next step towards one CA and one certificate for all replicas. There is no way to see which bundle each API
 * server has loaded, so every chain that is served verifies under both the old bundle and the new one.
 */
export function nextOwnStep(state: RotationState, settings: RotationSettings, now: number): RotationStep {
  const { stored, served, caBundle, rotation } = state;
  const authority = authorityOf(stored, now);
  if (!authority) {
    return served && authorityOf(served, now) ? { action: "restore", material: served } : { action: "create" };
  }

  const [leaf] = stored.chain;
  if (!leaf || whyUnusable(stored, settings.host, now) || !isIssuedBy(leaf, authority)) return { action: "renew" };
  // Only at start-up: the replicas being replaced may still serve a supplied certificate, whose CA must stay trusted.
  const inherited = served ? [] : (caBundle ?? []).filter((other) => isForeign(other, stored, now));
  if (inherited.length > 0) {
    const retire = { ...stored.retire, ...retiring(inherited, now + HANDOVER) };
    return { action: "inherit", material: { ...stored, bundle: [...stored.bundle, ...inherited], retire } };
  }
  if (!isServed(state)) return { action: "serve" };
  if (caBundle && toPem(caBundle) !== toPem(stored.bundle)) return { action: "publish", caBundle: stored.bundle };

  const turnOverAt = dueTime(authority, settings.caLifetime);
  if (rotation !== undefined || now >= turnOverAt) return { action: "turnOver", grace: rotation };
  const renewAt = dueTime(leaf, settings.certLifetime);
  if (now >= renewAt) return { action: "renew" };
  const pruneAt = Math.min(...stored.bundle.slice(1).map((earlier) => endOf(earlier, stored)));
  if (now >= pruneAt) return { action: "prune", material: pruned(stored, now) };
  return { action: "wait", until: Math.min(turnOverAt, renewAt, pruneAt) };
}
