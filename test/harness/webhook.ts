import { join } from "node:path";
import { NODE_FLAGS } from "../../plugin/system/deployment.ts";
import { probeWebhook } from "../../plugin/system/probe.ts";
import type { Access } from "./access.ts";
import { repoPath } from "./files.ts";
import { freePort } from "./ports.ts";
import { type Running, start } from "./processes.ts";

/** The label of a namespace that the webhook serves. */
export const SERVED_NAMESPACE = { "kubectl-app.dev/defaults": "enabled" };

export interface Replica extends Running {
  port: number;
  /** The body of `/readyz`, `/healthz` or `/metrics`. */
  read(path: string): Promise<string>;
  /** The sum of the samples whose line starts with this. */
  metric(prefix: string): Promise<number>;
  ready(): Promise<void>;
}

interface ReplicaOptions {
  args?: string[];
  port?: number;
  /** Where the API server calls, if not at `port`. */
  url?: string;
  /** Another build than this one. */
  dist?: string;
}

/** The built webhook under `--url`, with the Node flags of an install. It does not wait. */
export async function startReplica(access: Access, options: ReplicaOptions = {}): Promise<Replica> {
  const [port, metricsPort] = [options.port ?? (await freePort()), await freePort()];
  const url = options.url ?? `https://127.0.0.1:${port}`;
  const args = [`--url=${url}`, `--port=${port}`, `--metrics-port=${metricsPort}`, ...(options.args ?? [])];
  const bundle = join(options.dist ?? repoPath("dist"), "kubectl-app-webhook.js");
  const running = start(process.execPath, [...NODE_FLAGS, bundle, ...args], { env: access.env });
  const read = async (path: string): Promise<string> => (await fetch(`http://127.0.0.1:${metricsPort}${path}`)).text();
  return Object.assign(running, {
    port,
    read,
    ready: () => running.reaches(async () => (await read("/readyz")) === "ok\n"),
    async metric(prefix: string) {
      const lines = (await read("/metrics")).split("\n").filter((line) => line.startsWith(prefix));
      if (lines.length === 0) throw new Error(`no metric ${prefix}`);
      return lines.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
    },
  });
}

/**
 * Resolves once pods come back mutated. The webhook makes its own CRD, namespaces and configuration, of which a
 * cluster has one: give it a control plane of its own.
 */
export async function serveWebhook(access: Access, options: ReplicaOptions = {}): Promise<Replica> {
  const replica = await startReplica(access, options);
  await replica.ready();
  await replica.reaches(async () => !(await probeWebhook(access.client)).problem);
  return replica;
}
