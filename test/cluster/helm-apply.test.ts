import { readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { expect, test } from "vitest";
import { apply, claim, configMap, deployment, field, job, names, secret, withWrites } from "../harness/apps.ts";
import { annotated, chartOf, hook, pipeChart } from "../harness/charts.ts";
import { binary, findTool, ok, repoPath, run, sharedCluster, tempDir } from "../harness/index.ts";
import { editState } from "../harness/state.ts";

const cluster = await sharedCluster();
const version = (key) => configMap("settings", { key });
// No pod runs here, so a Job can only fail, by its deadline.
const failing = (name) => job(name, { spec: { activeDeadlineSeconds: 1 } });
const uidOf = (ns, object) => field(ns, object, ".metadata.uid");

test.concurrent("an object that Helm would keep is kept as data, until --purge", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [annotated(configMap("licence"), { "helm.sh/resource-policy": "keep" }), version("1")]));
  expect((await apply(ns, [version("1")])).stderr).toContain("configmap/licence kept (holds data)");
  await ok(ns.app("delete shop"));
  expect(await names(ns, "configmaps")).toEqual(["configmap/licence"]);
  await ok(ns.app("delete shop --purge"));
  expect(await names(ns, "configmaps")).toEqual([]);
});

test.concurrent("a pre-delete hook runs at delete alone; if it fails nothing is deleted, and --no-hooks goes on", async () => {
  const ns = await cluster.namespace();
  const app = [version("1"), hook(failing("drop-tables"), "pre-delete")];
  await ok(apply(ns, app));
  expect(await names(ns, "jobs")).toEqual([]);
  expect((await withWrites(ns, (proxy) => apply(proxy, app))).writes).toEqual([]);
  expect(await ok(ns.app("delete shop --dry-run"))).toContain("job/drop-tables created (pre-delete hook)");
  const { code, stderr } = await ns.app("delete shop");
  expect([code, stderr]).toEqual([1, expect.stringContaining("nothing of shop was deleted; --no-hooks")]);
  expect(await ok(ns.app("status shop"))).toContain("is Ready");
  await ok(ns.app("delete shop --no-hooks"));
  expect(await names(ns, "configmaps")).toEqual([]);
});

test.concurrent("a failed hook is rolled back without rollback hooks, and a quick change runs none", async () => {
  const ns = await cluster.namespace();
  const hooks = [hook(configMap("upgrading"), "pre-upgrade"), hook(configMap("undoing"), "pre-rollback")];
  const web = deployment("web", { spec: { replicas: 0 } });
  await ok(apply(ns, [version("1"), web, ...hooks], ""));
  await ok(ns.app("restart shop"));
  expect(await names(ns, "configmaps")).toEqual(["configmap/settings"]);
  const { stderr } = await apply(ns, [version("2"), web, ...hooks, hook(failing("smoke"), "post-upgrade")], "");
  expect(stderr).toContain("rolled back to revision 2");
  expect(await field(ns, "configmap/settings", ".data.key")).toBe("1");
  expect(await names(ns, "configmaps")).toEqual(["configmap/settings", "configmap/upgrading"]);
});

test.concurrent("a hook that times out is reported as that, though its deletion outlasts the timeout too", async () => {
  const ns = await cluster.namespace();
  const slow = { ...job("slow"), metadata: { name: "slow", finalizers: ["example.com/hold"] } };
  const first = hook(configMap("first"), "pre-install", 0, "hook-succeeded");
  const app = [version("1"), first, hook(slow, "pre-install", 1, "hook-failed")];
  const { stdout } = await apply(ns, app, "--timeout 15s -o json");
  expect(JSON.parse(stdout)).toMatchObject({ result: "failed", timedOut: true });
  expect(stdout).not.toContain("waiting for the deletion");
  expect(await names(ns, "configmaps")).toEqual([]);
});

test.concurrent("a hook is checked before any write, spares data, and may share a name", async () => {
  const ns = await cluster.namespace();
  await ns.apply(configMap("theirs"));
  const refused = await apply(ns, [version("1"), hook(configMap("theirs"), "post-install")]);
  expect(refused.stderr).toContain("configmap/theirs: already exists and is not part of this app");
  const hooks = [hook(claim("data"), "pre-install,pre-upgrade"), hook(version("0"), "pre-install,pre-upgrade")];
  await ok(apply(ns, [version("1"), ...hooks]));
  const uids = [await uidOf(ns, "pvc/data"), await uidOf(ns, "configmap/settings")];
  await ok(apply(ns, [version("2"), ...hooks]));
  expect([await uidOf(ns, "pvc/data"), await uidOf(ns, "configmap/settings")]).toEqual(uids);
  expect(await field(ns, "configmap/settings", ".data.key")).toBe("2");
});

test.concurrent("a hook that an app holds as an ordinary object is neither run again nor pruned", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [version("1"), configMap("seed")]));
  const uid = await uidOf(ns, "configmap/seed");
  const hooks = [hook(configMap("seed"), "pre-install"), hook(configMap("wipe"), "pre-delete,pre-rollback")];
  await ok(apply(ns, [version("1"), ...hooks]));
  // Release 0.1 stored hooks among a revision's objects, and no list of their events.
  await editState(ns, (state) => ({ ...state, revisions: state.revisions.map(({ hooks, ...old }) => old) }));
  expect((await withWrites(ns, (proxy) => apply(proxy, [version("1"), ...hooks]))).writes).toEqual([]);
  await ok(apply(ns, [version("2"), ...hooks]));
  await ok(ns.app("rollback shop 2"));
  expect(await uidOf(ns, "configmap/seed")).toBe(uid);
  await ok(ns.app("delete shop"));
  expect(await names(ns, "configmaps")).toEqual([]);
});

