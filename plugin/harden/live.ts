import type { V1Container, V1VolumeMount } from "@kubernetes/client-node";
import { containersOf, items } from "../../shared/defaults/pod.ts";
import { findVolume } from "../../shared/defaults/volumes.ts";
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
import { selects } from "../../shared/policy/match.ts";
import { customResources, WORKLOAD_RESOURCES } from "../audit/workloads.ts";
import type { Pod } from "../health/health.ts";
import { createdAt } from "../health/snapshot.ts";
import { selectorOf } from "../run/labels.ts";
import type { Data } from "./search/data.ts";
import { realPath } from "./search/directories.ts";
import type { Known } from "./search/facts.ts";
import type { Observation } from "./search/trial.ts";
import { nameOf, type Subject, writableOutsideVolumes } from "./subject.ts";
import { LIST_OWNERS, OBSERVE, parseObservation, parseOwners } from "./trials/scripts.ts";
import { observerArguments } from "./trials/tools.ts";

const READ_TIMEOUT = 60_000;

/** A namespace as it is today. */
export interface Live {
  cluster: Cluster;
  /** As `listNamespace` gives them. */
  objects: readonly KubeObject[];
  signal: AbortSignal;
}

/** Its workloads, pods and claims, and all that picks pods by their labels. */
export async function listNamespace(cluster: Cluster): Promise<KubeObject[]> {
  const list = (resource: Resource): Promise<KubeObject[]> => cluster.client.list(pathOf(resource, cluster.namespace));
  const builtIn = [...WORKLOAD_RESOURCES, CLAIMS, SERVICES, DISRUPTION_BUDGETS, NETWORK_POLICIES].map(list);
  // The role `edit` covers a custom kind only if its maker has said so.
  const custom = customResources(cluster).then((all) => Promise.all(all.map((it) => list(it).catch(ignoring(403)))));
  return (await Promise.all([...builtIn, custom])).flat(2).filter((object) => object !== undefined);
}

/** The oldest first, since it has had the most time to write. */
function runningPods(subject: Subject, { objects }: Live): Pod[] {
  const isNamesake = (object: KubeObject): boolean => nameOf({ object }) === nameOf(subject);
  const namesake = objects.find(isNamesake);
  const selector = namesake && selectorOf(namesake);
  return objects
    .filter((object): object is Pod => isKind(object, "Pod"))
    .filter((pod) => isNamesake(pod) || (selector && selects(selector, pod.metadata.labels)))
    .filter((pod) => pod.status?.phase === "Running" && !pod.metadata.deletionTimestamp)
    .sort((a, b) => createdAt(a) - createdAt(b));
}

/** Empty if the container has no shell, is not running, or may not be entered. */
async function readFrom(pod: Pod, container: string, script: string, words: string[], live: Live): Promise<string> {
  const { connection, namespace } = live.cluster;
  const signal = AbortSignal.any([live.signal, AbortSignal.timeout(READ_TIMEOUT)]);
  const command = ["sh", "-c", script, "sh", ...words];
  const request = { namespace, pod: pod.metadata.name ?? "", container, command, signal };
  const result = await execInPod(connection, request).catch(() => live.signal.throwIfAborted());
  return result?.stdout ?? "";
}

function containersIn({ spec }: Pod): V1Container[] {
  return spec ? containersOf(spec) : [];
}

async function observe({ name, image }: V1Container, [pod]: Pod[], live: Live): Promise<Observation[]> {
  const running = pod && containersIn(pod).find((other) => other.name === name && other.image === image);
  const observation = running && parseObservation(await readFrom(pod, name, OBSERVE, observerArguments(running), live));
  return observation ? [observation] : [];
}

/** An init container has ended, so its data is read through any container that mounts the same. */
async function readOwners({ name, subPath }: V1VolumeMount, pod: Pod, live: Live): Promise<Data["owners"]> {
  for (const container of containersIn(pod).reverse()) {
    const mount = items(container.volumeMounts).find((other) => other.name === name && other.subPath === subPath);
    const owners = mount && parseOwners(await readFrom(pod, container.name, LIST_OWNERS, [mount.mountPath], live));
    if (owners) return owners;
  }
  return "unknown";
}

function isYetToBeMade(volume: string, { object, template, context }: Subject, { objects }: Live): boolean {
  const claims = objects.filter((it) => isKind(it, CLAIMS.kind)).map(({ metadata }) => metadata.name ?? "");
  if (context.claimTemplates?.includes(volume)) {
    return !claims.some((claim) => claim.replace(/-\d+$/, "") === `${volume}-${object.metadata.name}`);
  }
  const { persistentVolumeClaim, ephemeral } = findVolume(template.spec, volume) ?? {};
  return persistentVolumeClaim ? !claims.includes(persistentVolumeClaim.claimName) : Boolean(ephemeral);
}

async function readData(container: V1Container, subject: Subject, pods: Pod[], live: Live): Promise<Data[]> {
  const outside = writableOutsideVolumes(subject);
  const { fsGroup, supplementalGroups } = subject.template.spec.securityContext ?? {};
  const groups = [...(supplementalGroups ?? []), ...(typeof fsGroup === "number" ? [fsGroup] : [])];
  const mounts = items(container.volumeMounts).filter(({ name }) => outside.includes(name));
  const all = mounts.map(async (mount): Promise<Data[]> => {
    // Each pod of a StatefulSet has a claim of its own.
    const holders = subject.context.claimTemplates?.includes(mount.name) ? pods : pods.slice(0, 1);
    const read = await Promise.all(holders.map((pod) => readOwners(mount, pod, live)));
    const unread = isYetToBeMade(mount.name, subject, live) ? "none" : "unknown";
    const common = { volume: mount.name, groups, hasFsGroup: typeof fsGroup === "number" };
    return read.length > 0 ? read.map((owners) => ({ ...common, owners })) : [{ ...common, owners: unread }];
  });
  return (await Promise.all(all)).flat();
}

/** What the spec says of each container, and what its live pods show. It runs only commands that read. */
export function readKnown(subject: Subject, live: Live): Promise<Known[]> {
  const { spec } = subject.template;
  const pods = runningPods(subject, live);
  return Promise.all(
    containersOf(spec).map(async (container) => ({
      name: container.name,
      image: container.image ?? "",
      fixedUser: container.securityContext?.runAsUser ?? spec.securityContext?.runAsUser ?? undefined,
      declaredPorts: items(container.ports).map(({ containerPort }) => containerPort),
      mounts: items(container.volumeMounts).map(({ mountPath }) => realPath(mountPath)),
      data: await readData(container, subject, pods, live),
      live: await observe(container, pods, live),
    })),
  );
}
