import { posix } from "node:path";
import { groupBy } from "../../../shared/group-by.ts";
import { MAX_PATH_LENGTH, WRITABLE_PATH } from "../../../shared/policy/needs.ts";
import type { Denial } from "./denials.ts";
import { isInside } from "./need.ts";
import type { Survey, Written } from "./trial.ts";

// Which directories to make writable. All that is known here by name is the file system's standard layout.

/** The kernel's, and the one that the profile provides. */
const PROVIDED = /^\/(proc|sys|dev|tmp)(\/|$)/;
/** Scratch here would stand in for the system's programs. */
const SYSTEM = /^\/(usr(\/local)?(\/share)?|var)?$|^(\/usr(\/local)?)?\/(s?bin(\/.*)?|lib(64|exec)?)$/;
/** These hold a directory for each program, which is the narrower choice. */
const SHARED = /^\/(etc|home|media|mnt|opt|run|srv|var\/(cache|lib|local|log|opt|spool|tmp))$/;
/** By convention these start empty at each boot, so what an image has there is rarely missed. */
const VOLATILE = /^\/(run|var\/tmp)$/;
/** A name that is made in this many places is a runtime's cache beside its code, which it can do without. */
const SCATTERED = 3;

/** In nearly every image, /var/run is a link to /run. */
export function realPath(path: string, workingDirectory = "/"): string {
  return posix.resolve(workingDirectory, path).replace(/^\/var\/run(?=\/|$)/, "/run");
}

export function canBeScratch(path: string): boolean {
  return WRITABLE_PATH.test(path) && path.length <= MAX_PATH_LENGTH && !PROVIDED.test(path) && !SYSTEM.test(path);
}

export function isVolatile(path: string): boolean {
  return VOLATILE.test(path);
}

function holdsOthers(path: string): boolean {
  return SHARED.test(path) || SYSTEM.test(path);
}

/** What has changed in a container's root file system since it started. */
export interface Changes {
  files: string[];
  directories: string[];
  /** Entries that are older. It has at least one from each changed directory that has any. */
  unchanged: string[];
  mounts: string[];
}

export function writtenDirectories({ files, directories, unchanged, mounts }: Changes): Written[] {
  const isOwn = (path: string): boolean => !PROVIDED.test(path) && !mounts.some((mount) => isInside(path, mount));
  // The runtime makes mount points, which changes the directories above them.
  const leadsToMount = (path: string): boolean => mounts.some((mount) => isInside(mount, path));
  const changed = new Set(directories);
  const hasContent = (path: string): boolean => !changed.has(path) || unchanged.some((old) => isInside(old, path));
  const parents = new Set([...files, ...directories].map((path) => posix.dirname(path)));
  // A changed directory with nothing new in it was just made, or held a file for a moment.
  const leaves = directories.filter((path) => !parents.has(path) && !leadsToMount(path));
  const examples = new Map([
    ...leaves.filter(isOwn).map((path) => [path, path] as const),
    ...files.filter(isOwn).map((path) => [posix.dirname(path), path] as const),
  ]);

  const found = new Map<string, Written>();
  for (const [start, example] of [...examples].sort()) {
    let path = start;
    const isAllNew = (parent: string): boolean => !holdsOthers(parent) && !leadsToMount(parent) && !hasContent(parent);
    while (path !== "/" && isAllNew(posix.dirname(path))) path = posix.dirname(path);
    if (!found.has(path)) found.set(path, { path, example, hasContent: hasContent(path) });
  }
  return [...found.values()];
}

export function withoutScatteredCaches(written: readonly Written[]): Written[] {
  const byName = groupBy(written, ({ path }) => posix.basename(path));
  return [...byName.values()].flatMap((group) => (group.length < SCATTERED ? group : []));
}

function directoryFor(path: string, { line }: Denial, { directories }: Survey): string {
  if (directories.has(path)) return path;
  const parent = posix.dirname(path);
  const isMade = /mkdir|(create|make) (the )?dir/i.test(line);
  if (isMade) return directories.get(parent)?.isEmpty && !holdsOthers(parent) ? parent : path;
  return SYSTEM.test(parent) && !posix.extname(path) ? path : parent;
}

/** Where a program was trying to write. One that names no path means its working directory. */
export function deniedDirectories(denial: Denial, survey: Survey): string[] {
  const { workingDirectory } = survey;
  const named = denial.paths.map((path) => realPath(path, workingDirectory));
  // A script's own path opens each of its complaints.
  const targets = named.filter((path) => !SYSTEM.test(path) && !/\.sh$/.test(path));
  const found = targets.map((path) => directoryFor(path, denial, survey));
  return (targets.length === 0 && denial.type !== "operation" ? [workingDirectory] : found).filter(canBeScratch);
}
