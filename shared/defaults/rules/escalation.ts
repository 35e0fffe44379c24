import type { Rule } from "../draft.ts";
import { addedCapabilities, exemption } from "../privileges.ts";

const FIELD = ["securityContext", "allowPrivilegeEscalation"];

/** Disarms setuid programs. Beside SYS_ADMIN that is invalid or pointless, depending on how it is spelled. */
export const escalation: Rule = (pod, settings) => {
  for (const container of pod.containers) {
    if (container.node.securityContext?.allowPrivilegeEscalation === false) continue;
    const sweeping = addedCapabilities(container.node).find((name) => name === "SYS_ADMIN" || name === "ALL");
    const exempt = exemption(container, settings) ?? (sweeping && `the container adds ${sweeping}`);
    if (exempt) container.skip(FIELD, { reason: exempt });
    else container.fill(FIELD, false, settings.byProfile);
  }
};
