import { posix } from "node:path";
import { NON_ROOT_ID } from "../../../shared/defaults/settings.ts";
import { groupBy } from "../../../shared/group-by.ts";
import { canUse, type Data, ownersOf } from "./data.ts";
import { canBeScratch, withoutScatteredCaches } from "./directories.ts";
import { isInside } from "./need.ts";
import type { Observation, Survey, User } from "./trial.ts";

/** What is known of a container before any trial. */
export interface Known {
  name: string;
  image: string;
  /** The user that its author chose, which no need can change. */
  fixedUser?: number;
  declaredPorts: number[];
  mounts: string[];
  data: Data[];
  /** From pods that really serve. */
  live: Observation[];
}

/** Why a directory is taken to be in use. */
export type Use = { type: "written"; example: string } | { type: "works-in"; uid: number };

/** All that the search knows of a container, from its spec, its image and the pods that were observed. */
export interface Facts extends Known {
  survey: Survey;
  /** Who it starts as. Unknown in a namespace that admits no pod as written, unless a live pod shows it. */
  startsAs?: User;
  home?: string;
  /** The users that are worth a try, the likeliest first. None is root, and each can use the container's data. */
  users: User[];
  directories: Map<string, Use & { hasContent: boolean }>;
  lowPorts: number[];
}

export const DEFAULT_USER: User = { uid: NON_ROOT_ID, gid: NON_ROOT_ID };

/** Workers outnumber their master, and the helpers that come and go. */
function runningAs(observations: readonly Observation[]): User[] {
  const processes = observations.flatMap(({ processes }) => processes);
  const groups = [...groupBy(processes, ({ uid }) => String(uid)).values()].sort((a, b) => b.length - a.length);
  return groups.flatMap((group) => group.slice(0, 1).map(({ uid, gid }) => ({ uid, gid })));
}

/** The users that the image seems to be made for: the owners of its directories, and its namesake. */
function meantFor({ image }: Known, { directories, mentioned, workingDirectory, accounts }: Survey): User[] {
  const owners = [workingDirectory, ...mentioned].flatMap((path) => directories.get(path) ?? []);
  const namesakes = accounts.filter(({ name }) => name.length > 2 && posix.basename(image).includes(name));
  const groupOf = ({ uid, gid }: User): number => accounts.find((account) => account.uid === uid)?.gid ?? gid;
  return [...owners, ...namesakes].map((user) => ({ uid: user.uid, gid: groupOf(user) }));
}

function usersFor(known: Known, survey: Survey, observations: readonly Observation[]): User[] {
  const owners = known.data.flatMap(ownersOf);
  const running = runningAs(observations);
  const likely = [...running.filter(({ uid }) => owners.some((owner) => owner.uid === uid)), ...owners, ...running];
  // Some programs insist on a user that has a name, and some images are open to group 0 alone.
  const named = survey.accounts.filter(({ name }) => name === "nobody").map(({ uid, gid }) => ({ uid, gid }));
  const all = [...likely, ...meantFor(known, survey), DEFAULT_USER, ...named].filter(({ uid }) => uid !== 0);
  const distinct = all.filter((user, index) => all.findIndex(({ uid }) => uid === user.uid) === index);
  const usable = [...distinct, { uid: NON_ROOT_ID, gid: 0 }];
  return usable.filter((user) => known.data.every((data) => canUse(user, data)));
}

function directoriesInUse(known: Known, survey: Survey, observations: readonly Observation[]): Facts["directories"] {
  const found: Facts["directories"] = new Map();
  const workplaces = observations.flatMap(({ processes }) => processes);
  const owner = survey.directories.get(survey.workingDirectory);
  if (observations.length === 0 && owner) workplaces.push({ ...owner, directory: survey.workingDirectory });
  // An empty directory that was made for the program's own user is for data, which may be first written much later.
  for (const { uid, directory = survey.workingDirectory } of workplaces) {
    const shipped = survey.directories.get(directory);
    if (uid !== 0 && shipped?.uid === uid && shipped.isEmpty) {
      found.set(directory, { type: "works-in", uid, hasContent: false });
    }
  }
  for (const { path, example, hasContent } of observations.flatMap(({ written }) => withoutScatteredCaches(written))) {
    found.set(path, { type: "written", example, hasContent });
  }
  return new Map([...found].filter(([path]) => isFree(path, known)));
}

/** Whether scratch can go there. */
export function isFree(path: string, { mounts }: Known): boolean {
  return canBeScratch(path) && !mounts.some((mount) => isInside(path, mount));
}

/** A survey that `isLockedDown` has not run as the image's own user. */
export function factsOf(known: Known, survey: Survey, observed: Observation | undefined, isLockedDown: boolean): Facts {
  const observations = [...known.live, ...(observed ? [observed] : [])];
  return {
    ...known,
    survey,
    startsAs: isLockedDown ? known.live[0]?.user : survey.user,
    home: observed?.home,
    users: usersFor(known, survey, observations),
    directories: directoriesInUse(known, survey, observations),
    lowPorts: [],
  };
}

/** A pod's containers share its ports. One goes to the container that declares it, else to the main one. */
export function withLowPorts(pod: readonly Facts[], ports: Observation["ports"], main: string): Facts[] {
  const low = [...new Set(ports.map(({ port }) => port))].filter((port) => port < 1024).sort((a, b) => a - b);
  const holderOf = (port: number): string =>
    pod.find(({ declaredPorts }) => declaredPorts.includes(port))?.name ?? main;
  return pod.map((facts) => ({ ...facts, lowPorts: low.filter((port) => holderOf(port) === facts.name) }));
}
