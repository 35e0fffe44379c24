import { imageMatcher } from "./image-pattern.ts";
import type { ContainerSelector, Policy, Selector } from "./policy.ts";

type Labels = Readonly<Record<string, string>> | null | undefined;

function label(labels: Labels, key: string): string | undefined {
  return labels && Object.hasOwn(labels, key) ? labels[key] : undefined;
}

/** A Kubernetes label selector. None, or an empty one, selects everything. */
export function selects(selector: Selector | undefined, labels: Labels): boolean {
  if (!selector) return true;
  const { matchLabels, matchExpressions } = selector;
  for (const key in matchLabels) if (labels?.[key] !== matchLabels[key]) return false;
  if (!matchExpressions) return true;
  return matchExpressions.every(({ key, operator, values }) => {
    const value = label(labels, key);
    const found = value !== undefined && (!values?.length || values.includes(value));
    return found === (operator === "In" || operator === "Exists");
  });
}

function strongerFirst(a: Policy, b: Policy): number {
  return (b.spec.priority ?? 0) - (a.spec.priority ?? 0) || (a.metadata.name < b.metadata.name ? -1 : 1);
}

/** The policies that select a pod, strongest first. */
export function matchingPolicies(policies: readonly Policy[], namespaceLabels: Labels, podLabels: Labels): Policy[] {
  return policies
    .filter(({ spec }) => selects(spec.namespaceSelector, namespaceLabels) && selects(spec.podSelector, podLabels))
    .sort(strongerFirst);
}

/** A container has to fit each list that the selector has. No selector selects every container. */
export function selectsContainer(
  selector: ContainerSelector | undefined,
  container: { name: string; image?: string },
): boolean {
  const { images, names } = selector ?? {};
  if (names && !names.includes(container.name)) return false;
  return !images || images.some(imageMatcher(container.image));
}
