import type { V1PodSpec } from "@kubernetes/client-node";
import { type Context, enforcedLevel, UID_RANGE } from "./context.ts";
import { containersOf, isSet } from "./pod.ts";

/** The UIDs that the namespace assigns, if it does. OpenShift writes them as FIRST/SIZE or FIRST-LAST. */
export function uidRangeOf({ namespace }: Context): { first: number; last: number } | undefined {
  const text = namespace?.metadata?.annotations?.[UID_RANGE];
  if (text === undefined) return undefined;
  const [first = 0, other = 0] = String(text).split(/[/-]/).map(Number);
  return { first, last: String(text).includes("/") ? first + other - 1 : other };
}

export function isOutsideUidRange(id: number | undefined, context: Context): boolean {
  const range = uidRangeOf(context);
  return range !== undefined && isSet(id) && !(id >= range.first && id <= range.last);
}

/**
 * Whether the pod may be admitted by the constraint `anyuid`, which refuses a pod with any seccomp profile. Other pods
 * fall under `restricted-v2`, which sets a profile where there is none.
 */
export function mayRelyOnAnyuid(spec: V1PodSpec, isNonRootProfile: boolean, context: Context): boolean {
  if (!uidRangeOf(context) || enforcedLevel(context) === "restricted") return false;
  const written = [spec, ...containersOf(spec)].map(({ securityContext }) => securityContext);
  if (written.some((security) => security?.seccompProfile)) return false;
  if (!isNonRootProfile) return true;
  return written.some(
    (security) => security?.runAsNonRoot === false || isOutsideUidRange(security?.runAsUser, context),
  );
}
