import type { Context } from "../context.ts";
import type { Container, ContainerRule, Why } from "../draft.ts";
import { words } from "../pod.ts";
import { addedCapabilities, capabilityNames, exemption } from "../privileges.ts";
import type { Settings } from "../settings.ts";
import { enforcesRestricted } from "../settings.ts";

const DROP = ["securityContext", "capabilities", "drop"];
const ADD = ["securityContext", "capabilities", "add"];

/** Whether the author chose root, and no need says which capabilities the container uses. */
function isRootByChoice(container: Container, { needs }: Settings, context: Context): boolean {
  // From Kubernetes 1.35, `restricted` admits root in a user namespace, if it drops ALL.
  if (container.pod.spec.hostUsers === false && enforcesRestricted(context)) return false;
  if (needs.capabilities || needs.runAsUser?.value === 0) return false;
  const id = container.effective("runAsUser") ?? needs.runAsUser?.value;
  return id === undefined ? container.effective("runAsNonRoot") === false : id === 0;
}

/**
 * Drops only NET_RAW, which root images can spare. A `drop` list that the author wrote is left alone: after a change to
 * it, a bare Pod could not be applied again.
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

/**
 * Drops "ALL", as Pod Security `restricted` requires, and adds back what the needs list. If the author dropped ALL,
 * none is added.
 */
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

/** Drops capabilities. A container whose author chose root keeps most: Pod Security `restricted` refuses it anyway. */
export const capabilities: ContainerRule = (container, settings, context) => {
  const { profile, byProfile } = settings;
  if (profile === "baseline") dropRawSockets(container, settings, byProfile);
  else if (isRootByChoice(container, settings, context)) {
    const reason = "the author chose root, which needs its other capabilities";
    dropRawSockets(container, settings, { ...byProfile, reason });
  } else dropAll(container, settings);
};
