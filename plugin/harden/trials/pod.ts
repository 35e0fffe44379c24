import { posix } from "node:path";
import type { V1Container, V1PodSpec, V1Probe, V1Volume } from "@kubernetes/client-node";
import { Draft } from "../../../shared/defaults/draft.ts";
import { inject } from "../../../shared/defaults/inject.ts";
import { containersOf, items, literally, SKIP } from "../../../shared/defaults/pod.ts";
import { policiesFor } from "../../../shared/defaults/settings.ts";
import { mergePolicies } from "../../../shared/policy/merge.ts";
import { DEFAULT_TOOLS_IMAGE } from "../../../shared/policy/needs.ts";
import type { InitContainer, Profile } from "../../../shared/policy/policy.ts";
import { Failure } from "../../app/errors.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { asWritten, lockedDown, settingsFor } from "../locked-down.ts";
import type { Plan } from "../plan.ts";
import type { Data } from "../search/data.ts";
import type { Candidate } from "../search/trial.ts";
import { containerNames, lastingContainers, nameOf, runsToCompletion, type Subject } from "../subject.ts";
import { SURVEY } from "./scripts.ts";
import { INSTALL_TOOLS, observingWrapper, restartProbe, TOOLS_PATH, withTools } from "./tools.ts";

export const TOOLS = "kubectl-app-trial";

export interface TrialOptions {
  profile: Profile;
  /** In milliseconds, as is `timeout`. */
  settle: number;
  /** How long a pod may take to start working. */
  timeout: number;
}

/** All that the trials of one workload go by. */
export interface Blueprint extends Plan, TrialOptions {
  data: readonly Data[];
  /** What the control has shown: the ports that it listened on, and how long it took to work once it ran. */
  yardstick: { ports?: number[]; startUp?: number };
}

const seconds = (milliseconds: number): number => Math.ceil(milliseconds / 1000);

function toolsImageFor({ template, context }: Subject): string {
  return context.toolsImage ?? mergePolicies(policiesFor(template, context)).toolsImage?.value ?? DEFAULT_TOOLS_IMAGE;
}

function surveying(container: V1Container): V1Container {
  const { name, image, imagePullPolicy, workingDir, resources, securityContext } = container;
  const command = literally(withTools(SURVEY));
  const env = items(container.env).filter(({ valueFrom }) => !valueFrom);
  return { name, image, imagePullPolicy, workingDir, resources, securityContext, command, env };
}

/** The same pod, in which each container lists its image's contents in place of running its program. */
function forSurvey(subject: Subject): Subject {
  const { spec, metadata } = subject.template;
  const initContainers = items(spec.initContainers).map(surveying);
  const template = {
    metadata: { labels: metadata?.labels, annotations: { [SKIP]: "init,annotations" } },
    spec: { ...spec, initContainers, containers: spec.containers.map(surveying), volumes: [] },
  };
  return { ...subject, template };
}

function withDefaults({ subject, profile }: Blueprint, candidate: Candidate): PodTemplate {
  if (candidate.type === "needs") return lockedDown(subject, settingsFor(subject, profile, candidate.needs));
  if (candidate.type === "control") return asWritten(subject);
  const survey = forSurvey(subject);
  return candidate.isLockedDown ? lockedDown(survey, settingsFor(survey, "restricted", [])) : asWritten(survey);
}

/** First in the pod, and locked down like any container that the core adds. */
function withInitContainer(pod: PodTemplate, container: InitContainer, subject: Subject): PodTemplate {
  const draft = new Draft(pod, subject.context);
  const injection = { container, index: 0, size: { cpu: "10m", memory: "32Mi" }, why: { reason: "a trial needs it" } };
  if (!inject(draft, injection, subject.context))
    throw new Failure(`cannot try ${nameOf(subject)}: ${draft.decisions.at(-1)?.reason}`);
  // Sized like the main container, it fits every quota and LimitRange, and the pod takes no more of a node.
  const { metadata, spec } = draft.node;
  const [added, ...others] = items(spec.initContainers);
  const resources = spec.containers[0]?.resources;
  return { metadata, spec: { ...spec, initContainers: [{ ...(added as V1Container), resources }, ...others] } };
}

/** A program may insist on owning its data directory, so scratch is given the owner and mode of the live volume. */
function withLikeOwner(pod: PodTemplate, volume: string, { subject, data }: Blueprint): PodTemplate {
  const { owners } = data.find((each) => each.volume === volume) ?? {};
  if (typeof owners !== "object" || owners.top.uid === 0) return pod;
  const { uid, gid, mode } = owners.top;
  const mounts = containersOf(pod.spec).flatMap(({ volumeMounts }) =>
    items(volumeMounts).filter(({ name }) => name === volume),
  );
  for (const mount of mounts) {
    if (mount.subPathExpr) mount.subPathExpr = posix.join("data", mount.subPathExpr);
    else mount.subPath = posix.join("data", mount.subPath ?? "");
  }
  const directories = mounts.map(({ subPath = "data" }) => `/scratch/${subPath}`);
  const container = {
    name: `${TOOLS}-${items(pod.spec.initContainers).length}`,
    image: toolsImageFor(subject),
    command: ["mkdir", "-p", "-m", (mode & 0o777).toString(8), ...literally(directories)],
    volumeMounts: [{ name: volume, mountPath: "/scratch" }],
    securityContext: { runAsUser: uid, runAsGroup: gid, readOnlyRootFilesystem: true },
  };
  return withInitContainer(pod, container, subject);
}

