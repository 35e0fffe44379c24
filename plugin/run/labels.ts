import type { V1PodSpec } from "@kubernetes/client-node";
import { items } from "../../shared/defaults/pod.ts";
import { valueAt } from "../../shared/json.ts";
import { isKind, type KubeObject, type Labels } from "../../shared/kube/objects.ts";
import { selects } from "../../shared/policy/match.ts";
import type { Selector } from "../../shared/policy/policy.ts";
import { NAME_LABEL } from "../app/names.ts";
import { templateOf } from "../app/templates.ts";

/** The labels of a copy of a workload's pod: a one-off pod, or one of harden's trials. */
export interface CopyLabels {
  kept: Labels;
  dropped: string[];
  /** The NetworkPolicies that select the real pods, or name them as peers, but not the copy. */
  policiesLeft: string[];
}

/** The pods that a Service sends to, or a controller counts as its own. An empty selector is left out. */
export function selectorOf(object: KubeObject): Selector | undefined {
  // A claim's selector picks volumes, not pods.
  if (isKind(object, "PersistentVolumeClaim")) return undefined;
  const written = valueAt(object, ["spec", "selector"]) ?? undefined;
  const isPlainMap = isKind(object, "Service", "ReplicationController");
  const selector = (isPlainMap ? { matchLabels: written } : written) as Selector | undefined;
  const terms = Object.keys(selector?.matchLabels ?? {}).length + (selector?.matchExpressions?.length ?? 0);
  return terms > 0 ? selector : undefined;
}

/** The selectors of required anti-affinity. A copy that matched one could not share a node with the workload's pods. */
function repelled({ affinity }: V1PodSpec): Selector[] {
  const terms = items(affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution);
  return terms.flatMap(({ labelSelector }) => (labelSelector as Selector | undefined) ?? []);
}

function networkSelectors({ spec }: KubeObject): Selector[] {
  const { podSelector, ingress, egress } = spec as {
    podSelector?: Selector;
    ingress?: { from?: { podSelector?: Selector }[] }[];
    egress?: { to?: { podSelector?: Selector }[] }[];
  };
  const peers = [...items(ingress).flatMap(({ from }) => items(from)), ...items(egress).flatMap(({ to }) => items(to))];
  return [podSelector, ...peers.map((peer) => peer.podSelector)].flatMap((selector) => selector ?? []);
}

function* subsets(keys: readonly string[], size: number): Generator<string[]> {
  if (size === 0) yield [];
  else
    for (const [index, key] of keys.entries())
      for (const rest of subsets(keys.slice(index + 1), size - 1)) yield [key, ...rest];
}

function keysOf({ matchLabels, matchExpressions }: Selector): string[] {
  return [...Object.keys(matchLabels ?? {}), ...items(matchExpressions).map(({ key }) => key)];
}

/**
 * Drops the fewest labels that keep every Service and controller from selecting a pod, and among those the ones that
 * cost it the fewest NetworkPolicies. `undefined` if something would select it whatever it dropped.
 */
export function labelsOfCopy(labels: Labels, objects: readonly KubeObject[]): CopyLabels | undefined {
  const policies = objects.filter((object) => isKind(object, "NetworkPolicy.networking.k8s.io"));
  const antiAffinity = objects.flatMap((object) => repelled(templateOf(object)?.spec ?? { containers: [] }));
  const selectors = [
    ...objects.flatMap((object) => selectorOf(object) ?? []),
    ...antiAffinity.filter((it) => !selects(it, {})),
  ];
  // On a tie, drop the workload's name label first, so that the copy keeps its app's label.
  const keys = [...new Set(selectors.filter((selector) => selects(selector, labels)).flatMap(keysOf))]
    .sort()
    .sort((a, b) => Number(b === NAME_LABEL) - Number(a === NAME_LABEL));

  function dropping(dropped: string[]): CopyLabels {
    const kept = Object.fromEntries(Object.entries(labels).filter(([key]) => !dropped.includes(key)));
    const isLeft = (policy: KubeObject): boolean =>
      networkSelectors(policy).some((selector) => selects(selector, labels) && !selects(selector, kept));
    const names = policies.filter(isLeft).map(({ metadata }) => metadata.name ?? "");
    return { kept, dropped, policiesLeft: [...new Set(names)] };
  }

  for (let size = 0; size <= keys.length; size++) {
    const choices = [...subsets(keys, size)]
      .map(dropping)
      .filter(({ kept }) => !selectors.some((it) => selects(it, kept)));
    const [best] = choices.sort((a, b) => a.policiesLeft.length - b.policiesLeft.length);
    if (best) return best;
  }
  return undefined;
}
