import { annotationOf, SECURITY_PROFILE, SKIP } from "../../../shared/defaults/pod.ts";
import { groupBy } from "../../../shared/group-by.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { POLICIES } from "../../../shared/kube/resources.ts";
import { repositoryOf } from "../../../shared/policy/image-pattern.ts";
import type { ImageNeeds, Needs } from "../../../shared/policy/needs.ts";
import { PROFILES, type Selector } from "../../../shared/policy/policy.ts";
import { INSTANCE_LABEL } from "../../app/names.ts";
import { nameLabel } from "../../render/namespace-context.ts";
import { selectorOf } from "../../run/labels.ts";
import type { ContainerResult, Result } from "../result.ts";
import { nameOf, runsToCompletion, type Subject } from "../subject.ts";
import { workloadOf } from "./overlay.ts";

/** Labels that differ between one Job, or one version of a pod, and the next. */
const PASSING_LABEL = /(controller-uid|job-name|pod-template-hash|controller-revision-hash)$/;

function podSelectorOf(subject: Subject): Selector | undefined {
  const { object, template } = subject;
  const selector = (!runsToCompletion(subject) && selectorOf(object)) || { matchLabels: template.metadata?.labels };
  // A Workload's file does not say which app it will be applied as.
  const isFromWorkload = workloadOf(object) !== undefined;
  const isLasting = (key: string): boolean => !PASSING_LABEL.test(key) && !(isFromWorkload && key === INSTANCE_LABEL);
  const labels = Object.entries(selector.matchLabels ?? {}).filter(([key]) => isLasting(key));
  if (labels.length === 0 && !selector.matchExpressions) return undefined;
  return { ...selector, matchLabels: Object.fromEntries(labels) };
}

function distinct(list: string[]): string[] | undefined {
  return list.length > 0 ? [...new Set(list)] : undefined;
}

/** A policy goes by image, so containers of one image get all that any of them needs, and the loosest profile. */
function united(all: readonly Needs[]): Needs {
  const copied = all.flatMap(({ writableCopy = [] }) => writableCopy);
  return Object.assign({}, ...all, {
    profile: PROFILES.find((loosest) => all.some(({ profile }) => profile === loosest)),
    writable: distinct(all.flatMap(({ writable = [] }) => writable).filter((path) => !copied.includes(path))),
    writableCopy: distinct(copied),
    capabilities: distinct(all.flatMap(({ capabilities = [] }) => capabilities)),
  });
}

/** A repository alone, so that the entry outlives an upgrade, unless the pod runs two versions of it. */
function entriesOf(containers: readonly ContainerResult[]): ImageNeeds[] {
  const byImage = groupBy(containers, ({ image }) => image);
  const versionsOf = (image: string): number =>
    [...byImage.keys()].filter((other) => repositoryOf(other) === repositoryOf(image)).length;
  return [...byImage].map(([image, group]) => ({
    match: versionsOf(image) > 1 ? image : repositoryOf(image),
    ...united(group.map(({ needs }) => needs)),
  }));
}

/** Where the policy will not do just what the trials did. */
export function policyCaveats({ subject, containers }: Result): string[] {
  const { template } = subject;
  const caveats: string[] = [];
  const own = annotationOf(template, SECURITY_PROFILE)?.trim();
  if (own && containers.some(({ needs }) => needs.profile !== own)) {
    caveats.push(`its pods pick profile ${own} with ${SECURITY_PROFILE}, which wins over the policy; remove that`);
  }
  if (/\b(true|security)\b/.test(annotationOf(template, SKIP) ?? ""))
    caveats.push(`its pods opt out with ${SKIP}; remove that`);
  if (!podSelectorOf(subject))
    caveats.push("its pods have no labels, so the policy selects each pod of the namespace that runs its images");
  for (const [image, group] of groupBy(containers, ({ image }) => image)) {
    if (new Set(group.map(({ needs }) => needs.runAsUser)).size > 1) {
      caveats.push(`its containers of ${image} need different users, which a policy cannot say; use -o patch`);
    }
  }
  return caveats.map((caveat) => `${nameOf(subject)}: ${caveat}`);
}

export function policiesOf(results: readonly Result[], namespace: string): KubeObject[] {
  const namesakes = groupBy(results, ({ workload }) => workload.name);
  return results.map(({ subject, workload: { name, kind }, containers }) => {
    const suffix = (namesakes.get(name)?.length ?? 0) > 1 ? `-${kind.toLowerCase()}` : "";
    const { toolsImage } = subject.context;
    const isCopying = containers.some(({ needs }) => needs.writableCopy);
    const spec = {
      namespaceSelector: { matchLabels: nameLabel(namespace) },
      podSelector: podSelectorOf(subject),
      tools: toolsImage && isCopying ? { image: toolsImage } : undefined,
      images: entriesOf(containers),
    };
    const metadata = { name: `harden-${namespace}-${name}${suffix}` };
    return { apiVersion: POLICIES.apiVersion, kind: POLICIES.kind, metadata, spec };
  });
}
