import { createAuthority, issueCertificate } from "../../shared/pki/issue.ts";
import type { KeyPair } from "../../shared/pki/read.ts";

/** A server and client certificate for 127.0.0.1, from a CA of its own. */
export async function loopbackCertificate(commonName: string): Promise<{ authority: KeyPair; leaf: KeyPair }> {
  const term = { now: Date.now(), lifetime: 3_600_000 };
  const authority = await createAuthority(commonName, term);
  const leaf = await issueCertificate(authority, { subject: { commonName }, names: ["127.0.0.1"] }, term);
  return { authority, leaf };
}
