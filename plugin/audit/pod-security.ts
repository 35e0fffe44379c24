import type { V1Container, V1PodSecurityContext, V1PodSpec, V1SecurityContext } from "@kubernetes/client-node";
import { ENFORCE, type Namespace } from "../../shared/defaults/context.ts";
import { annotationOf, containersOf, isSet, items, type Pod, words } from "../../shared/defaults/pod.ts";
import { LEGACY_APP_ARMOR } from "../../shared/defaults/rules/app-armor.ts";
import { BASELINE_CAPABILITIES } from "../../shared/policy/needs.ts";

/** A level of the Pod Security Standards, as of Kubernetes 1.`minor`. */
export interface Standard {
  level: "baseline" | "restricted";
  minor: number;
}

export interface Violation {
  container?: string;
  /** From the container if there is one, else from the pod. */
  field: string;
  problem: string;
}

type Breach = [field: string, problem: string];

/** For where there is no cluster to ask. */
export const DEFAULT_MINOR = 34;

const RESTRICTED_VOLUME_FIELDS = new Set(
  "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret".split(" "),
);
const CAPABILITIES = { restricted: ["NET_BIND_SERVICE"], baseline: BASELINE_CAPABILITIES };

/** What is allowed, by the minor version that first allowed it. */
type Allowed = [since: number, names: RegExp][];

const SELINUX_TYPES: Allowed = [
  [0, /^container_(init_|kvm_)?t$/],
  [31, /^container_engine_t$/],
];
const SYSCTLS: Allowed = [
  [0, /^kernel\.shm_rmid_forced$/],
  [0, /^net\.ipv4\.(ip_local_port_range|ip_unprivileged_port_start|ping_group_range|tcp_syncookies)$/],
  [27, /^net\.ipv4\.ip_local_reserved_ports$/],
  [29, /^net\.ipv4\.tcp_(keepalive_(time|intvl|probes)|fin_timeout)$/],
  [32, /^net\.ipv4\.tcp_[rw]mem$/],
  [37, /^net\.ipv4\.tcp_(slow_start_after_idle|notsent_lowat)$/],
];

function allows(allowed: Allowed, name: string, { minor }: Standard): boolean {
  return allowed.some(([since, names]) => minor >= since && names.test(name));
}

/** From 1.35, root in a user namespace does not count as root. */
function isInUserNamespace(spec: V1PodSpec, { minor }: Standard): boolean {
  return minor >= 35 && spec.hostUsers === false;
}

function forbidsRoot(spec: V1PodSpec, standard: Standard): boolean {
  return standard.level === "restricted" && !isInUserNamespace(spec, standard);
}

/** The violations among the fields that a pod's and a container's `securityContext` both have. */
function* ofEither(
  security: V1SecurityContext | V1PodSecurityContext,
  spec: V1PodSpec,
  standard: Standard,
): Generator<Breach> {
  const { runAsUser, runAsNonRoot, seLinuxOptions: seLinux, windowsOptions } = security;
  if (forbidsRoot(spec, standard)) {
    if (runAsUser === 0 && standard.minor >= 23) yield ["runAsUser", "is 0"];
    if (runAsNonRoot === false) yield ["runAsNonRoot", "is false"];
  }
  if (windowsOptions?.hostProcess) yield ["windowsOptions.hostProcess", "is true"];
  if (seLinux?.type && !allows(SELINUX_TYPES, seLinux.type, standard)) {
    yield ["seLinuxOptions.type", `is ${seLinux.type}`];
  }
  for (const field of ["user", "role"] as const) if (seLinux?.[field]) yield [`seLinuxOptions.${field}`, "is set"];
  for (const field of ["seccompProfile", "appArmorProfile"] as const) {
    if (security[field]?.type === "Unconfined") yield [`${field}.type`, "is Unconfined"];
  }
}

function* ofContainerSecurity(own: V1SecurityContext, spec: V1PodSpec, standard: Standard): Generator<Breach> {
  const { level, minor } = standard;
  yield* ofEither(own, spec, standard);
  if (own.privileged) yield ["privileged", "is true"];
  const mayUnmaskProc = level === "baseline" && isInUserNamespace(spec, standard);
  if (own.procMount && own.procMount !== "Default" && !mayUnmaskProc) yield ["procMount", `is ${own.procMount}`];
  if (forbidsRoot(spec, standard) && !isSet(own.runAsNonRoot ?? spec.securityContext?.runAsNonRoot)) {
    yield ["runAsNonRoot", "is not set"];
  }

  const isRestrictedLinux = level === "restricted" && spec.os?.name !== "windows";
  if (isRestrictedLinux) {
    const seccomp = own.seccompProfile ?? spec.securityContext?.seccompProfile;
    if (own.allowPrivilegeEscalation !== false) yield ["allowPrivilegeEscalation", "is not false"];
    if (!seccomp && minor >= 19) yield ["seccompProfile", "is not set"];
    if (!words(own.capabilities?.drop).includes("ALL") && minor >= 22) yield ["capabilities.drop", "lacks ALL"];
  }
  const allowed = CAPABILITIES[minor >= 22 ? level : "baseline"];
  const added = words(own.capabilities?.add).filter((name) => !allowed.includes(name));
  if (added.length > 0) yield ["capabilities.add", `has ${added.join(", ")}`];
}

