// Helm's hooks, as `helm template` prints them. A hook is stored with its revision, but is not one of the app's objects.

import { isKind, type KubeObject } from "../../shared/kube/objects.ts";

export type Operation = "install" | "upgrade" | "rollback" | "delete";
export type HookEvent = `${"pre" | "post"}-${Operation}`;

const HOOK = "helm.sh/hook";

function listIn({ metadata }: KubeObject, annotation: string): string[] {
  const words = String(metadata.annotations?.[annotation] ?? "").split(",");
  return words.map((word) => word.trim().toLowerCase()).filter(Boolean);
}

/** Test hooks count too, though they never run. */
export function isHook({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[HOOK] !== undefined;
}

export function hookEventsOf(object: KubeObject): string[] {
  return listIn(object, HOOK);
}

export function deletePoliciesOf(hook: KubeObject): string[] {
  return listIn(hook, "helm.sh/hook-delete-policy");
}

/** The hooks of one event in Helm's order: by weight, then by name. Of two with one name, the Job comes last. */
export function hooksFor(event: HookEvent, objects: KubeObject[]): KubeObject[] {
  const weight = ({ metadata }: KubeObject): number => Number(metadata.annotations?.["helm.sh/hook-weight"]) || 0;
  const order = (hook: KubeObject): string => `${hook.metadata.name} ${Number(runsToEnd(hook))}`;
  return objects
    .filter((object) => hookEventsOf(object).includes(event))
    .sort((a, b) => weight(a) - weight(b) || (order(a) < order(b) ? -1 : 1));
}

/** Whether the hook is a Job or a Pod, which is waited for. Any other hook is done once it exists. */
export function runsToEnd(hook: KubeObject): boolean {
  return isKind(hook, "Job.batch", "Pod");
}
