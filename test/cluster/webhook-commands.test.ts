import { beforeAll, expect, test } from "vitest";
import { OWN_OBJECTS, readDeployment } from "../../plugin/system/installation.ts";
import { ADMISSION_POLICIES, CRDS, NAMESPACES, PODS, POLICIES, pathOf } from "../../shared/kube/resources.ts";
import {
  CONFIGURATION_PATH,
  SYSTEM_NAME,
  SYSTEM_NAMESPACE,
  secretPath,
  TLS_SECRET,
} from "../../shared/system/names.ts";
import { admit, isMutated } from "../harness/admissions.ts";
import {
  type ControlPlane,
  enforcing,
  ok,
  type Replica,
  repoPath,
  SERVED_NAMESPACE,
  serveWebhook,
  startControlPlane,
  startProxy,
  type TestNamespace,
  until,
} from "../harness/index.ts";

// One installation goes through its life here. No pod runs, so a process outside stands in for the replicas.
let cluster: ControlPlane, webhook: Replica, shop: TestNamespace;

const labelOf = async ({ name }) => (await cluster.get(NAMESPACES, name)).metadata.labels["kubectl-app.dev/defaults"];
const POLICY = { apiVersion: POLICIES.apiVersion, kind: POLICIES.kind, metadata: { name: "kept" }, spec: {} };

async function status() {
  const { code, stdout } = await cluster.app("webhook status -o json");
  const report = JSON.parse(stdout);
  return { ...report, code, broken: report.checks.filter(({ state }) => state === "broken").map(({ name }) => name) };
}

beforeAll(async () => {
  const controllers = ["serviceaccount", "deployment", "replicaset", "namespace", "clusterrole-aggregation"];
  cluster = await startControlPlane({ controllers });
  shop = await cluster.namespace({ labels: { tier: "production" } });
});

test("before an install, the commands say that there is none, and uninstall has nothing to do", async () => {
  const results = await Promise.all(["pause", "resume", "rotate"].map((name) => cluster.app(`webhook ${name}`)));
  for (const result of results)
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("not installed") });
  expect((await status()).checks[0]).toMatchObject({ state: "broken", mend: "kubectl app webhook install" });
  await ok(cluster.app("webhook uninstall"));
});

test("install refuses a --tls-secret that is not there, and writes nothing", async () => {
  const { code, stderr } = await cluster.app("webhook install --tls-secret absent");
  expect([code, stderr]).toEqual([1, expect.stringContaining("absent")]);
  expect(await cluster.get(NAMESPACES, SYSTEM_NAMESPACE)).toBeUndefined();
});

test("manifests/ installs with kubectl, and its pods pass restricted", async () => {
  const result = await cluster.kubectl(["apply", "--server-side", "-k", repoPath("manifests")]);
  expect(result).toMatchObject({ code: 0, stderr: "" });
  expect((await cluster.get(NAMESPACES, SYSTEM_NAMESPACE)).metadata.labels).toMatchObject({
    "pod-security.kubernetes.io/enforce": "restricted",
  });
  await until(async () => (await cluster.client.list(pathOf(PODS, SYSTEM_NAMESPACE), OWN_OBJECTS)).length === 2);
  const { broken, checks } = await status();
  expect(broken).toEqual(["replicas", "certificate", "caBundle", "patch"]);
  expect(checks.find(({ name }) => name === "replicas").mend).toContain("kubectl describe pods");
});

test("with no replica ready, audit says that a served namespace's pods are refused, as they are", async () => {
  const served = await cluster.namespace({ labels: { "kubectl-app.dev/defaults": "enabled" } });
  await ok(served.kubectl("create deployment web --image=nginx --replicas=0"));
  await expect(admit(cluster, served.name)).rejects.toThrow("failed calling webhook");
  expect(await served.app("audit --check")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/refused-by-webhook +not-served/),
  });
  await ok(cluster.app(`webhook disable ${served.name}`));
});

test("its account reaches its own Secret and configuration and no others; anyone may read policies", async () => {
  const can = async (user, what) => (await cluster.kubectl(`auth can-i ${what} --as ${user}`)).stdout.trim();
  const account = `system:serviceaccount:${SYSTEM_NAMESPACE}:${SYSTEM_NAME}`;
  const expected = {
    [`update secret/${TLS_SECRET} -n ${SYSTEM_NAMESPACE}`]: "yes",
    [`get secret/other -n ${SYSTEM_NAMESPACE}`]: "no",
    "create secrets -n default": "no",
    [`patch mutatingwebhookconfigurations/${SYSTEM_NAME}`]: "yes",
    "patch mutatingwebhookconfigurations/other": "no",
    "list pods": "no",
    "patch workloaddefaults": "no",
  };
  const answers = await Promise.all(Object.keys(expected).map(async (what) => [what, await can(account, what)]));
  expect(Object.fromEntries(answers)).toEqual(expected);
  expect([await can("ann", "list workloaddefaults"), await can("ann", "create workloaddefaults")]).toEqual([
    "yes",
    "no",
  ]);
  const admin = "/apis/rbac.authorization.k8s.io/v1/clusterroles/admin";
  await until(async () =>
    (await cluster.client.get(admin)).rules.some(
      ({ resources, verbs }) => resources.includes("workloaddefaults") && verbs.includes("create"),
    ),
  );
});

