import { createPublicKey, randomBytes, sign, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import forge from "node-forge";
import { createKey } from "./key.ts";
import { BACKDATE, type KeyPair } from "./read.ts";

/** Both in milliseconds. */
interface Term {
  now: number;
  lifetime: number;
}

interface Subject {
  /** The user's name, to Kubernetes. */
  commonName: string;
  /** The user's groups, to Kubernetes. */
  organizations?: readonly string[];
}

interface Draft {
  publicKey: forge.pki.PublicKey;
  subject: forge.pki.CertificateField[];
  extensions: object[];
}

const AUTHORITY = [
  { name: "basicConstraints", critical: true, cA: true },
  { name: "keyUsage", critical: true, keyCertSign: true, digitalSignature: true },
];

const LEAF = [
  { name: "basicConstraints", critical: true, cA: false },
  { name: "keyUsage", critical: true, digitalSignature: true, keyEncipherment: true },
  { name: "extKeyUsage", serverAuth: true, clientAuth: true },
];

function publicKeyOf(key: string): forge.pki.PublicKey {
  return forge.pki.publicKeyFromPem(String(createPublicKey(key).export({ type: "spki", format: "pem" })));
}

function fieldsOf({ commonName, organizations = [] }: Subject): forge.pki.CertificateField[] {
  // The default, PrintableString, has no "_", "@" or "*". The declared type of this field is wrong.
  const valueTagClass = forge.asn1.Type.UTF8 as number;
  return [
    ...organizations.map((value) => ({ shortName: "O", value, valueTagClass })),
    { shortName: "CN", value: commonName, valueTagClass },
  ];
}

/** Go refuses a negative serial number, and DER a leading zero. */
function serialNumber(): string {
  const bytes = randomBytes(16);
  bytes.writeUInt8((bytes.readUInt8(0) % 0x7f) + 1);
  return bytes.toString("hex");
}

/** Without an issuer's certificate, the result is self-signed. It never outlives its issuer. */
function signDraft(draft: Draft, signer: { certificate?: string; key: string }, { now, lifetime }: Term): string {
  const issuer = signer.certificate === undefined ? undefined : forge.pki.certificateFromPem(signer.certificate);
  const result = forge.pki.createCertificate();
  result.publicKey = draft.publicKey;
  result.serialNumber = serialNumber();
  result.validity.notBefore = new Date(now - BACKDATE);
  result.validity.notAfter = new Date(Math.min(now + lifetime, issuer?.validity.notAfter.getTime() ?? Infinity));
  result.setSubject(draft.subject);
  result.setIssuer(issuer?.subject.attributes ?? draft.subject);
  result.setExtensions([
    ...draft.extensions.map((extension) => ({ ...extension })),
    { name: "subjectKeyIdentifier" },
    { name: "authorityKeyIdentifier", keyIdentifier: (issuer ?? result).generateSubjectKeyIdentifier().getBytes() },
  ]);
  // node-forge's own RSA would hold the event loop for 70 ms; the native one takes one.
  const nativeKey = {
    sign(): string {
      const body = Buffer.from(forge.asn1.toDer(result.tbsCertificate).getBytes(), "binary");
      return sign("sha256", body, signer.key).toString("binary");
    },
  };
  result.sign(nativeKey as unknown as forge.pki.rsa.PrivateKey, forge.md.sha256.create());
  return new X509Certificate(forge.pki.certificateToPem(result)).toString();
}

/** A self-signed CA. Its name, which must be ASCII, gets a suffix so that no two are alike. */
export async function createAuthority(name: string, term: Term, spareKey?: string): Promise<KeyPair> {
  const key = spareKey ?? (await createKey());
  const publicKey = publicKeyOf(key);
  const subject = fieldsOf({ commonName: `${name.slice(0, 55)} ${randomBytes(4).toString("hex")}` });
  return { certificate: signDraft({ publicKey, subject, extensions: AUTHORITY }, { key }, term), key };
}

/** A certificate for both servers and clients. `names` are DNS names and IP addresses. */
export async function issueCertificate(
  authority: KeyPair,
  { subject, names }: { subject: Subject; names: readonly string[] },
  term: Term,
  spareKey?: string,
): Promise<KeyPair> {
  const key = spareKey ?? (await createKey());
  const publicKey = publicKeyOf(key);
  const altNames = names.map((name) => (isIP(name) ? { type: 7, ip: name } : { type: 2, value: name }));
  const extensions = names.length > 0 ? [...LEAF, { name: "subjectAltName", altNames }] : LEAF;
  return { certificate: signDraft({ publicKey, subject: fieldsOf(subject), extensions }, authority, term), key };
}

/** The CA `successor` as an intermediate under `predecessor`, so that whoever trusts only the old one accepts it. */
export function crossSign(successor: string, predecessor: KeyPair, now: number): string {
  const { publicKey, subject, validity } = forge.pki.certificateFromPem(successor);
  const term = { now, lifetime: validity.notAfter.getTime() - now };
  return signDraft({ publicKey, subject: subject.attributes, extensions: AUTHORITY }, predecessor, term);
}
