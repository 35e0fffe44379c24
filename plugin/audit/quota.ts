import type {
  V1Container,
  V1PodSpec,
  V1ResourceQuota,
  V1ScopedResourceSelectorRequirement,
} from "@kubernetes/client-node";
import { amount, limitsOf, peak } from "../../shared/defaults/budget.ts";
import type { Context, Limit } from "../../shared/defaults/context.ts";
import { containersOf, isSet, items } from "../../shared/defaults/pod.ts";
import { selects } from "../../shared/policy/match.ts";
import type { Selector } from "../../shared/policy/policy.ts";

// The API server's quota admission, for one new pod. Amounts are in thousandths.

export type Quota = Pick<V1ResourceQuota, "metadata" | "spec" | "status">;

type Side = "requests" | "limits";
type Operator = NonNullable<Selector["matchExpressions"]>[number]["operator"];

const COMPUTE = ["cpu", "memory"];
const SIDES: readonly Side[] = ["requests", "limits"];

/** What a key of `hard` measures in a pod's resources. Without a prefix it means the requests. */
function measuredBy(key: string): { side: Side; name: string } | undefined {
  if (/^(cpu|memory|ephemeral-storage|hugepages-.+)$/.test(key)) return { side: "requests", name: key };
  const side = SIDES.find((each) => key.startsWith(`${each}.`));
  const name = key.slice(key.indexOf(".") + 1);
  const isCounted = side === "requests" || COMPUTE.includes(name) || name === "ephemeral-storage";
  return side && isCounted ? { side, name } : undefined;
}

/** Pod-level resources count in place of the containers'. */
function total(spec: V1PodSpec, side: Side, name: string, defaults: Limit[]): number {
  const own = spec.resources;
  return amount(own?.[side]?.[name]) ?? peak(spec, side, name, defaults) ?? amount(own?.limits?.[name]) ?? 0;
}

function hasCrossNamespaceAffinity({ affinity }: V1PodSpec): boolean {
  return [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((rules) => [
      ...items(rules?.requiredDuringSchedulingIgnoredDuringExecution),
      ...items(rules?.preferredDuringSchedulingIgnoredDuringExecution).map((term) => term.podAffinityTerm),
    ])
    .some((term) => term.namespaces?.length || term.namespaceSelector);
}

function isInScope(spec: V1PodSpec, scope: V1ScopedResourceSelectorRequirement, defaults: Limit[]): boolean {
  const isBestEffort = (): boolean =>
    COMPUTE.every((name) => SIDES.every((side) => total(spec, side, name, defaults) === 0));
  switch (scope.scopeName) {
    case "Terminating":
      return isSet(spec.activeDeadlineSeconds);
    case "NotTerminating":
      return !isSet(spec.activeDeadlineSeconds);
    case "BestEffort":
      return isBestEffort();
    case "NotBestEffort":
      return !isBestEffort();
    case "CrossNamespacePodAffinity":
      return hasCrossNamespaceAffinity(spec);
    case "PriorityClass": {
      const matchExpressions = [{ key: "class", operator: scope.operator as Operator, values: scope.values }];
      return selects({ matchExpressions }, spec.priorityClassName ? { class: spec.priorityClassName } : {});
    }
    default:
      return false;
  }
}

function appliesTo({ spec: quota }: Quota, spec: V1PodSpec, defaults: Limit[]): boolean {
  const named = (quota?.scopes ?? []).map((scopeName) => ({ scopeName, operator: "Exists" }));
  const scopes = [...named, ...items(quota?.scopeSelector?.matchExpressions)];
  return scopes.every((scope) => isInScope(spec, scope, defaults));
}

/** Under a quota on CPU or memory, every container has to name an amount, unless the pod names its own. */
function unsizedContainer(spec: V1PodSpec, side: Side, name: string, defaults: Limit[]): V1Container | undefined {
  const hasOwn = SIDES.some((each) => Object.keys(spec.resources?.[each] ?? {}).length > 0);
  if (hasOwn || !COMPUTE.includes(name)) return undefined;
  return containersOf(spec).find((container) => peak({ containers: [container] }, side, name, defaults) === undefined);
}

function refusalBy({ metadata, status }: Quota, spec: V1PodSpec, defaults: Limit[]): string | undefined {
  for (const [key, hard] of Object.entries(status?.hard ?? {})) {
    const measured = measuredBy(key);
    const unsized = measured && unsizedContainer(spec, measured.side, measured.name, defaults);
    if (unsized) return `quota ${metadata?.name} requires ${key}, which container ${unsized.name} does not set`;
    const count = key === "pods" || key === "count/pods" ? 1000 : 0;
    const wanted = measured ? total(spec, measured.side, measured.name, defaults) : count;
    const used = status?.used?.[key] ?? "0";
    if (wanted > 0 && wanted + (amount(used) ?? 0) > (amount(hard) ?? Infinity)) {
      return `quota ${metadata?.name} has no room for its ${key} (${used} of ${hard} in use)`;
    }
  }
  return undefined;
}

/** Why one of the namespace's quotas would refuse one more such pod. */
export function quotaRefusal(spec: V1PodSpec, quotas: readonly Quota[], context: Context): string | undefined {
  const defaults = limitsOf(context, "Container");
  return quotas
    .filter((quota) => appliesTo(quota, spec, defaults))
    .map((quota) => refusalBy(quota, spec, defaults))
    .find(Boolean);
}
