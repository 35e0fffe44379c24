import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { keyOf, type Ref } from "../../shared/kube/objects.ts";
import { Inconclusive } from "../app/errors.ts";
import type { Mask } from "../app/mask.ts";
import type { Restrictions } from "../app/restrictions.ts";
import { assess } from "./assess.ts";
import { type Diagnosis, diagnose, diagnoseAll, distinctCauses } from "./diagnosis.ts";
import { type FatalCause, failFast, type History } from "./fail-fast.ts";
import { type Health, isTroubled } from "./health.ts";
import { createSettling } from "./settling.ts";
import { type Watched, watchObjects } from "./watch.ts";

const TICK = 100;
const PAUSE_IN_OUTAGE = 1000;

export type WaitEvent =
  /** Comes again and again during a wait. */
  | { type: "health"; healths: Health[] }
  | { type: "cause"; diagnosis: Diagnosis }
  | { type: "cannot-watch"; resources: string[] }
  | { type: "stale"; error: unknown };

export interface Wait {
  /** All of the app's objects that exist so far, since one may be failing only because another is still starting. */
  objects: Watched[];
  /** Whether the wait is over. */
  until(isReady: (ref: Ref) => boolean): boolean;
  /** Whether this object's failure ends the wait. */
  matters(ref: Ref): boolean;
  /** Whether this command wrote it. */
  isNew(ref: Ref): boolean;
  deadline: number;
  failFast?: boolean;
  signal: AbortSignal;
  mask: Mask;
  restrictions?: Restrictions;
  emit(event: WaitEvent): void;
}

export interface WaitResult {
  end: "ready" | "failed" | "timeout";
  healths: Health[];
  /** The objects to blame, and why. */
  unready: Health[];
  causes: Diagnosis[];
}

/** The kubelet is slow to notice that a missing Secret has appeared, so its complaint is checked before it counts. */
function createConfirmer(client: Client): (fatal: FatalCause[]) => Promise<Health[]> {
  const arrived = new Set<string>();
  return async (fatal) => {
    for (const { missing } of fatal.map(({ cause }) => cause)) {
      if (missing && !arrived.has(missing) && (await client.get(missing).catch(() => undefined))) arrived.add(missing);
    }
    return fatal.filter(({ cause }) => !arrived.has(cause.missing ?? "")).map(({ health }) => health);
  };
}

/** Watches until the objects are ready, one has failed for good, or the time is up. Throws if it cannot see them then. */
export async function waitForReady({ client }: Cluster, wait: Wait): Promise<WaitResult> {
  const { emit, matters, mask, restrictions } = wait;
  const done = new AbortController();
  const signal = AbortSignal.any([wait.signal, done.signal]);
  const confirm = createConfirmer(client);
  const announced = new Map<string, Promise<void>>();

  /** Emits each cause once, when its log has been read. */
  function announce(health: Health): void {
    for (const cause of distinctCauses(health)) {
      const id = `${keyOf(health.ref)} ${cause.reason} ${cause.container}`;
      if (announced.has(id)) continue;
      const diagnosed = diagnose(client, health.ref, cause, mask, restrictions);
      const emitted = diagnosed.then((diagnosis) => emit({ type: "cause", diagnosis }));
      announced.set(id, emitted);
    }
  }

  try {
    const watch = await watchObjects(client, wait.objects, signal);
    const forbidden = watch.forbidden();
    if (forbidden.length > 0) emit({ type: "cannot-watch", resources: [...new Set(forbidden)] });
    const start = Date.now();
    const settle = createSettling(client, start, wait.isNew, signal);
    let history: History = new Map();
    /** Set only for the pass that directly follows a fresh read of all objects. */
    let freshRead: { failure: unknown } | undefined = { failure: watch.failure };

    for (let now = start; ; now = Date.now()) {
      signal.throwIfAborted();
      const healths = wait.objects.map(({ object }) => settle(assess(object, watch.snapshot()), now));
      const relevant = healths.filter(({ ref }) => matters(ref));
      emit({ type: "health", healths: relevant });
      relevant.forEach(announce);

      const pending = new Set(healths.filter(({ state }) => state !== "ready").map(({ ref }) => keyOf(ref)));
      const isReady = wait.until((ref) => !pending.has(keyOf(ref)));
      const failed = relevant.filter(({ state }) => state === "failed");
      if (wait.failFast && !isReady && !freshRead?.failure) {
        const verdict = failFast(history, healths, now);
        history = verdict.history;
        failed.push(...(await confirm(verdict.fatal.filter(({ health }) => matters(health.ref)))));
      }
      const isLate = now >= wait.deadline;
      const isOver = isReady || failed.length > 0 || isLate;

      // A watch can go silent unnoticed, so every verdict rests on a fresh read.
      if (!freshRead && (isOver || watch.isBroken())) {
        freshRead = { failure: await watch.refresh() };
        continue;
      }
      if (freshRead?.failure) {
        if (isLate) throw new Inconclusive(`cannot tell whether the app came up: ${messageOf(freshRead.failure)}`);
        emit({ type: "stale", error: freshRead.failure });
      } else if (isReady) return { end: "ready", healths, unready: [], causes: [] };
      else if (isOver) {
        const end = failed.length > 0 ? "failed" : "timeout";
        const notReady = relevant.filter(({ state }) => state !== "ready");
        const unready = end === "timeout" ? notReady : notReady.filter(isTroubled);
        return { end, healths, unready, causes: await diagnoseAll(client, unready, mask, restrictions) };
      }
      const pause = freshRead?.failure || watch.isBroken() ? PAUSE_IN_OUTAGE : TICK + Math.floor(healths.length / 5);
      freshRead = undefined;
      await sleep(pause, undefined, { signal });
    }
  } finally {
    done.abort();
    await Promise.all(announced.values());
  }
}
