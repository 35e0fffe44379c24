import type { Client } from "../shared/kube/client.ts";
import { ignoring } from "../shared/kube/errors.ts";
import type { KubeObject } from "../shared/kube/objects.ts";
import {
  CRDS,
  DEPLOYMENTS,
  MUTATING_WEBHOOKS,
  NAMESPACES,
  POLICIES,
  pathOf,
  type Resource,
  SERVICE_ACCOUNTS,
} from "../shared/kube/resources.ts";
import { policyCrd } from "../shared/policy/crd.ts";
import { addsFields, whatCrdDrops } from "../shared/policy/dropped-fields.ts";
import { pollUntil } from "../shared/poll.ts";
import {
  type Configuration,
  PROBE_ACCOUNT,
  systemNamespaces,
  webhookConfiguration,
} from "../shared/system/configuration.ts";
import { CRD_GUARD } from "../shared/system/crd-guard.ts";
import { CONFIGURATION_PATH, SYSTEM_NAME, SYSTEM_NAMESPACE } from "../shared/system/names.ts";

async function ensure(client: Client, resource: Resource, object: KubeObject): Promise<void> {
  await client.create(pathOf(resource, object.metadata.namespace), object).catch(ignoring(409));
}

/**
 * Creates the CRD, or updates an earlier release's, which would drop newer fields from policies. A later release's
 * stays.
 */
async function ensureCrd(client: Client): Promise<void> {
  const crd = policyCrd();
  const path = pathOf(CRDS, undefined, crd.metadata.name);
  await ensure(client, CRDS, crd);
  if (addsFields(crd, await client.get(path))) {
    const loss = whatCrdDrops(crd, await client.list(pathOf(POLICIES)));
    if (loss) throw new Error(loss);
    await client.patch(path, { spec: crd.spec });
  }
  for (const [resource, object] of CRD_GUARD) await ensure(client, resource, object);
}

/** For `--url`: makes what `webhook install` would have made for the replicas to work with. */
export async function prepareCluster(client: Client): Promise<void> {
  const installed = await client.get<{ status?: { readyReplicas?: number } }>(
    pathOf(DEPLOYMENTS, SYSTEM_NAMESPACE, SYSTEM_NAME),
  );
  if (installed?.status?.readyReplicas) {
    throw new Error('replicas in this cluster are serving; to take over, run "kubectl app webhook uninstall" first');
  }
  await ensureCrd(client);
  for (const namespace of systemNamespaces()) await ensure(client, NAMESPACES, namespace);
  await ensure(client, SERVICE_ACCOUNTS, PROBE_ACCOUNT);
  const listPolicies = (): Promise<unknown> => client.get(pathOf(POLICIES), { query: { limit: 1 } });
  await pollUntil(listPolicies, { deadline: Date.now() + 10_000, every: 50 });
}

/** Has the API server call `url`. The rest of a configuration that exists is left as it is. */
export async function register(client: Client, url: string): Promise<void> {
  await ensure(client, MUTATING_WEBHOOKS, webhookConfiguration("Fail", url));
  const { webhooks = [] } = (await client.get<Configuration>(CONFIGURATION_PATH)) ?? {};
  if (webhooks.every(({ clientConfig }) => clientConfig.url === url)) return;
  const patch = webhooks.map(({ clientConfig: { caBundle } }, index) => ({
    op: "replace",
    path: `/webhooks/${index}/clientConfig`,
    value: { url, caBundle },
  }));
  await client.patch(CONFIGURATION_PATH, patch);
}
