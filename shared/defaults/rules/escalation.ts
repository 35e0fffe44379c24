import type { ContainerRule } from "../draft.ts";
import { addedCapabilities, exemption } from "../privileges.ts";

const FIELD = ["securityContext", "allowPrivilegeEscalation"];

/**
 * Disarms setuid programs. Skipped with SYS_ADMIN, which makes the setting invalid or pointless, depending on its
 * spelling.
 */
export const escalation: ContainerRule = (container, settings) => {
  if (container.node.securityContext?.allowPrivilegeEscalation === false) return;
  const givenBack = settings.profile === "baseline" ? [] : (settings.needs.capabilities?.value ?? []);
  const sweeping = [...addedCapabilities(container.node), ...givenBack].find(
    (name) => name === "SYS_ADMIN" || name === "ALL",
  );
  const exempt = exemption(container, settings) ?? (sweeping && `the container adds ${sweeping}`);
  const need = settings.needs.escalation;
  if (exempt) container.skip(FIELD, { reason: exempt });
  else if (need?.value) container.skip(FIELD, need.why);
  else container.fill(FIELD, false, settings.byProfile);
};
