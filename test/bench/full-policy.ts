import { POLICIES, pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import type { PolicySpec } from "../../shared/policy/policy.ts";
import { type ControlPlane, type TestNamespace, until } from "../harness/index.ts";
import { admitPod } from "./pod-load.ts";

/** The service account that the policy names. */
export async function addPolicyAccount({ client }: ControlPlane, namespace: TestNamespace): Promise<void> {
  const account = { metadata: { name: "workload" }, automountServiceAccountToken: false };
  await client.create(pathOf(SERVICE_ACCOUNTS, namespace.name), account);
}

/** Gives the namespace a policy with every field, as a platform would write it, and waits until it applies. */
export async function applyFullPolicy(plane: ControlPlane, namespace: TestNamespace): Promise<void> {
  const spec: Required<PolicySpec> = {
    priority: 10,
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace.name } },
    podSelector: { matchLabels: { app: "web" } },
    containerSelector: { images: ["registry.example.com/*"], names: ["web"] },
    skip: [],
    security: { profile: "restricted", runAsUser: 10001 },
    images: [{ match: "registry.example.com/web", lowPorts: true }],
    tools: { image: "registry.example.com/busybox:1" },
    waitFor: { image: "registry.example.com/busybox:1" },
    initContainers: [
      {
        name: "agent",
        image: "registry.example.com/agent:1",
        share: { path: "/opt/agent", appendEnv: { OPTIONS: "-agent" } },
      },
    ],
    annotations: { "example.com/cost-center": "42" },
    serviceAccount: { name: "workload", imagePullSecrets: ["registry"] },
    resources: { requests: { "ephemeral-storage": "100Mi" } },
    env: { HTTPS_PROXY: "http://proxy:3128" },
    appendEnv: { NO_PROXY: ",.svc" },
    mounts: { "/etc/company-ca": { configMap: "company-ca" } },
    labels: { team: "shop" },
    tolerations: [{ key: "example.com/spot", operator: "Exists" }],
    nodeSelector: { "example.com/pool": "apps" },
    acceptedRisks: [{ risk: "may-need-root", reason: "tried", until: "2030-01-31" }],
  };
  await addPolicyAccount(plane, namespace);
  const { apiVersion, kind } = POLICIES;
  await plane.client.create(pathOf(POLICIES), { apiVersion, kind, metadata: { name: "full" }, spec });
  await until(async () => (await admitPod(namespace)).metadata.labels?.team);
}
