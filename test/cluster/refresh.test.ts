import { once } from "node:events";
import { connect, createServer } from "node:tls";
import { expect, test } from "vitest";
import { EVENTS, SECRETS } from "../../shared/kube/resources.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { readCertificate } from "../../shared/pki/read.ts";
import { apply, configMap, deployment, field, json, secret, statefulSet, withWrites } from "../harness/apps.ts";
import { annotated } from "../harness/charts.ts";
import {
  enforcing,
  listen,
  ok,
  repoPath,
  sharedCluster,
  start,
  startProxy,
  tempFile,
  until,
} from "../harness/index.ts";
import { editState } from "../harness/state.ts";
import { workload } from "../harness/workloads.ts";
import { BROKEN_IMAGE, reportPodsStarted } from "../released/kubelet.ts";

const cluster = await sharedCluster();
const reads = (key) => ({ env: [{ name: "VALUE", valueFrom: { secretKeyRef: { name: "outside", key } } }] });
const user = (name, key, spec = {}) => deployment(name, { container: reads(key), spec });
const setKey = (ns, key, value) =>
  ns.client.patch(`/api/v1/namespaces/${ns.name}/secrets/outside`, { stringData: { [key]: value } });
const restarted = async (ns, flags = "") =>
  (await json(ns.app(`refresh shop --no-wait -o json ${flags}`))).apps[0].restarted
    .map(({ object }) => object.name)
    .sort();
const writesOf = async (ns, command) => (await withWrites(ns, command)).writes;

async function withOutsideSecret(options?: object) {
  const ns = await cluster.namespace(options);
  await ns.apply(secret("outside", { a: "first-a", b: "first-b" }));
  return ns;
}

test.concurrent("a changed key restarts the rolling Deployments that use it, once, and nothing else", async () => {
  const ns = await withOutsideSecret();
  const opted = (object, choice) => annotated(object, { "kubectl-app.dev/refresh": choice });
  const app = [
    user("uses-a", "a"),
    user("uses-b", "b"),
    user("recreated", "a", { strategy: { type: "Recreate" } }),
    opted(user("opted-out", "a"), "false"),
    annotated(user("paused", "a"), { "kubectl-app.dev/paused": "true" }),
    statefulSet("db", { container: reads("a") }),
    opted(statefulSet("opted-in", { container: reads("a") }), "true"),
  ];
  await ok(apply(ns, app));
  expect(await writesOf(ns, (proxy) => proxy.app("refresh shop"))).toEqual([]);

  await setKey(ns, "a", "second-a");
  await ok(ns.kubectl("set image deployment/uses-a main=hotfix"));
  expect(await ok(ns.app("status shop"))).toMatch(
    /a refresh is due \(.*deployment\/uses-a.*\), and no refresher is installed/,
  );
  expect(await writesOf(ns, (proxy) => proxy.app("refresh shop --dry-run"))).toEqual([]);
  expect(await restarted(ns)).toEqual(["opted-in", "uses-a"]);
  expect(await field(ns, "deployment/uses-a", ".spec..image")).toBe("hotfix");
  expect(await writesOf(ns, (proxy) => proxy.app("refresh --all"))).toEqual([]);
  expect(await ok(ns.app("status shop"))).not.toContain("refresh");
  expect((await json(ns.app("history shop -o json"))).revisions).toHaveLength(1);

  const generation = await field(ns, "statefulset/opted-in", ".metadata.generation");
  await ok(apply(ns, [...app, configMap("new")]));
  expect(await field(ns, "statefulset/opted-in", ".metadata.generation")).toBe(generation);
});

test.concurrent("an apply hides no outside change from refresh, and its own changes are none", async () => {
  const ns = await withOutsideSecret();
  const own = deployment("own", { container: { envFrom: [{ configMapRef: { name: "settings" } }] } });
  const app = (key, image) => [
    configMap("settings", { key }),
    own,
    user("stays", "a"),
    deployment("moves", { container: { ...reads("a"), image } }),
  ];
  await ok(apply(ns, app("1", "old")));
  await setKey(ns, "a", "second-a");
  await ok(apply(ns, app("2", "new")));
  expect(await restarted(ns)).toEqual(["stays"]);
  await ok(ns.kubectl("delete secret outside"));
  expect(await restarted(ns)).toEqual([]);
  await ns.apply(secret("outside", { a: "third-a" }));
  expect(await restarted(ns)).toEqual(["moves", "stays"]);
});

