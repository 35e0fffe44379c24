import type { V1SeccompProfile } from "@kubernetes/client-node";
import type { ContainerRule } from "../draft.ts";
import { exemption } from "../privileges.ts";

export const LEGACY_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/";
const LEGACY_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod";
const FIELD = ["securityContext", "seccompProfile"];

/**
 * The field that matches a seccomp annotation. None for `unconfined`: Pod Security `baseline` refuses that as a field.
 */
function fieldFor(annotation: string): V1SeccompProfile | undefined {
  if (annotation === "runtime/default" || annotation === "docker/default") return { type: "RuntimeDefault" };
  const localhostProfile = /^localhost\/(.+)/s.exec(annotation)?.[1];
  return localhostProfile ? { type: "Localhost", localhostProfile } : undefined;
}

/** Filters system calls. The kubelet's own default is unconfined, and it no longer reads the annotations. */
export const seccomp: ContainerRule = (container, settings) => {
  if (container.effective("seccompProfile")) return;
  const exempt = exemption(container, settings);
  const legacy =
    container.pod.annotation(LEGACY_SECCOMP + container.name) ?? container.pod.annotation(LEGACY_POD_SECCOMP);
  if (exempt) container.skip(FIELD, { reason: exempt });
  else if (container.pod.avoidsSeccomp) container.skip(FIELD, { reason: "OpenShift's anyuid would refuse the pod" });
  else if (legacy === undefined) container.fill(FIELD, { type: "RuntimeDefault" }, settings.byProfile);
  else {
    const field = fieldFor(legacy);
    const why = { reason: `a legacy seccomp annotation asks for ${legacy}` };
    if (field) container.fill(FIELD, field, why);
    else container.skip(FIELD, why);
  }
};