function* ofContainer(container: V1Container, spec: V1PodSpec, standard: Standard): Generator<Breach> {
  for (const [field, problem] of ofContainerSecurity(container.securityContext ?? {}, spec, standard)) {
    yield [`securityContext.${field}`, problem];
  }
  for (const { hostPort } of items(container.ports)) if (hostPort) yield ["ports.hostPort", `is ${hostPort}`];
  if (standard.minor < 34) return;
  const { startupProbe, readinessProbe, livenessProbe, lifecycle } = container;
  const hooks = { "lifecycle.postStart": lifecycle?.postStart, "lifecycle.preStop": lifecycle?.preStop };
  for (const [name, handler] of Object.entries({ startupProbe, readinessProbe, livenessProbe, ...hooks })) {
    for (const how of ["httpGet", "tcpSocket"] as const)
      if (handler?.[how]?.host) yield [`${name}.${how}.host`, "is set"];
  }
}

function* ofPod(pod: Pod, standard: Standard): Generator<Breach> {
  const { spec } = pod;
  for (const field of ["hostNetwork", "hostPID", "hostIPC"] as const)
    if (spec[field]) yield [`spec.${field}`, "is true"];
  for (const [field, problem] of ofEither(spec.securityContext ?? {}, spec, standard)) {
    yield [`spec.securityContext.${field}`, problem];
  }
  for (const { name } of items(spec.securityContext?.sysctls)) {
    if (!allows(SYSCTLS, name, standard)) yield ["spec.securityContext.sysctls", `has ${name}`];
  }
  const isForbidden = (field: string): boolean =>
    standard.level === "restricted" ? !RESTRICTED_VOLUME_FIELDS.has(field) : field === "hostPath";
  for (const volume of items(spec.volumes)) {
    const [type] = Object.entries(volume).find(([field, value]) => isSet(value) && isForbidden(field)) ?? [];
    if (type) yield [`spec.volumes[${volume.name}]`, `is of type ${type}`];
  }
  for (const key in pod.metadata?.annotations) {
    const value = key.startsWith(LEGACY_APP_ARMOR) && annotationOf(pod, key);
    if (value && !/^(runtime\/default$|localhost\/)/.test(value)) yield [`metadata.annotations[${key}]`, `is ${value}`];
  }
}

/** Each field for which Pod Security refuses a pod. */
export function violationsOf(pod: Pod, standard: Standard): Violation[] {
  const violations: Violation[] = [...ofPod(pod, standard)].map(([field, problem]) => ({ field, problem }));
  for (const container of containersOf(pod.spec)) {
    const breaches = [...ofContainer(container, pod.spec, standard)];
    violations.push(...breaches.map(([field, problem]) => ({ container: container.name, field, problem })));
  }
  return violations;
}

/** Quicker than listing the violations, since it stops at the first. */
export function passesRestricted(pod: Pod, minor: number): boolean {
  const standard: Standard = { level: "restricted", minor };
  const isClean = (container: V1Container): boolean => ofContainer(container, pod.spec, standard).next().done === true;
  return containersOf(pod.spec).every(isClean) && ofPod(pod, standard).next().done === true;
}

export function restrictedViolations(pod: Pod, minor = DEFAULT_MINOR): Violation[] {
  return violationsOf(pod, { level: "restricted", minor });
}

/** The minor version of the standards that a namespace goes by: the one that it pins, unless its cluster is older. */
export function standardsVersion(namespace: Namespace | undefined, clusterMinor?: number): number {
  const pinned = /^v1\.(\d+)$/.exec(namespace?.metadata?.labels?.[`${ENFORCE}-version`] ?? "")?.[1];
  return pinned ? Math.min(Number(pinned), clusterMinor ?? Infinity) : (clusterMinor ?? DEFAULT_MINOR);
}

/** What a namespace's labels enforce, on a cluster of this minor version. */
export function enforcedIn(namespace: Namespace | undefined, clusterMinor?: number): Standard | undefined {
  const level = namespace?.metadata?.labels?.[ENFORCE];
  if (level !== "baseline" && level !== "restricted") return undefined;
  return { level, minor: standardsVersion(namespace, clusterMinor) };
}
