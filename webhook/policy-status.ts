import type { V1Condition } from "@kubernetes/client-node";
import type { Client } from "../shared/kube/client.ts";
import { hasStatus, messageOf } from "../shared/kube/errors.ts";
import type { Metadata } from "../shared/kube/objects.ts";
import { POLICIES, pathOf } from "../shared/kube/resources.ts";
import type { Reporter } from "./reporter.ts";

/** A stored policy's identity, and the Ready condition that it has. */
export interface Judged {
  metadata: Metadata;
  ready?: V1Condition;
}

/**
 * During an upgrade, replicas of two releases may overwrite each other's status. Each waits this long before it
 * rewrites.
 */
const INSIST_AFTER = 10_000;

/** Reports in a policy's Ready condition whether it is in use. `webhook status` reads that. */
export function createStatusWriter(client: Client, reporter: Reporter): (policy: Judged, problem?: string) => void {
  const lastSaid = new Map<string, string>();
  // One write at a time: at a first start there may be hundreds.
  let writes = Promise.resolve();

  return ({ metadata, ready }, problem): void => {
    const { name = "", uid, generation, resourceVersion } = metadata;
    const status = problem ? "False" : "True";
    const isSame = ready?.status === status;
    if (isSame && ready.observedGeneration === generation) return;
    const condition = {
      type: "Ready",
      status,
      reason: problem ? "Unusable" : "InUse",
      message: problem ? `skipped: ${problem.slice(0, 1000)}` : "applied to the new pods that it selects",
      observedGeneration: generation,
      lastTransitionTime: isSame ? ready.lastTransitionTime : new Date(),
    };
    const verdict = `${uid}/${generation}/${status}`;

    async function write(): Promise<void> {
      try {
        const patch = { metadata: { resourceVersion }, status: { conditions: [condition] } };
        await client.patch(`${pathOf(POLICIES, undefined, name)}/status`, patch);
        lastSaid.set(name, verdict);
        if (problem) reporter.warning("PolicyUnusable", `policy ${name} is ${condition.message}`);
      } catch (error) {
        // On 404 or 409 the policy has changed since, and the watch will report it again.
        if (!hasStatus(error, 404, 409)) reporter.trouble("PolicyStatusFailed", messageOf(error));
      }
    }

    const enqueue = (): void => {
      writes = writes.then(write);
    };
    if (lastSaid.get(name) === verdict) setTimeout(enqueue, INSIST_AFTER).unref();
    else enqueue();
  };
}
