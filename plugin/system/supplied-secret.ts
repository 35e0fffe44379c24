import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../shared/kube/client.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { CRDS, NAMESPACES, pathOf } from "../../shared/kube/resources.ts";
import { SERVICE_HOST, SYSTEM_NAMESPACE, secretPath } from "../../shared/system/names.ts";
import { readMaterial, type Secret, whyUnusable } from "../../shared/system/tls-secret.ts";
import { Failure } from "../errors.ts";

/** Replicas would wait for a good one for ever, and the install with them. */
export async function checkSuppliedSecret(client: Client, name: string): Promise<void> {
  const secret = await client.get<Secret>(secretPath(name));
  const problem = secret ? whyUnusable(readMaterial(secret), SERVICE_HOST, Date.now()) : "it does not exist";
  if (problem) throw new Failure(`cannot serve the Secret ${name} in ${SYSTEM_NAMESPACE}: ${problem}`);
}

/** Namespaces and CRDs outlast an uninstall by some seconds, and nothing can be made in them meanwhile. */
export async function awaitLeftovers(
  client: Client,
  objects: KubeObject[],
  deadline: number,
  signal: AbortSignal,
): Promise<void> {
  for (const { kind, metadata } of objects) {
    const { name } = metadata;
    const resource = [NAMESPACES, CRDS].find((candidate) => candidate.kind === kind);
    while (resource && (await client.get(pathOf(resource, undefined, name)))?.metadata.deletionTimestamp) {
      if (Date.now() > deadline) throw new Failure(`${kind} ${name} is still being deleted; see its status for why`);
      await sleep(250, undefined, { signal });
    }
  }
}
