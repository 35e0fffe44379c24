import { randomBytes } from "node:crypto";
import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { literally } from "../../shared/defaults/pod.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject, type Labels } from "../../shared/kube/objects.ts";
import { DISRUPTION_BUDGETS, NETWORK_POLICIES, pathOf, SERVICES } from "../../shared/kube/resources.ts";
import { Failure } from "../app/errors.ts";
import { oneOffPodSpec } from "../app/one-off-pod.ts";
import { mountedClaims, type PodTemplate, templateOf } from "../app/templates.ts";
import type { Watched } from "../health/watch.ts";
import { type CopyLabels, labelsOfCopy } from "./labels.ts";
import { chooseContainer, fetchRunningPods } from "./targets.ts";

/** On a one-off Job and its pod: the workload that it is a copy of. */
export const RUN_OF = "kubectl-app.dev/run-of";

/** While the command runs, it keeps the Job's deadline this far ahead. If it is killed, the cluster deletes the Job. */
export const LEASE_SECONDS = 30;

/** Keeps a container up by the shell's built-in commands alone: it reads input that never comes. */
const IDLE = ["sh", "-c", "trap exit TERM; read _"];

/** What the Job controller adds to a Job's own template. */
const JOB_LABELS = /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/;

export interface OneOff {
  workload: KubeObject;
  container: string;
  labels: CopyLabels;
  /** Where the workload's claims are attached, which may be possible on one node only. */
  node?: string;
}

/** What the container runs: the workload's own program, a command in its place, or nothing while we exec into it. */
export type Program = "own" | "idle" | string[];

function labelsToCopy(workload: KubeObject): Labels {
  const labels = templateOf(workload)?.metadata?.labels ?? {};
  return Object.fromEntries(Object.entries(labels).filter(([key]) => !JOB_LABELS.test(key)));
}

export function claimsOf(workload: KubeObject): string[] {
  const { volumes = [] } = oneOffPodSpec((templateOf(workload) as PodTemplate).spec, { workload });
  return volumes.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
}

export async function planOneOff(cluster: Cluster, watched: Watched, container?: string): Promise<OneOff> {
  const workload = watched.object;
  if (isKind(workload, "Pod")) throw new Failure(`${workload.metadata.name} is a bare pod; use kubectl app exec`);
  const { name } = chooseContainer(templateOf(workload) as PodTemplate, container);
  const claims = claimsOf(workload);
  const { namespace } = workload.metadata;
  const [services, policies = [], budgets = [], pods] = await Promise.all([
    cluster.client.list(pathOf(SERVICES, namespace)),
    cluster.client.list(pathOf(NETWORK_POLICIES, namespace)).catch(ignoring(403)),
    cluster.client.list(pathOf(DISRUPTION_BUDGETS, namespace)).catch(ignoring(403)),
    claims.length > 0 ? fetchRunningPods(cluster, watched) : [],
  ]);
  const holder = pods.find((pod) => claims.every((claim) => mountedClaims(pod).includes(claim)));
  const [own, selecting] = [labelsToCopy(workload), [workload, ...services, ...policies]];
  // If no labels keep the pod out of every disruption budget, it runs all the same.
  const labels = labelsOfCopy(own, [...selecting, ...budgets]) ?? labelsOfCopy(own, selecting);
  if (!labels) throw new Failure(`${workload.metadata.name} would select a one-off pod, whatever its labels`);
  return { workload, container: name, labels, node: holder?.spec?.nodeName };
}

function withProgram(container: V1Container, program: Program): V1Container {
  // Probes, hooks and ports are dropped: they are for a server, which here is not started or gets no traffic.
  const { livenessProbe, readinessProbe, startupProbe, lifecycle, ports, ...rest } = container;
  if (program === "own") return rest;
  if (program === "idle") return { ...rest, command: IDLE, args: undefined, stdin: true, tty: false };
  return { ...rest, command: literally(program), args: undefined };
}

function withoutHostPorts(container: V1Container): V1Container {
  return { ...container, ports: container.ports?.map(({ hostPort, ...port }) => port) };
}

/** A Job with one pod like the workload's own, which no Service, budget or autoscaler counts among them. */
export function oneOffJob({ workload, container, labels, node }: OneOff, program: Program): KubeObject {
  const { metadata, spec } = templateOf(workload) as PodTemplate;
  const name = (workload.metadata.name ?? "").slice(0, 45).replace(/\W+$/, "");
  const copy: V1PodSpec = {
    ...spec,
    // Spread and anti-affinity keep replicas apart, and this pod is not a replica.
    topologySpreadConstraints: undefined,
    affinity: spec.affinity && { ...spec.affinity, podAntiAffinity: undefined },
    initContainers: spec.initContainers?.map(withoutHostPorts),
    containers: spec.containers.map((one) =>
      one.name === container ? withProgram(one, program) : withoutHostPorts(one),
    ),
  };
  // An idle pod has no work to finish, so a sidecar that ignores SIGTERM need not be waited for.
  const gracePeriod = program === "idle" ? 1 : undefined;
  const template: PodTemplate = {
    metadata: { labels: { ...labels.kept, [RUN_OF]: name }, annotations: metadata?.annotations },
    spec: oneOffPodSpec(copy, { restartPolicy: "Never", gracePeriod, workload, node }),
  };
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    // With generateName, a create that is sent again after a lost reply would run the program twice.
    metadata: {
      name: `${name}-run-${randomBytes(3).toString("hex")}`,
      namespace: workload.metadata.namespace,
      labels: { [RUN_OF]: name },
    },
    spec: { backoffLimit: 0, activeDeadlineSeconds: LEASE_SECONDS, ttlSecondsAfterFinished: LEASE_SECONDS, template },
  };
}
