import { generateKeyPair, randomInt } from "node:crypto";
import { promisify } from "node:util";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import type { KeyPair } from "../../shared/pki/read.ts";
import type { Cluster } from "../cluster.ts";
import { Failure } from "../errors.ts";
import type { App } from "./app.ts";
import { dataOf, type Recipe, recipeOf } from "./generated.ts";

/** Safe unquoted in a URL, a shell and a connection string. */
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

function encode(text: string): string {
  return Buffer.from(text).toString("base64");
}

async function generate(kind: number | "rsa"): Promise<string> {
  if (kind !== "rsa") return Array.from({ length: kind }, () => ALPHABET[randomInt(ALPHABET.length)]).join("");
  const { privateKey } = await promisify(generateKeyPair)("rsa", { modulusLength: 2048 });
  return privateKey.export({ type: "pkcs8", format: "pem" }).toString();
}

async function keysFor({ keys = {} }: Recipe, live: KubeObject | undefined): Promise<Record<string, string>> {
  const kept = dataOf(live);
  const entries = Object.entries(keys).map(async ([key, kind]) => [key, kept.get(key) || encode(await generate(kind))]);
  return Object.fromEntries(await Promise.all(entries));
}

function pairData({ certificate, key }: KeyPair): Record<string, string> {
  return { "tls.crt": encode(certificate), "tls.key": encode(key) };
}

/** The app's objects, with the generated keys of its Secrets: those that the cluster has, and the rest made now. */
export function fillSecrets({ client }: Cluster, app: App, renew: boolean): Promise<KubeObject[]> {
  const now = Date.now();
  const liveOf = ({ metadata }: KubeObject): Promise<KubeObject | undefined> =>
    client.get(pathOf(SECRETS, metadata.namespace ?? app.namespace, metadata.name));
  const authorities = new Map<string, Promise<KeyPair>>();

  async function loadAuthority(name: string): Promise<KeyPair> {
    const secret = app.objects.find((object) => object.metadata.name === name && recipeOf(object)?.authority);
    if (!secret)
      throw new Failure(`the app's certificates need its CA, Secret ${name}, which is not among its objects`);
    const { authorityFor } = await import("./certificates.ts");
    return authorityFor(name, await liveOf(secret), now);
  }

  function authorityNamed(name: string): Promise<KeyPair> {
    const authority = authorities.get(name) ?? loadAuthority(name);
    authorities.set(name, authority);
    return authority;
  }

  async function generatedData(secret: KubeObject, recipe: Recipe): Promise<Record<string, string>> {
    if (recipe.authority) return pairData(await authorityNamed(secret.metadata.name ?? ""));
    if (!recipe.certificate) return keysFor(recipe, await liveOf(secret));
    const [live, authority] = await Promise.all([liveOf(secret), authorityNamed(recipe.certificate.issuer)]);
    const { certificateFor } = await import("./certificates.ts");
    const pair = await certificateFor(recipe.certificate, live, authority, { now, renew });
    return { ...pairData(pair), "ca.crt": encode(authority.certificate) };
  }

  return Promise.all(
    app.objects.map(async (object) => {
      const recipe = recipeOf(object);
      if (!recipe) return object;
      return { ...object, data: { ...Object.fromEntries(dataOf(object)), ...(await generatedData(object, recipe)) } };
    }),
  );
}
