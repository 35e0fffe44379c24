import { isDeepStrictEqual } from "node:util";
import { needsInForce } from "../../../shared/defaults/needs-in-force.ts";
import { annotationOf, containersOf, SECURITY_PROFILE, SKIP } from "../../../shared/defaults/pod.ts";
import { sortKeys } from "../../../shared/json.ts";
import { groupKind, isKind, type KubeObject, type Ref, refOf } from "../../../shared/kube/objects.ts";
import { POLICIES } from "../../../shared/kube/resources.ts";
import { repositoryOf } from "../../../shared/policy/image-pattern.ts";
import { selects } from "../../../shared/policy/match.ts";
import { NEED_NAMES } from "../../../shared/policy/need-fields.ts";
import type { ImageNeeds, Needs } from "../../../shared/policy/needs.ts";
import type { Policy, PolicySpec } from "../../../shared/policy/policy.ts";
import { templatesIn } from "../../app/custom-templates.ts";
import { isFinished, isMadeByWorkload } from "../../audit/workloads.ts";
import { isPolicy } from "../../input/policies.ts";
import { nameLabel } from "../../render/namespace-context.ts";
import { RUN_OF } from "../../run/job.ts";
import type { Result } from "../result.ts";
import { nameOf } from "../subject.ts";
import { RUN_LABEL } from "../trials/run.ts";
import { inOrder, isEntryFor } from "./entries.ts";
import { earlierPolicy, newName } from "./policy-name.ts";
import { lastingSelector, type Pods, selectorApart } from "./selector.ts";

/** Why the policies do not give a workload the pod that was tried. */
export type Conflict =
  /** Its needs would reach other workloads too, so it gets no policy. */
  | { type: "indistinct"; workload: Ref; others: Ref[] }
  /** Other needs override the result: those of `policies` or, if that is empty, of the pod's annotation. */
  | { type: "overridden"; workload: Ref; container: string; policies: string[]; fields: (keyof Needs)[] };

interface Surroundings {
  namespace: string;
  /** The objects of the namespace and of the input. */
  workloads: readonly KubeObject[];
  /** The objects of `--policy`. */
  given: readonly KubeObject[];
}

function idOf(object: KubeObject): string {
  return `${groupKind(object)}/${object.metadata.name}`;
}

function byText<Item>(textOf: (item: Item) => string): (a: Item, b: Item) => number {
  return (a, b): number => Number(textOf(a) > textOf(b)) - Number(textOf(a) < textOf(b));
}

/** Trial pods and one-off pods are copies of a workload, and no workloads of their own. */
function podsIn(objects: readonly KubeObject[]): Pods[] {
  const isCopy = ({ metadata: { labels } }: KubeObject): boolean => Boolean(labels?.[RUN_LABEL] ?? labels?.[RUN_OF]);
  return objects
    .filter((object) => !isMadeByWorkload(object) && !isCopy(object))
    .sort(byText(idOf))
    .flatMap((object) => templatesIn(object).map(({ template }) => ({ object, template })));
}

/**
 * The other workloads. A finished Job counts, since it may be a hook that runs again, unless this workload is a Job
 * too.
 */
function othersThan({ subject: { object } }: Result, all: readonly Pods[]): Pods[] {
  const isEarlierRun = (other: KubeObject): boolean => isKind(other, groupKind(object)) && isFinished(other);
  return all.filter((other) => idOf(other.object) !== idOf(object) && !isEarlierRun(other.object));
}

/**
 * The policy's `images`. Each matches a repository with any tag, to survive an upgrade. Entries for other containers
 * stay.
 */
function entriesOf({ containers }: Result, earlier: readonly ImageNeeds[] = []): ImageNeeds[] {
  const found = containers.map(({ name, image, needs }) => ({ match: repositoryOf(image), container: name, ...needs }));
  const kept = earlier.filter((entry) => !containers.some((container) => isEntryFor(entry, container)));
  return [...found, ...kept].map((entry) => ({ match: entry.match, container: entry.container, ...inOrder(entry) }));
}

/** What a user has added to an earlier policy, such as accepted risks, stays. */
function specOf(result: Result, namespace: string, others: readonly Pods[], earlier: PolicySpec = {}): PolicySpec {
  const { subject, containers } = result;
  const { namespaceSelector, podSelector, tools, images, ...added } = sortKeys(earlier) as PolicySpec;
  const { toolsImage } = subject.context;
  return {
    namespaceSelector: namespaceSelector ?? { matchLabels: nameLabel(namespace) },
    podSelector: selectorApart(subject, others, podSelector),
    tools: toolsImage && containers.some(({ needs }) => needs.writableCopy) ? { image: toolsImage } : tools,
    images: entriesOf(result, images),
    ...added,
    ...(result.keepsToken && { serviceAccount: { ...added.serviceAccount, automountToken: true } }),
  };
}

