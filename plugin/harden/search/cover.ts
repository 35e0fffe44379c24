import { posix } from "node:path";
import { realPath } from "../../../shared/defaults/volumes.ts";
import { API_TOKEN_PATH } from "../../../shared/policy/policy.ts";
import { canRead, canUse, canWrite, type Data, opensByGroup, type User } from "./access.ts";
import type { Seen } from "./container.ts";
import { type Denial, mayBeHarmless } from "./denials.ts";
import { deniedDirectories, holdsOthers, scratchPlace } from "./directories.ts";
import { type Evidence, isInRoot } from "./evidence.ts";
import {
  ancestorsOf,
  BIND,
  capabilityGrants,
  ESCALATION,
  type Grant,
  includes,
  isInside,
  LOW_PORTS,
  TOKEN,
} from "./need.ts";
import { closedAbove, hasPrivateFile, scratchFor, type Wanted } from "./scratch.ts";
import { userInForce } from "./users.ts";

// Works out which needs a piece of evidence calls for, and which would fix a denial, at a given level of lockdown.

/** How far a container is locked down, before its needs. */
export interface Level {
  user: User;
  isRootWritable: boolean;
  /** Whether it has to pass Pod Security `restricted`, and so gets no privilege. */
  isRestricted: boolean;
}

/** The capabilities that a program needs to chown its files, switch to another user and write the audit record. */
export const TO_SWITCH_USER = capabilityGrants("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID");
/** The capabilities that a root master process needs to chroot and signal its workers. */
export const TO_SUPERVISE = capabilityGrants("KILL", "SYS_CHROOT");

/**
 * The needs that some evidence calls for. Empty if it calls for none; `undefined` if no need at this level is enough.
 */
type Cover = Grant[] | undefined;

function privileged(grants: Grant[], { isRestricted }: Level): Cover {
  return isRestricted ? undefined : grants;
}

function writable(wanted: Wanted, { user, isRootWritable }: Level, seen: Seen): Cover {
  const { survey, startsAs, groups } = seen;
  // On a runtime that ignores a `VOLUME`, scratch inside one of the spec's volumes would hide the data there.
  const isInMount = !isInRoot(wanted.path, seen);
  if (isRootWritable || isInMount) {
    const existing = ancestorsOf(wanted.path).find((path) => survey.directories.has(path));
    const directory = survey.directories.get(existing ?? "/");
    if (user.uid === 0) return capabilityGrants(...(directory?.uid ? ["DAC_OVERRIDE"] : []));
    const isOpen = directory && canWrite(user, groups, directory) && !closedAbove(wanted.path, user, seen);
    if (isOpen || user.uid === startsAs?.uid) return [];
  }
  if (isInMount) return undefined;
  // A scratch copy would leave out the files that the new user cannot read, and the program might not complain.
  const losesFile = user.uid !== startsAs?.uid && !holdsOthers(wanted.path) && hasPrivateFile(wanted.path, user, seen);
  return losesFile && !closedAbove(wanted.path, user, seen) ? undefined : scratchFor(wanted, user, seen);
}

/** Makes a file writable by making its directory writable or, where no scratch can be mounted there, the file alone. */
function writableFile(path: string, level: Level, seen: Seen): Cover {
  const directory = posix.dirname(path);
  const inDirectory = scratchPlace(directory) && writable({ path: directory }, level, seen);
  return inDirectory || writable({ path, hasContent: true }, level, seen);
}

function sameHome(path: string, { user }: Level, { survey, variables, startsAs, unavailable, mounts }: Seen): Cover {
  const own = survey.accounts.find(({ uid }) => uid === user.uid)?.home ?? "/";
  if (user.uid === startsAs?.uid || realPath(own) === path || variables.includes("HOME")) return [];
  if (!unavailable.includes("env")) return [{ field: "env", name: "HOME", value: path }];
  return mounts.some((mount) => isInside(mount, path)) ? undefined : [];
}

function usable({ owners }: Data, { user }: Level, seen: Seen): Cover {
  const { groups, startsAs, fsGroup, test } = seen;
  if (user.uid === 0) {
    const isRoots = typeof owners === "object" && [owners.top, ...owners.files].every(({ uid }) => uid === 0);
    return isRoots || owners === "none" ? [] : capabilityGrants("CHOWN", "DAC_OVERRIDE", "FOWNER");
  }
  const group: Cover =
    fsGroup === "allowed" && !seen.unavailable.includes("fsGroup")
      ? [{ field: "fsGroup", value: user.gid || user.uid }]
      : undefined;
  const runsOnItToday = user.uid === startsAs?.uid || user.uid === userInForce(seen)?.uid;
  if (owners === "none") return fsGroup === "authored" ? [] : (group ?? (runsOnItToday ? [] : undefined));
  if (owners === "unknown") return runsOnItToday ? [] : undefined;
  if (user.uid === startsAs?.uid || canUse(user, groups, owners)) return [];
  // `fsGroup` changes the stored files permanently, so it is offered only if a check or a completed run can test it.
  return test && opensByGroup(user, owners) ? group : undefined;
}

