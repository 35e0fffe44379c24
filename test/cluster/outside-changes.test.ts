import { describe, expect, test } from "vitest";
import { DEPLOYMENTS, SECRETS, SERVICES } from "../../shared/kube/resources.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import {
  apply,
  configMap,
  deployment,
  field,
  json,
  manifests,
  names,
  secret,
  service,
  withWrites,
} from "../harness/apps.ts";
import { ok, sharedCluster } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";
import { BROKEN_IMAGE, reportPodsStarted } from "../released/kubelet.ts";

const cluster = await sharedCluster();
const web = (container = {}, spec = {}) => deployment("web", { container, spec: { replicas: 0, ...spec } });
const broken = () => web({ image: BROKEN_IMAGE }, { replicas: 1 });
const patch = (ns, object, value, type = "strategic") =>
  ok(ns.kubectl(["patch", object, "--type", type, "-p", JSON.stringify(value)]));
const containerOf = async (ns) => (await ns.get(DEPLOYMENTS, "web")).spec.template.spec.containers[0];

describe.concurrent("a Secret's value that was changed outside the app", () => {
  const app = (password, mode = "1", more = web()) => [secret("login", { password, mode }), more, service("web")];
  const values = async (ns) => {
    const live = await ns.get(SECRETS, "login");
    return [textOf(live, "password"), textOf(live, "mode")];
  };
  const send = (verb) => (ns) =>
    ok(ns.kubectl(`${verb} -f -`, { stdin: manifests([secret("login", { password: "outside", mode: "2" })]) }));
  const byPatch = (ns) => patch(ns, "secret/login", { stringData: { password: "outside" } });

  test.for([
    ["kubectl patch", byPatch, ["outside", "1"]],
    ["kubectl apply", send("apply"), ["outside", "1"]],
    ["kubectl replace", send("replace"), ["outside", "1"]],
    ["making it anew", send("replace --force"), ["outside", "2"]],
    ["removing its key", (ns) => patch(ns, "secret/login", { data: { password: null } }), ["", "1"]],
  ])("by %s stays through quick changes and rollbacks", async ([, change, [password, mode]]) => {
    const ns = await cluster.namespace();
    await ok(apply(ns, app("revoked"), ""));
    await ok(apply(ns, app("revoked", "2"), ""));
    await change(ns);
    for (const command of ["restart shop", "expose shop --host a.example.com"]) await ok(ns.app(command));
    expect(await values(ns)).toEqual([password, "2"]);
    const { code, stderr } = await ns.app("rollback shop 1");
    expect([code, stderr]).toEqual([0, expect.stringContaining("does not get back its earlier value of password")]);
    expect(await values(ns)).toEqual([password, mode]);
    await ok(ns.app("rollback shop 3"));
    expect(await values(ns)).toEqual([password, "2"]);
  });

  test.for(["revoked", "outside", "newer"])("is there again after a failed apply of %j, and stays", async (input) => {
    const ns = await cluster.namespace();
    reportPodsStarted(ns, ns.name);
    await ok(apply(ns, app("revoked"), ""));
    await byPatch(ns);
    expect((await apply(ns, app(input, "2", broken()), "")).stderr).toContain("rolled back to revision 1");
    expect(await values(ns)).toEqual(["outside", "1"]);
    await ok(ns.app("restart shop"));
    expect((await apply(ns, app(input, "2", broken()), "")).stderr).toContain("rolled back to revision 3");
    expect(await values(ns)).toEqual(["outside", "1"]);
  });

  test("gives way to an apply, which says so, and no rollback then goes back past it", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, app("revoked"), ""));
    await byPatch(ns);
    expect((await apply(ns, app("second"), "")).stderr).toContain("in place of one that was set outside the app");
    await ok(apply(ns, app("third"), ""));
    await ok(ns.app("rollback shop 2"));
    expect(await values(ns)).toEqual(["second", "1"]);
    await ok(ns.app("rollback shop 1"));
    expect(await values(ns)).toEqual(["second", "1"]);
  });

  test("stays when a generated key beside it is rotated, and scale rolls no pod for a changed generated one", async () => {
    const ns = await cluster.namespace();
    const secrets = { login: { password: { fromEnv: "PASSWORD" }, key: { generate: 20 } } };
    const stdin = workload("web", { image: "a", replicas: 0, secrets, env: { KEY: { secret: "login/key" } } });
    await ok(ns.app("apply shop -f -", { stdin, env: { PASSWORD: "revoked" } }));
    await patch(ns, "secret/login", { stringData: { password: "outside", key: "by-hand" } });
    const template = () => field(ns, "deployment/web", ".spec.template");
    const before = await template();
    await ok(ns.app("scale shop --replicas 1 --no-wait"));
    expect(await template()).toBe(before);
    await ok(ns.app("secret rotate shop login/key --no-wait"));
    expect(await ok(ns.app("secret get shop login/password"))).toBe("outside");
    expect(await ok(ns.app("secret get shop login/key"))).toMatch(/^\w{20}$/);
  });
});

