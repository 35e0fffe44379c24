import { createPrivateKey, X509Certificate } from "node:crypto";
import { isIP } from "node:net";

/** Clocks differ, so a certificate counts as valid from this long before it was issued. */
export const BACKDATE = 60 * 60 * 1000;

/** A certificate and its private key, both PEM. */
export interface KeyPair {
  certificate: string;
  key: string;
}

/** Times are milliseconds since the epoch. */
export interface Certificate {
  pem: string;
  x509: X509Certificate;
  notBefore: number;
  notAfter: number;
}

const PEM = /-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----/g;

/** Every certificate in a chain or a bundle that can be read, whatever its key type. */
export function readCertificates(text = ""): Certificate[] {
  return (text.match(PEM) ?? []).flatMap((block) => {
    try {
      const x509 = new X509Certificate(block);
      return { pem: x509.toString(), x509, notBefore: Date.parse(x509.validFrom), notAfter: Date.parse(x509.validTo) };
    } catch {
      return [];
    }
  });
}

/** The first certificate of a chain; `undefined` if there is none that can be read. */
export function readCertificate(text?: string): Certificate | undefined {
  return readCertificates(text)[0];
}

export function toPem(certificates: readonly Certificate[]): string {
  return certificates.map(({ pem }) => pem).join("");
}

/** The lifetime that one of our own certificates was issued with. */
export function lifetimeOf({ notBefore, notAfter }: Certificate): number {
  return notAfter - notBefore - BACKDATE;
}

/** When two thirds of the lifetime of one of our own certificates have passed. */
export function renewalTime(certificate: Certificate): number {
  return certificate.notAfter - lifetimeOf(certificate) / 3;
}

export function isValidAt({ notBefore, notAfter }: Certificate, now: number): boolean {
  return notBefore <= now && now < notAfter;
}

export function isIssuedBy({ x509 }: Certificate, issuer: Certificate): boolean {
  return x509.checkIssued(issuer.x509) && x509.verify(issuer.x509.publicKey);
}

export function matchesKey({ x509 }: Certificate, key = ""): boolean {
  try {
    return x509.checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** Whether a client accepts it for this DNS name or IP address. Like Go, this ignores the common name. */
export function coversName({ x509 }: Certificate, name: string): boolean {
  return (isIP(name) ? x509.checkIP(name) : x509.checkHost(name, { subject: "never" })) !== undefined;
}

/** Whether a client that trusts `bundle` accepts `chain`, leaf first, at this time. */
export function isTrusted(chain: readonly Certificate[], bundle: readonly Certificate[], now: number): boolean {
  const [first, ...rest] = chain;
  if (!first || !isValidAt(first, now)) return false;
  if (bundle.some((root) => root.pem === first.pem || (isValidAt(root, now) && isIssuedBy(first, root)))) return true;
  return rest.some(
    (issuer) =>
      isIssuedBy(first, issuer) && isTrusted([issuer, ...rest.filter((other) => other !== issuer)], bundle, now),
  );
}

/** When to renew. If `lifetime` is now shorter than the certificate's own, the shorter one counts. */
export function dueTime(certificate: Certificate, lifetime: number): number {
  return Math.min(renewalTime(certificate), certificate.notBefore + BACKDATE + (lifetime * 2) / 3);
}
