import type { V1PodSpec } from "@kubernetes/client-node";
import type { KubeObject, Labels } from "../../../shared/kube/objects.ts";
import { JOBS } from "../../../shared/kube/resources.ts";

// A Job is the one kind that Kubernetes deletes by the clock. This one makes no pod. It owns a run that has copied
// Secrets, and the run keeps moving its deadline, so the copies go even if the run is killed.

/** In seconds. Several renewals fit into it. */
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