describe.concurrent("a quick change", () => {
  test("changes only what it is for, and the next apply repairs the rest", async () => {
    const ns = await cluster.namespace();
    const app = [web({}, { replicas: 1 }), configMap("edited"), configMap("gone")];
    await ok(apply(ns, app));
    await ok(ns.kubectl("set image deployment/web main=hotfix"));
    await ok(ns.kubectl("scale deployment/web --replicas 3"));
    await patch(ns, "configmap/edited", { data: { key: "by hand" } });
    await ok(ns.kubectl("delete configmap gone"));
    const state = async () => [
      await field(ns, "deployment/web", ".spec.replicas}{' '}{..image"),
      await field(ns, "configmaps", "..data.key"),
    ];
    const restart = await withWrites(ns, (proxy) => proxy.app("restart shop --no-wait"));
    expect(
      restart.writes.filter((write) => !write.includes("/secrets")).map((write) => write.split("/").at(-1)),
    ).toEqual(["web"]);
    expect(await field(ns, "deployment/web", ".spec.template.metadata.annotations")).toContain("restartedAt");
    expect(await state()).toEqual(["3 hotfix", "by hand"]);
    await ok(ns.app("scale shop --replicas 1 --no-wait"));
    expect(await state()).toEqual(["1 hotfix", "by hand"]);
    await ok(apply(ns, app));
    expect(await state()).toEqual(["1 test.local/busybox:1", "value value"]);
  });

  test("that fails is undone to what it found, and nothing else is", async () => {
    const ns = await cluster.namespace();
    reportPodsStarted(ns, ns.name);
    await ok(apply(ns, [web({}, { replicas: 2 }), configMap("edited")], ""));
    await ok(ns.kubectl("scale deployment/web --replicas 0"));
    await ok(ns.kubectl(`set image deployment/web main=${BROKEN_IMAGE}`));
    await patch(ns, "configmap/edited", { data: { key: "by hand" } });
    expect((await ns.app("scale shop --replicas 1")).stderr).toContain("rolled back to revision 1");
    expect(await field(ns, "deployment/web", ".spec.replicas}{' '}{..image")).toBe(`0 ${BROKEN_IMAGE}`);
    expect(await field(ns, "configmap/edited", ".data.key")).toBe("by hand");
  });
});

