import type { V1MutatingWebhook, V1MutatingWebhookConfiguration } from "@kubernetes/client-node";
import { groupOf, type KubeObject, type Typed } from "../kube/objects.ts";
import { POLICIES } from "../kube/resources.ts";
import { type Certificate, readCertificates } from "../pki/read.ts";
import { NEVER_SERVED, PROBE_NAMESPACE, SERVED, SERVED_LABEL, SYSTEM_NAME, SYSTEM_NAMESPACE } from "./names.ts";

export type Configuration = Typed<V1MutatingWebhookConfiguration>;

export const WEBHOOK_NAME = "defaults.kubectl-app.dev";

const NOT_SKIPPED = `!has(object.metadata.annotations) || !("kubectl-app.dev/skip" in object.metadata.annotations) || object.metadata.annotations["kubectl-app.dev/skip"] != "true"`;

/** Asks other tools to leave alone what they did not write: the `caBundle`, a pause and the selector. */
const HANDS_OFF = {
  // Flux otherwise takes over, and then removes, the fields of every manager whose name starts with "kubectl".
  "kustomize.toolkit.fluxcd.io/ssa": "merge",
  "argocd.argoproj.io/sync-options": "ServerSideApply=true,Replace=false",
  // AKS otherwise adds terms to the selector, and then conflicts with every apply.
  "admissions.enforcer/disabled": "true",
};

/**
 * The match condition that pauses the webhook, even with no replica up. Probe pods still reach it, so `status` can test
 * it.
 */
export const PAUSE_CONDITION = {
  name: "paused",
  expression: `has(request.namespace) && request.namespace == "${PROBE_NAMESPACE}"`,
};

/** The configuration without a `caBundle`, which the replicas write and keep current. */
export function webhookConfiguration(failurePolicy: "Fail" | "Ignore", url?: string): Configuration {
  const service = { namespace: SYSTEM_NAMESPACE, name: SYSTEM_NAME, path: "/mutate", port: 443 };
  const rule = { apiGroups: [""], apiVersions: ["v1"], scope: "Namespaced" };
  const served = [
    { key: SERVED_LABEL, operator: "In", values: [SERVED] },
    { key: "kubernetes.io/metadata.name", operator: "NotIn", values: [...NEVER_SERVED] },
  ];
  const newPods: V1MutatingWebhook = {
    name: WEBHOOK_NAME,
    clientConfig: url ? { url } : { service },
    rules: [{ operations: ["CREATE"], ...rule, resources: ["pods"] }],
    namespaceSelector: { matchExpressions: served },
    matchConditions: [{ name: "not-skipped", expression: NOT_SKIPPED }],
    failurePolicy,
    reinvocationPolicy: "IfNeeded",
    timeoutSeconds: 5,
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  // A separate webhook, since it serves fewer namespaces.
  const ephemeralContainers: V1MutatingWebhook = structuredClone({
    ...newPods,
    name: "debug.kubectl-app.dev",
    rules: [{ operations: ["UPDATE"], ...rule, resources: ["pods/ephemeralcontainers"] }],
    namespaceSelector: {
      matchExpressions: [
        ...served,
        { key: "pod-security.kubernetes.io/enforce", operator: "In", values: ["restricted"] },
      ],
    },
  });
  const policies: V1MutatingWebhook = {
    name: "policies.kubectl-app.dev",
    clientConfig: structuredClone(newPods.clientConfig),
    rules: [
      {
        operations: ["CREATE", "UPDATE"],
        apiGroups: [groupOf(POLICIES.apiVersion)],
        apiVersions: ["v1"],
        scope: "Cluster",
        resources: [POLICIES.plural],
      },
    ],
    // This webhook only refuses policies that are too large, which replicas skip anyway. So an outage need not block
    // policies.
    failurePolicy: "Ignore",
    timeoutSeconds: 2,
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name: SYSTEM_NAME, annotations: HANDS_OFF },
    webhooks: [newPods, ephemeralContainers, policies],
  };
}

/** No level of Pod Security but `privileged` admits replicas on the host's network. */
export function systemNamespaces(hostNetwork = false): KubeObject[] {
  const enforcing = (level: string): Record<string, string> => ({ "pod-security.kubernetes.io/enforce": level });
  return [
    { name: SYSTEM_NAMESPACE, labels: enforcing(hostNetwork ? "privileged" : "restricted") },
    { name: PROBE_NAMESPACE, labels: { ...enforcing("restricted"), [SERVED_LABEL]: SERVED } },
  ].map((metadata) => ({ apiVersion: "v1", kind: "Namespace", metadata }));
}

export const PROBE_ACCOUNT: KubeObject = {
  apiVersion: "v1",
  kind: "ServiceAccount",
  metadata: { name: PROBE_NAMESPACE, namespace: PROBE_NAMESPACE },
  automountServiceAccountToken: false,
};

/** The webhook for new pods. */
export function webhookOf(configuration: Configuration | undefined): V1MutatingWebhook | undefined {
  return configuration?.webhooks?.[0];
}

export function hasPause(webhook: V1MutatingWebhook | undefined): boolean {
  return webhook?.matchConditions?.some(({ name }) => name === PAUSE_CONDITION.name) ?? false;
}

export function isWebhookPaused(configuration: Configuration | undefined): boolean {
  return hasPause(webhookOf(configuration));
}

export function caBundleOf(configuration: Configuration | undefined): Certificate[] {
  return readCertificates(Buffer.from(webhookOf(configuration)?.clientConfig.caBundle ?? "", "base64").toString());
}
