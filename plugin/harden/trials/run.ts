import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, createClient } from "../../../shared/kube/client.ts";
import type { Cluster } from "../../../shared/kube/cluster.ts";
import { ApiError } from "../../../shared/kube/errors.ts";
import { type ExecResult, execInPod } from "../../../shared/kube/exec.ts";
import { informerKey, startInformer } from "../../../shared/kube/informer.ts";
import { parseRejection } from "../../../shared/kube/messages.ts";
import type { KubeObject, Metadata } from "../../../shared/kube/objects.ts";
import { CONFIG_MAPS, PODS, pathOf } from "../../../shared/kube/resources.ts";
import { Failure } from "../../app/errors.ts";
import type { PodTemplate } from "../../app/templates.ts";
import type { Pod } from "../../health/health.ts";
import { RUN_LABEL, removeLeftovers, removeRun, signOfLife } from "./clean-up.ts";

/** One use of `harden` in one namespace. All that it makes belongs to a ConfigMap, and goes with it. */
export interface Run {
  name: string;
  namespace: string;
  client: Client;
  /** For an object of this run. */
  metadata(name: string): Metadata;
  /** Waits for room, and resolves with the pod's name. A refusal is an `ApiError`. */
  createPod(workload: string, pod: PodTemplate, signal: AbortSignal): Promise<string>;
  /** As last seen; `undefined` before it is first seen, and once it is gone. */
  pod(name: string): Pod | undefined;
  /** Whether one of its pods has a node, and will make room when it ends. */
  isUsingRoom(): boolean;
  exec(pod: string, container: string, command: string[], signal: AbortSignal): Promise<ExecResult>;
  /** Resolves when the pod is gone. */
  deletePod(name: string): Promise<void>;
  close(): Promise<void>;
}

const MOST_PODS = 20;
const RENEW_EVERY = 10_000;
/** A quota goes on counting a pod for a moment after it is gone. */
const QUOTA_LAG = 10_000;
const LONGEST_DELETE = 60_000;
export const POLL = 200;

function isOverQuota(error: unknown): error is ApiError {
  return error instanceof ApiError && parseRejection(error.message).type.startsWith("quota");
}

export async function openRun({ connection, namespace }: Cluster): Promise<Run> {
  // Pod Security's warnings about trial pods are not the user's business, so this client drops them.
  const client = createClient(connection);
  await removeLeftovers(client, namespace);
  const name = `harden-${randomBytes(3).toString("hex")}`;
  const labels = { [RUN_LABEL]: name };
  const holder = { host: hostname(), pid: process.pid };
  const owner = await client
    .create<KubeObject>(pathOf(CONFIG_MAPS, namespace), {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name, labels },
      ...signOfLife(holder),
    })
    .catch((error: unknown) => {
      throw error instanceof ApiError
        ? new Failure(`cannot start trials in namespace ${namespace}: ${error.message}`)
        : error;
    });
  const renew = (): void => void client.patch(pathOf(CONFIG_MAPS, namespace, name), signOfLife(holder)).catch(() => {});
  const timer = setInterval(renew, RENEW_EVERY).unref();
  const watching = new AbortController();
  const query = { labelSelector: `${RUN_LABEL}=${name}` };
  const informer = startInformer<Pod, Pod>(client, pathOf(PODS, namespace), {
    signal: watching.signal,
    query,
    keep: (pod) => pod,
  });
  // A policy may forbid a pod that has no owner, and no ReplicaSet adopts one that has a controller.
  const ownerReferences = [
    { apiVersion: "v1", kind: "ConfigMap", name, uid: owner.metadata.uid ?? "", controller: true },
  ];
  const metadata = (name: string): Metadata => ({ name, namespace, labels, ownerReferences });
  const pod = (name: string): Pod | undefined => informer.items.get(informerKey({ namespace, name }));
  const active = new Set<string>();
  let made = 0;
  let freedAt = Date.now();

  async function createPod(workload: string, template: PodTemplate, signal: AbortSignal): Promise<string> {
    const podName = `${name}-${workload.slice(0, 40).replace(/[^a-z0-9]+/g, "-")}-${++made}`;
    const own = { ...template.metadata, ...metadata(podName), labels: { ...template.metadata?.labels, ...labels } };
    for (; ; await sleep(5 * POLL, undefined, { signal })) {
      if (active.size >= MOST_PODS) continue;
      active.add(podName);
      try {
        await client.create(pathOf(PODS, namespace), {
          apiVersion: "v1",
          kind: "Pod",
          metadata: own,
          spec: template.spec,
        });
        return podName;
      } catch (error) {
        active.delete(podName);
        if (!isOverQuota(error)) throw error;
        const mayFreeUp = informer.items.size > 0 || Date.now() < freedAt + QUOTA_LAG;
        if (!mayFreeUp) throw new Failure(`a quota refuses its trial pods: ${parseRejection(error.message).detail}`);
      }
    }
  }

  async function deletePod(podName: string): Promise<void> {
    await client.remove(pathOf(PODS, namespace, podName));
    const deadline = Date.now() + LONGEST_DELETE;
    do await sleep(POLL);
    while (pod(podName) && Date.now() < deadline);
    active.delete(podName);
    freedAt = Date.now();
  }

  return {
    name,
    namespace,
    client,
    metadata,
    createPod,
    pod,
    isUsingRoom: () => [...informer.items.values()].some(({ spec }) => spec?.nodeName),
    exec: (pod, container, command, signal) => execInPod(connection, { namespace, pod, container, command, signal }),
    deletePod,
    async close(): Promise<void> {
      clearInterval(timer);
      watching.abort();
      await removeRun(client, namespace, name);
      await removeLeftovers(client, namespace);
    },
  };
}
