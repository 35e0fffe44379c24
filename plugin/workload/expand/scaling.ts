import type { V1TopologySpreadConstraint } from "@kubernetes/client-node";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import type { Spec } from "../schema/workload.ts";
import { type Surroundings, typeOf, type Workload } from "../workload.ts";
import { object, selectorOf } from "./object.ts";

function hasSeveral({ replicas = 1, autoscale }: Spec): boolean {
  return (autoscale?.max ?? replicas) > 1;
}

/** The resources that the autoscaler watches, each with its aim in percent of the request. */
export function aimsOf({ cpu, memory, metrics }: NonNullable<Spec["autoscale"]>): [string, number][] {
  const aims = { cpu: cpu ?? (memory || metrics?.length ? undefined : 80), memory };
  return Object.entries(aims).flatMap(([name, percent]): [string, number][] => (percent ? [[name, percent]] : []));
}

export function spreadOf({ name, spec }: Workload, { app }: Surroundings): V1TopologySpreadConstraint[] | undefined {
  if (!hasSeveral(spec)) return undefined;
  const constraint = {
    maxSkew: 1,
    topologyKey: "kubernetes.io/hostname",
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: { matchLabels: selectorOf(name, app) },
    // Pods that a rollout is about to remove would otherwise count.
    matchLabelKeys: typeOf(spec) === "Deployment" ? ["pod-template-hash"] : undefined,
  };
  return [constraint];
}

export function budgetOf({ name, spec }: Workload, { app }: Surroundings): KubeObject[] {
  if (!hasSeveral(spec)) return [];
  // Neither a scale to one nor a crashing pod may block a node's drain.
  const budget = { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow" };
  const selector = { matchLabels: selectorOf(name, app) };
  return [object("policy/v1", "PodDisruptionBudget", name, { spec: { ...budget, selector } })];
}

export function autoscalerOf({ name, spec }: Workload): KubeObject[] {
  if (!spec.autoscale) return [];
  const { min = 1, max, metrics = [], behavior } = spec.autoscale;
  const ofResources = aimsOf(spec.autoscale).map(([resource, averageUtilization]) => ({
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
