import { describe, expect, test } from "vitest";
import { VERSION } from "../../shared/version.ts";
import { ok, sharedCluster, startControlPlane, uniqueName } from "../harness/index.ts";

const cluster = await sharedCluster();
const config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

describe.concurrent("completion, as kubectl asks for it", async () => {
  const ns = await cluster.namespace();
  const complete = async (line: string, from = ns) => {
    const printed = await ok(from.kubectl(["__complete", "app", ...line.split(" ")]));
    return printed
      .trimEnd()
      .split("\n")
      .map((candidate) => candidate.split("\t")[0]);
  };

  test.each([
    ["rend", ["render", ":4"]],
    ["webh", ["webhook", ":4"]],
    ["webhook ro", ["rotate", ":4"]],
    ["apply --no-w", ["--no-wait", ":4"]],
    ["render -o ", ["yaml", "json", "kustomize", ":4"]],
    ["apply --dry-run=s", ["server", ":4"]],
    ["apply -f ", [":0"]],
    ["apply -k ", [":16"]],
    ["status -n kube-sy", ["kube-system", ":4"]],
    ["webhook enable default kube-pub", ["kube-public", ":4"]],
    ["status --server https://127.0.0.1:1 ", [":4"]],
  ])("%j offers %j", async (line, expected) => expect(await complete(line)).toEqual(expected));

  test("contexts come from the kubeconfig", async () => {
    expect(await complete("list --context ")).toEqual([(await ok(ns.kubectl("config current-context"))).trim(), ":4"]);
  });

  test("apps come from the namespace that the line names", async () => {
    const other = await cluster.namespace();
    await ok(other.app("apply shop -f -", { stdin: config }));
    expect(await complete("status ", other)).toEqual(["shop", ":4"]);
    expect(await complete(`status -n${other.name} s`)).toEqual(["shop", ":4"]);
    expect(await complete("status shop ", other)).toEqual([":4"]);
  });
});

describe.concurrent("through kubectl", () => {
  test("the plugin gets its flags, and its exit code comes back", async () => {
    const ns = await cluster.namespace();
    expect((await cluster.kubectl(`app diff a -n${ns.name} -f -`, { stdin: config })).code).toBe(1);
    expect((await cluster.kubectl(`app diff a --context ${uniqueName()} -f -`, { stdin: config })).code).toBe(2);
  });

  test("`app webhook` reaches the plugin, though kubectl-app-webhook is the longer name on the PATH", async () => {
    expect(await ok(cluster.kubectl("app webhook"))).toBe(await ok(cluster.app("webhook")));
    expect(await ok(cluster.kubectl("app webhook install -h"))).toContain("--failure-policy");
  });

  test("a closed pipe ends a watch quietly, and lets an apply finish", async () => {
    const ns = await cluster.namespace();
    const unread = (line: string) => {
      const running = ns.startApp(line, { stdin: config });
      running.child.stdout.destroy();
      return running.done;
    };
    expect((await unread("apply a -f -")).code).toBe(0);
    expect(await ok(ns.app("diff a -f -", { stdin: config }))).toBe("");
    expect(await unread("status a --watch")).toMatchObject({ code: 0, stderr: "" });
  });

  test("the API server's warnings are shown once, and can be made errors", async () => {
    const ns = await cluster.namespace();
    const template =
      "{metadata: {labels: {a: b}}, spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: a, image: one}]}}";
    const stdin = `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec: {selector: {matchLabels: {a: b}}, template: ${template}}`;
    const { code, stderr } = await ns.app("apply a -f - --no-wait", { stdin });
    expect([code, stderr.match(/^Warning: spec.template.*beta.kubernetes.io/gm)?.length]).toEqual([0, 1]);
    const strict = await ns.app("apply a -f - --no-wait --warnings-as-errors", { stdin: stdin.replace("one", "two") });
    expect(strict).toMatchObject({ code: 1, stderr: expect.stringContaining("--warnings-as-errors") });
  });
});

test("version names the cluster's, and the webhook's once it is there", async () => {
  const own = await startControlPlane({ controllers: ["serviceaccount"] });
  const versions = async (as = "") => JSON.parse(await ok(own.app(`version -ojson ${as}`)));
  const { gitVersion } = await own.client.request({ path: "/version" });
  const known = { plugin: VERSION, build: expect.stringMatching(/^[0-9a-f]{12}$/), cluster: gitVersion };
  expect(await versions()).toEqual({ ...known, webhook: null });
  expect(await ok(own.app("version"))).toContain("Webhook:   not installed\n");
  await ok(own.kubectl("create namespace kubectl-app-system"));
  await ok(own.kubectl("create deployment kubectl-app --image a -n kubectl-app-system"));
  await ok(own.kubectl("label deployment kubectl-app app.kubernetes.io/version=7.8.9 -n kubectl-app-system"));
  expect(await versions()).toEqual({ ...known, webhook: "7.8.9" });
  expect((await own.app("version")).stderr).toMatch(/7\.8\.9, which is newer .*upgrade the plugin/);
  expect(await versions("--as nobody")).toEqual(known);
});
