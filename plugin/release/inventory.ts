import { holds } from "../../shared/kube/conditions.ts";
import { type KubeObject, keyOf, type Ref } from "../../shared/kube/objects.ts";
import { hasTimeToLive } from "../health/jobs.ts";
import type { Owner } from "../inventory/owner.ts";
import type { Entry } from "../inventory/state.ts";
import { fingerprintOf } from "../plan/managed-fields.ts";
import { isWrite, type Plan, type Removal, type Step } from "../plan/step.ts";

/** The fingerprint while a quick change writes. With none at all, the object would count as not yet fully applied. */
const MATCHES_NOTHING = "-";

/** The list of an app's objects, as one command changes it. */
export interface Inventory {
  owner: Owner;
  entries(): Entry[];
  /** Records the names that a plan is about to write, so that a killed command leaves no orphan. */
  addPlanned(plan: Plan): void;
  addWritten(step: Step, result: KubeObject): void;
  /** Stops tracking a Job's result: it has succeeded, or the user has been told that its result is unknown. */
  markFinished(ref: Ref): void;
  /** A Job that has not succeeded has to run again, even if its time to live removes it. */
  markUnfinished(ref: Ref): void;
  markKept(removal: Removal): void;
  remove(ref: Ref): void;
}

export function createInventory(owner: Owner, stored: Entry[]): Inventory {
  const entries = new Map(stored.map((entry) => [keyOf(entry), entry]));
  const set = (ref: Ref, known: Omit<Entry, keyof Ref>): void => void entries.set(keyOf(ref), { ...ref, ...known });
  const remove = (ref: Ref): void => void entries.delete(keyOf(ref));

  function markFinished(ref: Ref): void {
    const entry = entries.get(keyOf(ref));
    if (entry?.unconfirmed) entries.set(keyOf(ref), { ...entry, unconfirmed: undefined });
  }

  function addWritten({ ref, digest }: Step, result: KubeObject): void {
    const fingerprint = fingerprintOf(digest, result, owner);
    const expiring = hasTimeToLive(result) && { digest, unconfirmed: !holds(result, "Complete") || undefined };
    set(ref, { uid: result.metadata.uid, fingerprint, ...expiring });
  }

  function addPlanned({ steps, removals, staleEntries, scope }: Plan): void {
    staleEntries.forEach(remove);
    for (const step of steps) {
      const { ref, live, action, reason } = step;
      const { uid, fingerprint, digest, unconfirmed } = entries.get(keyOf(ref)) ?? {};
      // An object that is being adopted is not ours until it is written.
      const known = action === "update" && uid === live?.metadata.uid ? uid : undefined;
      if (isWrite(step)) set(ref, { uid: known, fingerprint: scope && fingerprint && MATCHES_NOTHING });
      else if (live && action === "unchanged") addWritten(step, live);
      else if (live) set(ref, { uid: live.metadata.uid, fingerprint, digest, unconfirmed });
      else if (reason === "finished" || reason === "end-unknown") markFinished(ref);
    }
    // A StatefulSet's claims are new to the inventory: once it is deleted, nothing else tells whose they were.
    for (const { ref, live } of removals.filter(({ isHelms }) => !isHelms)) {
      const { kept } = entries.get(keyOf(ref)) ?? { kept: true };
      set(ref, { uid: live.metadata.uid, kept, dropped: true });
    }
  }

  return {
    owner,
    entries: () => [...entries.values()],
    addPlanned,
    addWritten,
    markFinished,
    markUnfinished(ref: Ref): void {
      const entry = entries.get(keyOf(ref));
      if (entry?.digest) set(ref, { uid: entry.uid });
    },
    markKept: ({ ref, live }) => set(ref, { uid: live.metadata.uid, kept: true, dropped: true }),
    remove,
  };
}
