import { loadAll } from "js-yaml";
import { beforeAll, expect, test } from "vitest";
import { OWN_OBJECTS, readDeployment } from "../../plugin/system/installation.ts";
import { CLUSTER_ROLE_BINDINGS, NAMESPACES, PODS, pathOf } from "../../shared/kube/resources.ts";
import { isWebhookPaused } from "../../shared/system/configuration.ts";
import { CONFIGURATION_PATH, SYSTEM_NAME, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import { admit, isMutated, plainPod } from "../harness/admissions.ts";
import {
  type ControlPlane,
  offline,
  ok,
  type Replica,
  SERVED_NAMESPACE,
  serveWebhook,
  startControlPlane,
  until,
} from "../harness/index.ts";
import { BROKEN_IMAGE, reportPodsStarted } from "../released/kubelet.ts";

// One installation meets each platform in turn. Its pods are only reported as ready, and its Service has no endpoints.
let cluster: ControlPlane, outside: Replica, shop: string;

const configuration = () => cluster.client.get(CONFIGURATION_PATH);
const replicas = () => cluster.client.list(pathOf(PODS, SYSTEM_NAMESPACE), OWN_OBJECTS);
const isServed = async () => isMutated(await admit(cluster, shop));

function applyAs(fieldManager: string, body: object) {
  const contentType = "application/apply-patch+yaml";
  const query = { fieldManager, force: true };
  return cluster.client.request({ method: "PATCH", path: CONFIGURATION_PATH, contentType, query, body });
}

function refusing(name: string, [group, resource]: string[], expression: string): object[] {
  const apiVersion = "admissionregistration.k8s.io/v1";
  const resourceRules = [
    { apiGroups: [group], apiVersions: ["v1"], operations: ["CREATE", "UPDATE"], resources: [resource] },
  ];
  const spec = { matchConstraints: { resourceRules }, validations: [{ expression }] };
  return [
    { apiVersion, kind: "ValidatingAdmissionPolicy", metadata: { name }, spec },
    {
      apiVersion,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata: { name },
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ];
}

/** As Flux applies: unless the object says otherwise, it first takes the fields of each manager named kubectl*. */
async function applyAsFlux(desired): Promise<void> {
  const live = await configuration();
  const merges = [desired, live].some(
    ({ metadata }) => metadata.annotations?.["kustomize.toolkit.fluxcd.io/ssa"] === "merge",
  );
  if (!merges) {
    const isTaken = ({ manager }) => /^(kubectl|kustomize-controller)/.test(manager);
    const union = (a, b) =>
      Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, union(a?.[key], b?.[key])]));
    const taken = live.metadata.managedFields.filter(isTaken);
    const fieldsV1 = taken.map((entry) => entry.fieldsV1).reduce(union, {});
    const own = { ...taken[0], manager: "kustomize-controller", operation: "Apply", fieldsV1 };
    const value = [...live.metadata.managedFields.filter((entry) => !isTaken(entry)), own];
    await cluster.client.patch(CONFIGURATION_PATH, [{ op: "replace", path: "/metadata/managedFields", value }]);
  }
  await applyAs("kustomize-controller", desired);
}

beforeAll(async () => {
  cluster = await startControlPlane({ controllers: ["serviceaccount", "deployment", "replicaset"] });
  outside = await serveWebhook(cluster);
  shop = (await cluster.namespace({ labels: SERVED_NAMESPACE })).name;
  await until(isServed);
});

test("an install whose replicas do not come up leaves a --url webhook serving", async () => {
  reportPodsStarted(cluster, SYSTEM_NAMESPACE);
  const before = (await configuration()).webhooks[0].clientConfig;
  const { code, stderr } = await cluster.app(`webhook install --node-image ${BROKEN_IMAGE}`);
  expect([code, stderr]).toEqual([1, expect.stringContaining("did not come up")]);
  expect((await configuration()).webhooks[0].clientConfig).toEqual(before);
  expect(await isServed()).toBe(true);
});

