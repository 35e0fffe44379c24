import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import { toJson } from "../../shared/json.ts";
import { type Client, type RequestOptions, within } from "../../shared/kube/client.ts";
import { hasStatus } from "../../shared/kube/errors.ts";
import { isOutage } from "../../shared/kube/retry.ts";
import { GRACE, startClock } from "../../shared/kube/timing.ts";
import { pollUntil } from "../../shared/poll.ts";
import { Failure, Inconclusive, isInterruption } from "../app/errors.ts";
import type { Owner } from "../inventory/owner.ts";
import type { Holder, State, StoredApp, Writer } from "../inventory/state.ts";
import { describeHolder, LEASE, lockHolder } from "../inventory/state.ts";
import { readState, statePath, writeState } from "../inventory/state-secret.ts";
import type { Emit } from "./outcome.ts";

const RENEW_EVERY = 4000;
/** A write starts only this soon after a renewal, or straight after one, so that it lands inside the lease. */
const FRESH = 10_000;
/** How long an API server may be away before the holder gives up. */
const OUTAGE = 90_000;
/**
 * Writes of the state are retried for long, even past a failing webhook: without it, a command cannot even clean up.
 */
const STATE_WRITE = { retryFor: OUTAGE, briefRetries: 15, timeout: LEASE };
/** The writes that it takes to stop cleanly: one more change, a renewal that is under way, and freeing the lock. */
const WRITES_TO_FINISH = 3;

/** The lock is a field of the state, so every write of the state also proves that it is still ours. */
export interface Lock {
  stored(): StoredApp;
  /** Aborts when the lock is lost. */
  signal: AbortSignal;
  /** Sends a write only while nobody else can have taken the lock. */
  writer: Writer;
  update(change: (state: State) => State): Promise<void>;
  /** Writes the last change and frees the lock at once. A change to `undefined` deletes the state. */
  release(change: (state: State) => State | undefined): Promise<void>;
  /** Frees the lock if nothing has tried to yet. It never throws. */
  abandon(): Promise<void>;
}

export function whoAmI(): string {
  const { USER, USERNAME } = process.env;
  return [USER ?? USERNAME, hostname()].filter(Boolean).join("@");
}

type Guard = <T>(send: (options: RequestOptions) => Promise<T>) => Promise<T>;

/** A writer whose every request goes through `guard`. */
export function guardedWriter(client: Client, guard: Guard): Writer {
  return {
    request: (request) => guard((options) => client.request({ ...request, ...options })),
    create: (path, body) => guard((options) => client.create(path, body, options)),
    replace: (path, body) => guard((options) => client.replace(path, body, options)),
    patch: (path, patch) => guard((options) => client.patch(path, patch, options)),
    remove: (path, own) => guard((options) => client.remove(path, { ...own, ...options })),
  };
}

/** If writes are very slow, gives up while there is still time to free the lock. */
function throwIfTooSlow({ timing: { deadline, writeLatency } }: Client): void {
  if (writeLatency < GRACE || Date.now() + WRITES_TO_FINISH * writeLatency < deadline) return;
  const seconds = (writeLatency / 1000).toFixed(1);
  throw new Inconclusive(`the API server takes ${seconds} s for a write, too long to finish in time; raise --timeout`);
}

