import { loadAll } from "js-yaml";
import { beforeAll, describe, expect, test } from "vitest";
import { throughBothDoors, twins } from "../defaults/doors.ts";
import { policy } from "../defaults/policies.ts";
import { configMap, deployment, job, json, manifests, names, statefulSet } from "../harness/apps.ts";
import { annotated } from "../harness/charts.ts";
import {
  binary,
  type ControlPlane,
  enforcing,
  findTool,
  offline,
  ok,
  repoPath,
  run,
  serveWebhook,
  startControlPlane,
  tempDir,
  until,
} from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

let cluster: ControlPlane;
const helm4Home = tempDir();

beforeAll(async () => {
  const plugin = ["plugin", "install", repoPath("dist/helm-kubectl-app")];
  await ok(offline.helm(plugin, { env: { HOME: helm4Home } }));
  cluster = await startControlPlane({ controllers: ["serviceaccount", "deployment", "replicaset"] });
  await serveWebhook(cluster);
});

const chartOf = (text: string) =>
  tempDir({ "Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/all.yaml": text });

describe.concurrent.each([
  { version: 4, path: () => binary("helm"), first: [], HOME: helm4Home },
  { version: 3, path: () => findTool("helm"), first: ["post-render"], HOME: tempDir() },
])("through Helm $version", ({ version, path, first, HOME }) => {
  async function helm({ env }, line: string, ...flags: string[]) {
    const passed = [...first, ...flags].map((flag) => `--post-renderer-args=${flag}`);
    const args = [...line.split(" "), "--post-renderer", "kubectl-app", ...passed];
    return run(await path(), args, { env: { ...env, HOME } });
  }

  test("install and upgrade give pods that pass restricted with no webhook or warning, and equal the webhook's", async () => {
    const labels = { ...enforcing("restricted"), "pod-security.kubernetes.io/warn": "restricted" };
    const policies = [policy({ annotations: { team: "shop" }, initContainers: [{ name: "agent", image: "agent:1" }] })];
    const namespaces = await twins(cluster, { namespace: { metadata: { labels } }, policies });
    const { plain } = namespaces;
    for (const [verb, image] of [
      ["install", "web:1"],
      ["upgrade", "web:2"],
    ]) {
      const written = [deployment("web", { container: { image } }), statefulSet("db", { container: { image } })];
      const line = `${verb} shop ${chartOf(manifests(written))} -n ${plain.name}`;
      const { code, stderr } = await helm(plain, line, `--namespace=${plain.name}`, "--from-cluster");
      expect([code, stderr]).toEqual([0, ""]);
      expect(await ok(plain.helm("get manifest shop"))).not.toContain("Warning");
      for (const object of written) {
        const live = await json(plain.kubectl(`get ${object.kind} ${object.metadata.name} -o json`));
        const verdict = await throughBothDoors(namespaces, object, live);
        expect(verdict).toEqual({ wasValid: false, isValid: true, broken: undefined });
      }
      await until(async () => (await ok(plain.kubectl("get pods -o jsonpath={..image}"))).includes(image));
    }
  });

  test("--from-cluster without the namespace installs nothing, and Helm shows why", async () => {
    const ns = await cluster.namespace();
    const { code, stderr } = await helm(ns, `install shop ${chartOf(manifests([configMap("a")]))}`, "--from-cluster");
    expect(code).toBe(1);
    expect(stderr).toContain("--from-cluster needs --namespace");
    expect(await names(ns)).toEqual([]);
  });

  test("a chart that renders nothing installs", async () => {
    const ns = await cluster.namespace();
    await ok(helm(ns, `install shop ${chartOf("{{ if false }}kind: Pod{{ end }}")}`));
    expect(await ok(ns.helm("list --short"))).toBe("shop\n");
  });

  test("a profile that rests on an unknown Pod Security level is a warning in the manifest", async () => {
    const line = `template ${chartOf(manifests([deployment("web")]))}`;
    expect(await ok(helm(offline, line))).toMatch(
      /^# Warning: .* level is not known, so pods get the profile baseline/m,
    );
    expect(await ok(helm(offline, line, "--profile=baseline"))).not.toContain("Warning");
  });

  test(`Workloads expand, and hooks ${version === 4 ? "get the defaults" : "pass untouched"}`, async () => {
    const chart = chartOf(
      workload("web", "image: web:1") + manifests([job("a"), annotated(job("a"), { "helm.sh/hook": "test" })]),
    );
    const printed = loadAll(await ok(helm(offline, `template ${chart}`, "--namespace=shop", "--profile=restricted")));
    const rows = printed
      .filter((object) => object?.spec?.template)
      .map(({ kind, metadata, spec }) => [
        metadata.annotations?.["helm.sh/hook"] ?? kind,
        spec.template.spec.containers[0].securityContext?.runAsNonRoot === true,
      ]);
    expect(Object.fromEntries(rows)).toEqual({ Deployment: true, Job: true, test: version === 4 });
  });
});

describe.concurrent("post-render", () => {
  test.each([
    ["", workload("a", "image: a"), "a Workload needs --namespace"],
    ["-n a", workload("a", "image: a") + workload("b", "image: b"), "--post-renderer-args=NAME"],
    ["-n a", workload("a", "image: a\nsecrets: {auth: {key: {generate: 32}}}"), "Secret auth is generated"],
  ])("refuses what it would have to guess or cannot make (%#)", async (flags, stdin, message) => {
    const { code, stdout, stderr } = await offline.app(`post-render ${flags}`, { stdin });
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toContain(message);
  });

  test("warns that a policy is matched without the namespace", async () => {
    const flags = `--policy ${repoPath("examples/policy/tools.yaml")} --profile restricted`;
    const stdout = await ok(offline.app(`post-render ${flags}`, { stdin: manifests([job("a")]) }));
    expect(stdout).toMatch(/^# Warning: .* policies are matched against "default"/);
  });
});
