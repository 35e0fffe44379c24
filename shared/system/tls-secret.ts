import type { V1Secret } from "@kubernetes/client-node";
import { parseRecord } from "../json.ts";
import type { Typed } from "../kube/objects.ts";
import { textOf, toBase64 } from "../kube/secret-data.ts";
import { type Certificate, coversName, isValidAt, matchesKey, readCertificates, toPem } from "../pki/read.ts";
import { SYSTEM_NAMESPACE, TLS_SECRET } from "./names.ts";

export type Secret = Typed<V1Secret>;

const FORMAT = "kubectl-app.dev/format";
const CURRENT_FORMAT = 1;
const RETIRE = "kubectl-app.dev/retire";

/** Set by `webhook rotate`, to the grace period in seconds; the replica that makes the new CA removes it. */
export const ROTATE = "kubectl-app.dev/rotate";

/** What a TLS Secret holds. Whatever cannot be read is empty. */
export interface Material {
  /** The serving certificate, then what links it to earlier CAs. */
  chain: Certificate[];
  key: string;
  /** The current CA, then earlier ones that are still trusted. */
  bundle: Certificate[];
  caKey: string;
  /** By SHA-256 fingerprint: when a CA leaves the bundle, if before it expires. */
  retire: Record<string, number>;
}

function readRetirements(text = "{}"): Record<string, number> {
  const times = Object.entries(parseRecord(text) ?? {});
  return Object.fromEntries(times.map(([name, time]) => [name, Date.parse(String(time)) || 0]));
}

export function readMaterial(secret: Secret | undefined): Material {
  return {
    chain: readCertificates(textOf(secret, "tls.crt")),
    key: textOf(secret, "tls.key"),
    bundle: readCertificates(textOf(secret, "ca.crt")),
    caKey: textOf(secret, "ca.key"),
    retire: readRetirements(secret?.metadata.annotations?.[RETIRE]),
  };
}

/** Why the API server would refuse this chain whatever it trusts; `undefined` if it would not. */
export function whyUnusable({ chain: [leaf], key }: Material, host: string, now: number): string | undefined {
  if (!leaf) return "tls.crt holds no certificate";
  if (!matchesKey(leaf, key)) return "tls.key is not the key of tls.crt";
  if (!isValidAt(leaf, now)) return `the certificate is valid from ${leaf.x509.validFrom} to ${leaf.x509.validTo}`;
  if (!coversName(leaf, host)) return `the certificate does not name ${host}`;
  return undefined;
}

export function hasLaterFormat(secret: Secret | undefined): boolean {
  return Number(secret?.metadata.annotations?.[FORMAT]) > CURRENT_FORMAT;
}

/** The grace period of a rotation that was asked for, in milliseconds. */
export function requestedRotation(secret: Secret | undefined): number | undefined {
  const seconds = secret?.metadata.annotations?.[ROTATE];
  return seconds === undefined ? undefined : Math.min(Math.max(Number(seconds) || 0, 1), 365 * 86_400) * 1000;
}

/** The Secret that replaces `live`, by compare-and-swap. A request to rotate stays on it until there is a new CA. */
export function toSecret(material: Material, live: Secret | undefined, hasNewAuthority = false): Secret {
  const { [ROTATE]: rotate, [RETIRE]: _retire, ...others } = live?.metadata.annotations ?? {};
  const retiring = Object.entries(material.retire).map(([name, time]) => [name, new Date(time).toISOString()]);
  const annotations = {
    ...others,
    ...(rotate !== undefined && !hasNewAuthority && { [ROTATE]: rotate }),
    [FORMAT]: String(CURRENT_FORMAT),
    ...(retiring.length > 0 && { [RETIRE]: JSON.stringify(Object.fromEntries(retiring)) }),
  };
  return {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { ...live?.metadata, name: TLS_SECRET, namespace: SYSTEM_NAMESPACE, annotations },
    type: live?.type ?? "kubernetes.io/tls",
    data: {
      "tls.crt": toBase64(toPem(material.chain)),
      "tls.key": toBase64(material.key),
      "ca.crt": toBase64(toPem(material.bundle)),
      "ca.key": toBase64(material.caKey),
    },
  };
}