test.concurrent("the first refresh of an app from an earlier release restarts nothing, and a failed app is passed over", async () => {
  const ns = await withOutsideSecret();
  await ok(apply(ns, [user("web", "a")]));
  await editState(ns, ({ sources, ...state }) => state);
  await setKey(ns, "a", "second-a");
  expect(await restarted(ns)).toEqual([]);
  await setKey(ns, "a", "third-a");
  expect(await restarted(ns, "--dry-run")).toEqual(["web"]);
  await editState(ns, (state) => ({ ...state, revisions: [{ ...state.revisions[0], status: "failed" }] }));
  expect(await ok(ns.app("refresh shop"))).toContain("shop is passed over");
});

test.concurrent("an unchanged apply records the digests that the state lacks, so that refresh sees the next change", async () => {
  const ns = await withOutsideSecret();
  const app = [user("web", "a")];
  await ok(apply(ns, app));
  await editState(ns, ({ sources, ...state }) => state);
  expect(await ok(apply(ns, app))).toContain("is unchanged");
  expect(await writesOf(ns, (proxy) => apply(proxy, app))).toEqual([]);
  await setKey(ns, "a", "second-a");
  expect(await restarted(ns)).toEqual(["web"]);
});

test.concurrent("an optional Secret restarts its users when it appears, and not when it goes", async () => {
  const ns = await cluster.namespace();
  await ok(
    apply(ns, [deployment("web", { container: { envFrom: [{ secretRef: { name: "extra", optional: true } }] } })]),
  );
  await ns.apply(secret("extra", { a: "1" }));
  expect(await restarted(ns)).toEqual(["web"]);
  await ok(ns.kubectl("delete secret extra"));
  expect(await restarted(ns)).toEqual([]);
});

test.concurrent("refresh waits for an apply that holds the lock", async () => {
  const ns = await withOutsideSecret();
  await ok(apply(ns, [user("web", "a")]));
  const proxy = await startProxy(ns);
  let letGo: () => void;
  const held = new Promise<undefined>((resolve) => (letGo = () => resolve(undefined)));
  const isSlow = ({ isWrite, path }) => isWrite && path.endsWith("/slow");
  proxy.intercept = (request) => (isSlow(request) ? held : undefined);
  const applying = apply(proxy, [user("web", "a"), configMap("slow")]);
  await until(() => proxy.requests.some(isSlow));
  await setKey(ns, "a", "second-a");
  const refresh = ns.startApp("refresh shop --no-wait");
  await refresh.printed("is locked by");
  letGo();
  await ok(applying);
  expect(await ok(refresh.done)).toContain("deployment/web restarted, since secret/outside changed");
});

/** Whether a client and a server with these certificate Secrets accept each other. */
async function trustEachOther(client, server) {
  const identity = (from) => ({
    cert: textOf(from, "tls.crt"),
    key: textOf(from, "tls.key"),
    ca: textOf(from, "ca.crt"),
  });
  const listener = createServer({ ...identity(server), requestCert: true }, (socket) => socket.end("ok"));
  const socket = connect({ ...identity(client), host: "127.0.0.1", port: await listen(listener) });
  return Promise.race([once(socket, "data"), once(socket, "end")]).then(
    ([data]) => String(data) === "ok",
    () => false,
  );
}

