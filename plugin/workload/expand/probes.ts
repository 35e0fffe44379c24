import type { V1Container, V1Probe } from "@kubernetes/client-node";
import type { Health } from "../schema/container.ts";
import { entriesOf } from "../workload.ts";
import { unlessEmpty } from "./object.ts";
import { findPort, type Port } from "./ports.ts";

function handlerOf({ http, port, scheme, headers, tcp, grpc, exec }: Health, ports: Port[]): V1Probe | undefined {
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
export function probesOf(health: Health | false | undefined, ports: Port[]): Partial<V1Container> {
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
