import { createAuthority, crossSign, issueCertificate } from "../../shared/pki/issue.ts";
import { type Certificate, coversName, isIssuedBy, type KeyPair, readCertificates } from "../../shared/pki/read.ts";
import { SYSTEM_NAME } from "../../shared/system/names.ts";
import type { Material } from "../../shared/system/tls-secret.ts";
import { AUTHORITY_NAME, retiring } from "./own.ts";
import type { Keys } from "./spare-keys.ts";
import type { Settings, Step } from "./step.ts";

export type Reissue = Extract<Step, { action: "create" | "turnOver" | "renew" }>;

function authorityPair({ bundle, caKey }: Material): KeyPair {
  return { certificate: bundle[0]?.pem ?? "", key: caKey };
}

function crossSignatures({ chain, bundle }: Material): Certificate[] {
  return chain.filter((link) => link.x509.ca && bundle.some((authority) => isIssuedBy(link, authority)));
}

/** Replicas that go by different names would otherwise take turns to replace each other's certificate. */
function namesFor(host: string, [leaf]: Certificate[]): string[] {
  if (!leaf || leaf.x509.ca || coversName(leaf, host)) return [host];
  const listed = (leaf.x509.subjectAltName ?? "").matchAll(/(?:DNS|IP Address):([\w.:*-]+)/g);
  return [host, ...Array.from(listed, ([, name = ""]) => name)];
}

async function withLeaf(material: Material, settings: Settings, now: number, key: string): Promise<Material> {
  const request = { subject: { commonName: SYSTEM_NAME }, names: namesFor(settings.host, material.chain) };
  const leaf = await issueCertificate(authorityPair(material), request, { now, lifetime: settings.certLifetime }, key);
  return { ...material, chain: [...readCertificates(leaf.certificate), ...crossSignatures(material)], key: leaf.key };
}

/** What the Secret holds after a step. */
export async function reissue(
  step: Reissue,
  stored: Material,
  settings: Settings,
  now: number,
  keys: Keys,
): Promise<Material> {
  if (step.action === "renew") return withLeaf(stored, settings, now, keys.leaf);

  const { certificate, key: caKey } = await createAuthority(
    AUTHORITY_NAME,
    { now, lifetime: settings.caLifetime },
    keys.authority,
  );
  const authority = readCertificates(certificate);
  const next =
    step.action === "create"
      ? { chain: [], bundle: authority, retire: {} }
      : {
          chain: [...readCertificates(crossSign(certificate, authorityPair(stored), now)), ...crossSignatures(stored)],
          bundle: [...authority, ...stored.bundle],
          retire: step.grace === undefined ? stored.retire : retiring(stored.bundle, now + step.grace, stored.retire),
        };
  return withLeaf({ ...next, caKey, key: "" }, settings, now, keys.leaf);
}
