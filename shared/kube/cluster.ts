import { memoize } from "../memoize.ts";
import { type Client, createClient } from "./client.ts";
import { type Connection, connect } from "./connection.ts";
import type { ConnectionFlags } from "./credentials/context.ts";
import { groupVersionPath, type Resource } from "./resources.ts";
import type { TransportOptions } from "./transport.ts";

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** Asks about one API version at a time, so that a dead aggregated API troubles only those who use it. */
interface Discovery {
  /** Resolves with `undefined` if the cluster does not serve that kind at that version. */
  resolve(type: { apiVersion: string; kind: string }): Promise<Resource | undefined>;
  /** All that a group serves, those of its preferred version first. */
  resourcesIn(group: string): Promise<Resource[]>;
}

function createDiscovery(client: Client): Discovery {
  const resourcesAt = memoize(fetchResources);

  async function fetchResources(apiVersion: string): Promise<Resource[]> {
    const list = await client.get<ResourceList>(groupVersionPath(apiVersion), { retryFor: 10_000 });
    return (list?.resources ?? [])
      .filter(({ name }) => !name.includes("/"))
      .map(({ name, kind, namespaced }) => ({ apiVersion, kind, plural: name, namespaced }));
  }

  return {
    resolve: async ({ apiVersion, kind }) => (await resourcesAt(apiVersion)).find((resource) => resource.kind === kind),
    async resourcesIn(group: string): Promise<Resource[]> {
      if (!group) return resourcesAt("v1");
      const found = await client.get<{ versions?: { groupVersion: string }[] }>(`/apis/${encodeURIComponent(group)}`);
      return (await Promise.all((found?.versions ?? []).map(({ groupVersion }) => resourcesAt(groupVersion)))).flat();
    },
  };
}

export interface Cluster {
  client: Client;
  discovery: Discovery;
  /** For what is no plain request, such as running a command in a pod. */
  connection: Connection;
  /** The API server's address, without any credentials that it was written with. */
  server: string;
  /** From `--namespace`, else from the kubeconfig's context. */
  namespace: string;
}

export async function openCluster(
  flags: ConnectionFlags & { namespace?: string },
  env: NodeJS.ProcessEnv,
  options: TransportOptions = {},
): Promise<Cluster> {
  const connection = await connect(flags, env);
  const client = createClient(connection, options);
  const { origin, pathname } = connection.server;
  const server = origin + pathname.replace(/\/$/, "");
  const namespace = flags.namespace ?? connection.namespace;
  return { client, discovery: createDiscovery(client), connection, server, namespace };
}
