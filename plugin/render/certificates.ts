// Issues an app's CA and certificates.
//
// A new CA overlaps the old, so that old and new pods trust each other while they roll. New pods trust both. For old
// pods, a new certificate comes with the new CA as signed by the old one.

import type { KubeObject } from "../../shared/kube/objects.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { createAuthority, crossSign, issueCertificate } from "../../shared/pki/issue.ts";
import type { Certificate, KeyPair } from "../../shared/pki/read.ts";
import { dueTime, isIssuedBy, matchesKey, readCertificate, readCertificates, toPem } from "../../shared/pki/read.ts";
import { wantedLifetime } from "../app/certificates.ts";
import { type CertificateRecipe, generatedKeys, recipeOf } from "../app/generated.ts";
import { canonical } from "../app/names.ts";

interface Term {
  now: number;
  /** Also replace what is due, and not only what cannot be used. */
  renew: boolean;
}

function isKept(wanted: KubeObject, live: KubeObject | undefined, { now, renew }: Term): boolean {
  const certificate = readCertificate(textOf(live, "tls.crt"));
  if (!certificate || !matchesKey(certificate, textOf(live, "tls.key"))) return false;
  return !renew || now < dueTime(certificate, wantedLifetime(wanted));
}

function isRoot(certificate: Certificate): boolean {
  return certificate.x509.subject === certificate.x509.issuer;
}

/**
 * The app's CA, kept or renewed. After a renewal, `certificate` has three: the new CA, the same cross-signed, and the
 * old CA.
 */
export async function authorityFor(wanted: KubeObject, live: KubeObject | undefined, term: Term): Promise<KeyPair> {
  const { now } = term;
  const old = { certificate: textOf(live, "tls.crt"), key: textOf(live, "tls.key") };
  const previous = readCertificate(old.certificate);
  const isUsable = previous && now < previous.notAfter && matchesKey(previous, old.key);
  if (isUsable && isKept(wanted, live, term)) return old;
  const next = await createAuthority(wanted.metadata.name ?? "", { now, lifetime: wantedLifetime(wanted) });
  if (!isUsable) return next;
  const link = crossSign(next.certificate, { ...old, certificate: previous.pem }, now);
  return { ...next, certificate: next.certificate + link + previous.pem };
}

/** The keys of a Workload's certificate Secret: the live ones if they are as the recipe asks and from this CA. */
export async function certificateFor(
  wanted: KubeObject,
  recipe: CertificateRecipe,
  live: KubeObject | undefined,
  authority: KeyPair,
  term: Term,
): Promise<Record<string, string>> {
  const { now } = term;
  const authorities = readCertificates(authority.certificate).filter((one, index) => index === 0 || now < one.notAfter);
  const [issuer, certificate] = [authorities[0], readCertificate(textOf(live, "tls.crt"))];
  const isFromIssuer =
    certificate && issuer && isIssuedBy(certificate, issuer) && textOf(live, "ca.crt").includes(issuer.pem);
  const isAsAsked = live && canonical(recipeOf(live)?.certificate) === canonical(recipe);
  if (isFromIssuer && isAsAsked && isKept(wanted, live, term)) {
    return Object.fromEntries(generatedKeys(wanted).map((key) => [key, textOf(live, key)]));
  }
  const { names, commonName, organizations } = recipe;
  const request = { subject: { commonName, organizations }, names };
  const signer = { ...authority, certificate: issuer?.pem ?? "" };
  const pair = await issueCertificate(signer, request, { now, lifetime: wantedLifetime(wanted) });
  const links = toPem(authorities.filter((one) => !isRoot(one)));
  return { "tls.crt": pair.certificate + links, "tls.key": pair.key, "ca.crt": toPem(authorities.filter(isRoot)) };
}
