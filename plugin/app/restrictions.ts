/** A security default that can stop a program. "root-capabilities" is "capabilities" for a container that stays root. */
export type Restriction =
  | "user"
  | "non-root"
  | "read-only-root"
  | "capabilities"
  | "root-capabilities"
  | "raw-sockets"
  | "escalation"
  | "seccomp";

/** Why a pod has no API token: it is on the account `default`, or its Workload asks for none. */
export type WithheldToken = "default-account" | "workload";

export interface RestrictedContainer {
  workload: { kind: string; namespace: string; name: string };
  name: string;
  restrictions: Restriction[];
  withheldToken?: WithheldToken;
  /** Where it mounts volumes. A read-only root is not to blame there. */
  mounts: string[];
}

/**
 * The restrictions that the defaults added to an app's containers. In a live template they look like the author's own.
 */
export interface Restrictions {
  app: string;
  /** The flags that give `harden` the same input: `-f` and the like. */
  input: string[];
  containers: RestrictedContainer[];
}