test.concurrent("a due CA is replaced so that old and new pods trust each other, and the next apply changes nothing", async () => {
  const ns = await cluster.namespace();
  reportPodsStarted(ns, ns.name);
  const spec = {
    image: "web:1",
    before: { migrate: { command: ["true"] } },
    certificate: { path: "/tls", lifetime: "30d", caLifetime: "30d" },
  };
  const stdin = workload("web", spec);
  const DAY = 86_400_000;
  // The app is applied 25 days ago, by its clock.
  const past = tempFile(`const now = Date.now; Date.now = () => now() - ${25 * DAY};`, "past.cjs");
  await ok(ns.app("apply shop -f -", { stdin, env: { NODE_OPTIONS: `--require=${past}` } }));
  const old = await ns.get(SECRETS, "web-certificate");
  expect(await ok(ns.app("status shop"))).toContain("a certificate needs renewing");

  const { stdout, writes } = await withWrites(ns, (proxy) => proxy.app("refresh shop"));
  expect(stdout).toContain("shop is refreshed");
  const written = new Set(writes.map((write) => write.split("/").at(-1)));
  expect([...written]).toEqual(["kubectl-app.shop", "shop-ca", "web-certificate", "web"]);
  const renewed = await ns.get(SECRETS, "web-certificate");
  expect(readCertificate(textOf(renewed, "tls.crt")).notAfter).toBeGreaterThan(Date.now() + 29 * DAY);
  expect(textOf(renewed, "ca.crt")).not.toBe(textOf(old, "ca.crt"));
  expect([await trustEachOther(old, renewed), await trustEachOther(renewed, old)]).toEqual([true, true]);

  expect(await writesOf(ns, (proxy) => proxy.app("apply shop -f -", { stdin }))).toEqual([]);
  expect(await writesOf(ns, (proxy) => proxy.app("refresh shop"))).toEqual([]);
});

test.concurrent("with the rights that install gives it, the refresher rolls a burst once, outlasts an outage and reports a failure", async () => {
  const ns = await withOutsideSecret({ labels: enforcing("restricted") });
  reportPodsStarted(ns, ns.name);
  const [editor, admin] = [await ns.user({ role: "edit" }), await ns.user({ role: "admin" })];
  expect((await editor.app("refresh install")).stderr).toMatch(/role\/kubectl-app-refresh: .*forbidden/);
  await ok(admin.app("refresh install"));
  await ok(apply(ns, [user("web", "a")], ""));
  const proxy = await startProxy(await ns.user({ name: "kubectl-app-refresh" }));
  const refresher = start(process.execPath, [repoPath("dist/kubectl-app-refresher.js")], { env: proxy.env });
  await refresher.printed("which has 2 apps");
  await until(() => proxy.requests.some(({ path }) => path.endsWith("/secrets/outside")));
  // A change of phase is reported only once the refresher has read the phase before it.
  await until(() => proxy.requests.some(({ path }) => path.endsWith("/pods")));
  const events = async (reason) =>
    (await ns.list(EVENTS)).filter((event) => event.reason === reason).map(({ message }) => message);
  const eventually = (reason, count = 1) => refresher.reaches(async () => (await events(reason)).length >= count);

  await Promise.all(["2", "3", "4"].map((value) => setKey(ns, "a", value)));
  await eventually("Refreshed");

  proxy.intercept = () => "drop";
  proxy.dropConnections();
  await ok(ns.kubectl(`set image deployment/web main=${BROKEN_IMAGE}`));
  await setKey(ns, "a", "5");
  await refresher.printed("trying again");
  proxy.intercept = () => undefined;
  await eventually("RefreshFailed");
  await eventually("AppDegraded");
  expect(await events("RefreshFailed")).toEqual([expect.stringContaining(`cannot pull image ${BROKEN_IMAGE}`)]);
  expect(await events("Refreshed")).toHaveLength(2);
  expect(await field(ns, "deployment/web", ".metadata.generation")).toBe("4");

  expect(await refresher.stop()).toMatchObject({ code: 0, stderr: expect.not.stringContaining("forbidden") });
  await ok(admin.app("refresh uninstall"));
  expect((await json(ns.app("list -o json"))).apps.map(({ app }) => app)).toEqual(["shop"]);
});

test.concurrent("a workload that is rolled again before it has come up is reported as failed once", async () => {
  const ns = await withOutsideSecret();
  const unschedulable = { nodeSelector: { node: "absent" } };
  await ok(
    apply(
      ns,
      ["a", "b"].map((key) => deployment(`uses-${key}`, { container: reads(key), pod: unschedulable })),
    ),
  );
  const watching = ns.startApp("refresh shop --watch --timeout 20s");
  await watching.printed("watching namespace");
  await setKey(ns, "a", "2");
  await watching.printed("uses-a restarted");
  await ns.apply(secret("outside", { a: "3", b: "3" }));
  await watching.printed("uses-b did not come up");
  const { stdout } = await watching.stop();
  expect(stdout.match(/uses-a (restarted|did not come up)/g)).toEqual([
    "uses-a restarted",
    "uses-a restarted",
    "uses-a did not come up",
  ]);
});