describe.concurrent("a field that someone else set and that cannot stand beside the input", () => {
  const fromSecret = { name: "A", valueFrom: { secretKeyRef: { name: "login", key: "password" } } };
  const inContainer = (fields) => ({ spec: { template: { spec: { containers: [{ name: "main", ...fields }] } } } });

  test("stays through restart and scale, and goes with rollback and apply, while their other fields stay", async () => {
    const ns = await cluster.namespace();
    const app = [web({ env: [fromSecret] })];
    await ok(apply(ns, app, ""));
    const setEnv = () => ok(ns.kubectl("set env deployment/web A=literal B=theirs"));
    const theirs = { name: "B", value: "theirs" };
    await setEnv();
    await ok(ns.app("restart shop"));
    await ok(ns.app("scale shop --replicas 1 --no-wait"));
    expect((await containerOf(ns)).env).toEqual([{ name: "A", value: "literal" }, theirs]);
    await ok(ns.app("rollback shop 1"));
    expect((await containerOf(ns)).env).toEqual([fromSecret, theirs]);
    await setEnv();
    const diff = await ns.app("diff shop -f -", { stdin: manifests(app) });
    expect(diff.stdout.match(/^- .*/gm)).toEqual([expect.stringContaining("value: literal")]);
    expect((await apply(ns, app, "")).stderr).toContain("containers[name=main].env[name=A].value\n");
    expect((await containerOf(ns)).env).toEqual([fromSecret, theirs]);
    expect((await withWrites(ns, (proxy) => apply(proxy, app, ""))).writes).toEqual([]);
  });

  test("goes, be it a probe's handler, a volume's source, a port's name or a strategy's setting", async () => {
    const ns = await cluster.namespace();
    const ours = (strategy) => [
      deployment("web", {
        spec: { replicas: 0, strategy },
        pod: { volumes: [{ name: "data", emptyDir: {} }] },
        container: { livenessProbe: { tcpSocket: { port: 80 } } },
      }),
      service("web", { ports: [{ name: "http", port: 80 }] }),
    ];
    await ok(apply(ns, ours(undefined), ""));
    const volumeMounts = [{ name: "extra", mountPath: "/extra" }];
    const change = inContainer({ livenessProbe: { tcpSocket: null, exec: { command: ["true"] } }, volumeMounts });
    change.spec.template.spec.volumes = [
      { name: "data", emptyDir: null, configMap: { name: "a" } },
      { name: "extra", emptyDir: {} },
    ];
    change.spec.strategy = { rollingUpdate: { maxSurge: 3 } };
    await patch(ns, "deployment/web", change);
    await patch(ns, "service/web", [{ op: "replace", path: "/spec/ports/0/port", value: 81 }], "json");
    await ok(apply(ns, ours({ type: "Recreate" }), ""));
    const { strategy, template } = (await ns.get(DEPLOYMENTS, "web")).spec;
    expect(strategy).toEqual({ type: "Recreate" });
    expect(template.spec.volumes).toEqual([
      { name: "data", emptyDir: {} },
      { name: "extra", emptyDir: {} },
    ]);
    expect(template.spec.containers[0]).toMatchObject({ livenessProbe: { tcpSocket: { port: 80 } }, volumeMounts });
    expect((await ns.get(SERVICES, "web")).spec.ports).toMatchObject([{ port: 80 }]);
  });

  test("is not blamed for an input that is invalid by itself", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [web({ env: [fromSecret] })], ""));
    await ok(ns.kubectl("set env deployment/web B=theirs"));
    const result = await withWrites(ns, (proxy) => apply(proxy, [web({ env: [{ ...fromSecret, value: "both" }] })]));
    expect(result).toMatchObject({ code: 1, writes: [], stderr: expect.stringContaining("valueFrom") });
  });
});

test.concurrent.for([
  ["kustomize-controller", "apply --server-side"],
  ["helm-controller", "create"],
  ["argocd-controller", "apply --server-side"],
  ["argocd-application-controller", "apply"],
])("adoption takes over the fields of %s", async ([manager, verb]) => {
  const ns = await cluster.namespace();
  const theirs = web({ env: [{ name: "OLD", value: "1" }], livenessProbe: { httpGet: { port: 80 } } });
  await ok(ns.kubectl(`${verb} --field-manager ${manager} -f -`, { stdin: manifests([theirs]) }));
  const adopted = await json(apply(ns, [web({ livenessProbe: { tcpSocket: { port: 80 } } })], "--adopt -o json"));
  expect(adopted.notes).toEqual([expect.stringContaining(`fields that ${manager} set`)]);
  const { env, livenessProbe } = await containerOf(ns);
  expect([env, livenessProbe.httpGet, livenessProbe.tcpSocket]).toEqual([undefined, undefined, { port: 80 }]);
  expect(await names(ns, "deployments")).toEqual(["deployment/web"]);
});
