import { posix } from "node:path";
import { realPath } from "../../../shared/defaults/volumes.ts";
import { groupBy } from "../../../shared/group-by.ts";
import { MAX_PATH_LENGTH, WRITABLE_PATH } from "../../../shared/policy/needs.ts";
import type { Denial } from "./denials.ts";
import { ancestorsOf, isInside } from "./need.ts";
import type { Survey, Written } from "./observation.ts";

// Which directories to make writable. All that is known here by name is the file system's standard layout.

/** Directories that never need a scratch volume: the kernel's, and /tmp, which the profile provides. */
const PROVIDED = /^\/(proc|sys|dev|tmp)(\/|$)/;
/** A scratch volume here would hide the system's programs and libraries. */
const SYSTEM = /^\/(usr(\/local)?(\/share)?|var)?$|^(\/usr(\/local)?)?\/(s?bin(\/.*)?|lib(64|exec)?)$/;
/** Directories with a subdirectory for each program. It is narrower to make only that subdirectory writable. */
const SHARED = /^\/(etc|home|media|mnt|opt|run|srv|var\/(cache|lib|local|log|opt|spool|tmp))$/;
/** By convention, programs only read here. */
const STATIC =
  /^\/(boot|etc|s?bin|lib\w*|usr\/(?!local\/)|usr\/local\/(s?bin|etc|games|include|lib\w*|man|share|src)\b)/;
/** Each system has these, whether or not a program uses them. */
const STANDARD = /^\/(usr|var\/(backups|empty|games|mail))$/;
/** By convention these start empty at each boot, so what an image has there is rarely missed. */
const VOLATILE = /^\/(run|var\/tmp)$/;
/** A cache directory found in this many places is a runtime's, such as __pycache__. Runtimes work without those. */
const SCATTERED = 3;

export function isProvided(path: string): boolean {
  return PROVIDED.test(path);
}

/**
 * Where to mount scratch for a path: there, or at the nearest parent whose name is valid in a need. `undefined` if that
 * is a directory of the system or the kernel.
 */
export function scratchPlace(path: string): string | undefined {
  const place = ancestorsOf(path).find((each) => WRITABLE_PATH.test(each) && each.length <= MAX_PATH_LENGTH);
  return place === undefined || PROVIDED.test(place) || SYSTEM.test(place) ? undefined : place;
}

export function isVolatile(path: string): boolean {
  return VOLATILE.test(path);
}

export function isStatic(path: string): boolean {
  return STATIC.test(`${path}/`);
}

/** Whether it is a standard directory, such as /var/lib, that belongs to no one program. */
export function holdsOthers(path: string): boolean {
  return SHARED.test(path) || SYSTEM.test(path) || STANDARD.test(path);
}

/** What has changed in a container's root file system since it started. */
export interface Changes {
  /** Changed files: at least one from each directory that has any. */
  files: string[];
  /** Those of `files` that are named after a file in the parent directory, as a compiler's cache files are. */
  derived: string[];
  directories: string[];
  /** The changed directories that also hold something older. */
  mixed: string[];
  /** The changed directories that changed long after the start. */
  late: string[];
  mounts: string[];
}

export function writtenDirectories({ files, derived, directories, mixed, late, mounts }: Changes): Written[] {
  const isOwn = (path: string): boolean => !PROVIDED.test(path) && !mounts.some((mount) => isInside(path, mount));
  // The runtime makes mount points, which changes the directories above them.
  const leadsToMount = (path: string): boolean => mounts.some((mount) => isInside(mount, path));
  const [changed, withOld, caches] = [new Set(directories), new Set(mixed), new Set(derived)];
  const hasContent = (path: string): boolean => !changed.has(path) || withOld.has(path);
  const parents = new Set([...files, ...directories].flatMap((path) => (path === "/" ? [] : posix.dirname(path))));
  // A changed directory with nothing new in it was just made, or held a file for a moment.
  const leaves = directories.filter((path) => !parents.has(path) && (!leadsToMount(path) || late.includes(path)));
  const examples = new Map([
    ...leaves.filter(isOwn).map((path) => [path, path] as const),
    ...files
      .filter(isOwn)
      .sort()
      .map((path) => [posix.dirname(path), path] as const),
  ]);

  const found = new Map<string, Written>();
  for (const [start, example] of [...examples].sort()) {
    let path = start;
    const isAllNew = (parent: string): boolean => !holdsOthers(parent) && !leadsToMount(parent) && !hasContent(parent);
    while (path !== "/" && isAllNew(posix.dirname(path))) path = posix.dirname(path);
    const isDerived = caches.has(example) && path === start;
    if (!found.has(path)) found.set(path, { path, example, hasContent: hasContent(path), isDerived });
  }
  return [...found.values()];
}

/** The caches that a runtime keeps beside its code in many places. */
export function scatteredCaches(written: readonly Written[]): Written[] {
  const byName = groupBy(
    written.filter(({ isDerived }) => isDerived),
    ({ path }) => posix.basename(path),
  );
  return [...byName.values()].filter((group) => new Set(group.map(({ path }) => path)).size >= SCATTERED).flat();
}

type Directories = Pick<Survey, "directories" | "workingDirectory">;

function directoryFor(path: string, { line }: Denial, { directories }: Directories): string {
  if (directories.has(path)) return path;
  const parent = posix.dirname(path);
  const isMade = /mkdir|(create|make) (the )?dir/i.test(line);
  if (isMade) return directories.get(parent)?.isEmpty && !holdsOthers(parent) ? parent : path;
  return SYSTEM.test(parent) && !posix.extname(path) ? path : parent;
}

/** Where a program was trying to write. One that names no path means its working directory. */
export function deniedDirectories(denial: Denial, survey: Directories): string[] {
  const { workingDirectory } = survey;
  const named = denial.paths.map((path) => realPath(path, workingDirectory));
  // A script's own path opens each of its complaints.
  const targets = named.filter((path) => !SYSTEM.test(path) && !/\.sh$/.test(path));
  const found = targets.map((path) => directoryFor(path, denial, survey));
  const all = targets.length === 0 && denial.type !== "operation" ? [workingDirectory] : found;
  return all.flatMap((path) => scratchPlace(path) ?? []);
}
