import { describe, expect, test } from "vitest";
import { deployment, job, json } from "../harness/apps.ts";
import { chartOf, hook, withHelm } from "../harness/charts.ts";
import { ok, sharedCluster, tempDir } from "../harness/index.ts";

const cluster = await sharedCluster();
const check = { apiVersion: "v1", kind: "Pod", metadata: { name: "check" }, spec: job("check").spec.template.spec };
const chart = chartOf([
  deployment("web"),
  deployment("gone"),
  hook(job("migrate"), "pre-upgrade"),
  hook(check, "test"),
]);

describe.each([3, 4] as const)("with Helm %i", (version) => {
  test("audit --release takes the release's hooks and tests, and nothing else of the namespace", async () => {
    const ns = await cluster.namespace();
    const { app, helm } = await withHelm(ns, version);
    await ok(helm(`install shop ${chart}`));
    await ns.apply(deployment("other"));
    await ok(ns.kubectl("delete deployment gone"));
    await ok(ns.kubectl('patch deployment web -p {"spec":{"template":{"spec":{"hostNetwork":true}}}}'));

    const { workloads } = await json(app("audit --release shop --profile restricted -o json"));
    expect(workloads.map(({ name }) => name).sort()).toEqual(["check", "gone", "migrate", "web"]);
    const onHost = workloads.filter(({ findings }) => findings.some(({ field }) => field?.includes("hostNetwork")));
    expect(onHost.map(({ name }) => name)).toEqual(["web"]);

    const missing = await app("audit --release shpo");
    expect(missing.stderr).toContain(`there is no Helm release shpo in namespace ${ns.name}; did you mean "shop"?`);
    expect(missing.code).toBe(1);
  });
});

test("a missing helm, a flag that helm lacks and a name that is none each get an error that says so", async () => {
  const ns = await cluster.namespace();
  expect((await ns.app("audit --release shop", { env: { PATH: tempDir() } })).stderr).toContain("not on the PATH");
  expect((await ns.app("audit --release shop --as me --as-uid 1")).stderr).toContain("helm has no --as-uid");
  expect((await ns.app("audit --release=--debug")).stderr).toContain("cannot be the name of a Helm release");
});
