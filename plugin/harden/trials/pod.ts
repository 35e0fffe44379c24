import type { V1Container, V1PodSpec, V1Probe } from "@kubernetes/client-node";
import { containersOf, isSidecar, items, literally, SKIP, words } from "../../../shared/defaults/pod.ts";
import { oneOffPodSpec } from "../../app/one-off-pod.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { asWritten, lockedDown, needsByContainer, withToken } from "../locked-down.ts";
import { observerArguments } from "../scripts/observe.ts";
import { SURVEY } from "../scripts/survey.ts";
import type { Candidate } from "../search/trial.ts";
import { containerNames, lastingContainers, runsToCompletion, type Subject } from "../subject.ts";
import type { Blueprint } from "./blueprint.ts";
import { withInitContainer } from "./own-containers.ts";
import { hookWrapper, INSTALL_TOOLS, observingWrapper, restartProbe, TOOLS, TOOLS_PATH, withTools } from "./tools.ts";
import { withScratch } from "./volumes.ts";

const seconds = (milliseconds: number): number => Math.ceil(milliseconds / 1000);

/** The grace period of a container without a stop hook, in seconds. One with a hook keeps its author's. */
const TIME_TO_STOP = 5;
const DEFAULT_GRACE_PERIOD = 30;

function surveying(container: V1Container): V1Container {
  const { name, image, imagePullPolicy, workingDir, resources, securityContext, lifecycle } = container;
  const hooks = [lifecycle?.postStart, lifecycle?.preStop].flatMap((hook) => words(hook?.exec?.command));
  const text = [...words(container.command), ...words(container.args), ...hooks].join("\n");
  // The kubelet expands the variables in the text as it does in the real command.
  const command = [...literally(withTools(SURVEY)), text];
  const env = items(container.env).filter(({ valueFrom }) => !valueFrom);
  return { name, image, imagePullPolicy, workingDir, resources, securityContext, command, env };
}

/** The same pod, in which each container lists its image's contents in place of running its program. */
function forSurvey(subject: Subject): Subject {
  const { spec, metadata } = subject.template;
  const initContainers = items(spec.initContainers).map(surveying);
  const containers = spec.containers.map(surveying);
  const template = {
    metadata: { labels: metadata?.labels, annotations: { [SKIP]: "init,annotations,mounts" } },
    spec: { ...spec, initContainers, containers, volumes: [], automountServiceAccountToken: false },
  };
  return { ...subject, template };
}

/** The workload's pod under the candidate's settings, before a trial's probes, tools and scratch volumes are added. */
export function podUnder(
  { subject, profile }: Pick<Blueprint, "subject" | "profile">,
  candidate: Candidate,
): PodTemplate {
  if (candidate.type === "control") return asWritten(subject);
  if (candidate.type === "needs") {
    if (subject.rendered) return asWritten({ ...subject, template: subject.rendered });
    const pod = lockedDown(subject, needsByContainer(subject, profile, candidate.needs));
    return candidate.needs.some(({ field }) => field === "token") ? withToken(pod, subject) : pod;
  }
  const survey = forSurvey(subject);
  if (!candidate.isLockedDown) return asWritten(survey);
  const settings = containerNames(subject).map((name) => {
    const runAsUser = subject.inForce.get(name)?.runAsUser || undefined;
    return [name, { profile: "restricted", tighten: true, runAsUser }] as const;
  });
  return lockedDown(survey, Object.fromEntries(settings));
}

/** The probe with no delay and a high failure threshold: the trial decides when to give up, not the kubelet. */
function eager(probe: V1Probe | undefined): V1Probe | undefined {
  if (!probe) return undefined;
  const { exec, httpGet, tcpSocket, grpc } = probe;
  return { exec, httpGet, tcpSocket, grpc, periodSeconds: exec ? 2 : 1, timeoutSeconds: 30, failureThreshold: 3600 };
}

