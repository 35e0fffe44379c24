import { createHash } from "node:crypto";
import type { V1Secret } from "@kubernetes/client-node";
import { isRecord, type Path, toJson, valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { Ref, Typed } from "../../shared/kube/objects.ts";
import type { Restrictions } from "../app/restrictions.ts";
import type { Owner } from "./owner.ts";

/** A place in one of the app's objects. The empty path is the whole object. */
export interface Field {
  /** The object's `identityOf`. */
  key: string;
  path: Path;
}

/** A quick change that is still in force, with digests of the values that it set, to tell when something undoes it. */
export interface Edit {
  description: string;
  marks: (Field & { digest: string })[];
}

export interface Revision {
  number: number;
  /** A "pending" one is being applied while the lock is held, and was interrupted otherwise. */
  status: "pending" | "deployed" | "failed" | "interrupted";
  /** It was seen to come up, which one applied with `--no-wait` was not. */
  verified?: boolean;
  time: string;
  by: string;
  /** What made it: "apply", "scale web to 3", "rollback to 2". */
  description: string;
  /** Why it failed. */
  failure?: string;
  /** A digest of its objects and restarts. */
  digest: string;
  /** How many Secrets hold its objects. */
  parts: number;
  /** When each workload, by `identityOf`, was last restarted. Later revisions inherit it, or they would restart it again. */
  restarts: Record<string, string>;
  edits: Edit[];
  /** The `before` Jobs and Helm hooks that completed for it. */
  migrations: string[];
  /** What the defaults restricted, to explain its pods' failures. A revision from release 0.1.0 has none. */
  restrictions?: Restrictions;
  /** From `--message`. */
  message?: string;
  /**
   * The events that it has Helm hooks for. If this is absent, as in revisions from release 0.1, none of its hooks runs.
   */
  hooks?: string[];
  /** A salted digest of each generated value, by "SECRET/KEY", to tell later whether that was made anew. */
  generated?: Record<string, string>;
  /** Until it is verified: the existing objects, by `keyOf`, that it adopted. */
  adopted?: string[];
  /** For a failed one: what did not come up, with its masked log. */
  causes?: { object: Ref; message: string; advice: string; log: string[] }[];
  /** For a failed one: why the rollback that followed did not finish. */
  rollbackFailure?: string;
}

export interface Holder {
  id: string;
  by: string;
  doing: string;
  since: string;
  renewed: string;
}

/**
 * Salted digests of Secrets and ConfigMaps, by "KIND/NAME/KEYS". With no keys, the digest is of the whole object's
 * data.
 */
export type SourceDigests = Record<string, string>;

export interface State {
  /** For the hashes of secrets in annotations. */
  salt: string;
  /** The revision that was last applied. An app that was deleted and left data behind has none. */
  current?: number;
  revisions: Revision[];
  inventory: Entry[];
  lock?: Holder;
  /** What each workload's running pods have read from Secrets and ConfigMaps. By `keyOf`. */
  sources?: Record<string, SourceDigests>;
  /** Maps the hash of a pod's inputs after `refresh` renewed a certificate to the hash that its template still has. */
  sameInputs?: Record<string, string>;
  /**
   * For each key of a Secret that was changed outside the app, by "IDENTITY/KEY": the first revision whose value for it
   * may be put back. Those before it may hold one that has been revoked.
   */
  changedOutside?: Record<string, number>;
  /** What each generated key held before its last rotation, in base64, by "SECRET/KEY". */
  previousValues?: Record<string, string>;
  /** From `--history-max`. */
  historyMax?: number;
  /** The Helm releases that an unfinished adoption is taking over. It is empty if the objects came from another tool. */
  adopting?: string[];
  /** A delete has begun and not finished. */
  deleting?: true;
}

export interface StoredApp {
  owner: Owner;
  state: State;
  secret: Typed<V1Secret>;
  /** Milliseconds since it was last written, by the API server's clock alone. */
  age: number;
}

/** What the app's state remembers of an object. */
export interface Entry extends Ref {
  /** Absent from just before we create the object until we know that we did. */
  uid?: string;
  /** A hash of what we applied and of the fields that we then owned. Absent while a write may be under way. */
  fingerprint?: string;
  /** No longer in the app, but it holds data and stays until `delete --purge`. */
  kept?: true;
  /** For a Job with a time to live: the digest of what was applied, which outlasts the Job. */
  digest?: string;
  /** For such a Job: no command has yet seen it succeed. */
  unconfirmed?: true;
  /** No longer in the app. */
  dropped?: true;
}

export function digestOf(value: unknown): string {
  return createHash("sha256").update(toJson(value)).digest("base64url").slice(0, 22);
}

/** A lock that has not been renewed for this long is free. */
export const LEASE = 15_000;

export function lockHolder(stored: StoredApp | undefined): Holder | undefined {
  return stored && stored.age <= LEASE ? stored.state.lock : undefined;
}

export function describeHolder({ by, doing, since }: Pick<Holder, "by" | "doing" | "since">): string {
  return `${by} (${doing}, since ${since})`;
}

/** The requests that change the cluster. A command that holds an app's lock sends them through the lock. */
export type Writer = Pick<Client, "request" | "create" | "replace" | "patch" | "remove">;

function hasFields(value: unknown, types: Record<string, string>): boolean {
  const typeOf = (field: unknown): string => (Array.isArray(field) ? "list" : isRecord(field) ? "map" : typeof field);
  return Object.entries(types).every(([name, type]) => typeOf(valueAt(value, [name])) === type);
}

/** Whether stored JSON has the fields that every reader relies on. */
export function isState(value: unknown): value is State {
  if (!hasFields(value, { salt: "string", revisions: "list", inventory: "list" })) return false;
  const { revisions, inventory, current } = value as State;
  const revisionFields = { number: "number", status: "string", time: "string", parts: "number", edits: "list" };
  return (
    revisions.every((revision) => hasFields(revision, { ...revisionFields, migrations: "list", restarts: "map" })) &&
    inventory.every((entry) => hasFields(entry, { apiVersion: "string", kind: "string", name: "string" })) &&
    (current === undefined || revisions.some(({ number }) => number === current))
  );
}
