import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../shared/kube/errors.ts";

type Truthy<T> = Exclude<T, false | 0 | "" | null | undefined>;

/** Resolves with the condition's first truthy value. A condition that throws is tried again. */
export async function until<T>(
  condition: () => T | Promise<T>,
  { timeout = 60_000, interval = 100 }: { timeout?: number; interval?: number } = {},
): Promise<Truthy<T>> {
  const deadline = Date.now() + timeout;
  for (;;) {
    let last: string;
    try {
      const value = await condition();
      if (value) return value as Truthy<T>;
      last = `it gave ${JSON.stringify(value)}`;
    } catch (error) {
      last = `it threw: ${messageOf(error)}`;
    }
    if (Date.now() > deadline) throw new Error(`waited ${timeout} ms for ${condition}; ${last}`);
    await sleep(interval);
  }
}
