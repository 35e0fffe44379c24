import type { Path } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { isKind } from "../../shared/kube/objects.ts";

/** A named set of objects: expanded, defaulted, and ready to be planned. */
export interface App {
  name: string;
  /** Holds the app's state, and each namespaced object that names no namespace of its own. */
  namespace: string;
  objects: KubeObject[];
  /** "app.yaml:9:3": where a field of one of its objects stands in the input, if it came from one. */
  locate?(object: KubeObject, path: Path): string | undefined;
}

/** On each object that a Workload expands to: that Workload's name. */
export const WORKLOAD = "kubectl-app.dev/workload";

/** On a `before` Job: the Workloads that wait for it, separated by commas. */
export const GATES = "kubectl-app.dev/gates";

/** On a Secret: how to make the keys that are generated in the cluster and never stored in a revision. */
export const GENERATE = "kubectl-app.dev/generate";

/** "true" on a live object: leave it as it is. */
export const PAUSED = "kubectl-app.dev/paused";

export function isGate(object: KubeObject): boolean {
  return isKind(object, "Job.batch") && object.metadata.annotations?.[GATES] !== undefined;
}

export function isPaused(live: KubeObject): boolean {
  return live.metadata.annotations?.[PAUSED] === "true";
}

/** On a pod template, from `restart` and from `kubectl rollout restart`. */
export const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";
