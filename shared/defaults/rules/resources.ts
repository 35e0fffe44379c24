import type { V1Container } from "@kubernetes/client-node";
import { selectsContainer } from "../../policy/match.ts";
import type { Sourced } from "../../policy/merge.ts";
import type { Policy, Quantities } from "../../policy/policy.ts";
import { amount, hasPodResources, limitsOf, outOfRange, quantityOf, type Side, sumOutOfRange } from "../budget.ts";
import type { Context } from "../context.ts";
import type { Container, Draft, Rule } from "../draft.ts";
import { isAdded } from "../settings.ts";

const NAMES = ["cpu", "memory", "ephemeral-storage"];
const SIDES = ["requests", "limits"] as const;

type Amounts = Partial<Record<Side, Sourced<Quantities[string]>>>;

function offered({ node }: Container, side: Side, name: string, policies: Policy[]): Amounts[Side] {
  const source = policies.find(
    ({ spec }) => spec.resources?.[side]?.[name] !== undefined && selectsContainer(spec.containerSelector, node),
  );
  return source && { value: source.spec.resources?.[side]?.[name], policy: source.metadata.name };
}

function withAmounts(node: V1Container, name: string, amounts: Amounts = {}): V1Container {
  const resources = { ...node.resources };
  for (const side of SIDES)
    if (amounts[side]) resources[side] = { ...resources[side], [name]: `${amounts[side].value}` };
  return { ...node, resources };
}

/**
 * The request and limit that policies add for one resource. An amount that the API server would default counts as set.
 */
function missingAmounts(container: Container, name: string, policies: Policy[], context: Context): Amounts {
  const defaults = limitsOf(context, "Container");
  const [request, limit] = SIDES.map((side) => quantityOf(container.node, side, name, defaults));
  const requests = request === undefined ? offered(container, "requests", name, policies) : undefined;
  const limits = limit === undefined ? offered(container, "limits", name, policies) : undefined;
  if (!limits) return { requests };
  const isAbove = Number(amount(request ?? requests?.value)) > Number(amount(limits.value));
  // With a limit and no request, the request would default to the limit. So a LimitRange's default request is written
  // out.
  const kept = request === undefined ? requests : { value: request, policy: limits.policy };
  const reason = isAbove
    ? "its request is higher"
    : outOfRange(withAmounts(container.node, name, { requests: kept, limits }), context, name);
  if (!reason) return { requests: container.node.resources?.requests?.[name] === request ? requests : kept, limits };
  container.skip(["resources", "limits", name], {
    reason: `it gets no ${name} limit: ${reason}`,
    policy: limits.policy,
  });
  return { requests };
}

/**
 * Why the pod cannot take these amounts. Checked with and without the added containers, so that a second pass agrees.
 */
function whyNoRoom(pod: Draft, name: string, planned: Map<Container, Amounts>, context: Context): string | undefined {
  if (name !== "ephemeral-storage" && hasPodResources(pod.spec)) return "the pod has resources of its own";
  if (limitsOf(context, "Pod").length === 0) return undefined;
  for (const all of [[...planned.keys()], pod.containers]) {
    const grown = (list: Container["list"]): V1Container[] =>
      all.filter((each) => each.list === list).map((each) => withAmounts(each.node, name, planned.get(each)));
    const reason = sumOutOfRange(
      { initContainers: grown("initContainers"), containers: grown("containers") },
      name,
      context,
    );
    if (reason) return reason;
  }
  return undefined;
}

/** Default requests and limits. The containers that the defaults add are sized when they are added. */
export const resources: Rule = (pod, { policies }, context) => {
  const offering = policies.filter(({ spec }) => spec.resources);
  if (offering.length === 0) return;
  const own = pod.containers.filter(
    ({ node, list, takesDefaults }) => takesDefaults && (list === "containers" || !isAdded(node, policies)),
  );
  for (const name of NAMES) {
    const planned = new Map(own.map((container) => [container, missingAmounts(container, name, offering, context)]));
    const refusal = whyNoRoom(pod, name, planned, context);
    for (const [container, amounts] of planned) {
      for (const side of SIDES) {
        if (!amounts[side]) continue;
        const { value, policy } = amounts[side];
        const path = ["resources", side, name];
        if (refusal) container.skip(path, { reason: refusal, policy });
        else container.fill(path, String(value), { reason: "the policy sets a default", policy });
      }
    }
  }
};
