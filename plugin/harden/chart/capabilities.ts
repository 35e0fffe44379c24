import type { Client } from "../../../shared/kube/client.ts";

/** What a chart sees as `.Capabilities`. */
export interface Capabilities {
  version: string;
  /** For each API version: itself, and itself with each of its kinds. */
  apiVersions: string[][];
}

interface Groups {
  items?: {
    metadata?: { name?: string };
    versions?: { version: string; resources?: { responseKind?: { kind: string } }[] }[];
  }[];
}

/** All groups in one answer, even while an aggregated API is down. */
const ALL_AT_ONCE = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

export async function readCapabilities(client: Client): Promise<Capabilities> {
  const [{ gitVersion }, ...lists] = await Promise.all([
    client.request<{ gitVersion: string }>({ path: "/version" }),
    ...["/api", "/apis"].map((path) => client.request<Groups>({ path, accept: ALL_AT_ONCE })),
  ]);
  const apiVersions = lists
    .flatMap(({ items = [] }) => items)
    .flatMap(({ metadata, versions = [] }) =>
      versions.map(({ version, resources = [] }) => {
        const apiVersion = metadata?.name ? `${metadata.name}/${version}` : version;
        return [
          apiVersion,
          ...resources.flatMap(({ responseKind }) => (responseKind?.kind ? `${apiVersion}/${responseKind.kind}` : [])),
        ];
      }),
    );
  return { version: gitVersion, apiVersions };
}
