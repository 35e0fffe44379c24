import type { Client } from "../../shared/kube/client.ts";
import { pollUntil } from "../../shared/poll.ts";
import { caBundleOf } from "../../shared/system/configuration.ts";
import { secretPath, TLS_SECRET } from "../../shared/system/names.ts";
import { ROTATE, readMaterial, type Secret } from "../../shared/system/tls-secret.ts";
import { Failure } from "../app/errors.ts";
import { NOT_INSTALLED, readConfiguration } from "./configuration.ts";
import { readDeployment, suppliedSecretOf } from "./installation.ts";

const SECRET = secretPath(TLS_SECRET);
const SEE_STATUS = 'see "kubectl app webhook status"';

/** Asks the replicas for a new CA. Returns the CAs that it replaces, as PEM. */
export async function requestRotation(client: Client, grace: number): Promise<string[]> {
  const supplied = suppliedSecretOf(await readDeployment(client));
  if (supplied) {
    throw new Failure(`the certificates come from the Secret ${supplied}: renew them where they are issued`);
  }
  if (!(await readConfiguration(client))) throw new Failure(NOT_INSTALLED);
  if (!(await client.get(SECRET))) throw new Failure(`there is no CA to replace; ${SEE_STATUS}`);
  const request = { metadata: { annotations: { [ROTATE]: String(grace / 1000) } } };
  return readMaterial(await client.patch<Secret>(SECRET, request)).bundle.map(({ pem }) => pem);
}

async function waitForCaBundle(
  client: Client,
  isDone: (trusted: string[]) => boolean,
  timeout: number,
): Promise<boolean> {
  const check = async (): Promise<boolean> => isDone(caBundleOf(await readConfiguration(client)).map(({ pem }) => pem));
  return (await pollUntil(check, { deadline: Date.now() + timeout })) ?? false;
}

export async function waitForNewCa(client: Client, old: string[], timeout: number): Promise<void> {
  if (await waitForCaBundle(client, (trusted) => trusted.some((pem) => !old.includes(pem)), timeout)) return;
  throw new Failure(`no replica has made a new CA; the request stays until one does; ${SEE_STATUS}`);
}

export async function waitForOldCaToGo(client: Client, old: string[], timeout: number): Promise<void> {
  const isGone = (trusted: string[]): boolean => trusted.length > 0 && !trusted.some((pem) => old.includes(pem));
  if (!(await waitForCaBundle(client, isGone, timeout)))
    throw new Failure(`the old CA is still trusted; ${SEE_STATUS}`);
}