test("enable changes nothing on a typo, a dry run, or a namespace that is never served", async () => {
  expect(await cluster.app(`webhook enable ${shop.name} absent`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("absent"),
  });
  expect(await cluster.app(`webhook enable ${shop.name} kube-system`)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("never served"),
  });
  expect((await cluster.app("webhook enable")).code).toBe(2);
  expect(await ok(cluster.app(`webhook enable ${shop.name} --dry-run`))).toContain("(dry run)");
  expect(await labelOf(shop)).toBeUndefined();
});

test("enable takes names or a selector, tells what would change and when; disable undoes it", async () => {
  webhook = await serveWebhook(cluster);
  const other = await cluster.namespace({ labels: { tier: "production" } });
  await ok(shop.kubectl("create deployment web --image=nginx --replicas=0"));
  const printed = await ok(cluster.app("webhook enable -l tier=production"));
  expect(printed).toMatch(/1 workload.*only when they restart/s);
  expect([await labelOf(shop), await labelOf(other)]).toEqual(["enabled", "enabled"]);
  await until(async () => isMutated(await admit(cluster, other.name)));
  await ok(cluster.app(`webhook disable namespace/${other.name}`));
  await until(async () => !isMutated(await admit(cluster, other.name)));
  expect(await status()).toMatchObject({
    code: 0,
    healthy: true,
    namespaces: [shop.name],
    certificateExpires: expect.any(String),
  });
});

test("a pause holds through a server-side apply of the configuration, and status still tests the way", async () => {
  await ok(cluster.app("webhook pause"));
  await ok(cluster.app("webhook pause"));
  const { apiVersion, kind, webhooks: paused } = await cluster.client.get(CONFIGURATION_PATH);
  const webhooks = paused.map((live) => ({
    ...live,
    matchConditions: live.matchConditions.filter(({ name }) => name !== "paused"),
  }));
  await cluster.apply({ apiVersion, kind, metadata: { name: SYSTEM_NAME }, webhooks });
  await until(async () => !isMutated(await admit(cluster, shop.name)));
  expect(await status()).toMatchObject({ code: 1, paused: true, broken: ["configuration"] });
  expect(await cluster.app("webhook resume")).toMatchObject({ code: 0, stderr: "" });
  await until(async () => isMutated(await admit(cluster, shop.name)));
});

test("with the webhook dead, status names the first broken link and its mend, and pause lets pods through", async () => {
  const locked = await cluster.namespace({ labels: { ...SERVED_NAMESPACE, ...enforcing("restricted") } });
  await ok(locked.kubectl("run web --image=a"));
  const debug = (name) => locked.kubectl(`debug web --image=a -c ${name} --profile=restricted`);
  await webhook.stop("SIGKILL");
  expect((await debug("refused")).stderr).toContain('failed calling webhook "debug.kubectl-app.dev"');
  expect((await status()).broken).toEqual(["patch"]);
  await cluster.client.patch(CONFIGURATION_PATH, [{ op: "remove", path: "/webhooks/0/clientConfig/caBundle" }]);
  expect((await cluster.app("webhook status")).stdout).toMatch(
    /caBundle \(broken\): a running replica.*webhook pause/s,
  );
  expect(await cluster.app("webhook rotate --timeout 1s")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no replica"),
  });

  await expect(admit(cluster, shop.name)).rejects.toThrow("failed calling webhook");
  await ok(cluster.app("webhook pause"));
  await until(() => admit(cluster, shop.name));
  await ok(debug("admitted"));
  expect((await cluster.app("webhook status")).stdout).toMatch(
    /caBundle \(broken\): a running replica.*\nconfiguration \(broken\): only once the other links hold/,
  );
  expect((await cluster.app("webhook resume")).stderr).toContain("does not answer");
});

test("uninstall removes the configuration first, also of an install from manifests, and keeps policies unless purged", async () => {
  await cluster.apply(POLICY);
  const proxy = await startProxy(cluster);
  await ok(proxy.app("webhook uninstall"));
  expect(proxy.requests.find(({ isWrite }) => isWrite)).toMatchObject({ method: "DELETE", path: CONFIGURATION_PATH });
  await until(() => admit(cluster, shop.name));
  expect(await readDeployment(cluster.client)).toBeUndefined();
  expect(await cluster.client.get(secretPath(TLS_SECRET))).toBeUndefined();
  const kinds = "clusterroles,clusterrolebindings,priorityclasses,roles,rolebindings,configmaps,services,pdb";
  expect(await ok(cluster.kubectl(`get ${kinds} -A -l app.kubernetes.io/name=kubectl-app -o name`))).toBe(
    "clusterrole.rbac.authorization.k8s.io/kubectl-app-policy-editor\nclusterrole.rbac.authorization.k8s.io/kubectl-app-policy-viewer\nclusterrolebinding.rbac.authorization.k8s.io/kubectl-app-policy-viewer\n",
  );
  expect(await cluster.list(POLICIES)).toHaveLength(1);

  await ok(cluster.app("webhook uninstall --purge"));
  expect(await ok(cluster.kubectl(`get ${kinds} -A -l app.kubernetes.io/name=kubectl-app -o name`))).toBe("");
  expect(await cluster.get(CRDS, "workloaddefaults.kubectl-app.dev")).toBeUndefined();
  expect(await cluster.list(ADMISSION_POLICIES)).toEqual([]);
  expect(await ok(cluster.kubectl("get namespaces -o name"))).not.toContain("kubectl-app");
});
