import { posix } from "node:path";
import { groupBy } from "../../../shared/group-by.ts";
import { canEnter, canRead, type User } from "./access.ts";
import type { Seen } from "./container.ts";
import { holdsOthers, isVolatile, scratchPlace } from "./directories.ts";
import { ancestorsOf, type Grant, isInside, isPath, normalized } from "./need.ts";
import type { Survey } from "./observation.ts";

// Which scratch makes a directory writable for a user, without hiding what the program finds there today.

/** In kilobytes. A copy is made at each start of a pod, perhaps into memory. */
const LARGEST_COPY = 200 * 1024;
const SMALL = 32 * 1024;
/** Each is a mount, which slows the start of a pod. */
const MOST_PATHS = 32;
const MANY_SIBLINGS = 6;

export function isSmall(path: string, { sizes }: Survey): boolean {
  return (sizes.get(path) ?? 0) <= SMALL;
}

/** The outermost directory of the image that keeps the user from the path. */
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
  /** What a look at the running container says, where there was one. */
  hasContent?: boolean;
  /** Whether the directory has to be the user's own, as a copy is. */
  isOwned?: boolean;
}

/** `undefined` if no scratch would do. */
export function scratchFor({ path, hasContent, isOwned }: Wanted, user: User, seen: Seen): Grant[] | undefined {
  const { survey, unavailable } = seen;
  const place = scratchPlace(closedAbove(path, user, seen) ?? path);
  if (place === undefined || unavailable.includes("writable")) return undefined;
  // The user could copy nothing out of a directory that is closed to it. What the program reads there is evidence of its own.
  if (closedAbove(place, user, seen)) return mounted(place, false);
  const owner = survey.directories.get(place)?.uid;
  const inImage = imageHasContent(place, survey);
  const isFull = place === path && hasContent !== undefined ? hasContent || inImage === true : inImage !== false;
  const canCopy = !unavailable.includes("writableCopy") && (survey.sizes.get(place) ?? 0) <= LARGEST_COPY;
  if (!isFull) return mounted(place, canCopy && (isOwned === true || (owner === user.uid && owner !== 0)));
  // A copy belongs to the container's user alone, which would shut out the workers of a master that stays root.
  const isOthers = user.uid === 0 && Boolean(owner);
  if (canCopy && !isOthers) return mounted(place, true);
  return isVolatile(place) ? mounted(place, false) : undefined;
}

/** Whether it is a copy only so that the directory is the user's own, or of a place that starts empty at each boot. */
export function isSpareCopy({ field, value: path }: Grant, { survey, observations }: Seen): boolean {
  if (field !== "writableCopy") return false;
  const isSeenFull = observations.some(({ written }) => written.some((it) => it.hasContent && isInside(it.path, path)));
  const isFile = [survey, ...observations].some(({ places }) => places.some((it) => it.isFile && it.path === path));
  return isVolatile(path) || (imageHasContent(path, survey) === false && !isSeenFull && !isFile);
}

/** Puts one copy of a directory in the place of many paths in it. `undefined` if there are still too many. */
export function withFewerPaths(grants: readonly Grant[], user: User, seen: Seen): Grant[] | undefined {
  const all = normalized(grants);
  const paths = all.filter(isPath).filter(({ field }) => field === "writable");
  const isTooMany = paths.length > MOST_PATHS;
  const above = paths.flatMap(({ value }) => (isTooMany ? ancestorsOf(value).slice(1) : posix.dirname(value)));
  const merges = [...groupBy(above, (path) => path)]
    .filter(([path, { length }]) => (isTooMany ? length > 1 : length >= MANY_SIBLINGS && isSmall(path, seen.survey)))
    // The workers of a master that stays root keep their own directories.
    .filter(([path]) => user.uid !== 0 && scratchPlace(path) === path)
    .filter(([path]) => holdsOthers(path) || !hasPrivateFile(path, user, seen))
    .sort(([a, inA], [b, inB]) => inB.length - inA.length || b.length - a.length || (a < b ? -1 : 1));
  for (const [path] of merges) {
    const merged = scratchFor({ path }, user, seen);
    if (merged) return withFewerPaths([...all, ...merged], user, seen);
  }
  return isTooMany ? undefined : all;
}
