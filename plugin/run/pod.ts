import { setTimeout as sleep } from "node:timers/promises";
import type { V1ContainerState } from "@kubernetes/client-node";
import { deadlineIn } from "../../shared/duration.ts";
import { type Client, within } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { execInPod } from "../../shared/kube/exec.ts";
import { waitUntilGone } from "../../shared/kube/gone.ts";
import { type KubeObject, refOf } from "../../shared/kube/objects.ts";
import { JOBS, PODS, pathOf } from "../../shared/kube/resources.ts";
import { matchLabelsOf, selectorText } from "../../shared/kube/selector.ts";
import { pollUntil } from "../../shared/poll.ts";
import { Failure } from "../app/errors.ts";
import type { Mask } from "../app/mask.ts";
import { templateOf } from "../app/templates.ts";
import { type Diagnosis, diagnose } from "../health/diagnosis.ts";
import type { LivePod } from "../health/health.ts";
import { podCauses } from "../health/pod-causes.ts";
import { type WaitEvent, waitForReady } from "../health/wait.ts";
import { LEASE_SECONDS, type OneOff, oneOffJob, type Program } from "./job.ts";

// The life of a one-off pod: create it, wait until it runs, keep it alive, and delete it.

const RENEW_EVERY = 5000;
/** How long a renewal may take: longer than the interval, for a busy API server, but well within the lease. */
const TIME_TO_RENEW = 15_000;
const POLL_EVERY = 200;

export interface StartOptions {
  /** For the pod to start, in milliseconds. Zero is for ever. */
  timeout: number;
  signal: AbortSignal;
  mask: Mask;
  /** Gets what holds the pod up, as it is found. */
  onCause(diagnosis: Diagnosis): void;
  warn(text: string): void;
}

/** The container never ran. With no causes, the time ran out while it was still starting. */
export interface NotStarted {
  causes: Diagnosis[];
}

function stateOf(pod: LivePod | undefined, container: string): V1ContainerState {
  return pod?.status?.containerStatuses?.find(({ name }) => name === container)?.state ?? {};
}

function fetchPods(client: Client, job: KubeObject): Promise<LivePod[]> {
  const query = { labelSelector: selectorText(matchLabelsOf(job)) };
  return client.list<LivePod>(pathOf(PODS, job.metadata.namespace), { query });
}

/** Moves the Job's deadline on until the signal aborts. */
async function renewLease(client: Client, { metadata }: KubeObject, signal: AbortSignal): Promise<void> {
  const started = Date.now();
  const path = pathOf(JOBS, metadata.namespace, metadata.name);
  while (await sleep(RENEW_EVERY, true, { signal }).catch(() => false)) {
    const spec = { activeDeadlineSeconds: Math.ceil((Date.now() - started) / 1000) + LEASE_SECONDS };
    await client.patch(path, { spec }, within(TIME_TO_RENEW)).catch(() => {});
  }
}

async function waitForStart(
  cluster: Cluster,
  job: KubeObject,
  container: string,
  { timeout, signal, mask, onCause }: StartOptions,
): Promise<{ pod: LivePod } | NotStarted> {
  let wasTried = false;
  function emit(event: WaitEvent): void {
    if (event.type === "cause" && !wasTried) {
      // A missing program ends the Job at once, and a quick exit is the command's result: neither is a wait to explain.
      const { reason, container: failed } = event.diagnosis;
      if (reason !== "MissingProgram" && !(reason === "Crash" && failed === container)) onCause(event.diagnosis);
    }
    if (event.type !== "health") return;
    const { running, terminated } = stateOf(event.healths[0]?.pods[0], container);
    wasTried ||= Boolean(running ?? terminated) || event.healths[0]?.state !== "progressing";
  }
  const { causes } = await waitForReady(cluster, {
    objects: [{ resource: JOBS, object: job }],
    until: () => wasTried,
    matters: () => true,
    isNew: () => true,
    deadline: deadlineIn(timeout),
    failFast: true,
    signal,
    mask,
    emit,
  });
  const [pod] = await fetchPods(cluster.client, job);
  if (!pod || !wasTried) return { causes };
  const { running, terminated } = stateOf(pod, container);
  // A container that could not be started is also "terminated", with a start time of 1970 or none.
  if (running || new Date(terminated?.startedAt ?? 0).getTime() > 0) return { pod };
  const found = podCauses(pod);
  return { causes: await Promise.all(found.map((cause) => diagnose(cluster.client, refOf(job), cause, mask))) };
}

