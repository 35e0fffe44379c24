// Who may read and write a file, by its owner and mode.

export interface User {
  uid: number;
  gid: number;
}

export interface Ownership extends User {
  mode: number;
}

const [READ, WRITE, ENTER] = [4, 2, 1];

function may(wanted: number, { uid, gid }: User, groups: readonly number[], file: Ownership): boolean {
  // The owner of a file can change its mode, so the mode never stops the owner.
  if (uid === file.uid) return true;
  const bits = gid === file.gid || groups.includes(file.gid) ? file.mode >> 3 : file.mode;
  return (bits & wanted) === wanted;
}

export function canRead(user: User, groups: readonly number[], file: Ownership): boolean {
  return may(READ, user, groups, file);
}

export function canWrite(user: User, groups: readonly number[], file: Ownership): boolean {
  return may(READ | WRITE, user, groups, file);
}

export function canEnter(user: User, groups: readonly number[], directory: Ownership): boolean {
  return may(ENTER, user, groups, directory);
}

/** One container's mount of a volume that outlives the pod. Trial pods get a scratch volume instead. */
export interface Data {
  volume: string;
  /**
   * `files` lists each distinct owner and mode. "unknown": not all could be read. "none": the claim has no data yet.
   */
  owners: { top: Ownership; files: Ownership[] } | "unknown" | "none";
  /** Whether it is a PersistentVolumeClaim, which would start empty in a new install. */
  isClaim: boolean;
}

export function canUse(
  user: User,
  groups: readonly number[],
  { top, files }: Exclude<Data["owners"], string>,
): boolean {
  // Data is often kept one level down, in a top directory that stays root's.
  const hasRoom = canWrite(user, groups, top) || (files.length > 0 && (top.mode & 0o005) === 0o005);
  return hasRoom && files.every((file) => canWrite(user, groups, file));
}

/** Whether the user can already read every file, so that `fsGroup` would expose nothing that is private today. */
export function opensByGroup(user: User, { files }: Exclude<Data["owners"], string>): boolean {
  return files.every((file) => canRead(user, [], file));
}
