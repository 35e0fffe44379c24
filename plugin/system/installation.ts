import type { V1Deployment, V1Pod, V1Service } from "@kubernetes/client-node";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import type { KubeObject, Typed } from "../../shared/kube/objects.ts";
import { DEPLOYMENTS, PODS, pathOf, SERVICES } from "../../shared/kube/resources.ts";
import { selectorText } from "../../shared/kube/selector.ts";
import type { Configuration } from "../../shared/system/configuration.ts";
import { SYSTEM_NAME, SYSTEM_NAMESPACE, secretPath, TLS_SECRET } from "../../shared/system/names.ts";
import type { Secret } from "../../shared/system/tls-secret.ts";
import { ownerOf } from "../inventory/owner.ts";
import { readConfiguration } from "./configuration.ts";
import { SELECTOR } from "./deployment.ts";
import { servedNamespaces } from "./namespaces.ts";
import { type ProbeResult, probeWebhook } from "./probe.ts";
import { readPolicies } from "./stored-policies.ts";

export type Deployment = Typed<V1Deployment>;

/** A snapshot of each part that the webhook needs in order to work. What does not exist is `undefined`. */
export interface Installation {
  configuration?: Configuration;
  deployment?: Deployment;
  service?: Typed<V1Service>;
  pods: Typed<V1Pod>[];
  secretName: string;
  secret?: Secret | "forbidden";
  policies?: KubeObject[];
  namespaces: string[];
  probe: ProbeResult;
}

export const SYSTEM_OWNER = ownerOf({ name: SYSTEM_NAME, namespace: SYSTEM_NAMESPACE });

export const OWN_OBJECTS = { query: { labelSelector: selectorText(SELECTOR) } };

export function readDeployment(client: Client): Promise<Deployment | undefined> {
  return client.get<Deployment>(pathOf(DEPLOYMENTS, SYSTEM_NAMESPACE, SYSTEM_NAME));
}

/** From the arguments that the replicas really have, which an overlay may have changed. */
export function suppliedSecretOf(deployment: Deployment | undefined): string | undefined {
  const args = deployment?.spec?.template.spec?.containers[0]?.args ?? [];
  return /--tls-secret[= ](\S+)/.exec(args.join(" "))?.[1];
}

export async function readInstallation(client: Client): Promise<Installation> {
  const [probed, deployment] = await Promise.all([probeWebhook(client), readDeployment(client)]);
  const secretName = suppliedSecretOf(deployment) ?? TLS_SECRET;
  const [configuration, service, pods, secret, policies, namespaces] = await Promise.all([
    readConfiguration(client),
    client.get<Typed<V1Service>>(pathOf(SERVICES, SYSTEM_NAMESPACE, SYSTEM_NAME)),
    client.list<Typed<V1Pod>>(pathOf(PODS, SYSTEM_NAMESPACE), OWN_OBJECTS),
    client.get<Secret>(secretPath(secretName)).catch((error) => ignoring(403)(error) ?? ("forbidden" as const)),
    readPolicies(client),
    servedNamespaces(client),
  ]);
  return { configuration, deployment, service, pods, secretName, secret, policies, namespaces, probe: probed };
}
