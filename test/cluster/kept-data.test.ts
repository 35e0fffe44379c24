import { describe, expect, test } from "vitest";
import { CLAIMS, CONFIG_MAPS, pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { apply, claim, configMap, field, manifests, names, statefulSet, widgetCrd } from "../harness/apps.ts";
import { ok, sharedCluster, uniqueName, until } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();
const group = `${uniqueName("kept")}.example.com`;
await cluster.apply(widgetCrd(group));
await ok(cluster.kubectl(`wait --for=condition=Established crd/widgets.${group}`));

const db = workload("db", { image: "a", replicas: 0, secrets: { auth: { password: { generate: 20 } } } });
const widget = { apiVersion: `${group}/v1`, kind: "Widget", metadata: { name: "db" } };
const release = (ns, objects, workloads = db) =>
  ok(ns.app("apply shop --no-wait -f -", { stdin: workloads + manifests(objects) }));
const widgetPath = (ns) => `/apis/${group}/v1/namespaces/${ns.name}/widgets/db`;
const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }) => ({ apiVersion, kind, name, uid });

async function addOwner(ns, resource, name, owner) {
  const { ownerReferences = [] } = (await ns.get(resource, name)).metadata;
  await ns.client.patch(pathOf(resource, ns.name, name), {
    metadata: { ownerReferences: [...ownerReferences, referenceTo(owner)] },
  });
}

/** As an operator would: the custom resource owns the claim, and the Secret through an object of the operator's. */
async function takeOver(ns) {
  await ns.apply(configMap("between"), configMap("canary"));
  await addOwner(ns, CONFIG_MAPS, "between", await ns.client.get(widgetPath(ns)));
  await addOwner(ns, CLAIMS, "data", await ns.client.get(widgetPath(ns)));
  const between = await ns.get(CONFIG_MAPS, "between");
  await addOwner(ns, SECRETS, "auth", between);
  await addOwner(ns, CONFIG_MAPS, "canary", between);
}

async function expectDataOutlivesOwners(ns) {
  await until(async () => (await names(ns, "configmaps")).length === 0, { interval: 300, timeout: 90_000 });
  for (const { metadata } of [await ns.get(CLAIMS, "data"), await ns.get(SECRETS, "auth")]) {
    expect(metadata.deletionTimestamp).toBeUndefined();
    expect((metadata.ownerReferences ?? []).filter(({ kind }) => kind !== "Namespace")).toEqual([]);
  }
}

describe.concurrent("data that an operator has given an owner outlives that owner", () => {
  test.for([
    ["at delete", async (ns) => expect(await ok(ns.app("delete shop"))).toContain("2 kept")],
    ["when both are pruned", async (ns) => expect(await release(ns, [claim("other")], "")).toContain("2 kept")],
    ["when it stays in the app", (ns) => release(ns, [claim("data")])],
    ["when it was kept earlier", (ns) => release(ns, [widget], "").then(() => ok(ns.app("delete shop")))],
  ])("%s", async ([, remove]) => {
    const ns = await cluster.namespace();
    await release(ns, [widget, claim("data")]);
    await takeOver(ns);
    await remove(ns);
    await expectDataOutlivesOwners(ns);
  });

  test("also if the operator puts its reference back", async () => {
    const ns = await cluster.namespace();
    await release(ns, [widget, claim("data")]);
    await takeOver(ns);
    const owner = await ns.client.patch(widgetPath(ns), { metadata: { finalizers: ["example.com/operator"] } });
    await ok(ns.app("delete shop --no-wait"));
    await addOwner(ns, CLAIMS, "data", owner);
    await ns.client.patch(widgetPath(ns), { metadata: { finalizers: [] } });
    await until(async () => (await field(ns, "pvc/data", ".metadata.ownerReferences[*].kind")) === "Namespace", {
      interval: 300,
      timeout: 90_000,
    });
    await expectDataOutlivesOwners(ns);
  });
});

test.concurrent("what an operator deletes by itself is not called kept", async () => {
  const ns = await cluster.namespace();
  await release(ns, [widget, claim("data")]);
  await ns.client.patch(widgetPath(ns), { metadata: { finalizers: ["example.com/operator"] } });
  const deleting = ns.app("delete shop");
  await until(async () => (await ns.client.get(widgetPath(ns))).metadata.deletionTimestamp);
  await ok(ns.kubectl("delete pvc data"));
  await ns.client.patch(widgetPath(ns), { metadata: { finalizers: [] } });
  const { stdout, stderr } = await deleting;
  expect(stdout).toContain("1 kept");
  expect(stderr).toContain("persistentvolumeclaim/data deleted (not by this command");
});

test.concurrent("a replica that is added after the claims have grown gets a claim of the new size", async () => {
  const ns = await cluster.namespace();
  const set = (storage) => {
    const volumeClaimTemplates = [
      { metadata: { name: "data" }, spec: claim("", { resources: { requests: { storage } } }).spec },
    ];
    return [statefulSet("db", { spec: { replicas: 0, volumeClaimTemplates } })];
  };
  await ok(apply(ns, set("1Gi")));
  await ok(apply(ns, set("5Gi")));
  await ok(ns.app("scale shop --replicas 2 --no-wait"));
  expect(await field(ns, "pvc", "..spec.resources.requests.storage")).toBe("5Gi 5Gi");
  expect(await ok(ns.app("delete shop --no-wait"))).toContain("2 kept");
});

test.concurrent("--purge keeps a CRD if the user cannot see whether other apps use it", async () => {
  const ns = await cluster.namespace();
  const crd = widgetCrd(`${uniqueName("shared")}.example.com`);
  await ok(apply(ns, [crd]));
  const clusterRules = [
    { apiGroups: ["apiextensions.k8s.io"], resources: ["customresourcedefinitions"], verbs: ["*"] },
  ];
  const user = await ns.user({ role: "edit", clusterRules });
  expect((await user.app("delete shop --purge")).stderr).toContain("kept (you may not list other apps");
  expect(await ok(ns.app("delete shop --purge"))).toContain("1 deleted");
});
