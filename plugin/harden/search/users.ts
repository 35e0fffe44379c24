import { posix } from "node:path";
import { NON_ROOT_ID } from "../../../shared/defaults/settings.ts";
import { groupBy } from "../../../shared/group-by.ts";
import type { User } from "./access.ts";
import type { Seen } from "./container.ts";
import type { Process } from "./observation.ts";

// Who a container runs as today, and who else it might run as.

export const ROOT: User = { uid: 0, gid: 0 };
const MOST_LIKELY_USERS = 2;

export function processesOf({ current }: Seen): Process[] {
  return current.flatMap(({ processes }) => processes);
}

/** Users by how many processes run as them: the commonest is probably the server's. */
export function runningAs(seen: Seen): User[] {
  const groups = [...groupBy(processesOf(seen), ({ uid }) => String(uid)).values()];
  const sorted = groups.sort((a, b) => b.length - a.length).flatMap((group) => group.slice(0, 1));
  return sorted.map(({ uid, gid }) => ({ uid, gid }));
}

/**
 * The user of all its long-running processes, if there is just one, it is not root, and no process has a capability.
 */
export function unprivilegedUser(seen: Seen): User | undefined {
  const { current, startsAs, inForce, authored } = seen;
  if (current.length === 0) {
    // With no unchanged pod to observe, go by the user in its spec or in an earlier proof.
    const uid = authored.uid ?? (inForce?.proof?.by === "permissions" ? seen.survey.user.uid : undefined);
    return uid && uid === seen.survey.user.uid && !seen.test ? (startsAs ?? seen.survey.user) : undefined;
  }
  const [user, other] = runningAs(seen);
  const isPlain = processesOf(seen).every(({ hasCapabilities }) => !hasCapabilities);
  return user && user.uid !== 0 && !other && isPlain ? user : undefined;
}

/**
 * The home directory that its program has today. A program that switches user by itself keeps the first user's HOME.
 */
export function homeOf(seen: Seen): string | undefined {
  const { current, startsAs, survey, mounts } = seen;
  const [main] = runningAs(seen);
  const own = current.flatMap(({ homes }) => homes).find(({ uid }) => uid === main?.uid)?.path;
  if (startsAs?.uid === survey.user.uid) return own ?? survey.home;
  // The survey ran locked down, as another user.
  const home = survey.accounts.find(({ uid }) => uid === (startsAs?.uid ?? 0))?.home ?? "/";
  return own ?? current[0]?.home ?? (mounts.some((mount) => mount.startsWith(`${home}/`)) ? home : undefined);
}

/** The users that the image seems made for: the owners of directories that it mentions, and accounts named after it. */
function meantFor({ image, survey: { directories, named, workingDirectory, volumes, accounts } }: Seen): User[] {
  const paths = [workingDirectory, ...volumes, ...named.map(({ existing }) => existing)];
  const owners = paths.flatMap((path) => directories.get(path) ?? []);
  const namesakes = accounts.filter(({ name }) => name.length > 2 && posix.basename(image).includes(name));
  const groupOf = ({ uid, gid }: User): number => accounts.find((account) => account.uid === uid)?.gid ?? gid;
  return [...owners, ...namesakes].map((user) => ({ uid: user.uid, gid: groupOf(user) }));
}

export function userInForce({ inForce }: Pick<Seen, "inForce">): User | undefined {
  const uid = inForce?.runAsUser;
  return uid === undefined ? undefined : { uid, gid: inForce?.runAsGroup ?? uid };
}

/** The users to try, the likeliest first. A container that is not root today keeps its user. */
export function usersFor(seen: Seen): User[] {
  const { startsAs, data, survey, assigned, defaultUid } = seen;
  if (startsAs && startsAs.uid !== 0) return [startsAs];
  if (assigned) return [{ uid: assigned.first, gid: 0 }];
  const owners = data.flatMap(({ owners }) => (typeof owners === "string" ? [] : [...owners.files, owners.top]));
  const running = runningAs(seen);
  const onItsData = running.filter(({ uid }) => owners.some((owner) => owner.uid === uid));
  const nonRoot = (users: (User | undefined)[]): User[] =>
    users
      .flatMap((user) => (user && user.uid !== 0 ? [{ uid: user.uid, gid: user.gid }] : []))
      .filter((user, index, all) => all.findIndex(({ uid }) => uid === user.uid) === index);
  const likely = nonRoot([userInForce(seen), ...onItsData, ...owners, ...running, ...meantFor(seen)]);
  const usual = defaultUid || NON_ROOT_ID;
  // Some programs insist on a user that has a name, and some images are open to group 0 alone.
  const hasName = survey.accounts.some(({ uid }) => uid === likely[0]?.uid);
  const named = hasName ? undefined : survey.accounts.find(({ name }) => name === "nobody");
  const all = nonRoot([...likely.slice(0, MOST_LIKELY_USERS), { uid: usual, gid: usual }, named]);
  return [...all, { uid: usual, gid: 0 }];
}
