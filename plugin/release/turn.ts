import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Client } from "../../shared/kube/client.ts";
import { Failure } from "../errors.ts";
import type { Owner } from "../plan/owner.ts";
import type { Progress } from "../report/progress.ts";
import { didYouMean } from "../suggest.ts";
import { describeHolder, holderOf } from "./lock.ts";
import { listApps, readState, type Stored } from "./state.ts";

export interface TurnOptions {
  /** For each wait, in milliseconds. Zero is for ever. */
  timeout: number;
  stealLock?: boolean;
  signal: AbortSignal;
}

export function deadlineIn(timeout: number): number {
  return timeout > 0 ? Date.now() + timeout : Number.POSITIVE_INFINITY;
}

/** The app's state, once nobody holds its lock. */
export async function awaitTurn(
  client: Client,
  owner: Owner,
  options: TurnOptions,
  deadline: number,
  progress: Progress,
): Promise<Stored | undefined> {
  const { signal, stealLock } = options;
  let announced: string | undefined;
  for (;;) {
    const stored = await readState(client, owner, { signal });
    const holder = holderOf(stored);
    if (!holder) return stored;
    const held = `${owner.name} is locked by ${describeHolder(holder)}`;
    if (announced !== holder.id) progress.note(`${held}; ${stealLock ? "taking the lock" : "waiting"}`);
    announced = holder.id;
    if (stealLock) return stored;
    if (Date.now() > deadline) throw new Failure(`${held}; nothing was written. Try again, or pass --steal-lock`);
    await sleep(300 + Math.random() * 200, undefined, { signal });
  }
}

/** A live holder renews while we plan. To take its lock, we need the state's latest version, if only the lock has moved. */
export async function latestOf(client: Client, stored: Stored | undefined): Promise<Stored | undefined> {
  if (!stored || !holderOf(stored)) return stored;
  const latest = await readState(client, stored.owner);
  return isDeepStrictEqual({ ...latest?.state, lock: undefined }, { ...stored.state, lock: undefined })
    ? latest
    : stored;
}

export async function noSuchApp(client: Client, { name, namespace }: Owner): Promise<Failure> {
  const names = (await listApps(client, namespace).catch(() => [])).map(({ owner }) => owner.name);
  return new Failure(
    `there is no app ${name} in namespace ${namespace}${didYouMean(name, names) || "; see kubectl app list -A"}`,
  );
}

export async function requireApp(client: Client, owner: Owner): Promise<Stored> {
  const stored = await readState(client, owner);
  if (stored?.state.current === undefined) throw await noSuchApp(client, owner);
  return stored;
}
