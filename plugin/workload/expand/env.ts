import type { V1EnvFromSource, V1EnvVar, V1EnvVarSource } from "@kubernetes/client-node";
import type { ContainerSpec, Variable } from "../schema/container.ts";
import { entriesOf } from "../workload.ts";

function sourceOf({ secret, configMap, field, resource, divisor, optional }: Variable): V1EnvVarSource {
  if (field) return { fieldRef: { fieldPath: field } };
  if (resource) return { resourceFieldRef: { resource, divisor: divisor?.toString() } };
  const [name = "", key = ""] = (secret ?? configMap ?? "").split("/");
  return { [secret ? "secretKeyRef" : "configMapKeyRef"]: { name, key, optional } };
}

/** In the order written, but each after those it uses: Kubernetes expands `$(NAME)` only from earlier ones. */
export function envOf({ env }: ContainerSpec): V1EnvVar[] {
  const waiting = new Map(entriesOf(env));
  const ordered: V1EnvVar[] = [];
  function add(name: string): void {
    const value = waiting.get(name);
    if (value === undefined) return;
    waiting.delete(name);
    if (typeof value === "string") for (const [, used] of value.matchAll(/\$\$|\$\(([^()]+)\)/g)) add(used ?? "");
    ordered.push(typeof value === "string" ? { name, value } : { name, valueFrom: sourceOf(value) });
  }
  for (const name of waiting.keys()) add(name);
  return ordered;
}

export function envFromOf({ envFrom = [] }: ContainerSpec): V1EnvFromSource[] {
  return envFrom.map(({ secret, configMap, prefix, optional }) => ({
    prefix,
    [secret ? "secretRef" : "configMapRef"]: { name: secret ?? configMap, optional },
  }));
}
