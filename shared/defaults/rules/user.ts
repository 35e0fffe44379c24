import type { Context } from "../context.ts";
import { describeVolume } from "../describe-volume.ts";
import type { Container, ContainerRule, Why } from "../draft.ts";
import { ISTIO_PROXY } from "../meshes.ts";
import { uidRangeOf } from "../openshift.ts";
import { addedCapabilities } from "../privileges.ts";
import { NON_ROOT_ID, type Settings } from "../settings.ts";
import { isClaim, usedVolumes } from "../volumes.ts";
import { usesHostProcess } from "../windows.ts";

const NON_ROOT = ["securityContext", "runAsNonRoot"];
const USER = ["securityContext", "runAsUser"];
const GROUP = ["securityContext", "runAsGroup"];

/** Why the container has to be free to run as root. */
function needForRoot(container: Container): string | undefined {
  const { pod, node } = container;
  if (container.effective("runAsNonRoot") === false) return "the author set runAsNonRoot to false";
  if (container.effective("runAsUser") === 0) return "the author set UID 0";
  if (node.securityContext?.privileged) return "the container is privileged";
  const capability = addedCapabilities(node).find((name) => name !== "NET_BIND_SERVICE");
  if (capability) return `the container adds ${capability}, which only root would keep`;
  if (!pod.isWindows) return undefined;
  if (usesHostProcess(pod.spec)) return "the pod runs as a Windows host process";
  const name =
    node.securityContext?.windowsOptions?.runAsUserName ?? pod.spec.securityContext?.windowsOptions?.runAsUserName;
  return typeof name === "string" && /^ContainerAdministrator$/i.test(name) ? `the author chose ${name}` : undefined;
}

/** The UID for a container that names none, or why it is left to the image. */
function idFor(container: Container, { merged }: Settings, context: Context): number | Why {
  const { spec, isWindows } = container.pod;
  const { value: id, policy } = merged.runAsUser ?? { value: NON_ROOT_ID };
  if (isWindows) return { reason: "the pod runs on Windows" };
  if (container.name === ISTIO_PROXY) {
    return { reason: "an app with the proxy's UID would bypass the mesh" };
  }
  if (container.effective("runAsNonRoot")) return { reason: "runAsNonRoot is set, so the image names its user" };
  if (uidRangeOf(context) !== undefined) return { reason: "the namespace assigns UIDs" };
  if (id === "image") return { reason: "the policy leaves the user to the image", policy };
  const claim = usedVolumes(container.node).find((name) => isClaim(spec, name, context));
  if (claim === undefined || spec.securityContext?.fsGroup === id) return id;
  const reason = `the files in claim ${describeVolume(spec, claim)} may belong to the image's user, so it keeps that user and will not start if that is root or a name; set runAsUser, or fsGroup: ${id}`;
  return { reason, warning: true };
}

/** The IDs that the container's needs state. A security context of the author's wins, also at the pod's level. */
function fillNeededIds(container: Container, { needs: { runAsUser, runAsGroup } }: Settings): void {
  if (runAsUser) {
    const { value, why } = runAsUser;
    const written = container.effective("runAsUser");
    if (written === undefined && value === 0 && container.effective("runAsNonRoot")) {
      container.skip(USER, { ...why, reason: "it needs UID 0, but the author set runAsNonRoot", warning: true });
    } else if (written === undefined) {
      container.fill(USER, value, why);
      if (!runAsGroup && container.effective("runAsGroup") === undefined) container.fill(GROUP, value, why);
    } else if (written !== value) container.skip(USER, { ...why, reason: "the author set another value" });
  }
  if (runAsGroup && container.effective("runAsGroup") === undefined) {
    container.fill(GROUP, runAsGroup.value, runAsGroup.why);
  }
}

/**
 * Runs the container as non-root. `runAsNonRoot` alone stops images whose user is root or a name, so a UID is set too
 * where safe.
 */
export const user: ContainerRule = (container, settings, context) => {
  const { profile, byProfile, merged, needs } = settings;
  if (profile === "baseline") return;
  fillNeededIds(container, settings);
  const written = container.effective("runAsUser");
  const isNonRoot = container.effective("runAsNonRoot");
  if (!isNonRoot && needs.runAsUser && written === needs.runAsUser.value) {
    if (written === 0) container.skip(NON_ROOT, needs.runAsUser.why);
    else if (isNonRoot === undefined) container.fill(NON_ROOT, true, byProfile);
    return;
  }
  const cause = isNonRoot ? undefined : needForRoot(container);
  if (cause) {
    return container.skip(NON_ROOT, {
      reason: `it may run as root: ${cause}`,
      policy: byProfile.policy,
      warning: true,
    });
  }
  const id = written === undefined ? idFor(container, settings, context) : undefined;
  if (!isNonRoot) container.fill(NON_ROOT, true, byProfile);
  if (typeof id === "object") container.skip(USER, id);
  if (typeof id !== "number") return;
  const why = { reason: byProfile.reason, policy: merged.runAsUser?.policy ?? byProfile.policy };
  container.fill(USER, id, why);
  // A UID that the image does not know would otherwise get GID 0.
  if (container.effective("runAsGroup") === undefined) container.fill(GROUP, id, why);
};
