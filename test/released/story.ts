import { loadAll } from "js-yaml";
import { widgetCrd } from "../harness/apps.ts";
import { type ControlPlane, ok, startControlPlane, type TestNamespace, until } from "../harness/index.ts";
import { APPS, type Plugin, pluginOf } from "./build.ts";
import { BROKEN_IMAGE, reportPodsStarted } from "./kubelet.ts";

/** Certificates, field managers and labels all hold the namespace's name, so it is the same in every run. */
export const NAMESPACE = "released";
export const INPUT_ENV = { API_TOKEN: "made-up" };

/** The input of each app's current revision. */
export const APPLY = {
  shop: "apply shop -f shop.yaml --set worker.replicas=3",
  plain: "apply plain -f plain.yaml",
};

const CONTROLLERS = "serviceaccount deployment replicaset statefulset job garbagecollector pvc-protection";

/** A control plane with this build's CRD, the policy and the apps' namespace. */
export async function startCluster(dist: string): Promise<{ cluster: ControlPlane; ns: TestNamespace }> {
  const cluster = await startControlPlane({ controllers: CONTROLLERS.split(" ") });
  const ns = await cluster.namespace({ name: NAMESPACE });
  const manifests = loadAll(await ok(pluginOf(dist, ns)("webhook install --dry-run")));
  await ns.apply(...manifests.filter(({ kind }) => kind === "CustomResourceDefinition"));
  await ok(ns.kubectl("create serviceaccount workload"));
  await until(() => ok(ns.kubectl(["apply", "--server-side", "-f", `${APPS}/policy.yaml`])));
  reportPodsStarted(ns, NAMESPACE);
  return { cluster, ns };
}

/** Leaves the app shop with kept data, a restart, a scale edit and a failed revision, and the app plain with two revisions. */
export async function deployApps(app: Plugin): Promise<void> {
  await ok(app("apply shop -f shop.yaml -f shop-dropped.yaml"));
  await ok(app("apply shop -f shop.yaml"));
  await ok(app("restart shop/web"));
  await ok(app("scale shop/worker --replicas 3"));
  const failed = await app(`${APPLY.shop} --image test.local/worker=${BROKEN_IMAGE}`);
  if (failed.code !== 1) throw new Error(`the broken image gave exit ${failed.code}\n${failed.stderr}`);
  await ok(app(`${APPLY.plain} --image test.local/site=test.local/site:0`));
  await ok(app(APPLY.plain));
}

export const APPLY_STORE = "apply store -f store.yaml";

/** A control plane with the apps' namespace, and no policy. */
export async function startPlainCluster(): Promise<TestNamespace> {
  const cluster = await startControlPlane({ controllers: CONTROLLERS.split(" ") });
  const ns = await cluster.namespace({ name: NAMESPACE });
  reportPodsStarted(ns, NAMESPACE);
  return ns;
}

/** An app of one Argo Rollout, whose pod template the release gave no defaults. */
export const APPLY_CUSTOM = "apply custom -f custom.yaml --no-wait";

export async function serveRollouts(ns: TestNamespace): Promise<void> {
  const { spec, ...crd } = widgetCrd("argoproj.io");
  const versions = spec.versions.map((version) => ({ ...version, name: "v1alpha1" }));
  const names = { kind: "Rollout", plural: "rollouts" };
  await ns.apply({ ...crd, metadata: { name: "rollouts.argoproj.io" }, spec: { ...spec, names, versions } });
  await until(() => ok(ns.kubectl("get rollouts -o json")));
}
