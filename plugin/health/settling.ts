// A container is Ready for the moment before it crashes, and a new custom resource looks fine until its controller
// reports. So "ready" is held back until each has been watched for a while.
import { finished } from "node:stream/promises";
import type { V1ContainerStatus } from "@kubernetes/client-node";
import type { Client } from "../../shared/kube/client.ts";
import { openContainerLog } from "../../shared/kube/container-log.ts";
import { keyOf, type Ref } from "../../shared/kube/objects.ts";
import type { Health, LivePod } from "./health.ts";
import { longRunningStatusesOf } from "./pod-causes.ts";

/** Three seconds, and the time that the kubelet takes to report an exit. */
const SETTLE = 3500;
const LONGEST_SETTLE = 30_000;
/** Replicas are alike, so following a few logs is enough. */
const MOST_LOGS = 32;
const TIME_TO_OPEN_LOG = 6000;
const TIME_TO_NOTICE_EXIT = 2000;
/** How long the status gets to confirm an exit. A log can also end because the kubelet restarted. */
const TIME_TO_CONFIRM_EXIT = 15_000;

/** The time from which something counts as started. `watchForExit` may move it later. */
interface Deadline {
  time: number;
}

/** How long a container has to stay up. After a crash, that is longer than its last run lasted. */
function settleTime({ lastState }: V1ContainerStatus): number {
  const { startedAt, finishedAt } = lastState?.terminated ?? {};
  const lastRun = Date.parse(String(finishedAt)) - Date.parse(String(startedAt));
  return SETTLE + (lastRun < LONGEST_SETTLE ? lastRun : 0);
}

/**
 * Follows a container's log to notice an exit: the log ends within a second, while a busy kubelet can take many to
 * report it. The deadline is extended while the log opens, and again if it ends. Without a log, only the status counts.
 */
async function watchForExit(
  client: Client,
  pod: LivePod,
  container: string,
  deadline: Deadline,
  signal: AbortSignal,
): Promise<void> {
  const earliest = deadline.time;
  const allow = (time: number): void => {
    deadline.time = Math.max(earliest, Date.now() + time);
  };
  allow(TIME_TO_OPEN_LOG);
  try {
    const { namespace, name } = pod.metadata;
    const request = { namespace, pod: name, container, follow: true, tailLines: 0 };
    const log = await openContainerLog(client, request, { signal, retryFor: 0 });
    allow(TIME_TO_NOTICE_EXIT);
    const enough = setTimeout(() => log.destroy(), TIME_TO_CONFIRM_EXIT).unref();
    await finished(log.resume()).finally(() => clearTimeout(enough));
    allow(TIME_TO_CONFIRM_EXIT);
  } catch {
    deadline.time = earliest;
  }
}

/** Returns a function that turns "ready" into "settling" for as long as it is too early to tell. */
export function createSettling(
  client: Client,
  start: number,
  isNew: (ref: Ref) => boolean,
  signal: AbortSignal,
): (health: Health, now: number) => Health {
  /** By container id or object key. */
  const deadlines = new Map<string, Deadline>();
  let openLogs = 0;

  function containerDeadline(pod: LivePod, status: V1ContainerStatus, now: number): Deadline {
    // A container that was running when the wait began is timed by its node's clock, with a margin. Any other, by ours.
    const since = now === start ? Math.min(now, Date.parse(String(status.state?.running?.startedAt)) + 2000) : now;
    const deadline = { time: (since || now) + settleTime(status) };
    if (deadline.time > now && pod.spec?.nodeName && openLogs < MOST_LOGS) {
      openLogs++;
      void watchForExit(client, pod, status.name, deadline, signal).finally(() => openLogs--);
    }
    return deadline;
  }

  function deadlineOf(id: string, create: () => Deadline): number {
    const deadline = deadlines.get(id) ?? create();
    deadlines.set(id, deadline);
    return deadline.time;
  }

  return (health, now) => {
    const times = health.pods.flatMap((pod) =>
      longRunningStatusesOf(pod)
        .filter(({ state }) => state?.running)
        .map((status) => deadlineOf(status.containerID ?? "", () => containerDeadline(pod, status, now))),
    );
    if (health.hasNoStatus && isNew(health.ref))
      times.push(deadlineOf(keyOf(health.ref), () => ({ time: now + SETTLE })));
    return health.state === "ready" && times.some((time) => now < time) ? { ...health, state: "settling" } : health;
  };
}
