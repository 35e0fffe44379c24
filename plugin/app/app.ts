import type { Path } from "../../shared/json.ts";
import { isKind, type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { inputErrorOf } from "./errors.ts";
import { isHook } from "./hooks.ts";
import type { Restrictions } from "./restrictions.ts";

/** A named set of objects: expanded, defaulted, and ready to be planned. */
export interface App {
  name: string;
  /** Holds the app's state, and each namespaced object that names no namespace of its own. */
  namespace: string;
  objects: KubeObject[];
  restrictions?: Restrictions;
  /** "app.yaml:9:3": where a field of one of its objects stands in the input, if it came from one. */
  locate?(object: KubeObject, path: Path): string | undefined;
}

/** On each object that a Workload expands to: that Workload's name. */
export const WORKLOAD = "kubectl-app.dev/workload";

/** On a template that `harden -o patch` changed: each field that it set in a `securityContext`, as [was, is]. */
export const PATCHED = "kubectl-app.dev/patched";

/** On a `before` Job: the Workloads that wait for it, separated by commas. */
export const BLOCKS = "kubectl-app.dev/gates";

/** On a Secret: how to make the keys that are generated in the cluster and never stored in a revision. */
export const GENERATE = "kubectl-app.dev/generate";

/** "true" on a live object: leave it as it is. */
export const PAUSED = "kubectl-app.dev/paused";

export function isBeforeJob(object: KubeObject): boolean {
  return isKind(object, "Job.batch") && object.metadata.annotations?.[BLOCKS] !== undefined;
}

export function isPaused(live: KubeObject): boolean {
  return live.metadata.annotations?.[PAUSED] === "true";
}

/** On a pod template, from `restart` and from `kubectl rollout restart`. */
export const RESTARTED_AT = "kubectl.kubernetes.io/restartedAt";

/** A key of one of the app's Secrets whose `fromEnv` variable is not set. */
export interface UnsetVariable {
  variable: string;
  secret: string;
  namespace?: string;
  key: string;
  /** The error to report if no live value can be used in its place. */
  problem: string;
}

/** An object of the app, and the place in the input that it comes from. */
export interface Located {
  object: KubeObject;
  locate(path?: Path): string;
}

/** The `keyOf` of an object of the input, which is in `namespace` unless it names another. */
export function identityOf(object: KubeObject, namespace: string): string {
  return keyOf({ ...refOf(object), namespace: object.metadata.namespace || namespace });
}

/** The inventory tracks objects by name, so each needs a name that no other of its kind has. */
export function requireDistinctNames(objects: Located[], namespace: string): void {
  const seen = new Map<string, Located>();
  const problems = objects.flatMap((located) => {
    const { kind, metadata } = located.object;
    if (!metadata.name) {
      const reason = metadata.generateName ? "generateName cannot be applied; " : "";
      return `${located.locate(["metadata", "generateName"])}: this ${kind} has no name: ${reason}set metadata.name`;
    }
    // Charts often give one name to the hooks of different events.
    if (isHook(located.object)) return [];
    const identity = identityOf(located.object, namespace);
    const first = seen.get(identity);
    if (!first) seen.set(identity, located);
    const at = (each: Located): string => each.locate(["metadata", "name"]);
    return first
      ? `${at(located)}: ${kind} ${metadata.name} is also given at ${at(first)}; remove or rename one, or annotate it kubectl-app.dev/overlay: "true"`
      : [];
  });
  if (problems.length > 0) throw inputErrorOf(problems);
}
