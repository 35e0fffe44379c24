import type { Rule } from "../draft.ts";
import { words } from "../pod.ts";
import { addedCapabilities, capabilityNames, exemption } from "../privileges.ts";

const FIELD = ["securityContext", "capabilities", "drop"];

/** `baseline` takes only raw sockets, which root images can spare. Pod Security `restricted` wants exactly "ALL". */
export const capabilities: Rule = (pod, settings) => {
  const isBaseline = settings.profile === "baseline";
  for (const container of pod.containers) {
    const drop = container.node.securityContext?.capabilities?.drop;
    const isDone = isBaseline
      ? capabilityNames(drop).some((name) => name === "ALL" || name === "NET_RAW")
      : words(drop).includes("ALL");
    if (isDone) continue;
    const addsAll = addedCapabilities(container.node).includes("ALL");
    const exempt = exemption(container, settings) ?? (addsAll && "the container adds ALL");
    if (exempt) container.skip(FIELD, { reason: exempt });
    else container.append(FIELD, isBaseline ? "NET_RAW" : "ALL", settings.byProfile);
  }
};
