import type { V1Container, V1PodSpec, V1Probe } from "@kubernetes/client-node";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { ADMISSION_PORT, METRICS_PORT, SYSTEM_NAME, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import { VERSION } from "../../shared/version.ts";
import { BUNDLE_DIRECTORY, bundleName, loaderCommand } from "./bundle.ts";
import { type InstallOptions, optionsAnnotation, parseNodeSelector, parseToleration } from "./options.ts";

const NODE_IMAGE = "docker.io/library/node:24-alpine";

/** Left alone, V8 sizes its heap by the node's memory, not the pod's. */
export const NODE_FLAGS: readonly string[] = ["--max-semi-space-size=4", "--max-old-space-size=160"];

export const SELECTOR = { "app.kubernetes.io/name": SYSTEM_NAME, "app.kubernetes.io/component": "webhook" };

function container(options: InstallOptions, bundle: Buffer | undefined): V1Container {
  const { caLifetime, certLifetime, tlsSecret } = options;
  const args = Object.entries({ "ca-lifetime": caLifetime, "cert-lifetime": certLifetime, "tls-secret": tlsSecret })
    .filter(([, value]) => value)
    .map(([flag, value]) => `--${flag}=${value}`);
  const probe = (path: string): V1Probe => ({ httpGet: { path, port: "metrics" }, timeoutSeconds: 5 });
  return {
    name: "webhook",
    image: options.image ?? options.nodeImage ?? NODE_IMAGE,
    ...(bundle && { command: loaderCommand(bundle) }),
    ...(args.length > 0 && { args }),
    env: [{ name: "NODE_OPTIONS", value: NODE_FLAGS.join(" ") }],
    ports: [
      { name: "https", containerPort: ADMISSION_PORT },
      { name: "metrics", containerPort: METRICS_PORT },
    ],
    livenessProbe: { ...probe("/healthz"), periodSeconds: 10, failureThreshold: 6 },
    readinessProbe: { ...probe("/readyz"), initialDelaySeconds: 2, periodSeconds: 2 },
    // No CPU limit: throttling here would slow the start of every pod.
    resources: { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "384Mi" } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ["ALL"] } },
    terminationMessagePolicy: "FallbackToLogsOnError",
    ...(bundle && {
      volumeMounts: [
        { name: "bundle", mountPath: BUNDLE_DIRECTORY, readOnly: true },
        { name: "tmp", mountPath: "/tmp" },
      ],
    }),
  };
}

function podSpec(options: InstallOptions, bundle: Buffer | undefined): V1PodSpec {
  const { nodeSelector = [], toleration, imagePullSecret } = options;
  return {
    serviceAccountName: SYSTEM_NAME,
    priorityClassName: SYSTEM_NAME,
    enableServiceLinks: false,
    nodeSelector: { "kubernetes.io/os": "linux", ...Object.fromEntries(nodeSelector.map(parseNodeSelector)) },
    ...(toleration && { tolerations: toleration.map(parseToleration) }),
    ...(imagePullSecret && { imagePullSecrets: imagePullSecret.map((name) => ({ name })) }),
    topologySpreadConstraints: [
      {
        topologyKey: "kubernetes.io/hostname",
        maxSkew: 1,
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: { matchLabels: SELECTOR },
        matchLabelKeys: ["pod-template-hash"],
      },
    ],
    securityContext: {
      runAsNonRoot: true,
      runAsUser: 65532,
      runAsGroup: 65532,
      seccompProfile: { type: "RuntimeDefault" },
    },
    containers: [container(options, bundle)],
    ...(bundle && {
      volumes: [
        { name: "bundle", configMap: { name: bundleName(bundle) } },
        { name: "tmp", emptyDir: { sizeLimit: "16Mi" } },
      ],
    }),
  };
}

/** Without a bundle, the image holds the code. */
export function webhookDeployment(options: InstallOptions, bundle: Buffer | undefined): KubeObject {
  const labels = { ...SELECTOR, "app.kubernetes.io/version": VERSION };
  const annotations = {
    "prometheus.io/scrape": "true",
    "prometheus.io/port": String(METRICS_PORT),
    ...(bundle && { "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "tmp" }),
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: SYSTEM_NAME, namespace: SYSTEM_NAMESPACE, labels, annotations: optionsAnnotation(options) },
    spec: {
      replicas: options.replicas ?? 2,
      revisionHistoryLimit: 2,
      strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: "50%" } },
      selector: { matchLabels: SELECTOR },
      template: { metadata: { labels, annotations }, spec: podSpec(options, bundle) },
    },
  };
}
