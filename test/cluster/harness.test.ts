import { describe, expect, test } from "vitest";
import { CONFIG_MAPS, PODS } from "../../shared/kube/resources.ts";
import { kubernetesVersion } from "../harness/binaries.ts";
import { ok, sharedCluster, startProxy, until } from "../harness/index.ts";

const cluster = await sharedCluster();

describe.concurrent("the test cluster", () => {
  test("has the Kubernetes version that was asked for, and a kubectl to match", async () => {
    const { clientVersion, serverVersion } = JSON.parse(await ok(cluster.kubectl("version -o json")));
    expect(serverVersion.gitVersion).toContain(`v${kubernetesVersion()}`);
    expect(clientVersion.gitVersion).toContain(`v${kubernetesVersion()}`);
  });

  test("makes the pods of a Deployment", async () => {
    const ns = await cluster.namespace();
    await ok(ns.kubectl("create deployment web --image=web --replicas=2"));
    await until(async () => (await ns.list(PODS, "app=web")).length === 2);
  });

  test("gives a user its role and no more", async () => {
    const user = await (await cluster.namespace()).user({ role: "edit" });
    await user.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "mine" } });
    expect((await user.kubectl("get secrets -n default")).stderr).toContain("Forbidden");
  });

  test("has a proxy that sees, refuses and drops requests", async () => {
    const ns = await cluster.namespace();
    const proxy = await startProxy(ns);
    await ok(proxy.kubectl("create configmap seen"));
    expect(proxy.requests.filter((request) => request.isWrite)).toHaveLength(1);

    const verdicts = [undefined, 429, "drop", "drop-reply"] as const;
    proxy.requests.length = 0;
    proxy.intercept = () => verdicts[proxy.requests.length - 1];
    await proxy.get(CONFIG_MAPS, "seen");
    expect(await proxy.get(CONFIG_MAPS, "seen")).toEqual(await ns.get(CONFIG_MAPS, "seen"));
    expect(proxy.requests).toHaveLength(5);
  });
});
