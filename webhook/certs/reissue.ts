import { createAuthority, crossSign, issueCertificate } from "../../shared/pki/issue.ts";
import { createKey } from "../../shared/pki/key.ts";
import { type Certificate, coversName, isIssuedBy, type KeyPair, readCertificates } from "../../shared/pki/read.ts";
import { SYSTEM_NAME } from "../../shared/system/names.ts";
import type { Material } from "../../shared/system/tls-secret.ts";
import { AUTHORITY_NAME, retiring } from "./own.ts";
import type { RotationSettings, RotationStep } from "./step.ts";

/** Private keys that nothing has been issued with. */
export interface FreshKeys {
  authority: string;
  leaf: string;
}

/** Keys are generated in advance, because one takes seconds on a busy node, and a renewal should take milliseconds. */
interface SpareKeys {
  /** `undefined` while one is still being made. */
  peek(): FreshKeys | undefined;
  spend(uses: (keyof FreshKeys)[]): void;
}

export function createSpareKeys(onReady: () => void): SpareKeys {
  const ready: Partial<FreshKeys> = {};

  function spend(uses: (keyof FreshKeys)[]): void {
    for (const use of uses) {
      ready[use] = undefined;
      void createKey().then((key) => {
        ready[use] = key;
        onReady();
      });
    }
  }

  spend(["authority", "leaf"]);
  return {
    spend,
    peek: () => (ready.authority && ready.leaf ? { authority: ready.authority, leaf: ready.leaf } : undefined),
  };
}

export type Reissue = Extract<RotationStep, { action: "create" | "turnOver" | "renew" }>;

function authorityPair({ bundle, caKey }: Material): KeyPair {
  return { certificate: bundle[0]?.pem ?? "", key: caKey };
}

function crossSignatures({ chain, bundle }: Material): Certificate[] {
  return chain.filter((link) => link.x509.ca && bundle.some((authority) => isIssuedBy(link, authority)));
}

/**
 * Keeps the old certificate's names too. Replicas with different host names would otherwise keep replacing each
 * other's.
 */
function namesFor(host: string, [leaf]: Certificate[]): string[] {
  if (!leaf || leaf.x509.ca || coversName(leaf, host)) return [host];
  const listed = (leaf.x509.subjectAltName ?? "").matchAll(/(?:DNS|IP Address):([\w.:*-]+)/g);
  return [host, ...Array.from(listed, ([, name = ""]) => name)];
}

async function withLeaf(material: Material, settings: RotationSettings, now: number, key: string): Promise<Material> {
  const request = { subject: { commonName: SYSTEM_NAME }, names: namesFor(settings.host, material.chain) };
  const leaf = await issueCertificate(authorityPair(material), request, { now, lifetime: settings.certLifetime }, key);
  return { ...material, chain: [...readCertificates(leaf.certificate), ...crossSignatures(material)], key: leaf.key };
}

/** What the Secret holds after a step. */
export async function reissue(
  step: Reissue,
  stored: Material,
  settings: RotationSettings,
  now: number,
  keys: FreshKeys,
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
