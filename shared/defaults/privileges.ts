import type { V1Container } from "@kubernetes/client-node";
import type { Container } from "./draft.ts";
import { words } from "./pod.ts";
import type { Settings } from "./settings.ts";

/** As runtimes read them: in any case, with or without the prefix. */
export function capabilityNames(list: unknown): string[] {
  return words(list).map((name) => name.toUpperCase().replace(/^CAP_/, ""));
}

export function addedCapabilities(container: V1Container): string[] {
  return capabilityNames(container.securityContext?.capabilities?.add);
}

/** Why no Linux setting fits this container, under any profile. */
export function linuxExemption(container: Container): string | undefined {
  if (container.pod.isWindows) return "the pod runs on Windows";
  if (container.node.securityContext?.privileged) return "the container is privileged";
  return undefined;
}

/** Why the profile's Linux settings would break this container, or be refused on it. */
export function exemption(container: Container, { profile }: Settings): string | undefined {
  const exempt = linuxExemption(container);
  if (exempt) return exempt;
  if (profile === "baseline" && addedCapabilities(container.node).length > 0) return "the container adds capabilities";
  return undefined;
}
