import type { Ownership, User } from "./access.ts";

// The types of what is observed inside a container. The scripts that observe it are in ../scripts.

export interface ListeningPort {
  port: number;
  protocol: "TCP" | "UDP" | "RAW";
}

export interface Process extends User {
  pid: number;
  parent: number;
  name: string;
  hasCapabilities: boolean;
}

/** A quick look at a running container. */
export interface Activity {
  processes: Process[];
  /** The pod's containers share these. */
  ports: ListeningPort[];
  /** The spec's writable mounts that are not empty. */
  filled: string[];
}

/** A directory of the root file system in which a program has written. */
export interface Written {
  path: string;
  /** One of the files. */
  example: string;
  /** Whether the image has something there, which an empty directory would hide. */
  hasContent: boolean;
  /** Whether the files are named after files of the image beside the directory, as a compiler's cache is. */
  isDerived?: boolean;
}

/** A path in a command, a variable or a file of configuration. */
export interface Named {
  path: string;
  /** The longest part of it that exists. */
  existing: string;
  isFile: boolean;
  by: "its command" | "a variable" | "its configuration";
}

/** A file or directory whose owner and mode let this user write it. */
export interface Place {
  path: string;
  uid: number;
  isFile: boolean;
}

/** A thorough look at a running container. */
export interface Observation extends Activity {
  /** The user that the container starts as. `home` is that user's home directory. */
  user: User;
  home: string;
  /** The HOME of each of its processes whose environment can be read. */
  homes: { uid: number; path: string }[];
  workplaces: string[];
  /** What its programs are called, without versions and endings. */
  programs: string[];
  written: Written[];
  /** The mounts that its spec does not ask for: those of its image's `VOLUME`s. */
  volumes: string[];
  named: Named[];
  places: Place[];
  /**
   * Files that not everyone may read, and that it has open or is given. `isGuess`: only the file's name suggests that.
   */
  reads: { path: string; file: Ownership; isGuess: boolean; isMounted: boolean }[];
  /** The entries of its home directory whose names occur in its programs' files. */
  mentioned: string[];
  /** Where the command, script or configuration of a root process mentions a user to switch to. */
  switches: { pid: number; file: string; kind: "timetable" | "script" | "configuration"; words: string[] }[];
}

/** What an image holds before its program has run. */
export interface Survey {
  user: User;
  home: string;
  workingDirectory: string;
  accounts: (User & { name: string; home: string })[];
  /** All directories of the top three levels. Below those, the empty ones and the outermost that root does not own. */
  directories: Map<string, Ownership & { isEmpty: boolean }>;
  /** In kilobytes, for each large directory at any depth. */
  sizes: Map<string, number>;
  volumes: string[];
  named: Named[];
  /** What the survey's own user may write. */
  places: Place[];
  /** Files that not everyone may read. */
  private: Map<string, Ownership>;
  /** What the image has put into the home, beyond what each new account gets. */
  homeEntries: string[];
  /** The users for whom sudo has a rule. */
  sudoers: number[] | "all";
}

/** What a container did in the control, and does not do in a trial. */
export type Loss =
  | { type: "not-listening"; port: number; protocol: ListeningPort["protocol"] }
  | { type: "lost-process"; program: string }
  | { type: "lost-volume"; path: string };

/** The first port, process or volume content that is in `usual` and missing from `seen`. */
export function lossIn(seen: Activity, usual: Activity): Loss | undefined {
  const port = usual.ports.find(
    ({ port, protocol }) => !seen.ports.some((other) => other.port === port && other.protocol === protocol),
  );
  if (port) return { type: "not-listening", ...port };
  // Only processes without children count: a parent that merely switches user is not needed once the container starts
  // as that user.
  const workers = usual.processes.filter(({ pid }) => !usual.processes.some(({ parent }) => parent === pid));
  const lost = workers.find(({ name }) => !seen.processes.some((other) => other.name === name));
  if (lost) return { type: "lost-process", program: lost.name };
  const path = usual.filled.find((each) => !seen.filled.includes(each));
  return path === undefined ? undefined : { type: "lost-volume", path };
}

/** What two observations of one container have in common, which leaves out short-lived processes and ports. */
export function lasting(first: Activity, second: Activity): Activity {
  const isOpen = ({ port, protocol }: ListeningPort): boolean =>
    second.ports.some((other) => other.port === port && other.protocol === protocol);
  return {
    processes: second.processes.filter(({ pid, name }) =>
      first.processes.some((it) => it.pid === pid && it.name === name),
    ),
    ports: first.ports.filter(isOpen),
    filled: first.filled.filter((path) => second.filled.includes(path)),
  };
}
