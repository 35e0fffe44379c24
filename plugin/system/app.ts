import type { KubeObject } from "../../shared/kube/objects.ts";
import { policyCrd } from "../../shared/policy/crd.ts";
import { PROBE_ACCOUNT, systemNamespaces, webhookConfiguration } from "../../shared/system/configuration.ts";
import { SYSTEM_NAME, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import type { App } from "../app/app.ts";
import { bundleConfigMap } from "./bundle.ts";
import { SELECTOR, webhookDeployment } from "./deployment.ts";
import type { InstallOptions } from "./options.ts";
import { rbacObjects } from "./rbac.ts";

const OWN = { name: SYSTEM_NAME, namespace: SYSTEM_NAMESPACE };

const SERVICE: KubeObject = {
  apiVersion: "v1",
  kind: "Service",
  metadata: OWN,
  spec: {
    selector: SELECTOR,
    ports: [
      { name: "https", port: 443, targetPort: "https" },
      { name: "metrics", port: 8080, targetPort: "metrics" },
    ],
  },
};

const BUDGET: KubeObject = {
  apiVersion: "policy/v1",
  kind: "PodDisruptionBudget",
  metadata: OWN,
  spec: { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector: { matchLabels: SELECTOR } },
};

/** The highest that is not reserved: some clouds keep the system's own classes to `kube-system`. */
const PRIORITY_CLASS: KubeObject = {
  apiVersion: "scheduling.k8s.io/v1",
  kind: "PriorityClass",
  metadata: { name: SYSTEM_NAME },
  value: 1_000_000_000,
  description: "For the kubectl-app webhook, which other pods need in order to be created.",
};

function labelled(object: KubeObject): KubeObject {
  const labels = { ...SELECTOR, ...object.metadata.labels };
  return structuredClone({ ...object, metadata: { ...object.metadata, labels } });
}

/** Everything that `webhook install` puts in a cluster, in an order that `kubectl apply` can follow. */
export function systemApp(options: InstallOptions, bundle: Buffer): App {
  const carried = options.image ? undefined : bundle;
  const objects = [
    ...systemNamespaces(),
    policyCrd(),
    PRIORITY_CLASS,
    PROBE_ACCOUNT,
    ...rbacObjects(options.tlsSecret),
    ...(carried ? [bundleConfigMap(carried)] : []),
    SERVICE,
    webhookDeployment(options, carried),
    BUDGET,
    webhookConfiguration(options.failurePolicy ?? "Fail"),
  ];
  return { ...OWN, objects: objects.map(labelled) };
}
