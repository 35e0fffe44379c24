import { deadlineIn } from "../duration.ts";

/** Past the deadline, a request may still take `GRACE`, and a failed one is retried for `RETRY_GRACE`. */
export const GRACE = 5000;
const RETRY_GRACE = 2000;
/**
 * After one request has timed out, all later ones share this much time, so that a dead link is not waited for again.
 */
const LAST_CHANCE = 3000;
const SHORTEST_TRY = 500;
/** This long after a timeout, a long-running command, such as one that watches, gets the usual grace again. */
const FORGET_AFTER = 10_000;

/** How much time requests have. Times are in milliseconds. */
export interface Timing {
  /** When the command's time is up. Requests still work after that, but none waits or retries for long. */
  deadline: number;
  /** How long the last write or dry run took to succeed. */
  writeLatency: number;
  /** When a request ran out of time, if none has succeeded since. */
  ranOutAt?: number;
}

/** Starts the time that `--timeout` allows, and returns its end. */
export function startClock({ timing }: { timing: Timing }, timeout: number): number {
  timing.deadline = deadlineIn(timeout);
  return timing.deadline;
}

function lastChance({ ranOutAt = 0 }: Timing, now: number): number {
  return now - ranOutAt < FORGET_AFTER ? ranOutAt + LAST_CHANCE : Infinity;
}

/** How long a try that starts now may wait for its answer. */
export function timeLeft(timing: Timing, now: number): number {
  const grace = Math.min(GRACE, lastChance(timing, now) - now);
  return Math.max(timing.deadline - now, grace, SHORTEST_TRY);
}

/** The latest time at which to try a request again. */
export function retryUntil(timing: Timing, startedAt: number): number {
  return Math.max(timing.deadline, Math.min(startedAt + RETRY_GRACE, lastChance(timing, startedAt)));
}

export function noteRanOut(timing: Timing, now: number): void {
  if (lastChance(timing, now) === Infinity) timing.ranOutAt = now;
}
