import { containersOf } from "../../../shared/defaults/pod.ts";
import { groupOf, isCustom, type KubeObject } from "../../../shared/kube/objects.ts";
import type { Policy } from "../../../shared/policy/policy.ts";
import { shortHash, slug } from "../../app/names.ts";
import { NAMESPACE_NAME } from "../../render/namespace-context.ts";
import { isEntryFor } from "./entries.ts";
import { type Pods, selectsAnyVersion } from "./selector.ts";

const NAME_LIMIT = 253;

function kindPrefix(object: KubeObject, namespace: string): string {
  const kind = slug(isCustom(object) ? `${object.kind}.${groupOf(object.apiVersion)}` : object.kind);
  return `harden.${namespace}.${kind}.`;
}

/** No namespace or kind has a dot in its name, so no two workloads get the same. */
export function newName(object: KubeObject, namespace: string): string {
  const name = kindPrefix(object, namespace) + (object.metadata.name ?? slug(object.metadata.generateName ?? ""));
  if (name.length <= NAME_LIMIT) return name;
  const hash = shortHash(name);
  return `${name.slice(0, NAME_LIMIT - hash.length)}${hash}`;
}

/** The names that a workload's policy may have. Only the first is unique to one workload. */
function namesOf(object: KubeObject, namespace: string): string[] {
  const dashed = `harden-${namespace}-${object.metadata.name}`;
  return [newName(object, namespace), `${dashed}-${object.kind.toLowerCase()}`, dashed];
}

function serves({ spec }: Policy, pods: Pods): boolean {
  const containers = containersOf(pods.template.spec);
  const hasEntry = spec.images?.some((entry) => containers.some((container) => isEntryFor(entry, container)));
  return Boolean(hasEntry) && selectsAnyVersion(spec.podSelector, pods);
}

/**
 * The policy that holds an earlier result for a workload, if one does. `others` are the workloads that are to get no
 * new policy: one that they may rely on is not taken from them.
 */
export function earlierPolicy(
  pods: Pods,
  namespace: string,
  policies: readonly Policy[],
  others: readonly Pods[],
): Policy | undefined {
  const local = policies.filter(({ spec }) => spec.namespaceSelector?.matchLabels?.[NAMESPACE_NAME] === namespace);
  const names = namesOf(pods.object, namespace);
  const isOthers = (policy: Policy, other: Pods): boolean =>
    namesOf(other.object, namespace).includes(policy.metadata.name) && serves(policy, other);
  const [own, ...dashed] = names.map((name) => local.find(({ metadata }) => metadata.name === name));
  const named = dashed.find((it) => it && serves(it, pods) && !others.some((other) => isOthers(it, other)));

  // Its user may have renamed it, and a chart may give its Job a new name in each release.
  function isRenamed(policy: Policy): boolean {
    const { metadata, spec } = policy;
    const isOfOtherKind =
      metadata.name.startsWith("harden.") && !metadata.name.startsWith(kindPrefix(pods.object, namespace));
    const isResult = spec.images?.every(({ container, proof }) => container && proof);
    return Boolean(isResult) && !isOfOtherKind && serves(policy, pods) && !others.some((it) => serves(policy, it));
  }
  return own ?? named ?? local.find(isRenamed);
}
