import { Failure } from "../app/errors.ts";
import { lockHolder, type Revision, type State, type StoredApp } from "./state.ts";

const KEPT_REVISIONS = 10;

export function currentRevision(state: State): Revision | undefined {
  return state.revisions.find(({ number }) => number === state.current);
}

/** A killed command leaves its revision pending, with nobody to hold the lock. */
export function revisionStatus({ status }: Revision, stored: StoredApp): Revision["status"] {
  return status === "pending" && !lockHolder(stored) ? "interrupted" : status;
}

/** The newest revision before number `limit` that did not fail. */
export function lastGoodRevision({ revisions }: State, limit = Number.POSITIVE_INFINITY): Revision | undefined {
  return revisions.findLast(({ number, status }) => number < limit && status === "deployed");
}

/** The revisions that may be deleted, in the order to do so: those that did not come up first, and the oldest first. */
export function dispensableRevisions(state: State): Revision[] {
  const needed = [lastGoodRevision(state), currentRevision(state)];
  const others = state.revisions.filter((revision) => !needed.includes(revision));
  return others.sort((a, b) => Number(a.status === "deployed") - Number(b.status === "deployed"));
}

/** The revisions that no longer fit the history. The newest stays, and the last good one stays beyond the limit. */
export function expiredRevisions(state: State): Revision[] {
  const { revisions, historyMax = KEPT_REVISIONS } = state;
  if (historyMax === 0) return [];
  const good = lastGoodRevision(state);
  const isGoodBeyondLimit = good && revisions.slice(0, -historyMax).includes(good);
  const excess = revisions.length - historyMax - Number(Boolean(isGoodBeyondLimit));
  const candidates = dispensableRevisions(state).filter((revision) => revision !== revisions.at(-1));
  return candidates.slice(0, Math.max(0, excess));
}

/** The state with this revision added or replaced, as the current one. Any other pending revision was interrupted. */
export function withRevision(state: State, revision: Revision): State {
  const others = state.revisions
    .filter(({ number }) => number !== revision.number)
    .map((other): Revision => (other.status === "pending" ? { ...other, status: "interrupted" } : other))
    // This revision repairs whatever a failed rollback left behind, so that failure is forgotten.
    .map(({ rollbackFailure: _undone, ...other }) => other);
  return {
    ...state,
    deleting: undefined,
    current: revision.number,
    revisions: [...others, revision].sort((a, b) => a.number - b.number),
  };
}

export function withoutRevisions(state: State, deleted: Revision[]): State {
  const numbers = deleted.map(({ number }) => number);
  return { ...state, revisions: state.revisions.filter(({ number }) => !numbers.includes(number)) };
}

/** Without a number: the last good revision before the current one. */
export function findRevision(state: State, name: string, number: number | undefined): Revision {
  const target =
    number === undefined
      ? lastGoodRevision(state, state.current)
      : state.revisions.find((revision) => revision.number === number);
  if (target) return target;
  const numbers = state.revisions.map((revision) => revision.number).join(", ");
  if (number !== undefined) throw new Failure(`${name} has no revision ${number}; it has ${numbers}`);
  throw new Failure(`${name} has no earlier revision that did not fail; see kubectl app history ${name}`);
}

/** The `before` Jobs that ran after `revision`, whose work going back to it does not undo. */
export function migrationsSince({ revisions }: State, revision: Revision): string[] {
  return revisions.filter(({ number }) => number > revision.number).flatMap(({ migrations }) => migrations);
}
