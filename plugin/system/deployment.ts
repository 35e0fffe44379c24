import type { V1Container, V1PodSpec, V1Probe } from "@kubernetes/client-node";
import { NON_ROOT_ID } from "../../shared/defaults/settings.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { ADMISSION_PORT, METRICS_PORT, SYSTEM_NAME, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import { VERSION } from "../../shared/version.ts";
import { LOADER_MOUNTS, loaderCommand, loaderVolumes, NODE_IMAGE } from "./bundle.ts";
import {
  DEFAULT_RESOURCES,
  type InstallOptions,
  optionsAnnotation,
  parseNodeSelector,
  parseToleration,
  webhookResourcesOf,
} from "./options.ts";

/** Sizes V8's heap by the pod's memory limit, 160 MiB of the default 384. V8 itself would go by the node's memory. */
function nodeFlags(memoryLimit: string | undefined): string[] {
  const heap = Math.floor(((parseQuantity(memoryLimit) / 2 ** 20) * 5) / 12);
  return ["--max-semi-space-size=4", `--max-old-space-size=${heap}`];
}

export const NODE_FLAGS: readonly string[] = nodeFlags(DEFAULT_RESOURCES.limits.memory);

export const SELECTOR = { "app.kubernetes.io/name": SYSTEM_NAME, "app.kubernetes.io/component": "webhook" };

const SAME_REVISION = { labelSelector: { matchLabels: SELECTOR }, matchLabelKeys: ["pod-template-hash"] };

function container(options: InstallOptions, bundle: Buffer | undefined): V1Container {
  const { caLifetime, certLifetime, tlsSecret, port, metricsPort } = options;
  const certificates = { "ca-lifetime": caLifetime, "cert-lifetime": certLifetime, "tls-secret": tlsSecret };
  const resources = webhookResourcesOf(options);
  const args = Object.entries({ ...certificates, port, "metrics-port": metricsPort })
    .filter(([, value]) => value)
    .map(([flag, value]) => `--${flag}=${value}`);
  const probe = (path: string): V1Probe => ({ httpGet: { path, port: "metrics" }, timeoutSeconds: 5 });
  return {
    name: "webhook",
    image: options.image ?? options.nodeImage ?? NODE_IMAGE,
    ...(bundle && { command: loaderCommand(bundle) }),
    ...(args.length > 0 && { args }),
    env: [{ name: "NODE_OPTIONS", value: nodeFlags(resources.limits.memory).join(" ") }],
    ports: [
      { name: "https", containerPort: port ?? ADMISSION_PORT },
      { name: "metrics", containerPort: metricsPort ?? METRICS_PORT },
    ],
    livenessProbe: { ...probe("/healthz"), periodSeconds: 10, failureThreshold: 6 },
    readinessProbe: { ...probe("/readyz"), initialDelaySeconds: 2, periodSeconds: 2 },
    resources,
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    ...(bundle && { volumeMounts: LOADER_MOUNTS }),
  };
}

function podSpec(options: InstallOptions, bundle: Buffer | undefined): V1PodSpec {
  const { nodeSelector = [], toleration, imagePullSecret, hostNetwork, runAsUser = NON_ROOT_ID } = options;
  return {
    serviceAccountName: SYSTEM_NAME,
    priorityClassName: SYSTEM_NAME,
    enableServiceLinks: false,
    ...(hostNetwork && { hostNetwork }),
    nodeSelector: { "kubernetes.io/os": "linux", ...Object.fromEntries(nodeSelector.map(parseNodeSelector)) },
    ...(toleration && { tolerations: toleration.map(parseToleration) }),
    ...(imagePullSecret && { imagePullSecrets: imagePullSecret.map((name) => ({ name })) }),
    // Nodes are spread by anti-affinity: a second spread constraint would be ignored wherever the nodes have no zone.
    topologySpreadConstraints: [
      { topologyKey: "topology.kubernetes.io/zone", maxSkew: 1, whenUnsatisfiable: "ScheduleAnyway", ...SAME_REVISION },
    ],
    affinity: {
      podAntiAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [
          { weight: 100, podAffinityTerm: { topologyKey: "kubernetes.io/hostname", ...SAME_REVISION } },
        ],
      },
    },
    securityContext: {
      runAsNonRoot: true,
      runAsUser,
      runAsGroup: runAsUser,
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [container(options, bundle)],
    ...(bundle && { volumes: loaderVolumes(bundle) }),
  };
}

/** Without a bundle, the image holds the code. */
export function webhookDeployment(options: InstallOptions, bundle: Buffer | undefined): KubeObject {
  const labels = { ...SELECTOR, "app.kubernetes.io/version": VERSION };
  const annotations = {
    "prometheus.io/scrape": "true",
    "prometheus.io/port": String(options.metricsPort ?? METRICS_PORT),
    ...(bundle && { "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "tmp" }),
  };
  const { replicas = 2, hostNetwork } = options;
  // Two replicas cannot share a node's ports, and there may be no spare node for a new one to start on.
  const maxUnavailable = hostNetwork && replicas > 1 ? 1 : 0;
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: SYSTEM_NAME, namespace: SYSTEM_NAMESPACE, labels, annotations: optionsAnnotation(options) },
    spec: {
      replicas,
      revisionHistoryLimit: 2,
      strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable, maxSurge: "50%" } },
      selector: { matchLabels: SELECTOR },
      template: { metadata: { labels, annotations }, spec: podSpec(options, bundle) },
    },
  };
}
