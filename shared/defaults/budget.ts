import type { V1PodSpec } from "@kubernetes/client-node";
import type { InitContainer, Quantities } from "../policy/policy.ts";
import { parseQuantity } from "../quantity.ts";
import type { Context, Limit } from "./context.ts";
import { isSet, isSidecar, items } from "./pod.ts";

// A pod at the webhook has been given its default requests and limits; a template has not. So that both get the
// same answer, every amount here is worked out as the API server will.

type Sized = Pick<InitContainer, "resources"> & { restartPolicy?: string };
export type Side = "requests" | "limits";
type Amounts = Record<Side, number | undefined>;

export function limitsOf({ limitRanges = [] }: Context, type: "Container" | "Pod"): Limit[] {
  return limitRanges.flatMap(({ spec }) => items(spec?.limits)).filter((limit) => limit.type === type);
}

/** In thousandths, as Kubernetes compares them: sums of whole numbers are exact. */
export function amount(quantity: Quantities[string]): number | undefined {
  return isSet(quantity) ? Math.round(parseQuantity(quantity) * 1000) : undefined;
}

/** A container's request or limit, once the API server has filled in its defaults. */
export function quantityOf({ resources }: Sized, side: Side, name: string, defaults: Limit[]): Quantities[string] {
  let quantity = resources?.[side]?.[name] ?? resources?.limits?.[name];
  for (const { min, max, default: limit, defaultRequest } of defaults) {
    const ceiling = limit?.[name] ?? max?.[name];
    quantity ??= side === "limits" ? ceiling : (defaultRequest?.[name] ?? ceiling ?? min?.[name]);
  }
  return quantity ?? undefined;
}

function amountOf(container: Sized, side: Side, name: string, defaults: Limit[]): number | undefined {
  return amount(quantityOf(container, side, name, defaults));
}

/** The most that the containers hold at one time. Init containers run in turn, beside the sidecars before them. */
export function peak(spec: V1PodSpec, side: Side, name: string, defaults: Limit[]): number | undefined {
  let running = 0;
  let most: number | undefined;
  const initCount = items(spec.initContainers).length;
  for (const [index, container] of [...items(spec.initContainers), ...items(spec.containers)].entries()) {
    const own = amountOf(container, side, name, defaults);
    if (own === undefined) continue;
    most = Math.max(most ?? 0, running + own);
    if (index >= initCount || isSidecar(container)) running += own;
  }
  return most;
}

/** The pod-level `resources`, with the request that the API server fills in if there is only a limit. */
function podLevel(spec: V1PodSpec, name: string, defaults: Limit[]): Amounts {
  const { requests, limits } = spec.resources ?? {};
  const limit = amount(limits?.[name]);
  const isDefaulted = Object.keys(limits ?? {}).length > 0 && (name === "cpu" || name === "memory");
  const implied = isDefaulted
    ? (peak(spec, "requests", name, []) ?? limit ?? peak(spec, "requests", name, defaults))
    : undefined;
  return { requests: amount(requests?.[name]) ?? implied, limits: limit };
}

function violation(limit: Limit, name: string, { requests, limits }: Amounts): string | undefined {
  const { type, min, max, maxLimitRequestRatio } = limit;
  const of = `${name} of a ${type.toLowerCase()}`;
  const least = Math.min(requests ?? Infinity, limits ?? Infinity);
  const most = Math.max(requests ?? 0, limits ?? 0);
  if (least < (amount(min?.[name]) ?? 0)) return `a LimitRange wants at least ${min?.[name]} ${of}`;
  if (most > (amount(max?.[name]) ?? Infinity)) return `a LimitRange allows at most ${max?.[name]} for the ${of}`;
  const ratio = amount(maxLimitRequestRatio?.[name]);
  if (ratio !== undefined && !(requests && limits && limits * 1000 <= requests * ratio)) {
    return `a LimitRange bounds the ratio of limit to request for the ${of}`;
  }
  return undefined;
}

function resourcesIn(limits: Limit[]): Set<string> {
  return new Set(
    limits.flatMap(({ type: _, ...maps }) => Object.values(maps).flatMap((map) => Object.keys(map ?? {}))),
  );
}

/** Why a LimitRange would refuse this container in any pod, for any resource or for `only` that one. */
export function outOfRange(added: Sized, context: Context, only?: string): string | undefined {
  const perContainer = limitsOf(context, "Container");
  for (const name of only ? [only] : resourcesIn(perContainer)) {
    const requests = amountOf(added, "requests", name, perContainer);
    const limits = amountOf(added, "limits", name, perContainer);
    const reason = perContainer.map((limit) => violation(limit, name, { requests, limits })).find(Boolean);
    if (reason) return reason;
  }
  return undefined;
}

/** Why a LimitRange would refuse the sums of these containers, in a pod with no `resources` of its own. */
export function sumOutOfRange(spec: V1PodSpec, name: string, context: Context): string | undefined {
  const perContainer = limitsOf(context, "Container");
  const sums = {
    requests: peak(spec, "requests", name, perContainer),
    limits: peak(spec, "limits", name, perContainer),
  };
  return limitsOf(context, "Pod")
    .map((limit) => violation(limit, name, sums))
    .find(Boolean);
}

/**
 * Pod-level resources alone decide a pod's QoS class and quota, and an amount added to a container could exceed or
 * change them.
 */
export function hasPodResources({ resources }: V1PodSpec): boolean {
  return Object.keys({ ...resources?.requests, ...resources?.limits }).length > 0;
}

/** Why the API server would refuse the pod as a whole, with one more init container at `index`. */
export function overBudget(spec: V1PodSpec, added: Sized, index: number, context: Context): string | undefined {
  const perContainer = limitsOf(context, "Container");
  const perPod = limitsOf(context, "Pod");
  const initContainers = (items(spec.initContainers) as readonly Sized[]).toSpliced(index, 0, added);
  const grown = { ...spec, initContainers } as V1PodSpec;
  for (const name of resourcesIn([...perContainer, ...perPod])) {
    const allowed = podLevel(spec, name, perContainer);
    const requested = peak(grown, "requests", name, perContainer);
    const ownLimit = amountOf(added, "limits", name, perContainer);
    if ((requested ?? 0) > (allowed.requests ?? Infinity) || (ownLimit ?? 0) > (allowed.limits ?? Infinity)) {
      return `a LimitRange would give it more ${name} than the pod's own resources have room for`;
    }
    const whole = {
      requests: allowed.requests ?? requested,
      limits: allowed.limits ?? peak(grown, "limits", name, perContainer),
    };
    const reason = perPod.map((limit) => violation(limit, name, whole)).find(Boolean);
    if (reason) return reason;
  }
  return undefined;
}
