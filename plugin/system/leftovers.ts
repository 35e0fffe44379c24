import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../shared/kube/client.ts";
import { groupOf } from "../../shared/kube/objects.ts";
import { CRDS, NAMESPACES, POLICIES, pathOf, type Resource } from "../../shared/kube/resources.ts";
import { PROBE_NAMESPACE, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";

/** They outlast their deletion by some seconds, and nothing can be made in them meanwhile. */
const SLOW_TO_GO: readonly [Resource, string][] = [
  [NAMESPACES, PROBE_NAMESPACE],
  [NAMESPACES, SYSTEM_NAMESPACE],
  [CRDS, `${POLICIES.plural}.${groupOf(POLICIES.apiVersion)}`],
];

/** Waits for what an uninstall has deleted to be gone. At the deadline, says what is not. */
export async function awaitLeftovers(
  client: Client,
  deadline: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  for (const [resource, name] of SLOW_TO_GO) {
    while ((await client.get(pathOf(resource, undefined, name)))?.metadata.deletionTimestamp) {
      if (Date.now() > deadline) return `${resource.kind} ${name} is still being deleted; see its status for why`;
      await sleep(250, undefined, { signal });
    }
  }
  return undefined;
}
