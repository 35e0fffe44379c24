import type { V1Container, V1EnvFromSource, V1EnvVar, V1EnvVarSource, V1Probe } from "@kubernetes/client-node";
import { merge } from "../../input/merge.ts";
import type { ContainerSpec, HealthSpec, Variable } from "../schema/container.ts";
import { entriesOf, unlessEmpty } from "../workload.ts";
import { findPort, type Port, portsOf } from "./network.ts";
import type { VolumeAndMount } from "./volumes.ts";

function sourceOf({ secret, configMap, field, resource, divisor, optional }: Variable): V1EnvVarSource {
  if (field) return { fieldRef: { fieldPath: field } };
  if (resource) return { resourceFieldRef: { resource, divisor: divisor?.toString() } };
  const [name = "", key = ""] = (secret ?? configMap ?? "").split("/");
  return { [secret ? "secretKeyRef" : "configMapKeyRef"]: { name, key, optional } };
}

/** In the order written, but each after those it uses: Kubernetes expands `$(NAME)` only from earlier ones. */
function envOf({ env }: ContainerSpec): V1EnvVar[] {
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

function envFromOf({ envFrom = [] }: ContainerSpec): V1EnvFromSource[] {
  return envFrom.map(({ secret, configMap, prefix, optional }) => ({
    prefix,
    [secret ? "secretRef" : "configMapRef"]: { name: secret ?? configMap, optional },
  }));
}

function quantities(amounts: object): Record<string, string> | undefined {
  return unlessEmpty(Object.fromEntries(Object.entries(amounts).map(([name, amount]) => [name, String(amount)])));
}

/** The short form sets both request and limit, except for CPU, which can be shared when it runs short. */
export function resourcesOf({ resources }: ContainerSpec): V1Container["resources"] {
  const { requests, limits, ...short } = resources ?? {};
  const { cpu: _, ...limited } = short;
  return unlessEmpty({
    requests: quantities({ ...short, ...requests }),
    limits: quantities({ ...limited, ...limits }),
  });
}

function handlerOf({ http, port, scheme, headers, tcp, grpc, exec }: HealthSpec, ports: Port[]): V1Probe | undefined {
  if (exec) return { exec: { command: exec } };
  // A gRPC probe takes no port name.
  if (grpc) return { grpc: { port: typeof grpc === "number" ? grpc : (findPort(ports, grpc)?.port ?? 0) } };
  const target = tcp ?? port ?? findPort(ports)?.name;
  if (target === undefined) return undefined;
  if (http === undefined) return { tcpSocket: { port: target } };
  const httpHeaders = unlessEmpty(entriesOf(headers).map(([name, value]) => ({ name, value })));
  return { httpGet: { path: http, port: target, scheme, httpHeaders } };
}

/** Liveness is opt-in: when a dependency is slow, it restarts every replica at once. */
function probesOf(health: HealthSpec | false | undefined, ports: Port[]): Partial<V1Container> {
  const handler = health && handlerOf(health, ports);
  if (!handler) return {};
  const { live, port, scheme, headers, periodSeconds = 5, timeoutSeconds = 3, startupSeconds = 600 } = health;
  const liveness = typeof live === "object" ? handlerOf({ port, scheme, headers, ...live }, ports) : live && handler;
  return {
    startupProbe: { ...handler, periodSeconds: 1, timeoutSeconds, failureThreshold: startupSeconds },
    readinessProbe: { ...handler, periodSeconds, timeoutSeconds, failureThreshold: 3 },
    livenessProbe: liveness ? { ...liveness, periodSeconds, timeoutSeconds, failureThreshold: 6 } : undefined,
  };
}

export function containerOf(
  name: string,
  spec: ContainerSpec,
  mounts: VolumeAndMount[],
  more: Partial<V1Container>,
): V1Container {
  const ports = portsOf(spec);
  const container: V1Container = {
    name,
    image: spec.image,
    command: spec.command,
    args: spec.args,
    ports: unlessEmpty(ports.map(({ name, port, protocol }) => ({ name, containerPort: port, protocol }))),
    env: unlessEmpty(envOf(spec)),
    envFrom: unlessEmpty(envFromOf(spec)),
    resources: resourcesOf(spec),
    volumeMounts: unlessEmpty(mounts.map(({ volume, ...mount }) => ({ name: volume.name, ...mount }))),
    ...probesOf(spec.health, ports),
    ...more,
  };
  return merge(container, spec.container);
}
