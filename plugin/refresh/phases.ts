import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { groupKind, isKind } from "../../shared/kube/objects.ts";
import {
  CLAIMS,
  CRON_JOBS,
  DAEMON_SETS,
  DEPLOYMENTS,
  JOBS,
  PODS,
  REPLICA_SETS,
  SERVICES,
  STATEFUL_SETS,
} from "../../shared/kube/resources.ts";
import { inParallel } from "../../shared/parallel.ts";
import { Failure } from "../app/errors.ts";
import { readSummaries } from "../health/summaries.ts";
import { ownerOf } from "../inventory/owner.ts";
import type { Entry, StoredApp } from "../inventory/state.ts";
import { readState } from "../inventory/state-secret.ts";
import type { LoopOptions } from "./loop.ts";

const EVERY = 2000;
/** How often an app that is starting is checked again, since a pod can fail without any change to its workload. */
const WHILE_MOVING = 15_000;

/** A change in one of these may change its app's phase. */
export const WORKLOADS = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, JOBS, CRON_JOBS];

/**
 * The kinds that the installed refresher may read, in its own namespace. Other objects do not affect the phase it
 * reports.
 */
export const READABLE = [
  DEPLOYMENTS,
  STATEFUL_SETS,
  DAEMON_SETS,
  REPLICA_SETS,
  JOBS,
  CRON_JOBS,
  PODS,
  CLAIMS,
  SERVICES,
];

function readablePart(stored: StoredApp): StoredApp {
  const isReadable = (entry: Entry): boolean =>
    entry.namespace === stored.owner.namespace && isKind(entry, ...READABLE.map(groupKind));
  return { ...stored, state: { ...stored.state, inventory: stored.state.inventory.filter(isReadable) } };
}

/** Emits each change of an app's phase. It reads only when told that an app may have changed. */
export function watchPhases(cluster: Cluster, { signal, emit }: LoopOptions): { recheck(app: string): void } {
  const phases = new Map<string, string>();
  const dueAt = new Map<string, number>();

  async function check(names: string[]): Promise<void> {
    const owners = names.map((name) => ownerOf({ name, namespace: cluster.namespace }));
    // A state that cannot be read is reported by that app's refresh.
    const states = await inParallel(owners, (owner) =>
      readState(cluster.client, owner).catch((error: unknown) => {
        if (!(error instanceof Failure)) throw error;
      }),
    );
    const apps = states.flatMap((stored) => (stored?.state.current === undefined ? [] : readablePart(stored)));
    const before = new Map(phases);
    const summaries = await readSummaries(cluster, apps, false);
    for (const name of names) phases.delete(name);
    for (const { app, namespace, phase } of summaries) {
      const from = before.get(app) ?? phase;
      phases.set(app, phase);
      if (from !== phase) emit({ type: "phase", owner: ownerOf({ name: app, namespace }), from, to: phase });
      if (!["Ready", "Degraded", "Unknown"].includes(phase) && !dueAt.has(app))
        dueAt.set(app, Date.now() + WHILE_MOVING);
    }
  }

  async function run(): Promise<void> {
    for (; ; await sleep(EVERY, undefined, { signal })) {
      const names = [...dueAt].flatMap(([name, time]) => (time <= Date.now() ? name : []));
      for (const name of names) dueAt.delete(name);
      if (names.length === 0) continue;
      await check(names).catch((error: unknown) => {
        emit({ type: "error", error });
        for (const name of names) dueAt.set(name, Date.now() + WHILE_MOVING);
      });
    }
  }

  // It ends only by the signal.
  run().catch(() => {});
  return { recheck: (app) => void dueAt.set(app, 0) };
}
