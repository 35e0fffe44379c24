import { randomInt } from "node:crypto";
import type { Cluster } from "../../shared/kube/cluster.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { dataOf, toBase64 } from "../../shared/kube/secret-data.ts";
import { memoize } from "../../shared/memoize.ts";
import { createKey } from "../../shared/pki/key.ts";
import type { KeyPair } from "../../shared/pki/read.ts";
import { type App, identityOf } from "../app/app.ts";
import { Failure } from "../app/errors.ts";
import { isWorkloadSecret, recipeAnnotation, recipeOf } from "../app/generated.ts";

/** Safe unquoted in a URL, a shell and a connection string. */
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

export async function generate(kind: number | "rsa"): Promise<string> {
  if (kind !== "rsa") return Array.from({ length: kind }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
  return createKey();
}

function withData(secret: KubeObject, data: Record<string, string>): KubeObject {
  return { ...secret, data: { ...Object.fromEntries(dataOf(secret)), ...data } };
}

/** Fills in a Secret's generated keys. One that the input no longer lists stays, since a rollback may want it again. */
async function withKeys(secret: KubeObject, live: KubeObject | undefined): Promise<KubeObject> {
  const [kept, supplied] = [dataOf(live), dataOf(secret)];
  const earlier = Object.entries((live && recipeOf(live)?.keys) ?? {}).filter(
    ([key]) => kept.has(key) && !supplied.has(key),
  );
  const keys = { ...Object.fromEntries(earlier), ...recipeOf(secret)?.keys };
  const values = Object.entries(keys).map(async ([key, kind]) => [
    key,
    kept.get(key) || toBase64(await generate(kind)),
  ]);
  if (values.length === 0) return secret;
  const annotations = { ...secret.metadata.annotations, ...recipeAnnotation({ keys }) };
  const annotated = { ...secret, metadata: { ...secret.metadata, annotations } };
  return withData(annotated, Object.fromEntries(await Promise.all(values)));
}

function withTexts(secret: KubeObject, texts: Record<string, string>): KubeObject {
  return withData(secret, Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, toBase64(text)])));
}

/** A value, in base64, for one generated key. It takes the place of the cluster's. */
export interface GeneratedValue {
  /** By `identityOf`. */
  secret: string;
  key: string;
  value: string;
}

/** The app's objects, with the generated keys of its Secrets: those that the cluster has, and the rest made now. */
export function fillSecrets({ client }: Cluster, app: App, renew: boolean): Promise<KubeObject[]> {
  const now = Date.now();
  const liveOf = ({ metadata }: KubeObject): Promise<KubeObject | undefined> =>
    client.get(pathOf(SECRETS, metadata.namespace ?? app.namespace, metadata.name));
  const authorityNamed = memoize(loadAuthority);

  async function loadAuthority(name: string): Promise<KeyPair> {
    const secret = app.objects.find((object) => object.metadata.name === name && recipeOf(object)?.authority);
    if (!secret)
      throw new Failure(`the app's certificates need its CA, Secret ${name}, which is not among its objects`);
    const { authorityFor } = await import("./certificates.ts");
    return authorityFor(secret, await liveOf(secret), { now, renew });
  }

  async function fill(object: KubeObject): Promise<KubeObject> {
    const { authority, certificate, keys } = recipeOf(object) ?? {};
    if (authority) {
      const pair = await authorityNamed(object.metadata.name ?? "");
      return withTexts(object, { "tls.crt": pair.certificate, "tls.key": pair.key });
    }
    if (certificate) {
      const [live, issuer] = await Promise.all([liveOf(object), authorityNamed(certificate.issuer)]);
      const { certificateFor } = await import("./certificates.ts");
      return withTexts(object, await certificateFor(object, certificate, live, issuer, { now, renew }));
    }
    return keys || isWorkloadSecret(object) ? withKeys(object, await liveOf(object)) : object;
  }

  return Promise.all(app.objects.map(fill));
}

export function withGeneratedValue(objects: KubeObject[], namespace: string, given: GeneratedValue): KubeObject[] {
  return objects.map((object) =>
    given.secret === identityOf(object, namespace) ? withData(object, { [given.key]: given.value }) : object,
  );
}