function gracePeriodOf({ lifecycle }: V1Container, { terminationGracePeriodSeconds }: V1PodSpec): number {
  const hasHook = lifecycle?.preStop?.exec ?? lifecycle?.preStop?.httpGet;
  return Math.max(TIME_TO_STOP, hasHook ? (terminationGracePeriodSeconds ?? DEFAULT_GRACE_PERIOD) : 0);
}

/**
 * The trial uses the liveness probe to force a restart, so the author's liveness probe runs as the readiness or startup
 * probe.
 */
function setProbes(container: V1Container, spec: V1PodSpec, settle: number): void {
  const { startupProbe, readinessProbe, livenessProbe } = container;
  container.startupProbe = eager(readinessProbe ? (livenessProbe ?? startupProbe) : startupProbe);
  container.readinessProbe = eager(readinessProbe ?? livenessProbe);
  container.livenessProbe = restartProbe(container.name, seconds(settle), gracePeriodOf(container, spec));
}

function equip(spec: V1PodSpec, { subject, settle }: Blueprint, { type }: Candidate): void {
  const lasting = lastingContainers(subject).map(({ name }) => name);
  for (const container of containersOf(spec)) {
    container.ports = container.ports?.map(({ hostPort: _port, hostIP: _address, ...port }) => port);
    if (!containerNames(subject).includes(container.name)) continue;
    const observer = type === "control" ? observerArguments(container, spec) : undefined;
    container.volumeMounts = [...items(container.volumeMounts), { name: TOOLS, mountPath: TOOLS_PATH }];
    if (type === "survey") continue;
    const hook = container.lifecycle?.preStop?.exec;
    const isSidecarOfJob = items(spec.initContainers).includes(container) && isSidecar(container);
    if (lasting.includes(container.name)) {
      setProbes(container, spec, settle);
      if (hook?.command) hook.command = [...hookWrapper(container.name, observer), ...hook.command];
    } else if (observer && container.command?.length && !isSidecarOfJob) {
      container.command = [...observingWrapper(observer), ...container.command];
    }
  }
  spec.volumes = [...items(spec.volumes), { name: TOOLS, emptyDir: {} }];
}

/**
 * The spec without the fields by which a trial pod could preempt real pods, be kept waiting, or share their DNS names.
 */
function detached(spec: V1PodSpec): V1PodSpec {
  const { priority, priorityClassName, preemptionPolicy, topologySpreadConstraints, ...unranked } = spec;
  const { subdomain, readinessGates, schedulingGates, ...rest } = unranked;
  return { ...rest, affinity: spec.affinity ? { ...spec.affinity, podAntiAffinity: undefined } : undefined };
}

/** The pod for one trial. It has no name or owner yet. */
export function trialPod(blueprint: Blueprint, candidate: Candidate): PodTemplate {
  const { subject, labels, settle, timeout } = blueprint;
  const isSurvey = candidate.type === "survey";
  const defaulted = structuredClone(podUnder(blueprint, candidate));
  const isNew = candidate.type === "needs" && candidate.isOnNewVolume;
  const scratched = isSurvey ? defaulted : withScratch(defaulted, blueprint, isNew);
  equip(scratched.spec, blueprint, candidate);
  const tools = { name: TOOLS, command: INSTALL_TOOLS, volumeMounts: [{ name: TOOLS, mountPath: TOOLS_PATH }] };
  const { metadata, spec } = withInitContainer(scratched, tools, subject);
  const restartPolicy = isSurvey || runsToCompletion(subject) ? "Never" : "Always";
  const timeToStop = Math.max(...containersOf(spec).map((container) => gracePeriodOf(container, spec)));
  return {
    metadata: { labels: labels.kept, annotations: { ...metadata?.annotations, [SKIP]: "true" } },
    spec: {
      ...oneOffPodSpec(detached(spec), { restartPolicy, gracePeriod: 1 }),
      // Enough for two starts, the observation of each, and the stop in between.
      activeDeadlineSeconds: 4 * seconds(timeout) + 2 * seconds(settle) + timeToStop,
    },
  };
}
