import type { Decision } from "../../shared/defaults/decision.ts";
import { containersOf, items } from "../../shared/defaults/pod.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { WORKLOAD } from "../app/app.ts";
import type { RestrictedContainer, Restriction, Restrictions, WithheldToken } from "../app/restrictions.ts";
import { inputFlags } from "../input/read.ts";
import type { DefaultedObject, DefaultedTemplate } from "./defaults.ts";
import type { AppArgs } from "./load.ts";

const BY_FIELD = new Map<unknown, Restriction>([
  ["runAsUser", "user"],
  ["runAsNonRoot", "non-root"],
  ["readOnlyRootFilesystem", "read-only-root"],
  ["allowPrivilegeEscalation", "escalation"],
  ["seccompProfile", "seccomp"],
]);

/** The restrictions that a decision adds. One that a need asked for is the user's own choice, and does not count. */
function restrictionsIn({ action, need, path, value }: Decision, isRoot: boolean): Restriction[] {
  if (action !== "add" || need) return [];
  if (path.includes("drop")) {
    if (value !== "ALL") return ["raw-sockets"];
    return isRoot ? ["root-capabilities", "capabilities"] : ["capabilities"];
  }
  const restriction = BY_FIELD.get(path.at(-1));
  return restriction ? [restriction] : [];
}

function withheldTokenOf(
  { metadata }: KubeObject,
  { pod, decisions }: DefaultedTemplate["result"],
): WithheldToken | undefined {
  if (pod.spec.automountServiceAccountToken !== false) return undefined;
  if (metadata.annotations?.[WORKLOAD]) return "workload";
  const isOurs = decisions.some(
    ({ action, path }) => action === "add" && path.at(-1) === "automountServiceAccountToken",
  );
  return isOurs ? "default-account" : undefined;
}

function restrictedContainers(
  object: KubeObject,
  result: DefaultedTemplate["result"],
  appNamespace: string,
): RestrictedContainer[] {
  const { kind, metadata } = object;
  const { name = "", namespace = appNamespace } = metadata;
  const { spec } = result.pod;
  const withheldToken = withheldTokenOf(object, result);
  return containersOf(spec).flatMap((container) => {
    const isRoot = (container.securityContext?.runAsUser ?? spec.securityContext?.runAsUser) === 0;
    const own = result.decisions.filter((decision) => decision.container === container.name);
    const restrictions = own.flatMap((decision) => restrictionsIn(decision, isRoot));
    if (restrictions.length === 0 && !withheldToken) return [];
    const mounts = items(container.volumeMounts).map(({ mountPath }) => mountPath);
    return { workload: { kind, namespace, name }, name: container.name, restrictions, withheldToken, mounts };
  });
}

/** These are stored and printed, so what may hold a credential is left out. */
export function inputArguments({ image, set, toolsImage, ...input }: AppArgs): string[] {
  return [
    ...inputFlags(input),
    ...image.flatMap((override) => ["--image", override]),
    ...set.filter((edit) => !/^[^=]*\.(secrets|registry)\b/.test(edit)).flatMap((edit) => ["--set", edit]),
    ...(toolsImage === undefined ? [] : ["--tools-image", toolsImage]),
  ];
}

export function restrictionsAddedByDefaults(
  workloads: DefaultedObject[],
  namespace: string,
  name: string,
  args: AppArgs,
): Restrictions {
  return {
    app: name,
    input: inputArguments(args),
    containers: workloads.flatMap(({ written, templates }) =>
      templates.flatMap(({ result }) => restrictedContainers(written, result, namespace)),
    ),
  };
}
