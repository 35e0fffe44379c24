import type { V1Container, V1NodeSelectorTerm, V1PodSpec } from "@kubernetes/client-node";
import { isRecord } from "../json.ts";
import { APP_INIT } from "../policy/policy.ts";

/** A pod as the rules read it. Any field may still be null or, in a file that no API server has seen, mistyped. */
export interface Pod {
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  spec: V1PodSpec;
}

export const SKIP = "kubectl-app.dev/skip";
export const SECURITY_PROFILE = "kubectl-app.dev/security-profile";
export const WAIT_FOR = "kubectl-app.dev/wait-for";
export const DEFAULTS = "kubectl-app.dev/defaults";

/** The maps in a list; none if it is no list. */
export function items<T extends object>(list: readonly T[] | null | undefined): readonly T[] {
  if (!Array.isArray(list)) return [];
  const all: readonly unknown[] = list;
  return (all.every(isRecord) ? all : all.filter(isRecord)) as readonly T[];
}

export function words(list: unknown): string[] {
  return Array.isArray(list) ? list.map(String) : [];
}

export function isSet<T>(value: T): value is NonNullable<T> {
  return value !== undefined && value !== null;
}

export function annotationOf(pod: Pick<Pod, "metadata">, key: string): string | undefined {
  const annotations = pod.metadata?.annotations;
  if (!annotations || !Object.hasOwn(annotations, key)) return undefined;
  const value: unknown = annotations[key];
  return typeof value === "object" ? "" : String(value);
}

const MAX_ANNOTATION_BYTES = 256 * 1024;

export function annotationBytes(key: string, value: unknown): number {
  return key.length + (typeof value === "string" ? Buffer.byteLength(value) : 0);
}

/** The bytes that further annotations may take. */
export function annotationRoom(pod: Pick<Pod, "metadata">): number {
  const annotations = pod.metadata?.annotations;
  let room = MAX_ANNOTATION_BYTES;
  for (const key in annotations) room -= annotationBytes(key, annotations[key]);
  return room;
}

export function containersOf(spec: V1PodSpec): V1Container[] {
  return [...items(spec.initContainers), ...items(spec.containers)];
}

export function isSidecar(container: { restartPolicy?: string } | null | undefined): boolean {
  return container?.restartPolicy === "Always";
}

/** `serviceAccount` is an old alias, which counts only where the newer field is empty. */
export function accountOf(spec: V1PodSpec): string {
  return spec.serviceAccountName || spec.serviceAccount || "default";
}

/** Whether it is the init container of `wait-for`. An author may use the same name, so its command is checked too. */
export function isWaiter({ name, command }: V1Container): boolean {
  return name === APP_INIT && words(command)[3] === APP_INIT;
}

/** Where the init containers of `writableCopy` mount the volume of the copies. */
export const COPIES_PATH = "/.kubectl-app";

export function isCopier({ volumeMounts }: V1Container): boolean {
  return items(volumeMounts).some(({ mountPath }) => mountPath === COPIES_PATH);
}

/** For a container's `command` or `args`, in which the kubelet would expand $(NAME), and reads $$ as $. */
export function literally(words: readonly string[]): string[] {
  return words.map((word) => word.split("$").join("$$"));
}

/** The terms of the pod's required node affinity. A node has to meet one of them. */
export function requiredNodeTerms({ affinity }: V1PodSpec): readonly V1NodeSelectorTerm[] {
  return items(affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms);
}
