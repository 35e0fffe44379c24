import { randomBytes } from "node:crypto";
import type { V1Container, V1Volume } from "@kubernetes/client-node";
import { literally } from "../../shared/defaults/pod.ts";
import { valueAt } from "../../shared/json.ts";
import type { KubeObject, Labels } from "../../shared/kube/objects.ts";
import { claimTemplateNames, type PodTemplate, templateOf } from "../app/templates.ts";
import type { CopyLabels } from "./labels.ts";

/** On a one-off Job and its pod: the workload that it is a copy of. */
export const RUN_OF = "kubectl-app.dev/run-of";

/** The Job's deadline is always this far ahead while we live. If we are killed, the cluster ends and deletes it. */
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

export function labelsToCopy(workload: KubeObject): Labels {
  const labels = templateOf(workload)?.metadata?.labels ?? {};
  return Object.fromEntries(Object.entries(labels).filter(([key]) => !JOB_LABELS.test(key)));
}

/** The template's volumes, and for a StatefulSet the claims of its first pod. */
export function volumesOf(workload: KubeObject): V1Volume[] {
  const claims = claimTemplateNames(workload);
  const firstPod = `${workload.metadata.name}-${valueAt(workload, ["spec", "ordinals", "start"]) ?? 0}`;
  return [
    ...(templateOf(workload)?.spec.volumes ?? []).filter(({ name }) => !claims.includes(name)),
    ...claims.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${firstPod}` } })),
  ];
}

function withProgram(container: V1Container, program: Program): V1Container {
  // Probes and hooks are about a server that is not started here, or that gets no traffic.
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
  const template: PodTemplate = {
    metadata: { labels: { ...labels.kept, [RUN_OF]: name }, annotations: metadata?.annotations },
    spec: {
      ...spec,
      restartPolicy: "Never",
      // An idle pod has no work to finish, so a sidecar that ignores SIGTERM need not be waited for.
      terminationGracePeriodSeconds: program === "idle" ? 1 : spec.terminationGracePeriodSeconds,
      nodeName: node ?? spec.nodeName,
      // These keep replicas apart, and this pod is not one.
      topologySpreadConstraints: undefined,
      affinity: spec.affinity && { ...spec.affinity, podAntiAffinity: undefined },
      initContainers: spec.initContainers?.map(withoutHostPorts),
      containers: spec.containers.map((one) =>
        one.name === container ? withProgram(one, program) : withoutHostPorts(one),
      ),
      volumes: volumesOf(workload),
    },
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
