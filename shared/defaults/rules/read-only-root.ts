import type { ContainerRule } from "../draft.ts";
import { exemption } from "../privileges.ts";
import { ensureVolume, mount, scratchName } from "../volumes.ts";

const FIELD = ["securityContext", "readOnlyRootFilesystem"];

/**
 * Makes the root read-only, with a writable /tmp, which nearly every program needs. Containers do not share their /tmp.
 */
export const readOnlyRoot: ContainerRule = (container, settings, context) => {
  const { profile, byProfile } = settings;
  if (profile !== "hardened") return;
  const name = scratchName(container.pod, "tmp", context);
  const exempt = exemption(container, settings);
  if (exempt) container.skip(FIELD, { reason: exempt });
  else container.fill(FIELD, true, byProfile);
  if (exempt || container.node.securityContext?.readOnlyRootFilesystem !== true) return;
  if (mount(container, { name, mountPath: "/tmp", subPath: container.name }, byProfile, false)) {
    ensureVolume(container.pod, { name, emptyDir: {} }, byProfile);
  }
};
