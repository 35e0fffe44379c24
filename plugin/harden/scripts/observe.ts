import type { V1Container, V1PodSpec, V1VolumeMount } from "@kubernetes/client-node";
import { containersOf, items } from "../../../shared/defaults/pod.ts";
import { findVolume, realPath } from "../../../shared/defaults/volumes.ts";
import { API_TOKEN_VOLUMES, OUR_VOLUMES } from "../../../shared/policy/policy.ts";
import { isInside } from "../search/need.ts";
import type { Observation } from "../search/observation.ts";
import { ARGUMENTS, activityIn, FILLED, PROCESSES, SOCKETS } from "./activity.ts";
import { CHANGES, parseWritten } from "./changes.ts";
import { DISTINCT, HOME_ENTRIES, MOUNTS, NAMED, PLACES, parseNamed, parsePlaces } from "./files.ts";
import { Lines, script, userOf } from "./lines.ts";
import { PROGRAMS, parsePrograms } from "./programs.ts";

const SELF = `echo "self $(id -u) $(id -g) $HOME"
asked=$(each '[a-z-]*')
env | named secret-variable`;

/** A thorough look at a running container. It takes `observerArguments`. */
export const OBSERVE = script(
  ARGUMENTS,
  NAMED,
  SELF,
  MOUNTS,
  PLACES,
  HOME_ENTRIES,
  DISTINCT,
  PROCESSES,
  SOCKETS,
  FILLED,
  PROGRAMS,
  CHANGES,
);

/** What a container has written, for one whose program has ended or is about to. */
export const OBSERVE_END = script(ARGUMENTS, NAMED, SELF, MOUNTS, DISTINCT, "lasting=", PROGRAMS, CHANGES);

function kindOf({ name, readOnly }: V1VolumeMount, spec: V1PodSpec): string {
  const { configMap, secret, projected, downwardAPI, image } = findVolume(spec, name) ?? {};
  if (name.startsWith(API_TOKEN_VOLUMES)) return "token";
  if (configMap || secret || projected || downwardAPI) return "config";
  return readOnly || image ? "read-only" : "writable";
}

function isScratch({ name }: V1VolumeMount, spec: V1PodSpec): boolean {
  return name.startsWith(OUR_VOLUMES) && findVolume(spec, name)?.emptyDir !== undefined;
}

/** The paths of the scratch volumes that the defaults gave the container. */
export function scratchMountsOf(container: string, spec: V1PodSpec = { containers: [] }): string[] {
  const mounts = containersOf(spec).find(({ name }) => name === container)?.volumeMounts;
  return items(mounts).flatMap((mount) => (isScratch(mount, spec) ? realPath(mount.mountPath) : []));
}

/**
 * The scripts' arguments: the termination log's path, then the mounts. Our scratch mounts count as part of the root.
 */
export function observerArguments({ terminationMessagePath, volumeMounts }: V1Container, spec: V1PodSpec): string[] {
  const own = items(volumeMounts).filter((mount) => !isScratch(mount, spec));
  return [
    terminationMessagePath ?? "/dev/termination-log",
    ...own.map((mount) => `${kindOf(mount, spec)}:${mount.mountPath}`),
  ];
}

/** `undefined` unless the output is complete. `scratch` has the paths of our own scratch mounts. */
export function parseObservation(output: string, scratch: readonly string[] = []): Observation | undefined {
  const lines = new Lines(output);
  const [[uid, gid, home] = []] = lines.rows("self", 3);
  if (!lines.isWhole) return undefined;
  return {
    ...activityIn(lines),
    ...parsePrograms(lines),
    user: userOf(uid, gid),
    home: home || "/",
    written: parseWritten(lines, lines.values("writes")),
    volumes: lines.values("volume").filter((path) => !scratch.some((ours) => isInside(path, ours))),
    named: parseNamed(lines),
    places: parsePlaces(lines),
  };
}