test.concurrent("adoption takes a release whole, as an upgrade, and only once it has succeeded", async () => {
  const ns = await cluster.namespace();
  const common = [version("1"), secret("db", { password: "{{ .Values.password | default (randAlphaNum 12) }}" })];
  const hooks = [hook(configMap("installed"), "post-install"), hook(configMap("upgraded"), "post-upgrade")];
  const web = (container) => deployment("web", { spec: { replicas: 0 }, container });
  const before = chartOf([
    ...common,
    configMap("old"),
    web({ workingDir: "/srv", env: [{ name: "OLD", value: "1" }] }),
  ]);
  await ok(ns.helm(`install shop ${before} --set password=first-one`));
  const chart = chartOf([...common, ...hooks, web({})]);

  const madeUp = await pipeChart(ns, chart, "apply shop --adopt");
  expect(madeUp.stderr).toContain("secret/db: adopting it would change the value of password");
  const { stdout } = await pipeChart(ns, chart, "diff shop --adopt --prune-release", "--set password=first-one");
  const removed = stdout.match(/^-(?!--).*/gm).join("\n");
  for (const text of ["workingDir: /srv", "name: OLD", "meta.helm.sh/release-name", "managed-by: Helm"])
    expect(removed).toContain(text);
  expect(removed).not.toMatch(/dnsPolicy|imagePullPolicy/);
  expect(stdout).toContain("+++ configmap/old (to prune)");

  const broken = chartOf([...common, web({}), hook(failing("smoke"), "post-upgrade")]);
  expect((await pipeChart(ns, broken, "apply shop --adopt --prune-release", "--set password=first-one")).code).toBe(1);
  expect(await ok(ns.helm("list --short"))).toBe("shop\n");
  await ok(pipeChart(ns, chart, "apply shop --prune-release", "--set password=first-one"));
  expect(await names(ns, "configmaps")).toEqual(["configmap/settings", "configmap/upgraded"]);
  expect((await ns.helm("uninstall shop")).stderr).toContain("not found");
});

test.concurrent.for([4, 3])(
  "the manual's take-over under Helm %i keeps what a chart renders only on a cluster",
  async (major) => {
    const ns = await cluster.namespace();
    const cwd = tempDir({
      "chart/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
      "chart/templates/policy.yaml": `{{ if .Capabilities.APIVersions.Has "networking.k8s.io/v1/NetworkPolicy" }}
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}, spec: {podSelector: {}}}
{{ end }}`,
      "chart/templates/secret.yaml": `{{ $live := lookup "v1" "Secret" .Release.Namespace "db" }}
{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {password: {{ dig "data" "password" (randAlphaNum 12 | b64enc) $live }} }}`,
    });
    const helm = major === 4 ? await binary("helm") : await findTool("helm");
    await binary("kubectl");
    const env = { ...ns.env, PATH: `${dirname(helm)}${delimiter}${ns.env.PATH}` };
    const sh = (script: string) => run("sh", ["-c", script.replaceAll("-n shop", `-n ${ns.name}`)], { cwd, env });
    const recipes = [
      ...readFileSync(repoPath("docs/reference/tools.md"), "utf8").matchAll(/```sh\n(helm (?:template|get).*?)```/gs),
    ];
    const [deploy, takeOver] = recipes.map(([, text]) =>
      text.replaceAll("--dry-run", major === 3 ? "--validate $&" : "$&"),
    );
    const held = async () => [await uidOf(ns, "networkpolicy/closed"), await field(ns, "secret/db", ".data.password")];
    await ok(sh("helm install shop ./chart -n shop"));
    const before = await held();

    const offline = await sh("helm template shop ./chart -n shop | kubectl app apply shop -n shop --adopt -f -");
    expect([offline.code, offline.stderr]).toEqual([
      1,
      expect.stringContaining("networkpolicy/closed: Helm's release has it"),
    ]);
    await ok(sh(takeOver));
    expect(await ok(sh("helm list --short -n shop"))).toBe("");
    await ok(sh(deploy));
    expect(await held()).toEqual(before);
  },
);

test.concurrent("what an unfinished adoption took is not pruned by a later rollback", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [version("1")], ""));
  await ns.apply(configMap("theirs"));
  const app = (name) => [version("1"), configMap("theirs"), failing(name)];
  expect((await apply(ns, app("first"), "--adopt --no-rollback")).code).toBe(1);
  expect((await apply(ns, app("second"), "--adopt")).stderr).toContain("rolled back to revision 1");
  expect(await names(ns, "configmaps")).toEqual(["configmap/settings", "configmap/theirs"]);
});

test.concurrent("adopting part of a release under another name leaves it to Helm, and says what that means", async () => {
  const ns = await cluster.namespace();
  await ok(ns.helm(`install blog ${chartOf([version("1"), configMap("other")])}`));
  const { code, stderr } = await apply(ns, [version("1")], "--adopt");
  expect([code, stderr]).toEqual([
    0,
    expect.stringContaining("Helm keeps its release blog, which also has configmap/other"),
  ]);
  expect(await ok(ns.helm("list --short"))).toBe("blog\n");
});
