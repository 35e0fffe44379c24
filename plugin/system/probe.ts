import type { Client, RequestOptions } from "../../shared/kube/client.ts";
import { ApiError } from "../../shared/kube/errors.ts";
import { isTlsFailure, parseRejection } from "../../shared/kube/messages.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { PODS, pathOf } from "../../shared/kube/resources.ts";
import { WEBHOOK_NAME } from "../../shared/system/configuration.ts";
import { ADMISSION_PORT, ANSWERED_BY, PROBE_NAMESPACE } from "../../shared/system/names.ts";

export interface ProbeProblem {
  /** `rejected` is by something other than the webhook: RBAC, or another admission policy. */
  type: "unchanged" | "unreachable" | "untrusted" | "denied" | "rejected";
  message: string;
}

/** The version of the webhook that answered, or why none did. */
export type ProbeResult = { version: string; problem?: undefined } | { problem: ProbeProblem };

const NO_ANSWER = `fix the links before this one; if those hold, let the API servers reach the pods' port (${ADMISSION_PORT}, or --port) through firewalls and NetworkPolicies, or on an overlay network install with --host-network`;

export const PROBE_FIXES: Record<ProbeProblem["type"], string> = {
  unchanged: NO_ANSWER,
  unreachable: NO_ANSWER,
  untrusted: "fix the certificate and the caBundle; if those hold, restart the replicas",
  denied: "see the replicas' logs",
  rejected: `the trial pod needs the right to create pods in ${PROBE_NAMESPACE}, which webhook install makes, and no other admission policy may refuse it there`,
};

const QUANTITIES = { cpu: "10m", memory: "16Mi" };

/** The probe's pod. It passes `restricted` by itself, so that only the webhook is tested. Its image is never pulled. */
const POD: KubeObject = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { generateName: "probe-" },
  spec: {
    serviceAccountName: PROBE_NAMESPACE,
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        name: "probe",
        image: "registry.k8s.io/pause:3.10",
        resources: { requests: QUANTITIES, limits: QUANTITIES },
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
      },
    ],
  },
};

function problemOf(message: string): ProbeProblem {
  const { type, name } = parseRejection(message);
  if (name !== WEBHOOK_NAME) return { type: "rejected", message };
  if (type === "webhook-denied") return { type: "denied", message };
  return { type: isTlsFailure(message) ? "untrusted" : "unreachable", message };
}

/** Creates a pod as a dry run, which tests the whole way from the API server to the webhook and back. */
export async function probeWebhook(client: Client, options?: RequestOptions): Promise<ProbeResult> {
  try {
    const pod = await client.create(pathOf(PODS, PROBE_NAMESPACE), POD, {
      ...options,
      query: { dryRun: "All" },
      retryFor: 0,
    });
    const version = pod.metadata.annotations?.[ANSWERED_BY];
    return version ? { version } : { problem: { type: "unchanged", message: "a trial pod came back unchanged" } };
  } catch (error) {
    if (error instanceof ApiError) return { problem: problemOf(error.message) };
    throw error;
  }
}
