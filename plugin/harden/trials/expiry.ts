import type { V1PodSpec } from "@kubernetes/client-node";
import type { KubeObject, Labels } from "../../../shared/kube/objects.ts";
import { JOBS } from "../../../shared/kube/resources.ts";

// Has the cluster delete copied Secrets even if `harden` is killed. A Job is the only kind that Kubernetes deletes
// after a set time, so one with no pods owns the run, and its deadline is extended for as long as `harden` lives.

/** How far ahead the Job's deadline is set, in seconds. It is long enough for several renewals. */
const LEASE = 45;

export function secondsToExpiry(madeAt: number): number {
  return Math.ceil((Date.now() - madeAt) / 1000) + LEASE;
}

export function expiringJob(name: string, labels: Labels, spec: V1PodSpec): KubeObject {
  return {
    apiVersion: JOBS.apiVersion,
    kind: JOBS.kind,
    metadata: { name, labels },
    spec: {
      parallelism: 0,
      completions: 1,
      activeDeadlineSeconds: LEASE,
      ttlSecondsAfterFinished: 0,
      template: { spec },
    },
  };
}
