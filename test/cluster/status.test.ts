import { describe, expect, test } from "vitest";
import { apply, configMap, cronJob, deployment, field, json, service, widgetCrd, withWrites } from "../harness/apps.ts";
import { ok, sharedCluster } from "../harness/index.ts";

const cluster = await sharedCluster();

describe.concurrent("status, list and scale", () => {
  test("a route that its gateway refuses fails the apply with the gateway's reason, and status --wait follows it", async () => {
    const ns = await cluster.namespace();
    const group = `${ns.name}.example.com`;
    const route = { apiVersion: `${group}/v1`, kind: "Widget", metadata: { name: "route" } };
    const judge = (status: string, reason: string, message: string) => {
      const conditions = [{ type: "Accepted", status, reason, message, observedGeneration: 1 }];
      const patch = JSON.stringify({ status: { parents: [{ parentRef: { name: "edge" }, conditions }] } });
      return ns.kubectl(["patch", `widgets.${group}`, "route", "--subresource=status", "--type=merge", "-p", patch]);
    };
    await ok(apply(ns, [widgetCrd(group), route]));
    await ok(judge("False", "NotAllowedByListeners", "no listener admits this namespace"));

    const refused = /Accepted is False for edge \(NotAllowedByListeners\): no listener admits this namespace/;
    const [applied, waited] = await Promise.all([
      apply(ns, [widgetCrd(group), route], "--timeout 2m"),
      ns.app("status shop --wait --timeout 1s -o json"),
    ]);
    expect(applied).toMatchObject({ code: 1, stderr: expect.stringMatching(refused) });
    expect(applied.stderr).not.toContain("timed out");
    expect(waited).toMatchObject({ code: 1, stderr: expect.stringContaining("timed out") });
    expect(JSON.parse(waited.stdout)).toMatchObject({ phase: "Degraded", causes: [{ reason: "Degraded" }] });

    await ok(judge("False", "Pending", "looking at it"));
    const waiting = ns.startApp("status shop --wait");
    await waiting.printed(/not ready: looking at it/);
    await ok(judge("True", "Accepted", ""));
    expect(await waiting.done).toMatchObject({ code: 0, stdout: expect.stringContaining("is Ready") });
    await ok(ns.kubectl(`delete crd widgets.${group}`));
  });

  test("list notices a missing object that has no health, and is not misled by a lost label", async () => {
    const ns = await cluster.namespace();
    for (const name of ["gone", "unlabelled"]) await ok(apply(ns, [configMap(name)], name));
    await ok(ns.kubectl("delete configmap gone"));
    await ok(ns.kubectl("label configmap unlabelled applyset.kubernetes.io/part-of-"));
    expect((await json(ns.app("list -o json"))).apps.map(({ phase }) => phase)).toEqual(["Degraded", "Ready"]);
  });

  test("list takes as many requests for five apps as for one, and tells each one's phase", async () => {
    const ns = await cluster.namespace();
    const deploy = (name: string) =>
      ok(apply(ns, [deployment(name, { spec: { replicas: 0 } }), service(name)], `${name} --timeout 2m`));
    const list = () => withWrites(ns, (proxy) => proxy.app("list -o json"));
    await deploy("a");
    const one = await list();
    await Promise.all(["b", "c", "d", "e"].map(deploy));
    await ok(ns.kubectl("delete service c d"));
    const five = await list();
    const phases = JSON.parse(five.stdout).apps.map(({ phase }) => phase);
    expect(phases).toEqual(["Ready", "Ready", "Degraded", "Degraded", "Ready"]);
    expect(five.requests.length).toBe(one.requests.length);
    const everywhere = (await json(cluster.app("list -A -o json"))).apps.filter((app) => app.namespace === ns.name);
    expect(everywhere).toEqual(JSON.parse(five.stdout).apps);
  });

  test("scaling an app to zero suspends its CronJobs until its last workload is back", async () => {
    const ns = await cluster.namespace();
    const app = [deployment("web"), deployment("db"), cronJob("backup"), cronJob("off", { spec: { suspend: true } })];
    const suspended = () => field(ns, "cronjobs", ".items[?(@.spec.suspend==true)].metadata.name");
    const scale = (target: string, replicas: number) => ns.app(`scale ${target} --replicas ${replicas} --no-wait`);
    await ok(apply(ns, app));
    expect((await scale("shop", 0)).stderr).toMatch(/cronjob\/backup is suspended until .* shop\/backup --replicas 1/);
    await ok(scale("shop/web", 1));
    expect(await suspended()).toBe("backup off");
    await ok(scale("shop/db", 1));
    expect(await suspended()).toBe("off");
    await ok(scale("shop/backup", 0));
    expect(await suspended()).toBe("backup off");
    expect((await apply(ns, app)).stderr).toContain('this undoes "suspend backup"');
    expect(await suspended()).toBe("off");
  });
});