test("its replicas and roles are admitted under OpenShift's and GKE's rules, and with no answer the URL is put back", async () => {
  reportPodsStarted(cluster, SYSTEM_NAMESPACE);
  const annotations = { "openshift.io/sa.scc.uid-range": "1000700000/10000" };
  await cluster.client.patch(pathOf(NAMESPACES, undefined, SYSTEM_NAMESPACE), { metadata: { annotations } });
  const isInRange = `request.operation == "UPDATE" || request.namespace != "${SYSTEM_NAMESPACE}" || object.spec.?securityContext.?runAsUser.orValue(0) / 10000 == 100070`;
  await cluster.apply(
    ...refusing(
      "gke",
      ["rbac.authorization.k8s.io", "clusterrolebindings"],
      'object.subjects.all(s, s.name != "system:authenticated")',
    ),
    ...refusing("openshift", ["", "pods"], isInRange),
  );
  const secure = { runAsNonRoot: true, runAsUser: 65532, seccompProfile: { type: "RuntimeDefault" } };
  const containers = [
    { name: "a", image: "a:1", securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } } },
  ];
  const refusal = () =>
    admit(cluster, SYSTEM_NAMESPACE, plainPod({}, { securityContext: secure, containers })).then(() => "", String);
  await until(async () => (await refusal()).includes("openshift"));

  const install = cluster.startApp("webhook install --reset-options");
  await install.reaches(async () => (await configuration()).webhooks[0].clientConfig.service);
  const { code, stderr } = await install.stop("SIGINT");
  expect([code, stderr]).toEqual([130, expect.stringContaining("--policy-readers")]);
  await until(async () => (await replicas()).every(({ spec }) => spec.securityContext.runAsUser === 1000700000));
  const { subjects } = await cluster.get(CLUSTER_ROLE_BINDINGS, `${SYSTEM_NAME}-policy-viewer`);
  expect(subjects).toMatchObject([{ kind: "Group", name: "system:serviceaccounts" }]);
  await until(isServed);
});

test("on the host's network its pods are admitted, and an upgrade does not conflict with AKS's terms", async () => {
  reportPodsStarted(cluster, SYSTEM_NAMESPACE);
  const { apiVersion, kind, webhooks } = await configuration();
  const added = { key: "kubernetes.azure.com/managedby", operator: "NotIn", values: ["aks"] };
  const namespaceSelector = { matchExpressions: [...webhooks[0].namespaceSelector.matchExpressions, added] };
  const metadata = { name: SYSTEM_NAME };
  await applyAs("admissionsenforcer", {
    apiVersion,
    kind,
    metadata,
    webhooks: [{ name: webhooks[0].name, namespaceSelector }],
  });

  const install = cluster.startApp("webhook install --host-network --port 9443");
  await install.reaches(async () => (await configuration()).webhooks[0].clientConfig.service);
  await install.stop("SIGINT");
  expect((await readDeployment(cluster.client)).status).toMatchObject({ updatedReplicas: 2, readyReplicas: 2 });
  for (const { spec } of await replicas()) expect(spec.containers[0].ports[0].hostPort).toBe(9443);
  expect((await configuration()).metadata.annotations["admissions.enforcer/disabled"]).toBe("true");
});

test("neither Flux nor Argo CD ends a pause or wipes the caBundle; without its annotation Flux does both", async () => {
  await outside.stop("SIGKILL");
  await cluster.client.remove(CONFIGURATION_PATH);
  const desired = loadAll(await ok(offline.app("webhook install --dry-run"))).at(-1);
  await applyAs("kustomize-controller", desired);
  // As a replica writes it, under the same manager.
  await cluster.client.patch(CONFIGURATION_PATH, [
    { op: "add", path: "/webhooks/0/clientConfig/caBundle", value: "Y2E=" },
  ]);
  await ok(cluster.app("webhook pause"));
  const kept = async () => {
    const live = await configuration();
    return [isWebhookPaused(live), live.webhooks[0].clientConfig.caBundle];
  };

  await applyAsFlux(desired);
  expect(await kept()).toEqual([true, "Y2E="]);
  expect(desired.metadata.annotations["argocd.argoproj.io/sync-options"]).toBe("ServerSideApply=true,Replace=false");
  await applyAs("argocd-controller", desired);
  expect(await kept()).toEqual([true, "Y2E="]);

  await cluster.client.patch(CONFIGURATION_PATH, { metadata: { annotations: null } });
  await applyAsFlux({ ...desired, metadata: { name: SYSTEM_NAME } });
  expect(await kept()).toEqual([false, undefined]);
});
