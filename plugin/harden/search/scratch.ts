import { posix } from "node:path";
import { groupBy } from "../../../shared/group-by.ts";
import { canEnter, canRead, type User } from "./access.ts";
import type { Seen } from "./container.ts";
import { holdsOthers, isVolatile, scratchPlace } from "./directories.ts";
import { isInRoot } from "./evidence.ts";
import { ancestorsOf, type Grant, isInside, isPath, normalized, serves } from "./need.ts";
import type { Survey } from "./observation.ts";

// Chooses between an empty directory and a copy to make a path writable, without hiding what the program reads there.

/** In kilobytes. A copy is made at each start of a pod, perhaps into memory. */
const LARGEST_COPY = 200 * 1024;
const SMALL = 32 * 1024;
/** Each writable path is a mount, which slows the start of a pod. */
const MOST_PATHS = 32;
const MANY_SIBLINGS = 6;

export function isSmall(path: string, { sizes }: Survey): boolean {
  return (sizes.get(path) ?? 0) <= SMALL;
}

/** The outermost directory on the way to the path that the user may not enter. */
export function closedAbove(path: string, user: User, { survey, groups }: Seen): string | undefined {
  return ancestorsOf(path).findLast((each) => {
    const directory = survey.directories.get(each);
    return user.uid !== 0 && directory && !canEnter(user, groups, directory);
  });
}

/** The survey lists each empty directory, so an unlisted one is either missing or has something in it. */
function imageHasContent(path: string, { directories }: Survey): boolean | undefined {
  const listed = directories.get(path);
  if (listed) return !listed.isEmpty;
  const above = ancestorsOf(path).find((each) => directories.has(each));
  const isMissing = ancestorsOf(path).length <= 3 || (above !== undefined && directories.get(above)?.isEmpty);
  return isMissing ? false : undefined;
}

/** Whether the image has a file at the path, or in it, that the user may not read. A copy would leave that out. */
export function hasPrivateFile(path: string, user: User, { survey, groups }: Seen): boolean {
  const isHidden = user.uid !== 0 && survey.homeEntries.some((entry) => isInside(path, entry));
  if (isHidden && survey.user.uid !== user.uid) return true;
  return [...survey.private].some(([file, owner]) => isInside(file, path) && !canRead(user, groups, owner));
}

function mounted(path: string, isCopy: boolean): Grant[] {
  return [{ field: "writable", value: path }, ...(isCopy ? [{ field: "writableCopy", value: path } as const] : [])];
}

export interface Wanted {
  path: string;
  /** Whether the image has files there, if the running container was observed. */
  hasContent?: boolean;
  /** Whether the container's user has to own the directory, which takes a copy. */
  isOwned?: boolean;
}

/** The needs that make a path writable. `undefined` if neither an empty directory nor a copy would do. */
export function scratchFor({ path, hasContent, isOwned }: Wanted, user: User, seen: Seen): Grant[] | undefined {
  const { survey, unavailable } = seen;
  const place = scratchPlace(closedAbove(path, user, seen) ?? path);
  if (place === undefined || unavailable.includes("writable")) return undefined;
  // The user cannot copy from a directory that it may not enter. Files that the program reads there are separate
  // evidence.
  if (closedAbove(place, user, seen)) {
    const inner = survey.volumes.filter(
      (volume) => volume !== place && isInside(volume, place) && isInRoot(volume, seen),
    );
    const isHiding = inner.some((volume) => imageHasContent(volume, survey) !== false);
    return isHiding ? undefined : [place, ...inner].flatMap((each) => mounted(each, false));
  }
  const owner = survey.directories.get(place)?.uid;
  const inImage = imageHasContent(place, survey);
  const isFull = place === path && hasContent !== undefined ? hasContent || inImage === true : inImage !== false;
  const canCopy = !unavailable.includes("writableCopy") && (survey.sizes.get(place) ?? 0) <= LARGEST_COPY;
  if (!isFull) return mounted(place, canCopy && (isOwned === true || (owner === user.uid && owner !== 0)));
  // A copy would belong to root, which shuts out the non-root workers that own the directory in the image.
  const isOthers = user.uid === 0 && Boolean(owner);
  if (canCopy && !isOthers) return mounted(place, true);
  return isVolatile(place) ? mounted(place, false) : undefined;
}

/**
 * Whether an empty directory might do in place of this copy: the image has nothing there, or it is /run or /var/tmp.
 */
export function isSpareCopy({ field, value: path }: Grant, { survey, observations }: Seen): boolean {
  if (field !== "writableCopy") return false;
  const isSeenFull = observations.some(({ written }) => written.some((it) => it.hasContent && isInside(it.path, path)));
  const isFile = [survey, ...observations].some(({ places }) => places.some((it) => it.isFile && it.path === path));
  return isVolatile(path) || (imageHasContent(path, survey) === false && !isSeenFull && !isFile);
}

/** Replaces many writable paths in one directory by that directory. `undefined` if there are still too many. */
export function withFewerPaths(grants: readonly Grant[], user: User, seen: Seen): Grant[] | undefined {
  const { volumes } = seen.survey;
  const all = normalized(grants, volumes);
  const paths = all.filter(isPath).filter(({ field }) => field === "writable");
  const isTooMany = paths.length > MOST_PATHS;
  const above = paths.flatMap(({ value }) =>
    (isTooMany ? ancestorsOf(value).slice(1) : [posix.dirname(value)]).filter((path) => serves(path, value, volumes)),
  );
  const merges = [...groupBy(above, (path) => path)]
    .filter(([path, { length }]) => (isTooMany ? length > 1 : length >= MANY_SIBLINGS && isSmall(path, seen.survey)))
    // Not for root: a merged copy would take their directories from its non-root workers.
    .filter(([path]) => user.uid !== 0 && scratchPlace(path) === path)
    .filter(([path]) => holdsOthers(path) || !hasPrivateFile(path, user, seen))
    .sort(([a, inA], [b, inB]) => inB.length - inA.length || b.length - a.length || (a < b ? -1 : 1));
  for (const [path] of merges) {
    const merged = scratchFor({ path }, user, seen);
    if (merged) return withFewerPaths([...all, ...merged], user, seen);
  }
  return isTooMany ? undefined : all;
}
