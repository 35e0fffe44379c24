import type { Container, Rule } from "../draft.ts";
import { words } from "../pod.ts";
import { addedCapabilities, capabilityNames, exemption } from "../privileges.ts";
import type { Settings } from "../settings.ts";

const FIELD = ["securityContext", "capabilities", "drop"];

function isRootByChoice(container: Container): boolean {
  const id = container.effective("runAsUser");
  return id === undefined ? container.effective("runAsNonRoot") === false : id === 0;
}

function asBaseline(settings: Settings): Settings {
  const byProfile = { ...settings.byProfile, reason: "the author chose root, which needs its other capabilities" };
  return { ...settings, profile: "baseline", byProfile };
}

/**
 * `baseline` takes only raw sockets, which root images can spare. Pod Security `restricted` wants exactly "ALL", but
 * refuses a container that is root by choice anyway, and that would lose what it is root for, such as `chown`.
 */
export const capabilities: Rule = (pod, settings) => {
  for (const container of pod.containers) {
    const own = settings.profile !== "baseline" && isRootByChoice(container) ? asBaseline(settings) : settings;
    const isBaseline = own.profile === "baseline";
    const drop = container.node.securityContext?.capabilities?.drop;
    const isDone = isBaseline
      ? capabilityNames(drop).some((name) => name === "ALL" || name === "NET_RAW")
      : words(drop).includes("ALL");
    if (isDone) continue;
    const addsAll = addedCapabilities(container.node).includes("ALL");
    const exempt = exemption(container, own) ?? (addsAll && "the container adds ALL");
    if (exempt) container.skip(FIELD, { reason: exempt });
    else container.append(FIELD, isBaseline ? "NET_RAW" : "ALL", own.byProfile);
  }
};
