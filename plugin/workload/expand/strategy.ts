import type { V1Lifecycle } from "@kubernetes/client-node";
import type { Spec } from "../schema/workload.ts";
import { typeOf } from "../workload.ts";
import { unlessEmpty } from "./object.ts";
import { hasService } from "./service.ts";

type Strategy = Exclude<Spec["strategy"], string | undefined>;

export function strategyOf({ strategy = {} }: Spec): Strategy & { type: string } {
  return typeof strategy === "string" ? { type: strategy } : { ...strategy, type: strategy.type ?? "RollingUpdate" };
}

export function isZero(share: string | number | undefined): boolean {
  return Number.parseInt(String(share), 10) === 0;
}

/** The `strategy` of a Deployment, or the `updateStrategy` of a StatefulSet or DaemonSet. */
export function rolloutOf(spec: Spec): object {
  const { type, ...limits } = strategyOf(spec);
  if (type !== "RollingUpdate") return { type };
  if (typeOf(spec) === "Deployment") {
    return { type, rollingUpdate: { maxSurge: "25%", maxUnavailable: isZero(limits.maxSurge) ? 1 : 0, ...limits } };
  }
  // A DaemonSet takes a surge or unavailable pods, never both.
  const surges = limits.maxSurge !== undefined && !isZero(limits.maxSurge);
  return { type, rollingUpdate: unlessEmpty({ maxUnavailable: surges ? 0 : undefined, ...limits }) };
}

/** Proxies hear that a pod is going only after it does: without a pause, each rollout drops requests. */
export function drainOf(spec: Spec): V1Lifecycle | undefined {
  if (typeOf(spec) !== "Deployment" || !hasService(spec) || strategyOf(spec).type === "Recreate") return undefined;
  const seconds = Math.min(5, Math.floor(Number(spec.pod?.terminationGracePeriodSeconds ?? 30) / 2));
  return seconds > 0 ? { preStop: { sleep: { seconds } } } : undefined;
}
