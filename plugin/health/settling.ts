import type { V1ContainerStatus } from "@kubernetes/client-node";
import { keyOf } from "../plan/ref.ts";
import type { Health } from "./health.ts";
import { statusesOf } from "./pod-causes.ts";
import { NO_STATUS } from "./resources.ts";

/** Three seconds, and the time that the kubelet takes to report an exit. */
const SETTLE = 3500;
const LONGEST_SETTLE = 30_000;

/** A container that has crashed must outlive its last run. */
function timeToProve({ lastState }: V1ContainerStatus): number {
  const { startedAt, finishedAt } = lastState?.terminated ?? {};
  const lastRun = Date.parse(String(finishedAt)) - Date.parse(String(startedAt));
  return SETTLE + (lastRun < LONGEST_SETTLE ? lastRun : 0);
}

/**
 * A container is Ready for the moment before it crashes, and a new custom resource looks fine until its
 * controller speaks. This holds back "ready" until each has been watched for a while.
 */
export function createSettling(
  start: number,
  isNew: (health: Health) => boolean,
): (health: Health, now: number) => Health {
  const firstSeen = new Map<string, number>();
  const watchedFor = (id: string, now: number, since = now): number => {
    if (!firstSeen.has(id)) firstSeen.set(id, since);
    return now - (firstSeen.get(id) ?? now);
  };
  return (health, now) => {
    const running = health.pods.flatMap(statusesOf).filter(({ state }) => state?.running);
    const unproven = running.filter((status) => {
      // The node's clock is trusted only for a container that was there from the start, and with a margin.
      const since = now === start ? Math.min(now, Date.parse(String(status.state?.running?.startedAt)) + 2000) : now;
      return watchedFor(status.containerID ?? "", now, since) < timeToProve(status);
    });
    const silent = health.summary === NO_STATUS && isNew(health) && watchedFor(keyOf(health.ref), now) < SETTLE;
    return health.state === "ready" && (unproven.length > 0 || silent) ? { ...health, state: "settling" } : health;
  };
}