async function deleteJob(client: Client, job: KubeObject): Promise<void> {
  const { namespace, name } = job.metadata;
  await client.remove(pathOf(JOBS, namespace, name));
  // The garbage collector would do this too, but may be slow to start.
  for (const { metadata } of await fetchPods(client, job)) await client.remove(pathOf(PODS, namespace, metadata.name));
  const grace = templateOf(job)?.spec.terminationGracePeriodSeconds ?? 0;
  const deadline = Date.now() + (grace + LEASE_SECONDS) * 1000;
  const pods = { path: pathOf(PODS, namespace), labelSelector: selectorText(matchLabelsOf(job)) };
  if ((await waitUntilGone(client, [pods], { deadline })).length > 0) throw new Failure("its pod is still terminating");
}

async function wasDeleted(client: Client, { metadata }: LivePod): Promise<boolean> {
  return client.get(pathOf(PODS, metadata.namespace, metadata.name), within(TIME_TO_RENEW)).then(
    (pod) => !pod || pod.metadata.deletionTimestamp !== undefined,
    () => false,
  );
}

/** Starts a one-off pod and hands it to `use`. However that ends, the pod is gone before this returns. */
export async function withOneOffPod(
  cluster: Cluster,
  oneOff: OneOff,
  program: Program,
  options: StartOptions,
  use: (pod: LivePod) => Promise<number>,
): Promise<number | NotStarted> {
  const { client } = cluster;
  options.signal.throwIfAborted();
  const job = await client.create(pathOf(JOBS, oneOff.workload.metadata.namespace), oneOffJob(oneOff, program));
  const done = new AbortController();
  void renewLease(client, job, done.signal);
  try {
    const start = await waitForStart(cluster, job, oneOff.container, options);
    // The timeout is for the start alone.
    client.timing.deadline = Number.POSITIVE_INFINITY;
    if (!("pod" in start)) return start;
    const code = await use(start.pod);
    if (code !== 0 && (await wasDeleted(client, start.pod))) {
      const silence = `the cluster does that after ${LEASE_SECONDS} s without word from this command`;
      options.warn(`pod ${start.pod.metadata.name} was deleted while it ran; ${silence}`);
    }
    return code;
  } finally {
    done.abort();
    await deleteJob(client, job).catch((error) =>
      options.warn(`job/${job.metadata.name} is left for the cluster to delete: ${messageOf(error)}`),
    );
  }
}

/** Waits for the container alone: the pod's other containers may never end. */
export async function waitForExitCode(
  client: Client,
  { metadata }: LivePod,
  container: string,
  signal: AbortSignal,
): Promise<number> {
  async function readExitCode(): Promise<number | undefined> {
    const pod = await client.get<LivePod>(pathOf(PODS, metadata.namespace, metadata.name));
    const { terminated } = stateOf(pod, container);
    if (terminated || (pod && pod.status?.phase !== "Failed")) return terminated?.exitCode;
    const cause = pod?.status?.message ?? "it was deleted";
    throw new Failure(`pod ${metadata.name} was stopped before its command ended: ${cause}`);
  }
  return pollUntil(readExitCode, { every: POLL_EVERY, signal });
}

/** The exit code that a shell gives for a missing program. */
export const NOT_FOUND = 127;
const TIME_TO_ASK = 10_000;

/** Asks the container's shell whether the program is missing. False if the shell cannot be asked. */
export async function lacksProgram(
  { connection }: Cluster,
  { metadata }: LivePod,
  container: string,
  program: string,
  interruption: AbortSignal,
): Promise<boolean> {
  const { namespace = "", name: pod = "" } = metadata;
  const command = ["sh", "-c", `command -v "$1" || exit ${NOT_FOUND}`, "sh", program];
  const signal = AbortSignal.any([interruption, AbortSignal.timeout(TIME_TO_ASK)]);
  const result = await execInPod(connection, { namespace, pod, container, command, signal }).catch(() => undefined);
  return result?.exitCode === NOT_FOUND;
}
