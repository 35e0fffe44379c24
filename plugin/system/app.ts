import type { KubeObject } from "../../shared/kube/objects.ts";
import {
  EVENTS,
  LIMIT_RANGES,
  MUTATING_WEBHOOKS,
  NAMESPACES,
  POLICIES,
  SECRETS,
  SERVICE_ACCOUNTS,
} from "../../shared/kube/resources.ts";
import { policyCrd } from "../../shared/policy/crd.ts";
import { PROBE_ACCOUNT, systemNamespaces, webhookConfiguration } from "../../shared/system/configuration.ts";
import { CRD_GUARD } from "../../shared/system/crd-guard.ts";
import { SYSTEM_NAME, SYSTEM_NAMESPACE, TLS_SECRET } from "../../shared/system/names.ts";
import type { App } from "../app/app.ts";
import { bundleConfigMap } from "./bundle.ts";
import { SELECTOR, webhookDeployment } from "./deployment.ts";
import type { InstallOptions } from "./options.ts";
import { allow, bindingOf, RBAC, READ, role } from "./rbac.ts";

const OWN = { name: SYSTEM_NAME, namespace: SYSTEM_NAMESPACE };

/** Rights on policies, which Kubernetes adds to one of its own roles. */
function policyRole(name: string, addedTo: "view" | "admin", verbs: string[]): KubeObject {
  const labels = { [`${RBAC}/aggregate-to-${addedTo}`]: "true" };
  return role("ClusterRole", { name: `${SYSTEM_NAME}-policy-${name}`, labels }, allow(verbs, [POLICIES]));
}

const VIEWER = policyRole("viewer", "view", READ);
const EDITOR = policyRole("editor", "admin", [...READ, "create", "update", "patch", "delete", "deletecollection"]);

/** `apply` gives pods the defaults on the client, so whoever deploys has to read the policies. */
export function viewerBinding({ policyReaders = ["system:authenticated"] }: InstallOptions): KubeObject {
  const groups = policyReaders.map((name) => ({ apiGroup: RBAC, kind: "Group", name }));
  // The binding does not get the role's aggregation label.
  return bindingOf({ ...VIEWER, metadata: { name: VIEWER.metadata.name } }, groups);
}

function rbacObjects(options: InstallOptions): KubeObject[] {
  const account = { kind: "ServiceAccount", ...OWN };
  const clusterRole = role("ClusterRole", { name: SYSTEM_NAME }, [
    ...allow(READ, [NAMESPACES, SERVICE_ACCOUNTS, LIMIT_RANGES, POLICIES]),
    ...allow(["patch"], [{ ...POLICIES, plural: `${POLICIES.plural}/status` }]),
    ...allow([...READ, "patch"], [MUTATING_WEBHOOKS], [SYSTEM_NAME]),
  ]);
  // RBAC cannot limit "create" to a name.
  const onOwnSecret = [...allow([...READ, "update"], [SECRETS], [TLS_SECRET]), ...allow(["create"], [SECRETS])];
  const ownRole = role("Role", OWN, [
    ...(options.tlsSecret ? allow(READ, [SECRETS], [options.tlsSecret]) : onOwnSecret),
    ...allow(["create"], [EVENTS]),
    // On OpenShift this admits a fixed UID that is not root. On other clusters it has no effect.
    {
      apiGroups: ["security.openshift.io"],
      resources: ["securitycontextconstraints"],
      resourceNames: ["nonroot-v2"],
      verbs: ["use"],
    },
  ]);
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata: OWN },
    clusterRole,
    bindingOf(clusterRole, [account]),
    ownRole,
    bindingOf(ownRole, [account]),
    VIEWER,
    viewerBinding(options),
    EDITOR,
  ];
}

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

/** The highest priority that is not reserved. Some clouds allow the system's own classes only in `kube-system`. */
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
export function systemApp(options: InstallOptions, bundle?: Buffer): App {
  const carried = options.image ? undefined : bundle;
  const objects = [
    ...systemNamespaces(options.hostNetwork),
    policyCrd(),
    ...CRD_GUARD.map(([, object]) => object),
    PRIORITY_CLASS,
    PROBE_ACCOUNT,
    ...rbacObjects(options),
    ...(carried ? [bundleConfigMap(carried)] : []),
    SERVICE,
    webhookDeployment(options, carried),
    BUDGET,
    webhookConfiguration(options.failurePolicy ?? "Fail"),
  ];
  return { ...OWN, objects: objects.map(labelled) };
}
