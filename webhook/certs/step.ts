import { type Certificate, toPem } from "../../shared/pki/read.ts";
import type { Material } from "../../shared/system/tls-secret.ts";

/** Lifetimes are in milliseconds. */
export interface RotationSettings {
  /** What the API server calls us by. */
  host: string;
  caLifetime: number;
  certLifetime: number;
}

/** All that a replica knows when it decides. */
export interface RotationState {
  /** What the Secret holds. */
  stored: Material;
  /** What this replica serves: the last good contents of the Secret. */
  served?: Material;
  /** What the configuration trusts; `undefined` if there is no configuration. */
  caBundle?: Certificate[];
  /** Since when this replica has seen `caBundle` trust the stored chain. */
  trustedSince?: number;
  /** The grace period of a rotation that was asked for. */
  rotation?: number;
}

export type RotationStep =
  /** Put these contents in the Secret. */
  | { action: "restore" | "inherit" | "prune"; material: Material }
  /** Start from nothing. */
  | { action: "create" }
  /** Make a new CA, cross-signed by the current one. With `grace`, the earlier ones are then dropped. */
  | { action: "turnOver"; grace?: number }
  | { action: "renew" }
  | { action: "serve" }
  | { action: "publish"; caBundle: Certificate[] }
  | { action: "wait"; until: number; problem?: string };

/** How long the CA of another source stays trusted: enough for the replicas that still use it to be replaced. */
export const HANDOVER = 10 * 60_000;

export function isServed({ stored, served }: RotationState): boolean {
  return !!served && toPem([...served.chain, ...served.bundle]) === toPem([...stored.chain, ...stored.bundle]);
}
