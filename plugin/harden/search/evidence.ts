import { posix } from "node:path";
import { realPath } from "../../../shared/defaults/volumes.ts";
import { canRead, type Data, type Ownership } from "./access.ts";
import type { Seen } from "./container.ts";
import type { Denial } from "./denials.ts";
import { isProvided, scatteredCaches } from "./directories.ts";
import { isInside, serves } from "./need.ts";
import type { ListeningPort, Observation, Written } from "./observation.ts";
import type { Unread } from "./trial.ts";
import { homeOf, processesOf } from "./users.ts";

/** What a container was seen to do or have. Every result has to allow for it, whatever the trials show. */
type Fact =
  | ({ type: "written" } & Written)
  | { type: "listens"; ports: number[] }
  | { type: "raw-socket" }
  | { type: "home"; path: string }
  /** A volume that the spec mounts. A new user must be able to enter the directories above it. */
  | { type: "mount"; path: string }
  /** `isOwnMaking`: the program created the file, so it will belong to whichever user the program runs as. */
  | { type: "reads"; path: string; file: Ownership; isOwnMaking?: boolean }
  | ({ type: "data" } & Data)
  /** A root process has children that run as another user. */
  | { type: "supervises"; program: string }
  /** A root process is configured to switch to a user, and has not been seen to do so yet. */
  | { type: "will-switch"; program: string; user: string; file: string; isScheduled: boolean }
  /** A denial from the log of a live pod that is locked down already. */
  | { type: "denied"; denial: Denial };

/** What a container might do later. A result may ignore it only if a check or a completed run shows that it works. */
export type Hint =
  /** `owner`: only this user is expected to write there, so it counts for a result that runs as that user or as root. */
  | { type: "may-write"; path: string; isFile?: boolean; owner?: number; why: string }
  | { type: "may-listen"; ports: number[] }
  | { type: "may-use-root" }
  | { type: "may-use-sudo" }
  | { type: "may-use-token" }
  | { type: "authored-capability"; name: string }
  | { type: "authored-escalation" }
  | Extract<Fact, { type: "reads" | "will-switch" }>;

export type Evidence =
  (Fact & { isHint?: false }) | (Hint & { isHint: true }) | ({ type: "unread"; isHint?: false } & Unread);

/** Whether the path is on the root file system, and not in a mounted volume, /tmp, /proc, /sys or /dev. */
export function isInRoot(path: string, { mounts }: Pick<Seen, "mounts">): boolean {
  return !isProvided(path) && !mounts.some((mount) => isInside(path, mount));
}

/**
 * Whether the image decides who may write there: the path is on the root file system, or in a `VOLUME` that the runtime
 * mounts over a part of one of the spec's volumes.
 */
export function isOfImage(path: string, seen: Seen): boolean {
  const isCovered = (mount: string): boolean => serves(mount, path, seen.survey.volumes);
  return !isProvided(path) && !seen.mounts.some(isCovered);
}

function writes(seen: Seen): Evidence[] {
  const written = seen.observations.flatMap((observation) => observation.written);
  const caches = new Set(scatteredCaches(written));
  const kept = written.filter((each) => !caches.has(each) && isOfImage(each.path, seen));
  return kept.map((each) => ({ type: "written", ...each }));
}

/** Whether the file is named after the image or one of its programs, as `.name`, `name.d` or `name-2` would be. */
export function isNamesake(path: string, { observations, image }: Seen): boolean {
  const name = posix.basename(path).replace(/^\./, "");
  const programs = [
    ...observations.flatMap((each) => each.programs),
    ...(posix.basename(image).match(/^[a-z]{3,}/) ?? []),
  ];
  return programs.some((program) => name.startsWith(program));
}

/** The files in the image's home directory that the program is likely to read. Another user could not copy them. */
function readsInHome(seen: Seen): Evidence[] {
  const { survey, observations } = seen;
  const file = survey.directories.get(survey.home);
  const named = [survey, ...observations].flatMap((each) => each.named);
  return survey.homeEntries.flatMap((path): Evidence[] => {
    if (!file || !isInRoot(path, seen)) return [];
    if (isNamesake(path, seen) || named.some((each) => isInside(each.path, path)))
      return [{ type: "reads", path, file }];
    const isMentioned = observations.some(({ mentioned }) => mentioned.includes(path));
    return isMentioned ? [{ type: "reads", path, file, isHint: true }] : [];
  });
}

function reads(seen: Seen): Evidence[] {
  const processes = processesOf(seen);
  const isReadable = (file: Ownership): boolean =>
    processes.length === 0 || processes.some((user) => user.uid === 0 || canRead(user, seen.groups, file));
  const found = seen.current.flatMap((observation) => observation.reads);
  return found.flatMap(({ path, file, isGuess, isMounted }): Evidence[] => {
    const fact = { type: "reads", path, file, isOwnMaking: !isMounted && !seen.survey.private.has(path) } as const;
    if (!isGuess) return [fact];
    return isReadable(file) ? [{ ...fact, isHint: true }] : [];
  });
}

function switches({ processes, switches: signs }: Observation, { survey }: Seen): Evidence[] {
  return signs.flatMap(({ pid, file, kind, words }): Evidence[] => {
    const process = processes.find((each) => each.pid === pid);
    const isScheduled = kind === "timetable";
    const isPending = (uid: number): boolean =>
      isScheduled || (uid !== 0 && !processes.some((child) => child.parent === pid && child.uid === uid));
    const account = survey.accounts.find(
      ({ name, uid }) => isPending(uid) && (words.includes(name) || (uid >= 100 && words.includes(String(uid)))),
    );
    if (!process || !account) return [];
    const found = { type: "will-switch", program: process.name, user: account.name, file, isScheduled } as const;
    // Jobs and scripts may switch user after any check has ended, so those are facts, which no check can disprove.
    return [kind === "configuration" ? { ...found, isHint: true } : found];
  });
}

function supervision({ processes }: Observation): Evidence[] {
  const masters = processes.filter(
    ({ uid, pid }) => uid === 0 && processes.some((child) => child.parent === pid && child.uid !== 0),
  );
  return masters.map(({ name }) => ({ type: "supervises", program: name }));
}

/** All that the container was seen to do. `ports` are those of the pod's ports that count as this container's. */
export function factsOf(seen: Seen, ports: readonly ListeningPort[]): Evidence[] {
  const home = homeOf(seen);
  const low = ports.filter(({ port, protocol }) => protocol !== "RAW" && port < 1024).map(({ port }) => port);
  return [
    ...writes(seen),
    ...(low.length > 0 ? [{ type: "listens", ports: [...new Set(low)].sort((a, b) => a - b) } as const] : []),
    ...(ports.some(({ protocol }) => protocol === "RAW") ? [{ type: "raw-socket" } as const] : []),
    ...(home && home !== "/" ? [{ type: "home", path: realPath(home) } as const] : []),
    ...seen.mounts.map((path): Evidence => ({ type: "mount", path })),
    ...reads(seen),
    ...readsInHome(seen),
    ...seen.data.map((data): Evidence => ({ type: "data", ...data })),
    ...seen.current.flatMap((observation) => [...supervision(observation), ...switches(observation, seen)]),
    ...seen.live.denials.map((denial): Evidence => ({ type: "denied", denial })),
  ];
}
