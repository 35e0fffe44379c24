import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { containersOf } from "../../shared/defaults/pod.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { execInPod } from "../../shared/kube/exec.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import {
  CLAIMS,
  DISRUPTION_BUDGETS,
  NETWORK_POLICIES,
  pathOf,
  type Resource,
  SERVICES,
} from "../../shared/kube/resources.ts";
import { repositoryOf } from "../../shared/policy/image-pattern.ts";
import { selects } from "../../shared/policy/match.ts";
import { controllerOf, customResources, WORKLOAD_RESOURCES } from "../audit/workloads.ts";
import type { LivePod } from "../health/health.ts";
import { statusesOf } from "../health/pod-causes.ts";
import { createdAt } from "../health/snapshot.ts";
import { selectorOf } from "../run/labels.ts";
import { Log } from "./logs.ts";
import { Lines } from "./scripts/lines.ts";
import { OBSERVE, observerArguments, parseObservation, scratchMountsOf } from "./scripts/observe.ts";
import type { ContainerFacts } from "./search/container.ts";
import type { Unread } from "./search/trial.ts";
import { nameOf, type Subject } from "./subject.ts";

/** A namespace as it is today. */
export interface LiveNamespace {
  cluster: Cluster;
  /** As `listNamespace` gives them. */
  objects: readonly KubeObject[];
  /** How long one script in a pod may take, in milliseconds. */
  timeout: number;
  signal: AbortSignal;
}

const PODS_AT_ONCE = 4;

/** The namespace's workloads, pods and claims, and the objects that select pods by label. */
export async function listNamespace(cluster: Cluster): Promise<KubeObject[]> {
  const list = (resource: Resource): Promise<KubeObject[]> => cluster.client.list(pathOf(resource, cluster.namespace));
  const builtIn = [...WORKLOAD_RESOURCES, CLAIMS, SERVICES, DISRUPTION_BUDGETS, NETWORK_POLICIES].map(list);
  // The role `edit` may list a custom kind only if that kind's operator has granted it.
  const custom = customResources(cluster).then((all) => Promise.all(all.map((it) => list(it).catch(ignoring(403)))));
  return (await Promise.all([...builtIn, custom])).flat(2).filter((object) => object !== undefined);
}

/** The workload's pods that run, the oldest first. */
export function runningPods(subject: Subject, objects: readonly KubeObject[]): LivePod[] {
  const isNamesake = (object: KubeObject): boolean => nameOf({ object }) === nameOf(subject);
  const namesake = objects.find(isNamesake);
  const selector = namesake && selectorOf(namesake);
  // A Job's pods often have all the labels that a Deployment selects.
  const isOwn = (pod: LivePod): boolean => (controllerOf(pod)?.kind === "Job") === (namesake?.kind === "Job");
  return objects
    .filter((object): object is LivePod => isKind(object, "Pod"))
    .filter((pod) => isNamesake(pod) || (selector && selects(selector, pod.metadata.labels) && isOwn(pod)))
    .filter((pod) => pod.status?.phase === "Running" && !pod.metadata.deletionTimestamp)
    .sort((a, b) => createdAt(a) - createdAt(b));
}

/** The script's output, which is empty if the container has no shell. `undefined` if it could not be run to its end. */
export async function readFrom(
  pod: LivePod,
  container: string,
  script: string,
  words: string[],
  live: LiveNamespace,
): Promise<string | undefined> {
  const { connection, namespace } = live.cluster;
  const signal = AbortSignal.any([live.signal, AbortSignal.timeout(live.timeout)]);
  const command = ["sh", "-c", script, "sh", ...words];
  const request = { namespace, pod: pod.metadata.name ?? "", container, command, signal };
  const result = await execInPod(connection, request).catch(() => live.signal.throwIfAborted());
  return result?.stdout;
}

/** The pod's container of the same name and image repository, whatever its tag. */
function namesakeIn({ spec }: LivePod, { name, image = "" }: V1Container): V1Container | undefined {
  const containers = spec ? containersOf(spec) : [];
  return containers.find((other) => other.name === name && repositoryOf(other.image ?? "") === repositoryOf(image));
}

