import type { Denial } from "./denials.ts";
import { keyOfNeed, type Need } from "./need.ts";
import type { Activity, Loss, Observation, Survey } from "./observation.ts";

/**
 * What a trial runs. A survey lists what the images hold and runs none of their programs. The control is the pod
 * without the security defaults, which other trials are compared with.
 */
export type Candidate =
  | { type: "survey"; isLockedDown: boolean }
  | { type: "control" }
  | { type: "needs"; needs: readonly Need[]; isOnNewVolume: boolean };

export type TrialFailure = {
  container?: string;
  exitCode?: number;
  /** In the words of the program, the kubelet or the API server. */
  output?: string;
  afterRestart?: boolean;
} & (
  | Loss
  | { type: "exited" | "not-started" | "not-ready" | "check" | "denial" | "stop-hook" | "lost-log" | "refused" }
  /** Its user cannot write to a new volume. */
  | { type: "closed-volume"; path: string }
  /**
   * Failures that are not the program's: the init container of `writableCopy` failed, or the defaults left a need out.
   */
  | { type: "copy-killed" | "copy-failed" | "skipped" }
);

/** Something about a container that could not be read in full. */
export interface Unread {
  container: string;
  what: string;
  /** True if reading was cut short. False if it was impossible from the start, as in an image with no shell. */
  isPartial: boolean;
}

export interface Trial {
  candidate: Candidate;
  /** A `working` trial has done its job once, but has not yet settled and come through a restart. */
  state: "started" | "working" | "passed" | "failed";
  /** Whether it came as far as `working`, even if it then failed. */
  hasWorked?: boolean;
  /** False once it has ended, or was stopped because the search had no more use for it. */
  isRunning: boolean;
  failure?: TrialFailure;
  denials: Denial[];
  unread: Unread[];
  /** This and the maps below are by container. What each was doing once the pod had settled. */
  activities?: Map<string, Activity>;
  /** Only for the control or, if there is none, for the other trials. The latest comes last. */
  observations?: Map<string, Observation[]>;
  surveys?: Map<string, Survey>;
  /** The containers that wrote to their log. */
  logged?: Set<string>;
  /** What a stop hook said as it failed. */
  failedHooks?: Map<string, string>;
  digests?: Map<string, string>;
}

export const CONTROL: Candidate = { type: "control" };

export function keyOfCandidate(candidate: Candidate): string {
  if (candidate.type !== "needs") return JSON.stringify(candidate);
  return JSON.stringify([candidate.isOnNewVolume, ...candidate.needs.map(keyOfNeed).sort()]);
}
