import type { V1ContainerStatus } from "@kubernetes/client-node";
import { containersOf, isCopier, isSidecar, items, words } from "../../../shared/defaults/pod.ts";
import { conditionOf } from "../../../shared/kube/conditions.ts";
import type { LivePod } from "../../health/health.ts";
import { statusesOf } from "../../health/pod-causes.ts";
import type { TrialFailure } from "../search/trial.ts";
import { NOT_STATIC, TOOLS } from "./tools.ts";

// Reads a trial pod's status. Unlike `podCauses`, it tells a failure that the needs may have caused from any other.

/** How many times the container has ended. */
export function timesEnded({ restartCount, state, lastState }: V1ContainerStatus): number {
  return restartCount + Number(!state?.running && Boolean(state?.terminated ?? lastState?.terminated));
}

const NAME_TOOLS = "name a static busybox with --tools-image";

function whyNoTools(pod: LivePod): string | undefined {
  const { state, lastState } = statusesOf(pod).find(({ name }) => name === TOOLS) ?? {};
  const { exitCode = 0, message = "" } = state?.terminated ?? lastState?.terminated ?? {};
  const image = items(pod.spec?.initContainers).find(({ name }) => name === TOOLS)?.image;
  if (exitCode === 0) return undefined;
  if (exitCode === NOT_STATIC)
    return `the busybox in tools image ${image} is not static, so it cannot run in other images; ${NAME_TOOLS}`;
  return `tools image ${image} could not copy its /bin/busybox (${message || `exit code ${exitCode}`}); ${NAME_TOOLS}`;
}

/** Why a pod will get no further, for a reason that has nothing to do with its needs. */
export function whyStuck(pod: LivePod): string | undefined {
  const { phase, reason, message } = pod.status ?? {};
  if (pod.metadata.deletionTimestamp) return "someone else deleted it";
  if (phase === "Failed" && reason) return message ?? reason;
  const unpulled = statusesOf(pod).find(({ state }) =>
    /^(ImagePullBackOff|InvalidImageName|ErrImageNeverPull)$/.test(state?.waiting?.reason ?? ""),
  );
  if (!unpulled) return whyNoTools(pod);
  return `image ${unpulled.image} cannot be pulled${unpulled.name === TOOLS ? `; ${NAME_TOOLS}` : ""}`;
}

/** Why it has no node, if it has none. */
export function whyUnscheduled(pod: LivePod): string | undefined {
  if (pod.spec?.nodeName) return undefined;
  return conditionOf(pod, "PodScheduled")?.message ?? "it has not been scheduled";
}

/** If this is an init container of `writableCopy`, the name of the container that it copies for. */
function copiedFor(name: string, { spec }: LivePod): string | undefined {
  const copier = (spec ? containersOf(spec) : []).find((each) => each.name === name && isCopier(each));
  return words(copier?.args)[1]?.split("/")[0];
}

/**
 * The first container that could not start, or exited when it should not have. `mayEnd` lists the long-running
 * containers, each with how many times it may have exited so far.
 */
export function crashIn(pod: LivePod, mayEnd: ReadonlyMap<string, number>): TrialFailure | undefined {
  // The kubelet stops a Job's sidecars when it is done.
  const sidecars = items(pod.spec?.initContainers).filter(isSidecar);
  for (const status of statusesOf(pod)) {
    const { name: container, state, lastState } = status;
    const { reason, message: output } = state?.waiting ?? {};
    if (reason === "CreateContainerConfigError" && !/cache|timed out|deadline/.test(output ?? ""))
      return { type: "not-started", container, output };
    const ended = state?.terminated ?? lastState?.terminated;
    const allowed = mayEnd.get(container) ?? (sidecars.some(({ name }) => name === container) ? 1 : undefined);
    const hasCrashed = allowed === undefined ? ended && ended.exitCode !== 0 : timesEnded(status) > allowed;
    if (!hasCrashed) continue;
    const end = { exitCode: ended?.exitCode, output: ended?.message };
    const owner = copiedFor(container, pod);
    if (owner === undefined) return { type: "exited", container, ...end };
    return {
      type: ended?.reason === "OOMKilled" || end.exitCode === 137 ? "copy-killed" : "copy-failed",
      container: owner,
      ...end,
    };
  }
  return undefined;
}

/** The digest of each container's image, as the node has it. */
export function digestsIn(pod: LivePod): Map<string, string> {
  const digests = statusesOf(pod).map(
    ({ name, imageID }) => [name, /\w+:[0-9a-f]{32,}$/.exec(imageID ?? "")?.[0]] as const,
  );
  return new Map(digests.flatMap(([name, digest]) => (digest ? [[name, digest] as const] : [])));
}
