import type { ContainerRule } from "../draft.ts";
import { items } from "../pod.ts";

const FIELD = ["spec", "securityContext", "sysctls"];
export const LOW_PORTS_SYSCTL = "net.ipv4.ip_unprivileged_port_start";

/** A capability has no effect for a user other than root, so low ports take a sysctl. Pod Security counts it as safe. */
export const lowPorts: ContainerRule = ({ pod, name }, { needs }) => {
  if (!needs.lowPorts?.value) return;
  const { why } = needs.lowPorts;
  const sysctls = items(pod.spec.securityContext?.sysctls);
  if (sysctls.some((sysctl) => String(sysctl.name).replaceAll("/", ".") === LOW_PORTS_SYSCTL)) return;
  if (pod.spec.hostNetwork) {
    const reason = `container ${name} needs low ports, but a pod on the host's network cannot set ${LOW_PORTS_SYSCTL}`;
    pod.skip(FIELD, { ...why, reason, warning: true });
  } else
    pod.append(
      FIELD,
      { name: LOW_PORTS_SYSCTL, value: "0" },
      { ...why, reason: `low ports for ${name}: ${why.reason}` },
    );
};