function hold(client: Client, first: StoredApp, holder: Holder, takenAt: number): Lock {
  const { owner } = first;
  const lost = new AbortController();
  const inTurn = pLimit(1);
  let stored = first;
  let renewedAt = takenAt;
  let renewal: Promise<void> | undefined;
  let released = false;
  let isReleasing = false;

  async function send(state: State | undefined): Promise<void> {
    let sentAt = 0;
    const noteTime = (): void => {
      sentAt = Date.now();
    };
    const options = { ...STATE_WRITE, beforeTry: noteTime };
    if (state) stored = await writeState(client, owner, state, stored, options);
    else await client.remove(statePath(owner), { ...options, uid: stored.secret.metadata.uid });
    renewedAt = sentAt;
  }

  async function write(change: (state: State) => State | undefined, keep: boolean): Promise<void> {
    lost.signal.throwIfAborted();
    if (released) return;
    const changed = change(stored.state);
    const state = changed && { ...changed, lock: keep ? { ...holder, renewed: new Date().toISOString() } : undefined };
    for (;;) {
      try {
        return await send(state);
      } catch (error) {
        if (!hasStatus(error, 404, 409)) throw error;
        // A conflict may be with our own write, whose answer was lost, or with someone who only added a label.
        const now = await readState(client, owner);
        if (!keep && now && toJson(now.state) === toJson(state)) return;
        if (now?.state.lock?.id !== holder.id) {
          const taker = now?.state.lock ? ` to ${describeHolder(now.state.lock)}` : "";
          lost.abort(new Failure(`lost the lock on ${owner.name}${taker}, and stopped`));
          throw lost.signal.reason;
        }
        stored = now;
      }
    }
  }

  /** Renews the lock. Concurrent callers share one renewal. */
  function renew(): Promise<void> {
    renewal ??= inTurn(() => write((state) => state, true)).finally(() => (renewal = undefined));
    return renewal;
  }

  // A renewal that fails costs nothing yet: the next write has to renew first, and reports the failure.
  const timer = setInterval(() => Date.now() - renewedAt >= RENEW_EVERY && renew().catch(() => {}), 500).unref();

  async function beforeTry(): Promise<void> {
    if (released) return;
    throwIfTooSlow(client);
    if (Date.now() - renewedAt >= FRESH) await renew();
    lost.signal.throwIfAborted();
  }

  async function release(change: (state: State) => State | undefined): Promise<void> {
    const { timing } = client;
    isReleasing = true;
    clearInterval(timer);
    timing.deadline = Math.max(timing.deadline, Date.now() + WRITES_TO_FINISH * timing.writeLatency);
    await inTurn(() => write(change, false)).catch((error: unknown) => {
      // A signal aborts the requests that are under way but allows new ones, so try once more.
      if (!isInterruption(error)) throw error;
      return write(change, false);
    });
    released = true;
  }

  return {
    stored: () => stored,
    signal: lost.signal,
    writer: guardedWriter(client, (request) => request({ retryFor: OUTAGE, beforeTry })),
    update: (change) => inTurn(() => write(change, true)),
    release,
    abandon: async () => (isReleasing ? undefined : release((state) => state).catch(() => {})),
  };
}

/** Writes `state` under a lock of ours. Resolves with `undefined` if the state is no longer `previous`. */
export async function takeLock(
  client: Client,
  owner: Owner,
  previous: StoredApp | undefined,
  state: State,
  doing: string,
): Promise<Lock | undefined> {
  throwIfTooSlow(client);
  const latest = await readLatest(client, previous);
  const takenAt = Date.now();
  const now = new Date(takenAt).toISOString();
  const holder = { id: randomUUID(), by: whoAmI(), doing, since: now.replace(/\.\d+/, ""), renewed: now };
  try {
    const stored = await writeState(client, owner, { ...state, lock: holder }, latest, STATE_WRITE);
    return hold(client, stored, holder, takenAt);
  } catch (error) {
    const isConflict = hasStatus(error, 409) || (previous && hasStatus(error, 404));
    if (!isConflict && !isOutage(error) && !isInterruption(error)) throw error;
    // The write may have landed although its answer did not come.
    const stored = await readState(client, owner, isConflict ? {} : within(2000)).catch(() => undefined);
    if (stored?.state.lock?.id === holder.id) return hold(client, stored, holder, takenAt);
    if (isConflict) return undefined;
    throw error;
  }
}

export interface LockOptions {
  /** Milliseconds, or zero for no limit. The wait for the lock, the whole rollout and a rollback each get this long. */
  timeout: number;
  stealLock?: boolean;
  signal: AbortSignal;
  /** Gets each event as it happens. */
  emit: Emit;
}

/** Reads the app's state once nobody holds its lock, or at once with `stealLock`. */
export async function waitForLock(
  client: Client,
  owner: Owner,
  options: LockOptions,
  deadline: number,
): Promise<StoredApp | undefined> {
  const { signal, stealLock = false, emit } = options;
  let announced: string | undefined;
  async function readIfFree(): Promise<{ stored?: StoredApp } | undefined> {
    const stored = await readState(client, owner, { signal });
    const holder = lockHolder(stored);
    if (!holder) {
      // Time spent behind someone else's lock is not taken from the rollout.
      if (announced) startClock(client, options.timeout);
      return { stored };
    }
    if (announced !== holder.id) emit({ type: "locked", app: owner.name, holder, isStealing: stealLock });
    announced = holder.id;
    if (stealLock) return { stored };
    if (Date.now() <= deadline) return undefined;
    throw new Failure(
      `${owner.name} is locked by ${describeHolder(holder)}; nothing was written. Try again, or pass --steal-lock`,
    );
  }
  return (await pollUntil(readIfFree, { every: () => 300 + Math.random() * 200, signal })).stored;
}

/**
 * For stealing a lock, whose holder keeps renewing it while we plan: the newest state, if only the lock in it has
 * changed.
 */
async function readLatest(client: Client, stored: StoredApp | undefined): Promise<StoredApp | undefined> {
  if (!stored || !lockHolder(stored)) return stored;
  const latest = await readState(client, stored.owner);
  const isSame = isDeepStrictEqual({ ...latest?.state, lock: undefined }, { ...stored.state, lock: undefined });
  return isSame ? latest : stored;
}
