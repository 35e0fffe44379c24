import { randomBytes } from "node:crypto";
import { hostname } from "node:os";
import type { V1PodSpec } from "@kubernetes/client-node";
import { createClient } from "../../../shared/kube/client.ts";
import type { Cluster } from "../../../shared/kube/cluster.ts";
import { ApiError, ignoring } from "../../../shared/kube/errors.ts";
import { waitUntilGone } from "../../../shared/kube/gone.ts";
import { type Informer, informerKey, startInformer } from "../../../shared/kube/informer.ts";
import { parseRejection } from "../../../shared/kube/messages.ts";
import type { KubeObject, Metadata } from "../../../shared/kube/objects.ts";
import { CONFIG_MAPS, JOBS, PODS, pathOf, SECRETS, SERVICE_ACCOUNTS } from "../../../shared/kube/resources.ts";
import { pollUntil } from "../../../shared/poll.ts";
import { Failure } from "../../app/errors.ts";
import type { PodTemplate } from "../../app/templates.ts";
import type { LivePod } from "../../health/health.ts";
import { expiringJob, secondsToExpiry } from "./expiry.ts";

/**
 * The label on every object of a run. Its value is the run's name, which is also that of the ConfigMap that owns them.
 */
export const RUN_LABEL = "kubectl-app.dev/trial";

export const POLL = 200;
const MOST_PODS = 20;
const RENEW_EVERY = 10_000;
/** A run that has not renewed its ConfigMap for this long was killed. The margin allows for clocks that differ. */
const SILENCE = 120_000;
/** A quota goes on counting a pod for a moment after it is gone. */
const QUOTA_LAG = 10_000;
const LONGEST_DELETE = 60_000;

/** The content of a run's ConfigMap, which it renews while it lives. */
function signOfLife(): { data: Record<string, string> } {
  return { data: { host: hostname(), pid: String(process.pid), renewed: new Date().toISOString() } };
}

function isProcessAlive(pid: number): boolean {
  try {
    // Signal 0 only asks whether there is such a process.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== "ESRCH";
  }
}

function isAbandoned({ metadata, data }: KubeObject): boolean {
  if (metadata.name !== metadata.labels?.[RUN_LABEL]) return false;
  const { host, pid, renewed = "" } = (data ?? {}) as Record<string, string | undefined>;
  return Date.now() - Date.parse(renewed) > SILENCE || (host === hostname() && !isProcessAlive(Number(pid)));
}

/** Resolves when the run's pods are gone. Its own ConfigMap goes last, so that the next run can finish the job. */
async function removeRun({ client, namespace }: Cluster, run: string): Promise<void> {
  const query = { labelSelector: `${RUN_LABEL}=${run}` };
  const removeAll = (resource: typeof PODS): Promise<boolean> => client.remove(pathOf(resource, namespace), { query });
  await Promise.all([PODS, SECRETS, SERVICE_ACCOUNTS].map(removeAll));
  await waitUntilGone(client, [{ path: pathOf(PODS, namespace), ...query }], { deadline: Date.now() + LONGEST_DELETE });
  await removeAll(CONFIG_MAPS);
  await client.remove(pathOf(JOBS, namespace, run)).catch(ignoring(403));
}

/** Removes what killed runs have left, and nothing of a run that is still going. */
async function removeLeftovers(cluster: Cluster): Promise<void> {
  const { client, namespace } = cluster;
  const found = await client.list(pathOf(CONFIG_MAPS, namespace), { query: { labelSelector: RUN_LABEL } });
  await Promise.all(found.filter(isAbandoned).map(({ metadata }) => removeRun(cluster, metadata.name ?? "")));
}

/** One invocation of `harden` in one namespace. A ConfigMap owns all that it creates, so deleting that cleans up. */
export class TrialRun {
  private readonly pods: Informer<LivePod>;
  private readonly watching = new AbortController();
  private readonly renewing: NodeJS.Timeout;
  private readonly active = new Set<string>();
  private made = 0;
  private freedAt = Date.now();
  /** Resolves with the time at which the Job that ends the run was made. */
  private expiring: Promise<number> | undefined;

  constructor(
    readonly cluster: Cluster,
    readonly name: string,
    private readonly uid: string,
  ) {
    const { client, namespace } = cluster;
    this.renewing = setInterval(() => void this.renew().catch(() => {}), RENEW_EVERY).unref();
    const watch = { signal: this.watching.signal, query: { labelSelector: `${RUN_LABEL}=${name}` } };
    this.pods = startInformer(client, pathOf(PODS, namespace), { ...watch, keep: (pod: LivePod) => pod });
  }