/** Under `fsGroup`, the kubelet changes the owners in a claim unless the claim itself is read-only. */
function untouched(volume: V1Volume): V1Volume {
  const { persistentVolumeClaim: claim } = volume;
  return claim ? { ...volume, persistentVolumeClaim: { ...claim, readOnly: true } } : volume;
}

function withScratch(pod: PodTemplate, blueprint: Blueprint): PodTemplate {
  const replaced = blueprint.scratch;
  const kept = items(pod.spec.volumes).filter(({ name }) => !replaced.includes(name));
  pod.spec.volumes = [...kept.map(untouched), ...replaced.map((name) => ({ name, emptyDir: {} }))];
  return replaced.reduce((changed, volume) => withLikeOwner(changed, volume, blueprint), pod);
}

/** Without the author's delays, and slow to give up: a trial has its own clock. */
function eager(probe: V1Probe | undefined): V1Probe | undefined {
  if (!probe) return undefined;
  const { exec, httpGet, tcpSocket, grpc } = probe;
  return { exec, httpGet, tcpSocket, grpc, periodSeconds: exec ? 2 : 1, timeoutSeconds: 30, failureThreshold: 3600 };
}

/** The liveness probe's place is taken, so that probe has to pass in the place of one that the author left free. */
function setProbes(container: V1Container, settle: number): void {
  const { startupProbe, readinessProbe, livenessProbe } = container;
  container.startupProbe = eager(readinessProbe ? (livenessProbe ?? startupProbe) : startupProbe);
  container.readinessProbe = eager(readinessProbe ?? livenessProbe);
  container.livenessProbe = restartProbe(container.name, seconds(settle));
}

function equip(spec: V1PodSpec, { subject, settle }: Blueprint, { type }: Candidate): void {
  const lasting = lastingContainers(subject).map(({ name }) => name);
  for (const container of containersOf(spec)) {
    container.ports = container.ports?.map(({ hostPort: _port, hostIP: _address, ...port }) => port);
    if (!containerNames(subject).includes(container.name)) continue;
    container.volumeMounts = [...items(container.volumeMounts), { name: TOOLS, mountPath: TOOLS_PATH }];
    if (type === "survey") continue;
    if (lasting.includes(container.name)) setProbes(container, settle);
    else if (type === "control" && container.command?.length && !container.restartPolicy) {
      container.command = [...observingWrapper(container), ...container.command];
    }
  }
  spec.volumes = [...items(spec.volumes), { name: TOOLS, emptyDir: {} }];
}

/** Without what would make it displace real pods, wait for them, or pass for one of them. */
function detached(spec: V1PodSpec): V1PodSpec {
  const { priority, priorityClassName, preemptionPolicy, topologySpreadConstraints, ...unranked } = spec;
  const { subdomain, readinessGates, schedulingGates, ephemeralContainers, ...rest } = unranked;
  return { ...rest, affinity: spec.affinity ? { ...spec.affinity, podAntiAffinity: undefined } : undefined };
}

/** The pod for one trial. It has no name or owner yet. */
export function trialPod(blueprint: Blueprint, candidate: Candidate): PodTemplate {
  const { subject, labels, settle, timeout } = blueprint;
  const isSurvey = candidate.type === "survey";
  const defaulted = structuredClone(withDefaults(blueprint, candidate));
  const scratched = isSurvey ? defaulted : withScratch(defaulted, blueprint);
  equip(scratched.spec, blueprint, candidate);
  const tools = {
    name: TOOLS,
    image: toolsImageFor(subject),
    command: INSTALL_TOOLS,
    volumeMounts: [{ name: TOOLS, mountPath: TOOLS_PATH }],
    securityContext: { readOnlyRootFilesystem: true },
  };
  const { metadata, spec } = withInitContainer(scratched, tools, subject);
  return {
    metadata: { labels: labels.kept, annotations: { ...metadata?.annotations, [SKIP]: "true" } },
    spec: {
      ...detached(spec),
      restartPolicy: isSurvey || runsToCompletion(subject) ? "Never" : "Always",
      terminationGracePeriodSeconds: 1,
      // Two starts, and time to stop in between.
      activeDeadlineSeconds: 2 * seconds(timeout + settle) + 20,
    },
  };
}
