import type { Client } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { waitUntilGone } from "../../shared/kube/gone.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import {
  CONFIG_MAPS,
  CRDS,
  MUTATING_WEBHOOKS,
  NAMESPACES,
  pathOf,
  type Resource,
} from "../../shared/kube/resources.ts";
import { POLICY_CRD } from "../../shared/system/crd-guard.ts";
import { PROBE_NAMESPACE, SYSTEM_NAME, SYSTEM_NAMESPACE, TLS_SECRET } from "../../shared/system/names.ts";
import { systemApp } from "./app.ts";
import { OWN_OBJECTS } from "./installation.ts";
import { readPolicies } from "./stored-policies.ts";

interface Installed {
  kind: string;
  name: string;
  path: string;
}

const CERTIFICATES: KubeObject = {
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: TLS_SECRET, namespace: SYSTEM_NAMESPACE },
};

/**
 * What only `--purge` deletes: `apply` still uses policies, and the namespace may hold a pull secret or certificates.
 */
function isKeptUnlessPurged({ kind, metadata: { name = "" } }: KubeObject): boolean {
  return kind === "CustomResourceDefinition" || name === SYSTEM_NAMESPACE || name.startsWith(`${SYSTEM_NAME}-policy-`);
}

/**
 * What an uninstall deletes after the webhook configuration. Objects are found by name, since an install from manifests
 * or with `--url` has no inventory. The order is the reverse of installing, with the certificates last: by then the
 * replicas may no longer recreate them.
 */
export async function installedObjects({ client, discovery }: Cluster, purge: boolean): Promise<Installed[]> {
  const bundles = await client.list(pathOf(CONFIG_MAPS, SYSTEM_NAMESPACE), OWN_OBJECTS);
  const policies = purge ? await readPolicies(client) : [];
  const named = systemApp({}).objects.filter(
    (object) => object.kind !== MUTATING_WEBHOOKS.kind && (purge || !isKeptUnlessPurged(object)),
  );
  const found = [...(policies ?? []), ...named.reverse(), ...bundles, CERTIFICATES].map(async (object) => {
    const resource = await discovery.resolve(object);
    const { namespace, name = "" } = object.metadata;
    const path = resource && pathOf(resource, namespace, name);
    const live = path && (await client.get(path));
    return live && !live.metadata.deletionTimestamp ? { kind: object.kind, name, path } : [];
  });
  return (await Promise.all(found)).flat();
}

/** Deleting these takes some seconds, and nothing can be created in them meanwhile. */
const SLOW_TO_DELETE: readonly [Resource, string][] = [
  [NAMESPACES, PROBE_NAMESPACE],
  [NAMESPACES, SYSTEM_NAMESPACE],
  [CRDS, POLICY_CRD],
];

/** Waits for what an uninstall has deleted to be gone. At the deadline, says what is not. */
export async function waitForDeletions(
  client: Client,
  deadline: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  for (const [resource, name] of SLOW_TO_DELETE) {
    const path = pathOf(resource, undefined, name);
    const { deletionTimestamp, uid } = (await client.get(path))?.metadata ?? {};
    const remaining = deletionTimestamp ? await waitUntilGone(client, [{ path, uid }], { deadline, signal }) : [];
    if (remaining.length > 0) return `${resource.kind} ${name} is still being deleted; see its status for why`;
  }
  return undefined;
}
