import type { Namespace } from "../../shared/defaults/context.ts";
import { groupBy } from "../../shared/group-by.ts";
import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { DEPLOYMENTS, pathOf, RESOURCE_QUOTAS } from "../../shared/kube/resources.ts";
import { selects } from "../../shared/policy/match.ts";
import type { Selector } from "../../shared/policy/policy.ts";
import {
  type Configuration,
  isWebhookPaused,
  webhookConfiguration,
  webhookOf,
} from "../../shared/system/configuration.ts";
import { CONFIGURATION_PATH, SYSTEM_NAME, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import type { Session } from "../app/session.ts";
import { unlessForbidden } from "../render/from-cluster.ts";
import type { Quota } from "./quota.ts";

/** Why the webhook gives a namespace's new pods nothing. With no replica ready, `blocking` also refuses them. */
export type Unserved = "not-installed" | "not-enabled" | "paused" | "down" | "blocking";

/** What a new pod meets in this cluster today. */
export interface Admission {
  /** "v1.34.3" */
  kubernetes: string;
  minor: number;
  whyUnserved(namespace: Namespace | undefined): Unserved | undefined;
  quotasIn(namespace: string): Quota[];
}

async function hasNoReadyReplica(client: Client): Promise<boolean> {
  return !valueAt(await client.get(pathOf(DEPLOYMENTS, SYSTEM_NAMESPACE, SYSTEM_NAME)), ["status", "readyReplicas"]);
}

/** `undefined` among the namespaces stands for all of them. */
export async function readAdmission(
  client: Client,
  namespaces: readonly (string | undefined)[],
  session: Session,
): Promise<Admission> {
  const warnOfQuotas = unlessForbidden(session, "ResourceQuotas", "pods that a quota refuses go unreported");
  const readQuotas = async (namespace: string | undefined): Promise<Quota[]> =>
    (await client.list<Quota>(pathOf(RESOURCE_QUOTAS, namespace)).catch(warnOfQuotas)) ?? [];
  const [version, configuration, isDown, ...lists] = await Promise.all([
    client.request<{ gitVersion: string; minor: string }>({ path: "/version" }),
    client.get<Configuration>(CONFIGURATION_PATH).catch((error: unknown) => {
      unlessForbidden(session, "the webhook's configuration", "it is taken to be installed and not paused")(error);
      return webhookConfiguration("Fail");
    }),
    hasNoReadyReplica(client).catch(unlessForbidden(session, "the webhook's Deployment", "it is taken to be running")),
    ...namespaces.map(readQuotas),
  ]);
  const quotas = groupBy(lists.flat(), ({ metadata }) => metadata?.namespace ?? "");
  const webhook = webhookOf(configuration);

  function whyUnserved(namespace: Namespace | undefined): Unserved | undefined {
    if (!webhook) return "not-installed";
    if (!selects(webhook.namespaceSelector as Selector, namespace?.metadata?.labels)) return "not-enabled";
    if (isWebhookPaused(configuration)) return "paused";
    if (!isDown || webhook.clientConfig.url) return undefined;
    return webhook.failurePolicy === "Ignore" ? "down" : "blocking";
  }

  // Some clouds write "34+".
  const minor = Number.parseInt(version.minor, 10);
  return { kubernetes: version.gitVersion, minor, whyUnserved, quotasIn: (namespace) => quotas.get(namespace) ?? [] };
}
