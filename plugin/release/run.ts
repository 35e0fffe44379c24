import { deadlineIn } from "../../shared/duration.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { GRACE } from "../../shared/kube/timing.ts";
import { Failure } from "../app/errors.ts";
import type { Owner } from "../inventory/owner.ts";
import type { Writer } from "../inventory/state.ts";
import type { Inventory } from "./inventory.ts";
import { guardedWriter, type Lock, type LockOptions } from "./lock.ts";
import type { Change } from "./outcome.ts";

export interface RunOptions extends LockOptions {
  wait: boolean;
  failFast?: boolean;
}

/** One pass over a plan: what it works with, and what it has done so far. */
export interface Run extends RunOptions {
  cluster: Cluster;
  owner: Owner;
  inventory: Inventory;
  writer: Writer;
  deadline: number;
  changes: Change[];
  /** The objects that are now as the plan wants them, by `keyOf`. */
  applied: Map<string, KubeObject>;
  /** The `before` Jobs and hooks that it saw succeed. */
  completedJobs: Set<string>;
}

export interface LockedRun extends Run {
  lock: Lock;
}

/** Without a lock, a run can read and wait but not write. */
export function startRun(cluster: Cluster, inventory: Inventory, options: RunOptions): Run {
  const { owner } = inventory;
  const refuse = (): Promise<never> => Promise.reject(new Failure(`${owner.name} changed meanwhile; try again`));
  return {
    ...options,
    cluster,
    owner,
    inventory,
    writer: guardedWriter(cluster.client, refuse),
    // The timeout starts again after planning, but ends at most a few seconds later than the command's.
    deadline: Math.min(deadlineIn(options.timeout), cluster.client.timing.deadline + GRACE),
    changes: [],
    applied: new Map(),
    completedJobs: new Set(),
  };
}

/** A run that writes through the lock, and stops when that is lost. */
export function startLockedRun(cluster: Cluster, inventory: Inventory, lock: Lock, options: RunOptions): LockedRun {
  const signal = AbortSignal.any([options.signal, lock.signal]);
  return { ...startRun(cluster, inventory, options), lock, writer: lock.writer, signal };
}

export function recordChange(run: Run, change: Change): void {
  run.changes.push(change);
  run.emit({ type: "change", change });
}
