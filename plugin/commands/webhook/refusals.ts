import type { Cluster } from "../../../shared/kube/cluster.ts";
import { messageOf } from "../../../shared/kube/errors.ts";
import type { Session } from "../../app/session.ts";
import { auditCluster } from "../../audit/audit.ts";
import { refusalWarning } from "../../report/webhook.ts";
import { servedNamespaces } from "../../system/namespaces.ts";

/** Names the workloads whose next pod is refused without the webhook. It never fails the command that switches it off. */
export async function warnOfRefusals(
  cluster: Cluster,
  namespaces: string[] | "served",
  session: Session,
): Promise<void> {
  try {
    const scope = namespaces === "served" ? await servedNamespaces(cluster.client) : namespaces;
    if (scope.length === 0) return;
    // The audit's own warnings are dropped: they have nothing to do with switching the webhook off.
    const { workloads } = await auditCluster(cluster, scope, { policy: [] }, { ...session, warn: () => {} });
    const dependent = workloads.filter(({ needsWebhook }) => needsWebhook);
    if (dependent.length > 0) session.warn(refusalWarning(dependent));
  } catch (error) {
    session.warn(`could not tell which workloads need the webhook: ${messageOf(error)}`);
  }
}
