import type { Context } from "../context.ts";
import type { Container, ContainerRule, Why } from "../draft.ts";
import { words } from "../pod.ts";
import { addedCapabilities, capabilityNames, exemption } from "../privileges.ts";
import type { Settings } from "../settings.ts";
import { enforcesRestricted } from "../settings.ts";

const DROP = ["securityContext", "capabilities", "drop"];
const ADD = ["securityContext", "capabilities", "add"];

/** Root, with nothing to say which capabilities it uses. */
function isRootByChoice(container: Container, { needs }: Settings, context: Context): boolean {
  // From Kubernetes 1.35, `restricted` admits root in a user namespace, if it drops ALL.
  if (container.pod.spec.hostUsers === false && enforcesRestricted(context)) return false;
  if (needs.capabilities || needs.runAsUser?.value === 0) return false;
  const id = container.effective("runAsUser") ?? needs.runAsUser?.value;
  return id === undefined ? container.effective("runAsNonRoot") === false : id === 0;
}

/**
 * Takes only raw sockets, which root images can spare. That is not worth a change to the author's own list, after
 * which a bare Pod could not be applied again.
 */
function dropRawSockets(container: Container, settings: Settings, why: Why): void {
  const dropped = capabilityNames(container.node.securityContext?.capabilities?.drop);
  if (dropped.includes("ALL") || dropped.includes("NET_RAW")) return;
  const exempt = exemption(container, { ...settings, profile: "baseline" });
  const need = settings.needs.capabilities;
  if (exempt) container.skip(DROP, { reason: exempt });
  else if (need?.value.includes("NET_RAW")) container.skip(DROP, need.why);
  else if (dropped.length > 0) container.skip(DROP, { reason: "the author wrote this list" });
  else container.append(DROP, "NET_RAW", why);
}

/** Pod Security `restricted` wants exactly "ALL". Needs answer this drop alone: after the author's own, none comes back. */
function dropAll(container: Container, settings: Settings): void {
  const drop = container.node.securityContext?.capabilities?.drop;
  if (words(drop).includes("ALL")) return;
  const added = addedCapabilities(container.node);
  const exempt = exemption(container, settings) ?? (added.includes("ALL") && "the container adds ALL");
  if (exempt) {
    container.skip(DROP, { reason: exempt });
    return;
  }
  container.append(DROP, "ALL", settings.byProfile);
  const need = settings.needs.capabilities;
  if (!need) return;
  const written = [...added, ...capabilityNames(drop)];
  for (const name of new Set(need.value)) if (!written.includes(name)) container.append(ADD, name, need.why);
}

/** Pod Security `restricted` refuses a container that is root by choice anyway, so it keeps what it is root for. */
export const capabilities: ContainerRule = (container, settings, context) => {
  const { profile, byProfile } = settings;
  if (profile === "baseline") dropRawSockets(container, settings, byProfile);
  else if (isRootByChoice(container, settings, context)) {
    const reason = "the author chose root, which needs its other capabilities";
    dropRawSockets(container, settings, { ...byProfile, reason });
  } else dropAll(container, settings);
};
