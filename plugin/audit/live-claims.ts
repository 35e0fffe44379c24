import pLimit from "p-limit";
import type { Client } from "../../shared/kube/client.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { CLAIMS, pathOf } from "../../shared/kube/resources.ts";
import { memoize } from "../../shared/memoize.ts";
import type { Session } from "../app/session.ts";
import { unlessForbidden } from "../render/from-cluster.ts";
import { startsFilled, type WhyNew } from "./new-volume.ts";
import type { SeenPods } from "./pods.ts";

/**
 * A claim does not say whether it holds data. It counts as holding some if a pod has been ready or has completed on it.
 */
export function claimReader(client: Client, pods: SeenPods, session: Session): (namespace: string) => Promise<WhyNew> {
  const limit = pLimit(16);
  return memoize(async (namespace: string): Promise<WhyNew> => {
    const claims = await limit(() => client.list<KubeObject>(pathOf(CLAIMS, namespace))).catch(
      unlessForbidden(session, "PersistentVolumeClaims", "each that no ready pod mounts counts as new"),
    );
    return (name, { lastSuccess }): string | undefined => {
      if (pods.workOn(namespace, name)) return undefined;
      const claim = claims?.find(({ metadata }) => metadata.name === name);
      if (claims && !claim) return "does not exist yet";
      const hasServed = Date.parse(lastSuccess ?? "") >= Date.parse(claim?.metadata.creationTimestamp ?? "");
      return hasServed || startsFilled(claim) ? undefined : "may be new, since no pod is ready on it";
    };
  });
}
