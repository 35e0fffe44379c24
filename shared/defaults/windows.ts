import type { V1NodeSelectorRequirement, V1PodSpec } from "@kubernetes/client-node";
import { containersOf, items, requiredNodeTerms, words } from "./pod.ts";

export const OS_LABELS = ["kubernetes.io/os", "beta.kubernetes.io/os"];
const BUILD_LABEL = "node.kubernetes.io/windows-build";

function asksForWindows({ key, operator, values }: V1NodeSelectorRequirement): boolean {
  if (key === BUILD_LABEL) return operator === "In" || operator === "Exists";
  if (!OS_LABELS.includes(key)) return false;
  const listsLinux = words(values).includes("linux");
  return operator === "In" ? !listsLinux : operator === "NotIn" && listsLinux;
}

export function usesHostProcess(spec: V1PodSpec): boolean {
  return [spec, ...containersOf(spec)].some(({ securityContext }) => securityContext?.windowsOptions?.hostProcess);
}

/** Few pods set `os.name`: most say where they run by the nodes that they select. */
export function runsOnWindows(spec: V1PodSpec): boolean {
  if (spec.os?.name) return spec.os.name === "windows";
  const { nodeSelector } = spec;
  if (nodeSelector && (nodeSelector[BUILD_LABEL] || OS_LABELS.some((key) => nodeSelector[key] === "windows")))
    return true;
  const terms = requiredNodeTerms(spec);
  if (terms.length > 0 && terms.every((term) => items(term.matchExpressions).some(asksForWindows))) return true;
  return usesHostProcess(spec);
}