/** What must be equal for two containers to share an entry: their needs, and what their proofs claim. */
function substance({ proof, ...needs }: Needs = {}): unknown {
  return [inOrder(needs), proof?.by === "none", proof?.image, proof?.newVolume];
}

/** The other workloads with a container that would get needs which are not its own. */
function wronglyReached(result: Result, spec: PolicySpec, others: readonly Pods[], all: readonly Result[]): Ref[] {
  function isWrong({ object, template }: Pods): boolean {
    if (!selects(spec.podSelector, template.metadata?.labels)) return false;
    const theirs = all.find(({ subject }) => idOf(subject.object) === idOf(object))?.containers;
    return containersOf(template.spec).some((container) => {
      const entry = entriesOf(result).find((each) => isEntryFor(each, container));
      const needs = theirs?.find(({ name }) => name === container.name)?.needs;
      return entry !== undefined && !(needs && isDeepStrictEqual(substance(entry), substance(needs)));
    });
  }
  return [...new Map(others.filter(isWrong).map(({ object }) => [idOf(object), refOf(object)])).values()];
}

function overridden({ subject, workload, containers }: Result, own: string, policies: Policy[]): Conflict[] {
  const template = templatesIn(subject.object)[0]?.template ?? subject.template;
  return containers.flatMap(({ name: container, needs }): Conflict[] => {
    const inForce = needsInForce(template, container, { ...subject.context, policies });
    const [tried, given] = [inOrder(needs), inOrder(inForce.needs)];
    const fields = NEED_NAMES.filter((name) => name !== "proof" && !isDeepStrictEqual(tried[name], given[name]));
    const rivals = inForce.sources.filter((source) => source !== own);
    if (fields.length === 0 || rivals.length === 0) return [];
    return [{ type: "overridden", workload, container, policies: rivals.flatMap((name) => name ?? []), fields }];
  });
}

/** A policy for each result, and those of `given` that none replaces, by name. */
export function policiesOf(
  results: readonly Result[],
  { namespace, workloads, given }: Surroundings,
): { policies: KubeObject[]; conflicts: Conflict[] } {
  const printed = new Map(given.filter(isPolicy).map((object) => [object.metadata.name ?? "", object]));
  const stored = (results[0]?.subject.context.policies ?? []).filter(({ metadata }) => !printed.has(metadata.name));
  const existing = [...[...printed.values()].map((object) => sortKeys(object, null) as Policy), ...stored];
  const inForce = new Map(existing.map((policy) => [policy.metadata.name, policy]));
  const all = podsIn([...workloads, ...results.map(({ subject }) => subject.object)]);
  const hardened = new Set(results.map(({ subject }) => idOf(subject.object)));
  const conflicts: Conflict[] = [];
  const served = new Map<string, Result>();

  for (const result of results.toSorted(byText(({ subject }) => idOf(subject.object)))) {
    const { subject, workload } = result;
    const others = othersThan(result, all);
    const untouched = others.filter(({ object }) => !hardened.has(idOf(object)));
    const reserved = others.map(({ object }) => newName(object, namespace));
    const free = existing.filter(({ metadata: { name } }) => !served.has(name) && !reserved.includes(name));
    const earlier = earlierPolicy(subject, namespace, free, untouched);
    const spec = specOf(result, namespace, others, earlier?.spec);
    const reached = wronglyReached(result, spec, others, results);
    if (reached.length > 0) {
      conflicts.push({ type: "indistinct", workload, others: reached });
      continue;
    }
    const name = earlier?.metadata.name ?? newName(subject.object, namespace);
    const { labels, annotations } = printed.get(name)?.metadata ?? {};
    const metadata = { name, labels, annotations };
    printed.set(name, { apiVersion: POLICIES.apiVersion, kind: POLICIES.kind, metadata, spec });
    inForce.set(name, { metadata, spec });
    served.set(name, result);
  }
  for (const [name, result] of served) conflicts.push(...overridden(result, name, [...inForce.values()]));
  const policies = [...printed.values()].sort(byText(({ metadata }) => metadata.name ?? ""));
  return { policies: [...given.filter((object) => !isPolicy(object)), ...policies], conflicts };
}

/** Warnings for where the policy will not give the workload exactly the pod that was tried. */
export function policyCaveats({ subject, containers }: Result): string[] {
  const { template } = subject;
  const caveats: string[] = [];
  const own = annotationOf(template, SECURITY_PROFILE)?.trim();
  if (own && containers.some(({ needs }) => needs.profile !== own)) {
    caveats.push(`its pods pick profile ${own} with ${SECURITY_PROFILE}, which wins over the policy; remove that`);
  }
  if (/\b(true|security)\b/.test(annotationOf(template, SKIP) ?? ""))
    caveats.push(`its pods opt out with ${SKIP}; remove that`);
  if (!lastingSelector(subject))
    caveats.push("its pods have no lasting labels, so the policy selects by image and container name alone");
  return caveats.map((caveat) => `${nameOf(subject)}: ${caveat}`);
}
