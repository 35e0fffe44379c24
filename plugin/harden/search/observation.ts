import type { Ownership, User } from "./access.ts";

// What a look into a container finds. The scripts in ../scripts do the looking.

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
  /** The author's writable mounts that hold something. */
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

/** A file or directory that a user may write, by its owner and mode alone. */
export interface Place {
  path: string;
  uid: number;
  isFile: boolean;
}

/** A thorough look at a running container. */
export interface Observation extends Activity {
  /** Who it starts as, and with which home. */
  user: User;
  home: string;
  /** Of its processes, where they can be read. */
  homes: { uid: number; path: string }[];
  workplaces: string[];
  /** What its programs are called, without versions and endings. */
  programs: string[];
  written: Written[];
  /** The mounts that its spec does not ask for: those of its image's `VOLUME`s. */
  volumes: string[];
  named: Named[];
  places: Place[];
  /** Files that it has open or was given, and that not everyone may read. A guess goes by the program's name alone. */
  reads: { path: string; file: Ownership; isGuess: boolean; isMounted: boolean }[];
  /** Entries of its home whose names stand in its programs. */
  mentioned: string[];
  /** Where the command, script or configuration of a process of root's speaks of a user. */
  switches: { pid: number; file: string; kind: "timetable" | "script" | "configuration"; words: string[] }[];
}

/** What an image holds before its program has run. */
export interface Survey {
  user: User;
  home: string;
  workingDirectory: string;
  accounts: (User & { name: string; home: string })[];
  /** Those near the top, and at any depth the empty ones and the outermost that are not root's. */
  directories: Map<string, Ownership & { isEmpty: boolean }>;
  /** In kilobytes, for each large directory at any depth. */
  sizes: Map<string, number>;
  volumes: string[];
  named: Named[];
  /** For the user that the survey ran as. */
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

/** The first thing that is in `usual` and not in `seen`. */
export function lossIn(seen: Activity, usual: Activity): Loss | undefined {
  const port = usual.ports.find(
    ({ port, protocol }) => !seen.ports.some((other) => other.port === port && other.protocol === protocol),
  );
  if (port) return { type: "not-listening", ...port };
  // A program that only starts another as its user is not missed once the container starts as that user.
  const workers = usual.processes.filter(({ pid }) => !usual.processes.some(({ parent }) => parent === pid));
  const lost = workers.find(({ name }) => !seen.processes.some((other) => other.name === name));
  if (lost) return { type: "lost-process", program: lost.name };
  const path = usual.filled.find((each) => !seen.filled.includes(each));
  return path === undefined ? undefined : { type: "lost-volume", path };
}

/** What two looks at one container have in common, and so is no passing thing. */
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
