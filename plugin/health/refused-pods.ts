import { parseRejection } from "../../shared/kube/messages.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import { type Cause, dependent, type LivePod, terminal, transient } from "./health.ts";
import { createdAt, type Snapshot } from "./snapshot.ts";

const FIT_THE_QUOTA =
  "fit its requests, limits and replicas to the quota, or have that raised; a rolling update needs room for one more pod";

function causeFor(text: string, namespace: string | undefined): Cause {
  const { type, name, detail } = parseRejection(text);
  if (type === "missing-account") {
    return {
      reason: "MissingServiceAccount",
      outlook: "dependent",
      message: `its pods need the ServiceAccount ${name}, which is not found`,
      advice: `add it to the app, create it in namespace ${namespace}, or correct the name`,
      missing: pathOf(SERVICE_ACCOUNTS, namespace, name),
    };
  }
  const message = `its pods are refused: ${detail}`;
  switch (type) {
    case "pod-security":
      return terminal("PodSecurity", message, "change those fields, or deploy to a namespace that allows them");
    case "quota":
      return dependent("Quota", message, FIT_THE_QUOTA);
    case "claim-terminating":
      return transient("UnboundClaim", message, "wait: a new claim is made once no pod uses the old one");
    case "webhook-failed":
      return dependent("Webhook", message, "fix that webhook, or ask its owner to");
    case "webhook-denied":
      return dependent("Webhook", message, "change what the webhook objects to");
    default:
      return dependent("PodRefused", message, "change what the message names");
  }
}

/** When the workload's spec last changed, by the API server's clock. */
export function changedAt(workload: KubeObject): number {
  const writes = (workload.metadata.managedFields ?? []).filter(({ operation, time }) => operation === "Apply" && time);
  return Math.max(createdAt(workload), ...writes.map(({ time }) => Date.parse(time ?? "")));
}

/**
 * Why `controller`, which is short of pods, cannot create them. Its events outlive the trouble, so one counts
 * only if it is newer than the workload's spec and no pod has come since.
 */
export function refusedPods(workload: KubeObject, controller: KubeObject, all: LivePod[], snapshot: Snapshot): Cause[] {
  const event = snapshot.eventsOf(controller).findLast(({ reason }) => reason === "FailedCreate");
  if (!event || event.time < changedAt(workload) || all.some((pod) => createdAt(pod) > event.time)) return [];
  const cause = causeFor(event.message, workload.metadata.namespace);
  const freeing = cause.reason === "Quota" && all.some(({ metadata }) => metadata.deletionTimestamp);
  return [freeing ? { ...cause, outlook: "transient" } : cause];
}
