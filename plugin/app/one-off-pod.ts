import type { V1Container, V1PodSpec, V1Volume } from "@kubernetes/client-node";
import { containersOf, isSidecar, items } from "../../shared/defaults/pod.ts";
import { valueAt } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { claimTemplateNames } from "./templates.ts";

/** How a one-off pod differs from its template. What is left out stays as the template has it. */
interface Differences {
  /** Holds for every container but the sidecars. */
  restartPolicy?: "Always" | "OnFailure" | "Never";
  /** In seconds. It is raised to the sleep of a start hook, which the program may depend on. */
  gracePeriod?: number;
  /** The template's object. A StatefulSet's claim templates become the claims of its first pod. */
  workload?: KubeObject;
  node?: string;
}

function withClaims(spec: V1PodSpec, workload: KubeObject): V1PodSpec {
  const claims = claimTemplateNames(workload);
  const firstPod = `${workload.metadata.name}-${valueAt(workload, ["spec", "ordinals", "start"]) ?? 0}`;
  const volumes: V1Volume[] = [
    ...items(spec.volumes).filter(({ name }) => !claims.includes(name)),
    ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${firstPod}` } })),
  ];
  return { ...spec, volumes };
}

function mapContainers(spec: V1PodSpec, change: (container: V1Container, isInit: boolean) => V1Container): V1PodSpec {
  return {
    ...spec,
    initContainers: spec.initContainers?.map((container) => change(container, true)),
    containers: spec.containers.map((container) => change(container, false)),
  };
}

function withRestartPolicy(spec: V1PodSpec, restartPolicy: string): V1PodSpec {
  return mapContainers({ ...spec, restartPolicy }, ({ restartPolicyRules, ...container }, isInit) => ({
    ...container,
    restartPolicy: isInit && isSidecar(container) ? "Always" : undefined,
    // A resize may not restart a container of a pod that never restarts.
    resizePolicy: restartPolicy === "Never" ? undefined : container.resizePolicy,
  }));
}

/** No hook may sleep for longer than the grace period. A stop hook sleeps to drain traffic, and this pod gets none. */
function withGracePeriod(spec: V1PodSpec, wanted: number): V1PodSpec {
  const startSleeps = containersOf(spec).map(({ lifecycle }) => lifecycle?.postStart?.sleep?.seconds ?? 0);
  const seconds = Math.max(wanted, ...startSleeps);
  return mapContainers({ ...spec, terminationGracePeriodSeconds: seconds }, (container) => {
    const { preStop, ...lifecycle } = container.lifecycle ?? {};
    return (preStop?.sleep?.seconds ?? 0) > seconds ? { ...container, lifecycle } : container;
  });
}

/** The spec of a single pod that is copied from a template, outside its controller. It is valid if the template is. */
export function oneOffPodSpec(template: V1PodSpec, differences: Differences): V1PodSpec {
  const { restartPolicy, gracePeriod, workload, node } = differences;
  // A live pod may have these, but none may be created with them.
  let spec: V1PodSpec = { ...template, ephemeralContainers: undefined };
  // A pod that has its node may not wait to be scheduled.
  if (node) spec = { ...spec, nodeName: node, schedulingGates: undefined };
  if (workload) spec = withClaims(spec, workload);
  if (restartPolicy) spec = withRestartPolicy(spec, restartPolicy);
  return gracePeriod === undefined ? spec : withGracePeriod(spec, gracePeriod);
}
