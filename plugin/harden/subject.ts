import type { V1Container, V1PodSpec, V1Volume } from "@kubernetes/client-node";
import type { Context } from "../../shared/defaults/context.ts";
import { annotationOf, containersOf, isSet, isSidecar, items } from "../../shared/defaults/pod.ts";
import { runsOnWindows } from "../../shared/defaults/windows.ts";
import { isKind, type KubeObject, labelOf, refOf } from "../../shared/kube/objects.ts";
import type { Needs } from "../../shared/policy/needs.ts";
import { API_TOKEN_PATH, API_TOKEN_VOLUMES } from "../../shared/policy/policy.ts";
import { type TemplateAt, templatesIn } from "../app/custom-templates.ts";
import type { PodTemplate } from "../app/templates.ts";
import type { Contexts } from "../render/contexts.ts";
import { withoutResult } from "./outputs/unpatched.ts";
import type { Grant } from "./search/need.ts";

/** A workload to harden. */
export interface Subject {
  object: KubeObject;
  /** As its author wrote it. */
  template: PodTemplate;
  context: Context;
  /** The commands that show that it does its job, by container. */
  checks: Map<string, string[]>;
  /** The needs that each container runs on today, or that an earlier result gave its image. */
  inForce: Map<string, Needs>;
  /** By container, the kinds of need that it cannot be given. The search finds what works without them. */
  unavailable?: ReadonlyMap<string, readonly Grant["field"][]>;
  /** Its pod as a chart renders it with the values of a result. That one pod is tried, and nothing is searched for. */
  rendered?: PodTemplate;
}

/** A live Pod without the node and the token volume that the cluster gave it. Its copies get their own. */
function unadmitted({ metadata, spec }: PodTemplate): PodTemplate {
  const copy = structuredClone({ ...spec, nodeName: undefined });
  copy.volumes = copy.volumes?.filter(({ name }) => !name.startsWith(API_TOKEN_VOLUMES));
  for (const container of containersOf(copy)) {
    container.volumeMounts = container.volumeMounts?.filter(
      ({ name, mountPath }) => !(name.startsWith(API_TOKEN_VOLUMES) && mountPath === API_TOKEN_PATH),
    );
  }
  return { metadata: { labels: metadata?.labels, annotations: metadata?.annotations }, spec: copy };
}

export function subjectOf(object: KubeObject, checks: Subject["checks"], contexts: Contexts): Subject {
  const at = templatesIn(object)[0] as TemplateAt;
  const isLivePod = isKind(object, "Pod") && object.metadata.uid !== undefined;
  const { template, needs } = withoutResult(isLivePod ? unadmitted(at.template) : at.template);
  return { object, template, context: contexts.of(object, at), checks, inForce: new Map(Object.entries(needs)) };
}

export function nameOf({ object }: Pick<Subject, "object">): string {
  return labelOf(refOf(object));
}

export function runsToCompletion({ object, template }: Pick<Subject, "object" | "template">): boolean {
  return object.kind.endsWith("Job") || (template.spec.restartPolicy ?? "Always") !== "Always";
}

/** The names of the author's containers, init containers first. */
export function containerNames({ template }: Pick<Subject, "template">): string[] {
  return containersOf(template.spec).map(({ name }) => name);
}

/** The containers that keep running, so that a command can be run in them. */
export function lastingContainers(subject: Pick<Subject, "object" | "template">): V1Container[] {
  const { initContainers, containers } = subject.template.spec;
  return runsToCompletion(subject) ? [] : [...items(initContainers).filter(isSidecar), ...items(containers)];
}

/** How a trial can tell that the container works: by the user's check, or by running to completion. */
export function testOf(subject: Subject, container: string): "check" | "completion" | undefined {
  if (!lastingContainers(subject).some(({ name }) => name === container)) return "completion";
  return subject.checks.has(container) ? "check" : undefined;
}

/** The one that kubectl would pick. */
export function mainContainer(template: PodTemplate): string {
  const names = items(template.spec.containers).map(({ name }) => name);
  const chosen = annotationOf(template, "kubectl.kubernetes.io/default-container");
  return names.find((name) => name === chosen) ?? names[0] ?? "";
}

const POD_LOCAL = ["emptyDir", "configMap", "secret", "projected", "downwardAPI", "image"];

function isReadOnly(volume: V1Volume, spec: V1PodSpec): boolean {
  const mounts = containersOf(spec).flatMap(({ volumeMounts }) => items(volumeMounts));
  const isDeclared = Object.values(volume).some((source) => source?.readOnly === true);
  return isDeclared || mounts.every(({ name, readOnly }) => name !== volume.name || readOnly);
}

/** The names of the volumes in which a pod could write something that is kept outside it. */
export function writableOutsideVolumes({ template: { spec }, context }: Subject): string[] {
  const isOutside = (volume: V1Volume): boolean =>
    Object.entries(volume).some(([type, source]) => type !== "name" && isSet(source) && !POD_LOCAL.includes(type));
  const outside = items(spec.volumes).filter((volume) => isOutside(volume) && !isReadOnly(volume, spec));
  return [...new Set([...outside.map(({ name }) => name), ...(context.claimTemplates ?? [])])];
}

/** Why no copy of this pod can safely be run. */
export function whyUnsafe({ spec }: PodTemplate): string | undefined {
  const shared = (["hostNetwork", "hostPID", "hostIPC"] as const).find((field) => spec[field]);
  if (shared) return `it has ${shared}, so a trial could disturb the node`;
  if (runsOnWindows(spec)) return "it runs on Windows";
  if (items(spec.containers).length === 0) return "it has no containers";
  for (const { name, securityContext, volumeDevices } of containersOf(spec)) {
    if (securityContext?.privileged) return `container ${name} is privileged, so a trial could disturb the node`;
    if (items(volumeDevices).length > 0) return `container ${name} takes a block device, for which there is no scratch`;
  }
  return undefined;
}