  private async renew(): Promise<void> {
    const { client, namespace } = this.cluster;
    await client.patch(pathOf(CONFIG_MAPS, namespace, this.name), signOfLife());
    if (!this.expiring) return;
    const spec = { activeDeadlineSeconds: secondsToExpiry(await this.expiring) };
    await client.patch(pathOf(JOBS, namespace, this.name), { spec });
  }

  /**
   * Has the cluster delete this run's objects soon after it stops renewing. `spec` is any pod that the namespace
   * admits.
   */
  async expireWhenSilent(spec: V1PodSpec): Promise<void> {
    const { client, namespace } = this.cluster;
    const create = async (): Promise<number> => {
      const madeAt = Date.now();
      const job = await client.create(
        pathOf(JOBS, namespace),
        expiringJob(this.name, { [RUN_LABEL]: this.name }, spec),
      );
      const ownerReferences = [
        { apiVersion: JOBS.apiVersion, kind: JOBS.kind, name: this.name, uid: job.metadata.uid },
      ];
      await client.patch(pathOf(CONFIG_MAPS, namespace, this.name), { metadata: { ownerReferences } });
      return madeAt;
    };
    this.expiring ??= create().catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
      throw new Failure(`no Secret was copied, as the Job that would remove the copies is refused: ${error.message}`);
    });
    await this.expiring;
  }

  /** The metadata for an object that this run owns. */
  metadata(name: string, labels: Metadata["labels"] = {}): Metadata {
    // A policy may forbid a pod that has no owner, and no ReplicaSet adopts one that has a controller.
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: this.name, uid: this.uid, controller: true }];
    return { name, namespace: this.cluster.namespace, labels: { ...labels, [RUN_LABEL]: this.name }, ownerReferences };
  }

  /** As last seen; `undefined` before it is first seen, and once it is gone. */
  pod(name: string): LivePod | undefined {
    return this.pods.items.get(informerKey({ namespace: this.cluster.namespace, name }));
  }

  /** Whether one of the run's pods is on a node, and so will free resources when it ends. */
  isUsingRoom(): boolean {
    return [...this.pods.items.values()].some(({ spec }) => spec?.nodeName);
  }

  /** Waits for room, and resolves with the pod's name. A refusal is an `ApiError`. */
  async createPod(workload: string, { metadata, spec }: PodTemplate, signal: AbortSignal): Promise<string> {
    const { client, namespace } = this.cluster;
    const name = `${this.name}-${workload.slice(0, 40).replace(/[^a-z0-9]+/g, "-")}-${++this.made}`;
    const own = { ...metadata, ...this.metadata(name, metadata?.labels) };
    const create = async (): Promise<boolean> => {
      if (this.active.size >= MOST_PODS) return false;
      this.active.add(name);
      try {
        await client.create(pathOf(PODS, namespace), { apiVersion: "v1", kind: "Pod", metadata: own, spec });
        return true;
      } catch (error) {
        this.active.delete(name);
        const rejection = error instanceof ApiError ? parseRejection(error.message) : undefined;
        if (!rejection?.type.startsWith("quota")) throw error;
        const mayFreeUp = this.pods.items.size > 0 || Date.now() < this.freedAt + QUOTA_LAG;
        if (!mayFreeUp) throw new Failure(`a quota refuses its trial pods: ${rejection.detail}`);
        return false;
      }
    };
    await pollUntil(create, { every: 5 * POLL, signal });
    return name;
  }

  /** Resolves when the pod is gone. */
  async deletePod(name: string): Promise<void> {
    const { client, namespace } = this.cluster;
    const path = pathOf(PODS, namespace, name);
    await client.remove(path);
    await waitUntilGone(client, [{ path }], { deadline: Date.now() + LONGEST_DELETE });
    this.active.delete(name);
    this.freedAt = Date.now();
  }

  async close(): Promise<void> {
    clearInterval(this.renewing);
    this.watching.abort();
    await removeRun(this.cluster, this.name);
    await removeLeftovers(this.cluster);
  }
}

export async function openRun(given: Cluster): Promise<TrialRun> {
  // Pod Security's warnings about trial pods are not the user's business, so this client drops them.
  const cluster = { ...given, client: createClient(given.connection) };
  const { client, namespace } = cluster;
  await removeLeftovers(cluster);
  const name = `harden-${randomBytes(3).toString("hex")}`;
  const owner = { apiVersion: "v1", kind: "ConfigMap", metadata: { name, labels: { [RUN_LABEL]: name } } };
  try {
    const { metadata } = await client.create<KubeObject>(pathOf(CONFIG_MAPS, namespace), { ...owner, ...signOfLife() });
    return new TrialRun(cluster, name, metadata.uid ?? "");
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    throw new Failure(`cannot start trials in namespace ${namespace}: ${error.message}`);
  }
}
