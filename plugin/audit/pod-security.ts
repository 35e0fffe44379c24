import type { V1Container, V1PodSecurityContext, V1PodSpec, V1SecurityContext } from "@kubernetes/client-node";
import { annotationOf, containersOf, isSet, items, type Pod, words } from "../../shared/defaults/pod.ts";
import { LEGACY_APP_ARMOR } from "../../shared/defaults/rules/app-armor.ts";

interface Violation {
  container?: string;
  /** From the container if there is one, else from the pod. */
  field: string;
  problem: string;
}

type Breach = [field: string, problem: string];

const VOLUME_FIELDS = new Set(
  "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret".split(" "),
);
const SELINUX_TYPES = new Set(["container_t", "container_init_t", "container_kvm_t", "container_engine_t"]);
const SAFE_SYSCTLS =
  /^(kernel\.shm_rmid_forced|net\.ipv4\.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start|ping_group_range|tcp_(syncookies|keepalive_(time|intvl|probes)|fin_timeout|rmem|wmem)))$/;

/** The settings that a pod and a container both have. */
function* ofEither(security: V1SecurityContext | V1PodSecurityContext): Generator<Breach> {
  const { runAsUser, runAsNonRoot, seLinuxOptions: seLinux, windowsOptions } = security;
  if (runAsUser === 0) yield ["runAsUser", "is 0"];
  if (runAsNonRoot === false) yield ["runAsNonRoot", "is false"];
  if (windowsOptions?.hostProcess) yield ["windowsOptions.hostProcess", "is true"];
  if (seLinux?.type && !SELINUX_TYPES.has(seLinux.type)) yield ["seLinuxOptions.type", `is ${seLinux.type}`];
  for (const field of ["user", "role"] as const) if (seLinux?.[field]) yield [`seLinuxOptions.${field}`, "is set"];
  for (const field of ["seccompProfile", "appArmorProfile"] as const) {
    if (security[field]?.type === "Unconfined") yield [`${field}.type`, "is Unconfined"];
  }
}

function* ofContainerSecurity(own: V1SecurityContext, spec: V1PodSpec): Generator<Breach> {
  yield* ofEither(own);
  if (own.privileged) yield ["privileged", "is true"];
  if (own.procMount && own.procMount !== "Default") yield ["procMount", `is ${own.procMount}`];
  if (!isSet(own.runAsNonRoot ?? spec.securityContext?.runAsNonRoot)) yield ["runAsNonRoot", "is not set"];
  if (spec.os?.name === "windows") return;
  if (own.allowPrivilegeEscalation !== false) yield ["allowPrivilegeEscalation", "is not false"];
  if (!(own.seccompProfile ?? spec.securityContext?.seccompProfile)) yield ["seccompProfile", "is not set"];
  if (!words(own.capabilities?.drop).includes("ALL")) yield ["capabilities.drop", "lacks ALL"];
  const added = words(own.capabilities?.add).filter((name) => name !== "NET_BIND_SERVICE");
  if (added.length > 0) yield ["capabilities.add", `has ${added.join(", ")}`];
}

function* ofContainer(container: V1Container, spec: V1PodSpec): Generator<Breach> {
  for (const [field, problem] of ofContainerSecurity(container.securityContext ?? {}, spec)) {
    yield [`securityContext.${field}`, problem];
  }
  for (const { hostPort } of items(container.ports)) if (hostPort) yield ["ports.hostPort", `is ${hostPort}`];
  const { startupProbe, readinessProbe, livenessProbe, lifecycle } = container;
  const hooks = { "lifecycle.postStart": lifecycle?.postStart, "lifecycle.preStop": lifecycle?.preStop };
  for (const [name, handler] of Object.entries({ startupProbe, readinessProbe, livenessProbe, ...hooks })) {
    for (const how of ["httpGet", "tcpSocket"] as const)
      if (handler?.[how]?.host) yield [`${name}.${how}.host`, "is set"];
  }
}

function* ofPod(pod: Pod): Generator<Breach> {
  const { spec } = pod;
  for (const field of ["hostNetwork", "hostPID", "hostIPC"] as const)
    if (spec[field]) yield [`spec.${field}`, "is true"];
  for (const [field, problem] of ofEither(spec.securityContext ?? {})) yield [`spec.securityContext.${field}`, problem];
  for (const { name } of items(spec.securityContext?.sysctls)) {
    if (!SAFE_SYSCTLS.test(name)) yield ["spec.securityContext.sysctls", `has ${name}`];
  }
  for (const volume of items(spec.volumes)) {
    const [type] = Object.entries(volume).find(([field, value]) => isSet(value) && !VOLUME_FIELDS.has(field)) ?? [];
    if (type) yield [`spec.volumes[${volume.name}]`, `is of type ${type}`];
  }
  for (const key in pod.metadata?.annotations) {
    const value = key.startsWith(LEGACY_APP_ARMOR) && annotationOf(pod, key);
    if (value && !/^(runtime\/default$|localhost\/)/.test(value)) yield [`metadata.annotations[${key}]`, `is ${value}`];
  }
}

/** Each field for which the Pod Security level `restricted` of Kubernetes 1.34 refuses a pod. */
export function restrictedViolations(pod: Pod): Violation[] {
  return [
    ...[...ofPod(pod)].map(([field, problem]) => ({ field, problem })),
    ...containersOf(pod.spec).flatMap((container) =>
      [...ofContainer(container, pod.spec)].map(([field, problem]) => ({ container: container.name, field, problem })),
    ),
  ];
}