type Findings = ContainerFacts["live"];

const NOTHING: Findings = { observations: [], denials: [], unread: [] };

function unread(container: string, what: string, isPartial: boolean): Findings {
  const item: Unread = { container, what, isPartial };
  return { ...NOTHING, unread: [item] };
}

/** Whether the pod runs the container as the workload's author wrote it, rather than locked down or in another version. */
function isAsWritten(container: V1Container, { template }: Subject, running: V1Container, { spec }: LivePod): boolean {
  const identity = ({ image, securityContext }: V1Container, pod?: V1PodSpec): string =>
    [
      image,
      securityContext?.runAsUser ?? pod?.securityContext?.runAsUser,
      securityContext?.readOnlyRootFilesystem,
    ].join();
  return identity(container, template.spec) === identity(running, spec);
}

async function observe(container: V1Container, subject: Subject, pod: LivePod, live: LiveNamespace): Promise<Findings> {
  const { name } = container;
  const running = namesakeIn(pod, container);
  if (!running || !pod.spec || !statusesOf(pod).some((it) => it.name === name && it.state?.running)) return NOTHING;
  const output = await readFrom(pod, name, OBSERVE, observerArguments(running, pod.spec), live);
  const whole = parseObservation(output ?? "", scratchMountsOf(name, pod.spec));
  if (whole) {
    // A pod that is locked down, or runs another version, still shows which paths get written. Its user and processes
    // may differ.
    const traces = { ...whole, processes: [], places: [], reads: [], switches: [], homes: [] };
    const other = running.image === container.image ? traces : { ...traces, ports: [], named: [] };
    return { ...NOTHING, observations: [isAsWritten(container, subject, running, pod) ? whole : other] };
  }
  if (output === undefined || new Lines(output).hasBegun)
    return unread(name, `all the files and processes of pod ${pod.metadata.name}`, true);
  return unread(name, "its live pods, as its image lacks a shell or its usual programs", false);
}

/** The denials in the log of a container that is locked down already. In any other, no security setting caused them. */
export async function readDenials(container: V1Container, pod: LivePod, live: LiveNamespace): Promise<Findings> {
  const { name } = container;
  const security = namesakeIn(pod, container)?.securityContext;
  if (!security?.runAsNonRoot && !security?.readOnlyRootFilesystem) return NOTHING;
  const { client, namespace } = live.cluster;
  const hasRestarted = statusesOf(pod).some((status) => status.name === name && status.restartCount > 0);
  const logs = (hasRestarted ? [true, false] : [false]).map(async (previous) => {
    const log = new Log(client, { namespace, pod: pod.metadata.name, container: name });
    const isRead = await log.read(previous, live.signal).then(
      () => log.isWhole,
      () => live.signal.throwIfAborted(),
    );
    return { log, isRead };
  });
  const all = await Promise.all(logs);
  const missing = all.every(({ isRead }) => isRead)
    ? NOTHING
    : unread(name, `all the log of pod ${pod.metadata.name}`, true);
  return { ...missing, denials: all.flatMap(({ log }) => [...log.denials.values()]) };
}

export function mergeFindings(all: readonly Findings[]): Findings {
  return {
    observations: all.flatMap(({ observations }) => observations),
    denials: all.flatMap(({ denials }) => denials),
    unread: all.flatMap((each) => each.unread),
  };
}

/** What each of the workload's running pods shows of a container. It runs only commands that read. */
export async function readLiveFindings(
  container: V1Container,
  subject: Subject,
  live: LiveNamespace,
): Promise<Findings> {
  const read = async (pod: LivePod): Promise<Findings> =>
    mergeFindings(await Promise.all([observe(container, subject, pod, live), readDenials(container, pod, live)]));
  return mergeFindings(await pLimit(PODS_AT_ONCE).map(runningPods(subject, live.objects), read));
}
