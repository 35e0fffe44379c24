import type { ObjectType, Policy, Profile, Quantities } from "../policy/policy.ts";
import { items } from "./pod.ts";

/** The namespace label that names the Pod Security level to enforce. */
export const ENFORCE = "pod-security.kubernetes.io/enforce";

/** A Pod, or the pod template of a workload. */
export interface PodLike {
  metadata?: object | null;
  spec?: object | null;
}

export interface Namespace extends ObjectType {
  metadata?: { name?: string; labels?: Record<string, string>; annotations?: Record<string, string> };
}

export interface ServiceAccount extends ObjectType {
  metadata?: { name?: string; annotations?: Record<string, string> };
  automountServiceAccountToken?: boolean;
  secrets?: readonly { name?: string }[];
  imagePullSecrets?: readonly { name?: string }[];
}

export interface Limit {
  type: string;
  min?: Quantities;
  max?: Quantities;
  default?: Quantities;
  defaultRequest?: Quantities;
  maxLimitRequestRatio?: Quantities;
}

export interface LimitRange extends ObjectType {
  metadata?: object;
  spec?: { limits?: readonly Limit[] };
}

/** What the defaults depend on besides the pod, as plain Kubernetes objects. */
export interface Context {
  /** Every policy, in any order; those that do not select the pod are ignored. */
  policies?: readonly Policy[];
  /** The pod's namespace. */
  namespace?: Namespace;
  /** The namespace's accounts. One that is not listed does not exist; without a list, every account is assumed to exist. */
  serviceAccounts?: readonly ServiceAccount[];
  /** The namespace's LimitRanges. */
  limitRanges?: readonly LimitRange[];
  /** Takes the place of the policies' profile. A pod's own annotation still wins. */
  profile?: Profile;
  /** Takes the place of the policies' `tools.image`. */
  toolsImage?: string;
  /** For a StatefulSet's template: the names of its `volumeClaimTemplates`. */
  claimTemplates?: readonly string[];
  /** For `--image`: the image that a container added by the defaults runs, given the one that it would run. */
  imageFor?(image: string): string;
}

/** OpenShift gives each namespace a range of UIDs, and refuses a pod that names one outside it. */
export const UID_RANGE = "openshift.io/sa.scc.uid-range";

/** The Pod Security level that the namespace enforces, if it names one. */
export function enforcedLevel({ namespace }: Context): string | undefined {
  return namespace?.metadata?.labels?.[ENFORCE];
}

/** Linkerd injects the pods of a namespace with this annotation. */
export const LINKERD_INJECT = "linkerd.io/inject";

/** The API server refuses a pod of such an account for any Secret that the account does not list. */
export const ENFORCE_SECRETS = "kubernetes.io/enforce-mountable-secrets";

export function slimNamespace({ metadata = {} }: Namespace): Namespace {
  const { name, labels, annotations } = metadata;
  const read = Object.entries(annotations ?? {}).filter(([key]) => key === UID_RANGE || key === LINKERD_INJECT);
  return { metadata: read.length === 0 ? { name, labels } : { name, labels, annotations: Object.fromEntries(read) } };
}

export function slimServiceAccount(account: ServiceAccount): ServiceAccount {
  const { metadata, automountServiceAccountToken, imagePullSecrets, secrets } = account;
  const slim = { metadata: { name: metadata?.name }, automountServiceAccountToken, imagePullSecrets };
  const enforced = metadata?.annotations?.[ENFORCE_SECRETS];
  if (enforced === undefined) return slim;
  return { ...slim, metadata: { ...slim.metadata, annotations: { [ENFORCE_SECRETS]: enforced } }, secrets };
}

export function slimLimitRange({ spec }: LimitRange): LimitRange {
  return { spec: { limits: items(spec?.limits).filter(({ type }) => type === "Container" || type === "Pod") } };
}
