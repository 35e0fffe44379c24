import type { Denial } from "./denials.ts";
import { keyOfNeed, type Need } from "./need.ts";
import type { Activity, Loss, Observation, Survey } from "./observation.ts";

/** What a trial is made from. A survey runs none of the pod's programs, and the control runs them as written. */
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
  /** The faults that are ours: the container that makes its copies, or a need that the defaults would not give. */
  | { type: "copy-killed" | "copy-failed" | "skipped" }
);

/** What could not be read whole. */
export interface Unread {
  container: string;
  what: string;
  /** False if there is no way to look, as into an image with no shell. Then nothing was cut short. */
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
  /** The rest is by container. What it did from the time it worked until it had settled. */
  activities?: Map<string, Activity>;
  /** For the control, and where there is none for the other trials. The latest comes last. */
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
