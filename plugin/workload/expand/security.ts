import type { V1PodSecurityContext, V1SecurityContext } from "@kubernetes/client-node";
import { NON_ROOT_ID } from "../../../shared/defaults/settings.ts";
import { isRecord, parseRecord } from "../../../shared/json.ts";
import { NEEDS } from "../../../shared/policy/needs.ts";
import type { Security } from "../schema/access.ts";
import type { ContainerSpec } from "../schema/container.ts";
import type { Spec } from "../schema/workload.ts";
import { entriesOf, unlessEmpty, type Workload } from "../workload.ts";

export function securityOf({ security = {} }: ContainerSpec): Security {
  return typeof security === "string" ? { profile: security } : security;
}

/** The fields of a Workload's `security` that are set on its whole pod. */
const OF_POD = ["profile", "runAsUser", "runAsGroup", "writable", "fsGroup"];
/** The fields that describe its image, and so apply to each container that runs that image. */
const OF_IMAGE = ["writableCopy", "capabilities", "lowPorts", "escalation", "env"];
/** The fields for the main container alone: the others were not tried, and their settings may be deliberate. */
const OF_MAIN = ["tighten", "proof"];

function pick(spec: Spec, fields: string[]): Security {
  return Object.fromEntries(Object.entries(securityOf(spec)).filter(([field]) => fields.includes(field)));
}

/** What a job or another Workload starts from. What the parent's image needs says nothing about another image. */
export function inheritedSecurity(parent: Spec, child: Spec): Security {
  const isSameImage = (child.image ?? parent.image) === parent.image;
  return { ...pick(parent, isSameImage ? [...OF_POD, ...OF_IMAGE] : OF_POD), ...securityOf(child) };
}

export function podSecurityContextOf(spec: Spec): V1PodSecurityContext | undefined {
  const forClaims = entriesOf(spec.storage).length > 0 ? NON_ROOT_ID : undefined;
  const { runAsUser, runAsGroup = runAsUser, fsGroup = forClaims } = securityOf(spec);
  const ownership = fsGroup === undefined ? {} : { fsGroup, fsGroupChangePolicy: "OnRootMismatch" };
  return unlessEmpty({ runAsUser, runAsGroup, ...ownership });
}

/** A container's own user, as a `securityContext`. As a need, it would lose to the user that is set on the pod. */
export function ownUserOf(pod: Spec, container: ContainerSpec): V1SecurityContext | undefined {
  const ofPod = securityOf(pod);
  if (ofPod.runAsUser === undefined && ofPod.runAsGroup === undefined) return undefined;
  const { runAsUser, runAsGroup = runAsUser } = securityOf(container);
  return unlessEmpty({ runAsUser, runAsGroup });
}

/** The needs of each container, on top of those that `podAnnotations` state. */
export function needsAnnotationOf({ name, spec }: Workload): string | undefined {
  const written = spec.podAnnotations?.[NEEDS];
  const byContainer = new Map(Object.entries(parseRecord(written ?? "{}") ?? {}));

  function add(container: string, needs: Security, setOnPod: Security = {}): void {
    const stated = byContainer.get(container);
    const kept = Object.entries(isRecord(stated) ? stated : {}).filter(([field]) => !(field in setOnPod));
    const merged = unlessEmpty({ ...Object.fromEntries(kept), ...needs });
    if (merged) byContainer.set(container, merged);
    else byContainer.delete(container);
  }

  // Repeat the pod's user in the needs: `tighten` would remove a `runAsUser: 0` that they do not state.
  const user = securityOf(spec).tighten ? ["runAsUser"] : [];
  add(name, pick(spec, [...user, ...OF_IMAGE, ...OF_MAIN]), securityOf(spec));
  for (const [member, own] of [...entriesOf(spec.sidecars), ...entriesOf(spec.init)]) {
    const isSameImage = (own.image ?? spec.image) === spec.image;
    add(member, { ...(isSameImage && pick(spec, OF_IMAGE)), ...securityOf(own) });
  }
  return byContainer.size > 0 || written !== undefined ? JSON.stringify(Object.fromEntries(byContainer)) : undefined;
}
