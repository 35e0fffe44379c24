import { inParallel } from "../parallel.ts";
import { type Polling, pollUntil } from "../poll.ts";
import type { Client } from "./client.ts";
import type { KubeObject } from "./objects.ts";

/** One object, or with a `labelSelector` all that it selects in a collection. */
interface Leaving {
  path: string;
  /** If set, another object of the same name counts as gone. */
  uid?: string;
  labelSelector?: string;
}

/** One that is not gone, with what is there now. */
type Remaining<T> = T & { live: KubeObject };

interface GoneOptions<T> extends Omit<Polling, "every"> {
  /** Told of what remains, once the wait is no longer brief. */
  onSlow?(remaining: Remaining<T>[]): void;
}

const BRIEF = 1000;

async function findLive(client: Client, leaving: Leaving, signal?: AbortSignal): Promise<KubeObject | undefined> {
  const { path, uid, labelSelector } = leaving;
  if (labelSelector) return (await client.list(path, { query: { labelSelector }, signal }))[0];
  const live = await client.get(path, { signal });
  return uid === undefined || live?.metadata.uid === uid ? live : undefined;
}

/** Waits until deleted objects are gone. Resolves with those that remain at the deadline. */
export async function waitUntilGone<T extends Leaving>(
  client: Client,
  objects: readonly T[],
  { deadline, signal, onSlow }: GoneOptions<T> = {},
): Promise<Remaining<T>[]> {
  const started = Date.now();
  let remaining: Remaining<T>[] | undefined;
  async function areGone(): Promise<boolean> {
    const found = await inParallel(remaining ?? objects, async (one) => {
      const live = await findLive(client, one, signal);
      return live ? [{ ...one, live }] : [];
    });
    remaining = found.flat();
    if (remaining.length > 0 && Date.now() - started > BRIEF) onSlow?.(remaining);
    return remaining.length === 0;
  }
  await pollUntil(areGone, { deadline, signal, every: (tries) => Math.min(50 * 1.5 ** (tries - 1), 1000) });
  return remaining ?? [];
}
