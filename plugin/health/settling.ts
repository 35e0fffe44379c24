import type { V1ContainerStatus } from "@kubernetes/client-node";
import { keyOf } from "../../shared/kube/objects.ts";
import type { Health, Pod } from "./health.ts";
import { lastingStatusesOf } from "./pod-causes.ts";
import { NO_STATUS } from "./resources.ts";
import type { Vigil } from "./vigil.ts";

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
  vigil: Vigil,
): (health: Health, now: number) => Health {
  /** By container id or object key: when it will have been watched for long enough. */
  const proofs = new Map<string, () => number>();

  function isProven(id: string, now: number, begin: () => () => number): boolean {
    const provenAt = proofs.get(id) ?? begin();
    proofs.set(id, provenAt);
    return now >= provenAt();
  }

  function watchContainer(pod: Pod, status: V1ContainerStatus, now: number): () => number {
    // The node's clock is trusted only for a container that was there from the start, and with a margin.
    const since = now === start ? Math.min(now, Date.parse(String(status.state?.running?.startedAt)) + 2000) : now;
    const due = (since || now) + timeToProve(status);
    const doubtUntil = due > now ? vigil(pod, status.name) : undefined;
    return () => Math.max(due, doubtUntil?.() ?? 0);
  }

  return (health, now) => {
    const unproven = health.pods.flatMap((pod) =>
      lastingStatusesOf(pod).filter(
        (status) =>
          status.state?.running && !isProven(status.containerID ?? "", now, () => watchContainer(pod, status, now)),
      ),
    );
    const silent =
      health.summary === NO_STATUS &&
      isNew(health) &&
      !isProven(keyOf(health.ref), now, () => (): number => now + SETTLE);
    return health.state === "ready" && (unproven.length > 0 || silent) ? { ...health, state: "settling" } : health;
  };
}
