import type { V1ContainerStatus } from "@kubernetes/client-node";
import { isSidecar, items } from "../../../shared/defaults/pod.ts";
import type { Pod } from "../../health/health.ts";
import { statusesOf } from "../../health/pod-causes.ts";
import type { TrialFailure } from "../search/trial.ts";

export function statusOf(pod: Pod, container: string): V1ContainerStatus | undefined {
  return statusesOf(pod).find(({ name }) => name === container);
}

/** How many times the container has ended. */
export function timesEnded({ restartCount, state, lastState }: V1ContainerStatus): number {
  return restartCount + Number(!state?.running && Boolean(state?.terminated ?? lastState?.terminated));
}

/** Why a pod will get no further, for a reason that has nothing to do with its needs. */
export function whyStuck(pod: Pod): string | undefined {
  const { phase, reason, message } = pod.status ?? {};
  if (pod.metadata.deletionTimestamp) return "someone else deleted it";
  if (phase === "Failed" && reason) return message ?? reason;
  const unpulled = statusesOf(pod).find(({ state }) =>
    /^(ImagePullBackOff|InvalidImageName|ErrImageNeverPull)$/.test(state?.waiting?.reason ?? ""),
  );
  return unpulled && `image ${unpulled.image} cannot be pulled`;
}

/** Why it has no node, if it has none. */
export function whyUnscheduled({ spec, status }: Pod): string | undefined {
  if (spec?.nodeName) return undefined;
  return items(status?.conditions).find(({ type }) => type === "PodScheduled")?.message ?? "it has not been scheduled";
}

/**
 * The first container that could not start, or has ended when it should not have. `mayEnd` has the containers that
 * are to keep running, each with how often it may have ended by now.
 */
export function crashIn(pod: Pod, mayEnd: ReadonlyMap<string, number>): TrialFailure | undefined {
  // The kubelet stops a Job's sidecars when it is done.
  const sidecars = items(pod.spec?.initContainers)
    .filter(isSidecar)
    .map(({ name }) => name);
  for (const status of statusesOf(pod)) {
    const { name: container, state, lastState } = status;
    const { reason, message: output } = state?.waiting ?? {};
    if (reason === "CreateContainerConfigError" && !/cache|timed out|deadline/.test(output ?? ""))
      return { type: "not-started", container, output };
    const ended = state?.terminated ?? lastState?.terminated;
    const allowed = mayEnd.get(container) ?? (sidecars.includes(container) ? 1 : undefined);
    const hasCrashed = allowed === undefined ? ended && ended.exitCode !== 0 : timesEnded(status) > allowed;
    if (hasCrashed) return { type: "exited", container, exitCode: ended?.exitCode, output: ended?.message };
  }
  return undefined;
}
