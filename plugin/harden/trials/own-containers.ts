import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { Draft } from "../../../shared/defaults/draft.ts";
import { inject } from "../../../shared/defaults/inject.ts";
import { mayRelyOnAnyuid } from "../../../shared/defaults/openshift.ts";
import { containersOf, items } from "../../../shared/defaults/pod.ts";
import { policiesFor } from "../../../shared/defaults/settings.ts";
import { mergePolicies } from "../../../shared/policy/merge.ts";
import { DEFAULT_TOOLS_IMAGE } from "../../../shared/policy/needs.ts";
import { Failure } from "../../app/errors.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { nameOf, type Subject } from "../subject.ts";
import { TOOLS } from "./tools.ts";

// The containers that `harden` adds to a pod. They run the tools image.

type Own = Pick<V1Container, "command" | "volumeMounts" | "securityContext">;

function toolsImageFor({ template, context }: Subject): string {
  return context.toolsImage ?? mergePolicies(policiesFor(template, context)).toolsImage?.value ?? DEFAULT_TOOLS_IMAGE;
}

/** Adds an init container at the front, locked down like those that the defaults add. */
export function withInitContainer(pod: PodTemplate, own: Own & { name: string }, subject: Subject): PodTemplate {
  const draft = new Draft(pod, subject.context);
  // The defaults have been applied, so a pod that still lacks a seccomp profile may be one that OpenShift refuses with
  // one.
  draft.avoidsSeccomp = mayRelyOnAnyuid(pod.spec, false, subject.context);
  const securityContext = { readOnlyRootFilesystem: true, ...own.securityContext };
  const container = { ...own, image: toolsImageFor(subject), securityContext };
  const injection = { container, index: 0, size: { cpu: "10m", memory: "32Mi" }, why: { reason: "a trial needs it" } };
  if (!inject(draft, injection, subject.context))
    throw new Failure(`cannot try ${nameOf(subject)}: ${draft.decisions.at(-1)?.reason}`);
  // Sized like the main container, it fits every quota and LimitRange, and the pod takes no more of a node.
  const { metadata, spec } = draft.node;
  const [added, ...others] = items(spec.initContainers);
  const resources = spec.containers[0]?.resources;
  return { metadata, spec: { ...spec, initContainers: [{ ...(added as V1Container), resources }, ...others] } };
}

/** A pod of one such container, which runs where the workload's pods would and has nothing else of theirs. */
export function toolsPod(own: Own, subject: Subject): V1PodSpec {
  const { containers, nodeSelector, tolerations, affinity, imagePullSecrets } = subject.template.spec;
  const sized = { spec: { containers: [{ name: "main", resources: containers[0]?.resources }] } };
  const { spec } = withInitContainer(sized, { ...own, name: TOOLS }, subject);
  return {
    nodeSelector,
    tolerations,
    affinity: affinity?.nodeAffinity ? { nodeAffinity: affinity.nodeAffinity } : undefined,
    imagePullSecrets,
    automountServiceAccountToken: false,
    restartPolicy: "Never",
    terminationGracePeriodSeconds: 1,
    containers: containersOf(spec).slice(0, 1),
  };
}
