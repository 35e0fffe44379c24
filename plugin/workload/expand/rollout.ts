import type { V1Lifecycle, V1TopologySpreadConstraint } from "@kubernetes/client-node";
import { words } from "../../../shared/defaults/pod.ts";
import { valueAt } from "../../../shared/json.ts";
import { isKind, type KubeObject } from "../../../shared/kube/objects.ts";
import type { Spec } from "../schema/workload.ts";
import {
  entriesOf,
  object,
  type ResolvedWorkload,
  selectorLabelsOf,
  typeOf,
  unlessEmpty,
  type Workload,
} from "../workload.ts";
import { hasService } from "./network.ts";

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
export function preStopOf(spec: Spec): V1Lifecycle | undefined {
  if (typeOf(spec) !== "Deployment" || !hasService(spec) || strategyOf(spec).type === "Recreate") return undefined;
  const seconds = Math.min(5, Math.floor(Number(spec.pod?.terminationGracePeriodSeconds ?? 30) / 2));
  return seconds > 0 ? { preStop: { sleep: { seconds } } } : undefined;
}

function hasSeveral({ replicas = 1, autoscale }: Spec): boolean {
  return (autoscale?.max ?? replicas) > 1;
}

function mountsClaimForOneNode({ spec, namespace, appNamespace, others }: ResolvedWorkload): boolean {
  const containers = [spec, ...Object.values(spec.sidecars ?? {}), ...Object.values(spec.init ?? {})];
  const mounted = containers.flatMap(({ mounts }) => entriesOf(mounts).flatMap(([, { claim }]) => claim ?? []));
  return others.some(
    (other) =>
      isKind(other, "PersistentVolumeClaim") &&
      mounted.includes(other.metadata.name ?? "") &&
      (other.metadata.namespace ?? appNamespace) === (namespace ?? appNamespace) &&
      words(valueAt(other, ["spec", "accessModes"])).every((mode) => mode.startsWith("ReadWriteOnce")),
  );
}

/**
 * Chooses `Recreate` if a claim fits only one node. In a rolling update, a new pod on another node would wait for it
 * for ever.
 */
export function withStrategyForClaims(workload: ResolvedWorkload): ResolvedWorkload {
  const { spec } = workload;
  const isPatched = entriesOf(spec.patches).some(([, patch]) => valueAt(patch, ["spec", "strategy"]) !== undefined);
  if (typeOf(spec) !== "Deployment" || spec.strategy || isPatched || hasSeveral(spec)) return workload;
  return mountsClaimForOneNode(workload) ? { ...workload, spec: { ...spec, strategy: "Recreate" } } : workload;
}

/** The resources that the autoscaler watches, each with its target in percent of the request. */
export function targetsOf({ cpu, memory, metrics }: NonNullable<Spec["autoscale"]>): [string, number][] {
  const aims = { cpu: cpu ?? (memory || metrics?.length ? undefined : 80), memory };
  return Object.entries(aims).flatMap(([name, percent]): [string, number][] => (percent ? [[name, percent]] : []));
}

export function spreadOf({ name, spec, app }: ResolvedWorkload): V1TopologySpreadConstraint[] | undefined {
  if (!hasSeveral(spec)) return undefined;
  // Any constraint turns off the scheduler's default spread over zones, so that one has to be restated.
  return ["kubernetes.io/hostname", "topology.kubernetes.io/zone"].map((topologyKey) => ({
    maxSkew: 1,
    topologyKey,
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: { matchLabels: selectorLabelsOf(name, app) },
    // Spreads each revision by itself, so that pods which a rollout is about to remove do not count.
    matchLabelKeys: typeOf(spec) === "Deployment" ? ["pod-template-hash"] : undefined,
  }));
}

export function budgetOf({ name, spec, app }: ResolvedWorkload): KubeObject[] {
  if (!hasSeveral(spec)) return [];
  // With these, a node can be drained even if the workload is scaled to one or has a crashing pod.
  const budget = { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow" };
  const selector = { matchLabels: selectorLabelsOf(name, app) };
  return [object("policy/v1", "PodDisruptionBudget", name, { spec: { ...budget, selector } })];
}

export function autoscalerOf({ name, spec }: Workload): KubeObject[] {
  if (!spec.autoscale) return [];
  const { min = 1, max, metrics = [], behavior } = spec.autoscale;
  const ofResources = targetsOf(spec.autoscale).map(([resource, averageUtilization]) => ({
    type: "Resource",
    resource: { name: resource, target: { type: "Utilization", averageUtilization } },
  }));
  const autoscaler = {
    scaleTargetRef: { apiVersion: "apps/v1", kind: typeOf(spec), name },
    minReplicas: min,
    maxReplicas: max,
    metrics: [...ofResources, ...metrics],
    behavior,
  };
  return [object("autoscaling/v2", "HorizontalPodAutoscaler", name, { spec: autoscaler })];
}
