import { messageOf } from "../../shared/kube/errors.ts";
import { labelOf, type Ref } from "../../shared/kube/objects.ts";
import { Failure, Inconclusive, isExpected, isInterruption } from "../app/errors.ts";
import type { Diagnosis } from "../health/diagnosis.ts";
import type { Address } from "../health/health.ts";
import type { WaitEvent, WaitResult } from "../health/wait.ts";
import type { Holder } from "../inventory/state.ts";
import type { Note, Reason } from "../plan/step.ts";

/** What was done to one object. */
export interface Change extends Ref {
  action: "created" | "updated" | "recreated" | "grown" | "unchanged" | "left" | "pruned" | "deleted" | "kept";
  reason?: Reason | { size: string };
}

/** What happens while a release is carried out. */
export type ReleaseEvent =
  | WaitEvent
  | { type: "change"; change: Change }
  | { type: "note"; note: Note }
  | { type: "locked"; app: string; holder: Holder; isStealing: boolean }
  | { type: "replacing-stuck-pod"; pod: string; statefulSet: Ref }
  | { type: "ending-stuck-run"; job: string; cronJob: Ref }
  | { type: "waiting-for-deletion"; ref: Ref; finalizers: string[] }
  | { type: "rolling-back"; revision: number }
  | { type: "cannot-roll-back"; revision: number; reason: string };

export type Emit = (event: ReleaseEvent) => void;

/** How carrying out a plan ended. */
export interface Ending {
  /** "ready" and "applied" are successes, with and without waiting. */
  result: "ready" | "applied" | "failed" | "interrupted";
  /** The message of the error that stopped it. */
  failure?: string;
  timedOut?: boolean;
  /** It failed for want of time or of an answer, and the app may be well. */
  inconclusive?: true;
  causes: Diagnosis[];
  /** What was not ready when the wait ended. */
  unready: { object: Ref; summary: string }[];
}

export interface Rollback extends Pick<Ending, "failure" | "causes"> {
  revision: number;
  /** "serving": ready, on pods that never stopped. "unready": in place, but not up. */
  result: Ending["result"] | "serving" | "unready";
  changes: Change[];
}

/** What a command did, also when it failed half way. The text and the JSON are both made from this. */
export interface Outcome extends Ending {
  app: string;
  namespace: string;
  revision: number;
  changed: boolean;
  changes: Change[];
  notes: Note[];
  addresses: Address[];
  rollback?: Rollback;
  /** The revision that `rollback` would go back to. */
  previous?: number;
  /** The command that would put things back as they were, if one would. */
  undo?: "rollback" | "delete";
  /** The `before` Jobs and Helm hooks that completed, and that a rollback did not undo. */
  migrations: string[];
  unrecorded?: Unrecorded;
}

/** Why the command's last write of the state did not happen. */
export interface Unrecorded {
  /** What became of the lock. "lost": someone else has taken it. "left": it may still be ours, until it expires. */
  lock: "lost" | "left";
  reason: string;
}

/** Something of the app did not come up. */
export class NotReady extends Failure {
  constructor(
    readonly wait: WaitResult,
    namespace: string,
  ) {
    const names = wait.unready.map(({ ref }) => labelOf(ref, namespace)).join(", ");
    super(wait.end === "timeout" ? `timed out waiting for ${names}` : `${names} did not come up`);
  }
}

/** Turns what stopped a run into data. An error that we do not expect is thrown on. */
export function endingOf(error: unknown): Ending & { result: "failed" | "interrupted" } {
  if (isInterruption(error)) return { result: "interrupted", causes: [], unready: [] };
  if (!isExpected(error)) throw error;
  if (error instanceof Inconclusive)
    return { result: "failed", failure: error.message, inconclusive: true, causes: [], unready: [] };
  const { end, causes = [], unready = [] } = error instanceof NotReady ? error.wait : {};
  const summaries = unready.map(({ ref, summary }) => ({ object: ref, summary }));
  return { result: "failed", failure: messageOf(error), timedOut: end === "timeout", causes, unready: summaries };
}

/** "deployment/web (held by its pods)" */
export function describeTerminating(
  { ref, finalizers }: { ref: Ref; finalizers: string[] },
  namespace: string,
): string {
  const holders = finalizers.map((name) => (name === "foregroundDeletion" ? "its pods" : `finalizer ${name}`));
  return `${labelOf(ref, namespace)}${holders.length > 0 ? ` (held by ${holders.join(", ")})` : ""}`;
}

/** Awaits the last write of the state. If that fails, so does the command, but its outcome is still told. */
export async function awaitRecording<T extends { result: string; failure?: string; unrecorded?: Unrecorded }>(
  outcome: T,
  lock: { signal: AbortSignal },
  recording: Promise<void>,
): Promise<T> {
  try {
    await recording;
    return outcome;
  } catch (error) {
    const { result, failure: reason = "the API server did not answer in time" } = endingOf(error);
    if (lock.signal.aborted)
      return { ...outcome, result: "failed", failure: reason, unrecorded: { lock: "lost", reason } };
    const unrecorded = { lock: "left", reason };
    if (result === "interrupted" || outcome.result === "interrupted")
      return { ...outcome, result: "interrupted", unrecorded };
    const failure = outcome.failure ?? "the work is done, but is not recorded";
    return { ...outcome, result: "failed", failure, unrecorded };
  }
}
