import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import {
  apply,
  configMap,
  deployment,
  field,
  manifests,
  names,
  service,
  widgetCrd,
  withWrites,
} from "../harness/apps.ts";
import { corpusPath, hasCorpus, ok, startControlPlane, tempDir, uniqueName } from "../harness/index.ts";

// These apps bring webhooks, CRDs and API services, which would trouble other tests.
const cluster = await startControlPlane();
const widget = (group, size = 1) => ({
  apiVersion: `${group}/v1`,
  kind: "Widget",
  metadata: { name: "w" },
  spec: { size },
});
const report = (ns, group, status) =>
  ok(
    ns.kubectl([
      "patch",
      `widgets.${group}/w`,
      "--subresource=status",
      "--type=merge",
      "-p",
      JSON.stringify({ status }),
    ]),
  );

describe.concurrent("custom resources", () => {
  test("one applies with its CRD, is waited for by its conditions, and its CRD outlives all but a purge", async () => {
    const ns = await cluster.namespace();
    const group = `${uniqueName()}.example.com`;
    await ok(apply(ns, [widget(group), widgetCrd(group)]));
    await report(ns, group, { observedGeneration: 1, conditions: [{ type: "Ready", status: "True" }] });

    const applying = ns.startApp("apply shop -f -", { stdin: manifests([widget(group, 2), widgetCrd(group)]) });
    await applying.printed("widget/w: waiting for its controller");
    await report(ns, group, {
      observedGeneration: 2,
      conditions: [{ type: "Ready", status: "False", message: "growing" }],
    });
    await applying.printed("widget/w: not ready: growing");
    await report(ns, group, { conditions: [{ type: "Ready", status: "True" }] });
    expect(await ok(applying.done)).toContain("shop is ready");

    await report(ns, group, { conditions: [{ type: "Stalled", status: "True", message: "too large" }] });
    expect((await apply(ns, [widget(group, 2), widgetCrd(group)], "")).stderr).toContain(
      "widget/w did not come up: too large",
    );
    await ok(ns.app("delete shop"));
    expect(await names(ns, `widgets.${group}`)).toEqual([]);
    await ok(ns.app("delete shop --purge"));
    expect((await ns.kubectl(`get crd/widgets.${group}`)).stderr).toContain("NotFound");
  });

  test("one that the app's own webhook judges is not written until that is ready", async () => {
    const ns = await cluster.namespace();
    const group = `${uniqueName()}.example.com`;
    const hook = {
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: group },
      webhooks: [
        {
          name: `judge.${group}`,
          clientConfig: { service: { namespace: ns.name, name: "judge", port: 8080 } },
          rules: [{ apiGroups: [group], apiVersions: ["v1"], resources: ["widgets"], operations: ["CREATE"] }],
          sideEffects: "None",
          admissionReviewVersions: ["v1"],
        },
      ],
    };
    const result = await withWrites(ns, (proxy) =>
      apply(proxy, [widget(group), hook, service("judge"), deployment("judge"), widgetCrd(group)], "--timeout 5s"),
    );
    expect(result.stderr).toContain("timed out waiting for");
    expect(result.writes.filter((write) => write.startsWith("PATCH")).map((write) => write.split("/").at(-2))).toEqual([
      "customresourcedefinitions",
      "services",
      "deployments",
      "validatingwebhookconfigurations",
    ]);
  });
});

describe.skipIf(!hasCorpus)("the apps of the corpus", () => {
  const KINDS =
    "all,cm,secrets,sa,pvc,roles,rolebindings,clusterroles,clusterrolebindings,ns,crd,sc,pdb,netpol,ingressclasses,validatingwebhookconfigurations";

  test.concurrent.for(hasCorpus ? readdirSync(corpusPath("apps")) : [])(
    "%s applies, re-applies with no write and leaves nothing, or is refused with the version to use",
    async (app) => {
      const ns = await cluster.namespace();
      const command = ["apply", app, "-f", corpusPath("apps", app), "--no-wait"];
      if (app === "cockroachdb") {
        const refused = await withWrites(ns, (proxy) => proxy.app(command));
        expect(refused).toMatchObject({
          code: 1,
          writes: [],
          stderr: expect.stringContaining("use apiVersion: policy/v1"),
        });
        return;
      }
      await ok(ns.app(command));
      const label = `applyset.kubernetes.io/part-of=${await field(ns, `secret/kubectl-app.${app}`, ".metadata.labels.applyset\\.kubernetes\\.io/id")}`;
      const owned = () => ok(cluster.kubectl(`get ${KINDS} -A -l ${label} -o name`));
      expect(await owned()).not.toBe("");
      expect(await withWrites(ns, (proxy) => proxy.app(command))).toMatchObject({ code: 0, writes: [] });
      await ok(ns.app(`delete ${app} --purge`));
      expect(await owned()).toBe("");
      expect(await names(ns, "pods,replicasets,pvc,secrets")).toEqual([]);
    },
  );
});

test("what helm template prints can be piped in", async () => {
  const ns = await cluster.namespace();
  const directory = tempDir();
  await ok(ns.helm("create chart", { cwd: directory }));
  const stdin = await ok(ns.helm("template shop chart --skip-tests", { cwd: directory }));
  await ok(ns.app("apply shop --no-wait -f -", { stdin }));
  expect(await names(ns, "deployments,services")).toEqual(["deployment/shop-chart", "service/shop-chart"]);
});

test("a dead aggregated API does not stop an app that does not use it", async () => {
  const ns = await cluster.namespace();
  const spec = {
    group: "dead.example.com",
    version: "v1",
    groupPriorityMinimum: 1,
    versionPriority: 1,
    service: { namespace: ns.name, name: "none" },
  };
  await ns.apply({
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: "v1.dead.example.com" },
    spec,
  });
  expect(await ok(apply(ns, [configMap("a")], ""))).toContain("shop is ready");
  expect(await ok(ns.app("delete shop"))).toContain("1 deleted");
});
