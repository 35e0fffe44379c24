import type { V1Container, V1PodSpec, V1SecurityContext } from "@kubernetes/client-node";
import type { InitContainer, Quantities } from "../policy/policy.ts";
import { unlistedSecret } from "./accounts.ts";
import { amount, hasPodResources, limitsOf, outOfRange, overBudget, peak } from "./budget.ts";
import type { Context } from "./context.ts";
import type { Draft, Why } from "./draft.ts";
import { uidRangeOf } from "./openshift.ts";
import { accountOf, containersOf } from "./pod.ts";
import { LEGACY_SECCOMP } from "./rules/seccomp.ts";
import { NON_ROOT_ID } from "./settings.ts";

interface Injection {
  container: InitContainer;
  index: number;
  /** What it gets of each resource that it does not name. */
  size: { cpu: string; memory: string };
  /** Whether it goes without a memory limit. */
  hasUnlimitedMemory?: boolean;
  /** Replaces the usual security context of an added container, which sets a UID of its own. */
  securityContext?: V1SecurityContext;
  why: Why;
}

/** The nearest amount to `wanted` that the namespace's LimitRanges allow. */
function allowedSize(spec: V1PodSpec, name: string, wanted: string, context: Context): Quantities[string] {
  const perContainer = limitsOf(context, "Container");
  const perPod = limitsOf(context, "Pod");
  // The first container with a limit sets the whole pod's, so it has to reach the LimitRange's minimum for pods.
  const floors = perPod.length > 0 && peak(spec, "limits", name, perContainer) === undefined ? perPod : [];
  let size: Quantities[string] = wanted;
  for (const { max } of [...perContainer, ...perPod]) {
    if ((amount(max?.[name]) ?? Infinity) < (amount(size) ?? 0)) size = max?.[name];
  }
  for (const { min } of [...perContainer, ...floors]) {
    if ((amount(min?.[name]) ?? 0) > (amount(size) ?? 0)) size = min?.[name];
  }
  return size;
}

/** Requests equal to limits keep a Guaranteed pod's class and satisfy a quota. */
function resourcesFor(spec: V1PodSpec, injection: Injection, context: Context): InitContainer["resources"] {
  const { container, size, hasUnlimitedMemory } = injection;
  const requests = { ...container.resources?.limits, ...container.resources?.requests };
  const limits = { ...requests, ...container.resources?.limits };
  const isShared = hasPodResources(spec);
  for (const name of ["cpu", "memory"] as const) {
    if (isShared) {
      delete requests[name];
      delete limits[name];
    } else {
      requests[name] ??= allowedSize(spec, name, size[name], context);
      limits[name] ??= requests[name];
    }
  }
  if (hasUnlimitedMemory) delete limits.memory;
  return Object.keys(limits).length > 0 ? { requests, limits } : {};
}

/** All that Pod Security `restricted` asks, so that no namespace refuses a pod for a container of ours. */
function securityFor({ securityContext: own }: InitContainer, context: Context): object {
  // OpenShift assigns a UID under `restricted-v2` but not under `anyuid`. Both admit the first of the namespace's range.
  const assigned = own?.runAsUser === undefined ? uidRangeOf(context)?.first : undefined;
  const id = own?.runAsUser ?? NON_ROOT_ID;
  return {
    ...(assigned ? { runAsUser: assigned } : { runAsUser: id, runAsGroup: id }),
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    seccompProfile: { type: "RuntimeDefault" },
    ...own,
    capabilities: { ...own?.capabilities, drop: ["ALL"] },
  };
}

function obstacle(pod: Draft, name: string): string | undefined {
  if (pod.isWindows) return "the pod runs on Windows";
  if (containersOf(pod.spec).some((other) => other.name === name)) return "the pod has another container of that name";
  if (pod.annotation(LEGACY_SECCOMP + name) !== undefined) return "a legacy seccomp annotation names it";
  return undefined;
}

export function refuseInjection(pod: Draft, name: string, cause: string, { policy, need }: Why): void {
  pod.skip(["spec", "initContainers"], {
    reason: `init container ${name} is left out: ${cause}`,
    policy,
    need,
    warning: true,
  });
}

/** Adds an init container unless that would get the pod refused. Returns whether it did. */
export function inject(pod: Draft, injection: Injection, context: Context): boolean {
  const { container, index, why } = injection;
  const security: V1SecurityContext = { ...(injection.securityContext ?? securityFor(container, context)) };
  if (pod.avoidsSeccomp) delete security.seccompProfile;
  const complete = {
    ...container,
    image: context.imageFor?.(container.image) ?? container.image,
    resources: resourcesFor(pod.spec, injection, context),
    securityContext: security,
  };
  let cause =
    obstacle(pod, container.name) ??
    outOfRange(complete, context) ??
    unlistedSecret({ containers: [container as V1Container] }, accountOf(pod.spec), context);
  if (!cause) {
    // Once one container does not fit, no later one is added: that would change the sums, and a second pass would
    // differ.
    pod.whyFull ??= overBudget(pod.spec, complete, index, context);
    cause = pod.whyFull;
  }
  if (cause) refuseInjection(pod, container.name, cause, why);
  else pod.insertInitContainer(index, complete, why);
  return !cause;
}
