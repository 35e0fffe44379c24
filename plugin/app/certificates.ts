// When an app's own certificates have to be renewed. Issuing them is in render/certificates.ts.

import { parseDuration } from "../../shared/duration.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { type Certificate, dueTime, isIssuedBy, readCertificate } from "../../shared/pki/read.ts";
import { recipeOf } from "./generated.ts";

const DAY = 24 * 60 * 60 * 1000;

export function holdsCertificate(secret: KubeObject): boolean {
  const { authority, certificate } = recipeOf(secret) ?? {};
  return Boolean(authority ?? certificate);
}

/** How long the Secret's recipe wants its certificate to last, in milliseconds. A CA's default is twenty years. */
export function wantedLifetime(secret: KubeObject): number {
  const { certificate, lifetime = certificate?.lifetime } = recipeOf(secret) ?? {};
  return parseDuration(lifetime ?? "") ?? (certificate?.days ?? 20 * 365) * DAY;
}

/** When the first of these live Secrets is due. One that cannot be read, or is not from today's CA, is due now. */
export function nextRenewal(secrets: KubeObject[]): number {
  const certificateIn = (secret?: KubeObject): Certificate | undefined => readCertificate(textOf(secret, "tls.crt"));
  const authority = secrets.find((secret) => recipeOf(secret)?.authority);
  const issuer = certificateIn(authority);
  const times = secrets.filter(holdsCertificate).map((secret) => {
    const certificate = certificateIn(secret);
    const isCurrent = certificate && (secret === authority || !issuer || isIssuedBy(certificate, issuer));
    return isCurrent ? dueTime(certificate, wantedLifetime(secret)) : 0;
  });
  return Math.min(...times);
}

/** One line for each of the app's own certificates that is due for renewal, has expired or cannot be read. */
export function certificateWarnings(liveSecrets: KubeObject[], now: Date): string[] {
  return liveSecrets.filter(holdsCertificate).flatMap((secret) => {
    const what = `the ${recipeOf(secret)?.authority ? "CA" : "certificate"} in Secret ${secret.metadata.name}`;
    const certificate = readCertificate(textOf(secret, "tls.crt"));
    if (!certificate) return `${what} cannot be read; "kubectl app refresh" replaces it`;
    if (now.getTime() < nextRenewal([secret])) return [];
    const verb = certificate.notAfter <= now.getTime() ? "expired" : "expires";
    const day = new Date(certificate.notAfter).toISOString().slice(0, 10);
    return `${what} ${verb} on ${day}; "kubectl app refresh" renews it`;
  });
}
