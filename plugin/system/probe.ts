import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../../shared/kube/client.ts";
import { ApiError } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { PODS, pathOf } from "../../shared/kube/resources.ts";
import { ANSWERED_BY, PROBE_NAMESPACE } from "../../shared/system/names.ts";

/** The version of the webhook that answered, or why none did. */
export type ProbeResult = { version: string; problem?: undefined } | { problem: string };

const QUANTITIES = { cpu: "10m", memory: "16Mi" };

/** Passes `restricted` by itself, so that only the webhook is on trial. It is never stored, so never pulled. */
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

/** Creates a pod as a dry run: the whole way from the API server to the patch, and back. */
export async function probe(client: Client): Promise<ProbeResult> {
  try {
    const pod = await client.create(pathOf(PODS, PROBE_NAMESPACE), POD, { query: { dryRun: "All" }, patience: 0 });
    const version = pod.metadata.annotations?.[ANSWERED_BY];
    return version ? { version } : { problem: "a pod came back unchanged" };
  } catch (error) {
    if (error instanceof ApiError) return { problem: error.message };
    throw error;
  }
}

export async function probeUntil(client: Client, deadline: number, signal?: AbortSignal): Promise<ProbeResult> {
  for (;;) {
    const result = await probe(client);
    if (result.problem === undefined || Date.now() > deadline) return result;
    await sleep(200, undefined, { signal });
  }
}
