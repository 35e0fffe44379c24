import type { Cluster } from "../../shared/kube/cluster.ts";
import { refOf } from "../../shared/kube/objects.ts";
import { pollUntil } from "../../shared/poll.ts";
import { isPaused } from "../app/app.ts";
import { maskerFor } from "../app/mask.ts";
import { requireApp } from "../inventory/apps.ts";
import { currentRevision } from "../inventory/history.ts";
import type { Owner } from "../inventory/owner.ts";
import { type Holder, lockHolder, type StoredApp } from "../inventory/state.ts";
import { observeApp } from "./observation.ts";
import { type Wait, type WaitEvent, type WaitResult, waitForReady } from "./wait.ts";

const LOOK_AT_LOCK_EVERY = 500;

interface AppWait extends Pick<Wait, "deadline" | "failFast" | "signal"> {
  emit(event: WaitEvent | { type: "locked"; app: string; holder: Holder; isStealing: boolean }): void;
}

/** Waits for a stored app as its apply would: first for a command that is changing it, then for its objects. */
export async function waitForApp(cluster: Cluster, owner: Owner, wait: AppWait): Promise<WaitResult["end"]> {
  const { deadline, signal, emit } = wait;
  async function readUnlocked(): Promise<StoredApp | undefined> {
    const app = await requireApp(cluster.client, owner, { signal });
    const holder = lockHolder(app);
    if (holder) emit({ type: "locked", app: owner.name, holder, isStealing: false });
    return holder ? undefined : app;
  }
  const stored = await pollUntil(readUnlocked, { deadline, every: LOOK_AT_LOCK_EVERY, signal });
  if (!stored) return "timeout";
  const { watchable, secrets, missing, removedJobs } = await observeApp(cluster, stored, (entry) => !entry.dropped);
  if (missing.length > 0 || removedJobs.some(({ state }) => state !== "ready")) return "failed";
  const objects = watchable.filter(({ object }) => !isPaused(object));
  const { end } = await waitForReady(cluster, {
    ...wait,
    objects,
    until: (isReady) => objects.every(({ object }) => isReady(refOf(object))),
    matters: () => true,
    // A revision that was applied with `--no-wait` has never been seen to come up, so it counts as new.
    isNew: () => !currentRevision(stored.state)?.verified,
    mask: maskerFor(secrets),
    restrictions: currentRevision(stored.state)?.restrictions,
  });
  return end;
}
