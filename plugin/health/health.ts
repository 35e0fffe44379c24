import type { V1Pod } from "@kubernetes/client-node";
import type { Ref, Typed } from "../../shared/kube/objects.ts";

export type LivePod = Typed<V1Pod>;

type CauseReason =
  | "Crash"
  | "InitContainerFailed"
  | "OutOfMemory"
  | "ImagePull"
  | "MissingSecret"
  | "MissingConfigMap"
  | "MissingKey"
  | "MissingServiceAccount"
  | "MissingProgram"
  | "RootRefused"
  | "CannotStart"
  | "PodSecurity"
  | "Quota"
  | "Webhook"
  | "PodRefused"
  | "Unschedulable"
  | "UnboundClaim"
  | "Volume"
  | "Network"
  | "Probe"
  | "LoadBalancer"
  | "WaitingFor"
  | "Degraded"
  | "Failed";

/** Why something is not ready. */
export interface Cause {
  reason: CauseReason;
  message: string;
  /** What to do next. */
  advice: string;
  /**
   * A "terminal" cause does not go away by itself. A "dependent" one may, once the rest of the app is up.
   * A "transient" one often does, so only the timeout ends the wait for it.
   */
  outlook: "terminal" | "dependent" | "transient";
  pod?: string;
  container?: string;
  /** Which run's log shows it. */
  log?: "current" | "previous";
  /** For a crash: how many runs have failed. */
  crashes?: number;
  /** The API path of a missing object. It is read directly, since the kubelet is slow to notice when it appears. */
  missing?: string;
}

export function terminal(reason: CauseReason, message: string, advice: string): Cause {
  return { reason, outlook: "terminal", message, advice };
}

export function dependent(reason: CauseReason, message: string, advice: string): Cause {
  return { reason, outlook: "dependent", message, advice };
}

export function transient(reason: CauseReason, message: string, advice: string): Cause {
  return { reason, outlook: "transient", message, advice };
}

export interface Health {
  ref: Ref;
  /** "settling" is ready, but not yet for long enough to trust. "failed" is final: waiting longer changes nothing. */
  state: "ready" | "settling" | "progressing" | "failed";
  summary: string;
  causes: Cause[];
  /** Those of the present revision. */
  pods: LivePod[];
  /** Pods of an earlier revision are still there. */
  rolling?: boolean;
  address?: string;
  /** For a Job: how many of its pods have succeeded. */
  succeeded?: number;
  /** For a Job: it has completed. A suspended Job counts as ready without that. */
  hasSucceeded?: boolean;
  /** For a Job that was removed: nothing tells how it ended. */
  isUnknown?: boolean;
  /** A custom resource that no controller has reported on. */
  hasNoStatus?: boolean;
}

/** The part of a health that differs by kind. */
export type Assessment = Pick<Health, "state" | "summary"> & Partial<Health>;

export function times(count: number): string {
  return ["once", "twice"][count - 1] ?? `${count} times`;
}

/** Whether it has failed, or has a cause that is unlikely to pass by itself. */
export function isTroubled({ state, causes }: Health): boolean {
  return state === "failed" || causes.some(({ outlook }) => outlook !== "transient");
}

export interface Address {
  object: Ref;
  address: string;
}

export function addressesOf(healths: Health[]): Address[] {
  return healths.flatMap(({ ref, address }) => (address ? { object: ref, address } : []));
}
