import { posix } from "node:path";
import { realPath } from "../../../shared/defaults/volumes.ts";
import { API_TOKEN_PATH } from "../../../shared/policy/policy.ts";
import type { Seen } from "./container.ts";
import { holdsOthers, isStatic, scratchPlace } from "./directories.ts";
import { type Evidence, type Hint, isInRoot, isNamesake, isOfImage } from "./evidence.ts";
import { ancestorsOf, isInside } from "./need.ts";
import type { Named, Survey } from "./observation.ts";
import { isSmall } from "./scratch.ts";
import { homeOf, runningAs, unprivilegedUser } from "./users.ts";

// Guesses what a container might do later, though it has not been seen to.

type MayWrite = Extract<Hint, { type: "may-write" }>;

function mayWrite(why: string, paths: readonly string[]): MayWrite[] {
  return paths.map((path) => ({ type: "may-write", path, why }));
}

/** A user other than root can write only where owners and modes allow it, so these are all the places. */
function permitted(uid: number, { survey, current }: Seen): MayWrite[] {
  const places = [survey, ...current].flatMap((each) => each.places).filter((place) => place.uid === uid);
  const why = `user ${uid} may write there`;
  return places.map(({ path, isFile }) => ({ type: "may-write", path, isFile, why }));
}

/** Even under /usr, an empty directory is probably there for a program to fill. In /etc it is for an administrator. */
function isEmptyOutsideEtc(path: string, { directories }: Survey): boolean {
  return directories.get(path)?.isEmpty === true && !isInside(path, "/etc");
}

/**
 * The directory to make writable for a path that the program mentions. A path that does not exist yet may be meant as a
 * file or as a directory, so its parent is chosen.
 */
function placeOf({ path, existing, isFile }: Named, survey: Survey): string | undefined {
  if (existing === path) {
    const directory = isFile ? posix.dirname(path) : path;
    const isOpen = !isStatic(directory) || isEmptyOutsideEtc(directory, survey);
    return isOpen && scratchPlace(directory) ? directory : undefined;
  }
  if (isFile || (isStatic(path) && !isEmptyOutsideEtc(existing, survey))) return undefined;
  if (scratchPlace(existing) && isSmall(existing, survey)) return existing;
  const next = ancestorsOf(path).find((each) => posix.dirname(each) === existing);
  return next && !(next === path && posix.extname(path)) ? scratchPlace(next) : undefined;
}

/**
 * The image's empty directories that the program may fill. Those inside another program's tree under /var are left out.
 */
function emptyDirectories(seen: Seen, owners: readonly number[]): string[] {
  const isForIt = (path: string): boolean => {
    const [, top] = /^(\/var\/[^/]+\/[^/]+)\//.exec(path) ?? [];
    return top === undefined || isNamesake(top, seen) || !holdsOthers(posix.dirname(top));
  };
  return [...seen.survey.directories]
    .filter(([path, { isEmpty, uid }]) => isEmpty && owners.includes(uid) && !isStatic(path) && !holdsOthers(path))
    .map(([path]) => path)
    .filter(isForIt);
}

/** A root process may switch to any user for one request, where no look at its processes sees it. */
function madeForOthers({ directories }: Survey): MayWrite[] {
  return [...directories]
    .filter(([path, { uid }]) => uid !== 0 && scratchPlace(path))
    .map(([path, { uid }]) => ({
      type: "may-write",
      path,
      owner: uid,
      why: `its image has a directory for user ${uid}`,
    }));
}

/** Root can write anywhere, so these are only the likely places. */
function likely(seen: Seen): MayWrite[] {
  const { survey, observations } = seen;
  const looks = [survey, ...observations];
  const owners = [0, ...runningAs(seen).map(({ uid }) => uid)];
  const directories = [...survey.directories];
  const home = homeOf(seen);
  const workplaces = [survey.workingDirectory, ...observations.flatMap(({ workplaces }) => workplaces)];
  const isOrdinary = (path: string): boolean => scratchPlace(path) !== undefined;
  const namesakes = directories.flatMap(([path]) =>
    /^\/(run|srv|var(\/[^/]+)?)\/[^/]+$/.test(path) && isNamesake(path, seen) && !holdsOthers(path) ? path : [],
  );
  return [
    ...mayWrite("its image declares this volume", looks.flatMap(({ volumes }) => volumes).filter(isOrdinary)),
    ...mayWrite("it works there", workplaces.filter(isOrdinary)),
    ...mayWrite("that is its home", home && isOrdinary(home) && survey.directories.has(home) ? [home] : []),
    ...looks
      .flatMap(({ named }) => named)
      // The survey's pod mounts no volumes, so it wrongly reports paths inside them as missing.
      .filter(({ path }) => isInRoot(path, seen) && !isInside(path, "/run/secrets"))
      .flatMap((each) => mayWrite(`${each.by} names ${each.path}`, [placeOf(each, survey) ?? []].flat())),
    ...owners.slice(1).flatMap((uid) => (uid === 0 ? [] : permitted(uid, seen))),
    ...mayWrite("it is named after its program", namesakes),
    ...mayWrite("each program may write there", survey.directories.has("/var/tmp") ? ["/var/tmp"] : []),
    ...mayWrite("its image made this empty directory", emptyDirectories(seen, owners)),
    ...madeForOthers(survey),
  ];
}

function places(seen: Seen): MayWrite[] {
  const { startsAs, authored, inForce } = seen;
  const uid = unprivilegedUser(seen)?.uid ?? startsAs?.uid;
  const earlier = mayWrite("it can write there today", [
    ...(inForce?.writable ?? []),
    ...(inForce?.writableCopy ?? []),
  ]);
  if (authored.isReadOnly) return earlier;
  return [...(uid ? permitted(uid, seen) : likely(seen)), ...earlier];
}

function privileges(seen: Seen): Hint[] {
  const { survey, authored, startsAs } = seen;
  const plain = unprivilegedUser(seen);
  const uid = plain?.uid ?? startsAs?.uid ?? 0;
  const hasRule = uid !== 0 && (survey.sudoers === "all" || survey.sudoers.includes(uid));
  const sudo: Hint[] = hasRule && authored.allowsEscalation !== false ? [{ type: "may-use-sudo" }] : [];
  const root: Hint[] = startsAs?.uid ? [] : [{ type: "may-use-root" }];
  // Its long-running processes hold no capability, so the spec's capabilities matter only at start-up, which every
  // trial tests.
  if (plain) return [...sudo, ...root];
  return [
    ...sudo,
    ...root,
    ...authored.capabilities.map((name): Hint => ({ type: "authored-capability", name })),
    ...(authored.allowsEscalation ? [{ type: "authored-escalation" } as const] : []),
  ];
}

export function hintsOf(seen: Seen): Evidence[] {
  const { declaredPorts, losesToken, survey, observations } = seen;
  const low = declaredPorts.filter((port) => port < 1024);
  const named = [survey, ...observations].flatMap((each) => each.named);
  const namesToken = named.some(({ path }) => isInside(path, realPath(API_TOKEN_PATH)));
  const hints: Hint[] = [
    ...places(seen).filter(({ path }) => isOfImage(path, seen)),
    ...(low.length > 0 ? [{ type: "may-listen", ports: low } as const] : []),
    ...(losesToken && namesToken ? [{ type: "may-use-token" } as const] : []),
    ...privileges(seen),
  ];
  return hints.map((hint) => ({ ...hint, isHint: true }));
}