/** The needs that would fix a denial without added privilege. `given` is what the container had when it was denied. */
export function answersTo(denial: Denial, given: readonly Grant[], level: Level, seen: Seen): Grant[] {
  const { survey } = seen;
  if (denial.type === "port") return [LOW_PORTS];
  if (denial.type === "escalation") return [];
  if (
    denial.type === "operation" &&
    denial.paths.some((path) => /\/s?bin\//.test(path)) &&
    /\bexec\b/i.test(denial.line)
  )
    return [BIND];
  const paths = denial.paths.map((path) => realPath(path, survey.workingDirectory));
  // A scratch volume would hide an unreadable file, and many programs silently ignore a file that is missing.
  const isUnreadable = (path: string): boolean =>
    !survey.directories.has(path) && hasPrivateFile(path, level.user, seen);
  if (denial.type === "permission" && paths.some(isUnreadable)) return [];
  // A user that is not in the image's /etc/passwd has / as its home, and no scratch volume can be mounted there.
  const hasNoHome =
    paths.some((path) => /^\/(\.|nonexistent)/.test(path)) && !given.some(({ field }) => field === "env");
  if (hasNoHome && !seen.startsAs && !seen.variables.includes("HOME"))
    return [{ field: "env", name: "HOME", value: "/tmp" }];
  return deniedDirectories(denial, survey).flatMap((path) => {
    const isOwned =
      denial.type === "operation" ||
      given.some((grant) => includes(grant, { field: "writable", value: path }, survey.volumes));
    return (isInRoot(path, seen) && scratchFor({ path, isOwned }, level.user, seen)) || [];
  });
}

/** Whether a program's output mentions the path of the API token, which suggests that it failed for lack of one. */
export function missesToken(output: string): boolean {
  return output.includes(realPath(API_TOKEN_PATH));
}

export function cover(evidence: Evidence, level: Level, seen: Seen): Cover {
  const { user, isRootWritable } = level;
  const isRoot = user.uid === 0;
  switch (evidence.type) {
    case "written":
      return writable(evidence, level, seen);
    case "may-write":
      if (evidence.owner !== undefined && !isRoot && evidence.owner !== user.uid) return [];
      return evidence.isFile ? writableFile(evidence.path, level, seen) : writable(evidence, level, seen);
    case "listens":
    case "may-listen":
      return seen.unavailable.includes("lowPorts") ? [] : [LOW_PORTS];
    case "raw-socket":
      return privileged([...capabilityGrants("NET_RAW"), ...(isRoot ? [] : [ESCALATION])], level);
    case "home":
      return sameHome(evidence.path, level, seen);
    case "mount": {
      const closed =
        user.uid === seen.startsAs?.uid ? undefined : closedAbove(posix.dirname(evidence.path), user, seen);
      return closed && isInRoot(closed, seen) ? scratchFor({ path: closed }, user, seen) : [];
    }
    case "reads":
      if (canRead(user, seen.groups, evidence.file)) return [];
      if (isRoot) return capabilityGrants("DAC_OVERRIDE");
      return user.uid === seen.startsAs?.uid || evidence.isOwnMaking ? [] : undefined;
    case "data":
      return usable(evidence, level, seen);
    case "supervises":
      // A master that is not root has no user to switch to. A trial shows whether its workers still start.
      return isRoot ? capabilityGrants("KILL", "SETGID", "SETUID") : [];
    case "will-switch":
      // No trial sees what a scheduled job writes, so a container that has one cannot get a read-only root.
      return isRoot && (isRootWritable || !evidence.isScheduled)
        ? [...TO_SWITCH_USER, ...capabilityGrants("KILL")]
        : undefined;
    case "may-use-root":
      return isRoot ? [...TO_SWITCH_USER, ...TO_SUPERVISE] : [];
    case "may-use-sudo":
      return isRootWritable ? privileged([ESCALATION, ...TO_SWITCH_USER], level) : undefined;
    case "may-use-token":
      return [TOKEN];
    case "authored-capability":
      return evidence.name === BIND.value ? [BIND] : privileged(capabilityGrants(evidence.name), level);
    case "authored-escalation":
      return privileged([ESCALATION], level);
    case "denied": {
      const answers = answersTo(evidence.denial, [], level, seen);
      const isAnswered = answers.length > 0 || evidence.denial.type !== "read-only" || mayBeHarmless(evidence.denial);
      const isInMount = evidence.denial.paths.some((path) => !isInRoot(realPath(path), seen));
      return isAnswered || isInMount || isRootWritable || seen.authored.isReadOnly ? answers : undefined;
    }
    case "unread":
      return [];
  }
}
