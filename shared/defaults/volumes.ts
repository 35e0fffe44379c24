import { posix } from "node:path";
import type { V1PodSpec, V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import { groupBy } from "../group-by.ts";
import { API_TOKEN_PATH, OUR_VOLUMES } from "../policy/policy.ts";
import type { Context } from "./context.ts";
import { describeVolume } from "./describe-volume.ts";
import type { Container, Draft, Why } from "./draft.ts";
import { containersOf, items } from "./pod.ts";

export function findVolume(spec: V1PodSpec, name: string): V1Volume | undefined {
  return items(spec.volumes).find((volume) => volume.name === name);
}

export function usedVolumes({ volumeMounts, volumeDevices }: Container["node"]): string[] {
  return [...items(volumeMounts), ...items(volumeDevices)].map(({ name }) => name);
}

/**
 * Whether a volume is a claim. A StatefulSet's claim template needs no volume in the pod, and replaces one of its name.
 */
export function isClaim(spec: V1PodSpec, name: string, { claimTemplates }: Context): boolean {
  const volume = findVolume(spec, name);
  return !volume || Boolean(volume.persistentVolumeClaim || volume.ephemeral || claimTemplates?.includes(name));
}

export function hasVolume(spec: V1PodSpec, name: string, { claimTemplates }: Context): boolean {
  if (findVolume(spec, name) || claimTemplates?.includes(name)) return true;
  return containersOf(spec).some((container) => usedVolumes(container).includes(name));
}

/** A name for a volume of ours: the one that an earlier pass gave it, else one that is free. */
export function volumeName(
  pod: Draft,
  purpose: string,
  isOurs: (volume: V1Volume) => boolean,
  context: Context,
): string {
  for (let count = 1; ; count++) {
    const name = `${OUR_VOLUMES}${purpose}${count > 1 ? `-${count}` : ""}`;
    const volume = findVolume(pod.spec, name);
    if (volume ? isOurs(volume) : !hasVolume(pod.spec, name, context)) return name;
  }
}

export function scratchName(pod: Draft, purpose: string, context: Context): string {
  return volumeName(pod, purpose, ({ emptyDir }) => Boolean(emptyDir), context);
}

export function ensureVolume(pod: Draft, volume: V1Volume, why: Why): void {
  if (findVolume(pod.spec, volume.name)) return;
  pod.append(["spec", "volumes"], volume, why);
  if (volume.emptyDir) pod.scratchVolumes.push(volume.name);
}

/** In nearly every image, /var/run is a link to /run. */
export function realPath(path: string, workingDirectory = "/"): string {
  return posix.resolve("/", workingDirectory, path).replace(/^\/var\/run(?=\/|$)/, "/run");
}

/** The real path with a slash at its end, so that a prefix test finds parents. */
function directory(path: unknown): string {
  return posix.join(realPath(typeof path === "string" ? path : ""), "/");
}

function isReadOnly(spec: V1PodSpec, { name, readOnly }: V1VolumeMount): boolean {
  const volume = findVolume(spec, name);
  return Boolean(readOnly || volume?.secret || volume?.configMap || volume?.projected || volume?.downwardAPI);
}

/** Two mounts at one path are invalid, and a runtime cannot make a mount point inside a read-only mount. */
export function mountObstacle({ node, pod }: Container, wanted: V1VolumeMount): string | undefined {
  const path = directory(wanted.mountPath);
  if (items(node.volumeDevices).some(({ devicePath }) => directory(devicePath) === path)) return "a device is there";
  for (const other of items(node.volumeMounts)) {
    const otherPath = directory(other.mountPath);
    if (otherPath === path) return `volume ${describeVolume(pod.spec, other.name)} is there`;
    if (path.startsWith(otherPath) && isReadOnly(pod.spec, other))
      return `it lies in the read-only volume ${describeVolume(pod.spec, other.name)}`;
    if (otherPath.startsWith(path) && wanted.readOnly)
      return `volume ${describeVolume(pod.spec, other.name)} lies in it`;
  }
  return undefined;
}

/** Mounts a volume of ours unless something is in the way. Returns whether the container now has it. */
export function mount(container: Container, wanted: V1VolumeMount, why: Why, warning: boolean): boolean {
  const { name, mountPath } = wanted;
  if (items(container.node.volumeMounts).some((other) => other.name === name && other.mountPath === mountPath))
    return true;
  const blocked = mountObstacle(container, wanted);
  if (blocked)
    container.skip(["volumeMounts"], { ...why, reason: `nothing is mounted at ${mountPath}: ${blocked}`, warning });
  else container.append(["volumeMounts"], wanted, why);
  return !blocked;
}

/**
 * A directory of the volume for each path, parents first, so that a runtime mounts them in that order. Paths in the
 * API token's directory are left out: it is read-only in the pods that have it.
 */
export function scratchMounts(container: Container, name: string, paths: readonly string[]): V1VolumeMount[] {
  return [...groupBy(paths, directory)]
    .filter(([path]) => !path.startsWith(directory(API_TOKEN_PATH)))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, [mountPath = ""]]) => ({
      name,
      mountPath,
      subPath: `${container.name}/${mountPath.slice(1).replaceAll("/", "~")}`,
    }));
}
