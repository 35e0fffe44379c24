import { setTimeout as sleep } from "node:timers/promises";

/** Times are in milliseconds. */
export interface Polling {
  /** When to give up, as `Date.now()` counts. Without one, never. */
  deadline?: number;
  /** The pause between two tries, or a function of the number of tries so far that gives it. */
  every?: number | ((tries: number) => number);
  /** Ends the wait with an error. */
  signal?: AbortSignal;
}

type Nothing = undefined | false;
type Check<T> = () => T | Nothing | Promise<T | Nothing>;

/** Calls `check` until it gives something, and resolves with that; past the deadline, with `undefined`. It tries at least once. */
export function pollUntil<T>(check: Check<T>, polling?: Polling & { deadline?: undefined }): Promise<T>;
export function pollUntil<T>(check: Check<T>, polling: Polling): Promise<T | undefined>;
export async function pollUntil<T>(
  check: Check<T>,
  { deadline = Number.POSITIVE_INFINITY, every = 250, signal }: Polling = {},
): Promise<T | undefined> {
  for (let tries = 1; ; tries++) {
    const found = await check();
    if (found !== undefined && found !== false) return found;
    if (Date.now() >= deadline) return undefined;
    await sleep(typeof every === "number" ? every : every(tries), undefined, { signal });
  }
}
