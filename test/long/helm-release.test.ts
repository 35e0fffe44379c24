import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { configMap, deployment, job, json } from "../harness/apps.ts";
import { chartOf, hook, withHelm } from "../harness/charts.ts";
import { listen, ok, sharedCluster, tempDir, tempFile } from "../harness/index.ts";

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

describe.each([3, 4] as const)("harden with Helm %i", (version) => {
  const text = (object) => JSON.stringify(object);
  const when = (condition, object) => `{{- if ${condition} }}\n${text(object)}\n{{- end }}`;
  const hooks = {
    "Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
    "templates/upgrade.yaml": when(".Release.IsUpgrade", hook(job("migrate"), "pre-upgrade")),
    "templates/install.yaml": when(".Release.IsInstall", hook(job("seed"), "post-delete")),
    "templates/able.yaml": when('.Capabilities.APIVersions.Has "apps/v1/Deployment"', hook(check, "test")),
    "templates/lookup.yaml":
      '{{ if lookup "v1" "Namespace" "" "default" }}{{ fail "a render reached the cluster" }}{{ end }}',
    "templates/values.yaml": when(".Values.extra.on", hook(job("extra"), "post-upgrade")),
    "values.yaml": "extra: {}",
  };
  const listed = ({ stderr }) =>
    stderr
      .match(/^ {2}(job|pod)\/\S+/gm)
      .map((name) => name.trim())
      .sort();

  test("lists each job, hook and test as not hardened until it may run, and deletion hooks even with --jobs", async () => {
    const ns = await cluster.namespace();
    const { app, helm } = await withHelm(ns, version);
    await ok(helm(`install shop ${chartOf([job("once"), hook(job("migrate"), "pre-upgrade"), hook(check, "test")])}`));
    const held = await app("harden --release shop");
    expect([listed(held), held.code]).toEqual([["job/migrate", "job/once", "pod/check"], 1]);
    expect((await app("harden --release shop job/migrate")).stderr).toMatch(
      /Trial pods will run.*\n {2}job\/migrate *\n[^ ]/,
    );
    expect((await app("harden --release shop job/migrat")).stderr).toContain('did you mean "job/migrate"?');

    await ok(helm(`install other ${chartOf([hook(job("last"), "pre-delete,pre-rollback")])}`));
    const last = await app("harden --release other --jobs");
    expect([listed(last), last.code]).toEqual([["job/last"], 1]);
  });

  test("renders a chart with the cluster's capabilities and the release's values, as an install and an upgrade, and offline", async () => {
    const ns = await cluster.namespace();
    const { app, helm } = await withHelm(ns, version);
    await ok(helm(`install shop ${chartOf([configMap("old")])} --set extra.on=true`));
    const next = `harden --release shop --chart ${tempDir(hooks)} -o values`;
    const result = await app(next);
    expect(listed(result)).toEqual(["job/extra", "job/migrate", "job/seed", "pod/check"]);
    expect(result.stderr).toContain("the chart has no key for its security context");
    expect([result.stdout, result.code]).toEqual(["", 1]);
    const windowsFile = tempFile(Buffer.from("\ufeffextra:\r\n  'on': false\r\n", "utf16le"));
    expect(listed(await app(`${next} --values ${windowsFile}`))).not.toContain("job/extra");
  });

  test("fetches a remote chart once, at the version asked for, and leaves no copy", async () => {
    const { app, helm } = await withHelm(await cluster.namespace(), version);
    const [site, TMPDIR] = [tempDir(), tempDir()];
    const fetched = [];
    const server = createServer(({ url }, response) =>
      response.end(readFileSync(join(site, url)), () => fetched.push(url)),
    );
    const address = `http://127.0.0.1:${await listen(server)}`;
    await ok(helm(`package ${tempDir(hooks)} -d ${site}`));
    await ok(helm(`package ${chartOf([hook(job("newer"), "test")])} --version 2.0.0 -d ${site}`));
    await ok(helm(`repo index ${site} --url ${address}`));
    await ok(helm(`repo add site ${address}`));
    expect(listed(await app("harden --chart site/shop --version 1.0.0 -o values", { env: { TMPDIR } }))).toContain(
      "job/migrate",
    );
    expect(fetched.filter((url) => url.endsWith(".tgz"))).toEqual(["/shop-1.0.0.tgz"]);
    expect(readdirSync(TMPDIR)).toEqual([]);
    expect((await app("harden --chart site/shop --version 3.0.0")).stderr).toContain(
      "helm cannot fetch the chart site/shop",
    );
  });

  test("says what is wrong with a chart or its flags", async () => {
    const { app } = await withHelm(await cluster.namespace(), version);
    const lacking = tempDir({
      "Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: db, version: 1.0.0}]}",
    });
    const failing = tempDir({ ...hooks, "templates/a.yaml": '{{ required "give a host" .Values.host }}' });
    const cases = [
      [`--chart ${lacking}`, `directory: db; run: helm dependency build ${lacking}`],
      [`--chart ${failing}`, "give a host"],
      [`--chart ${tempFile("not a chart")}`, "is not a chart's archive"],
      ["--chart ./absent", "there is no chart at ./absent"],
      [`--chart ${failing} --version 1.0.0`, "is a local one"],
      [`--chart ${failing} --values absent.yaml`, "absent.yaml cannot be read"],
      [`--chart ${failing} -f values.yaml`, "a chart's values go in --values"],
      ["--release shop -o values", "-o values needs --chart"],
      ["--all --jobs", "--jobs goes with --release or --chart"],
    ];
    for (const [flags, message] of cases) {
      expect(await app(`harden ${flags}`)).toMatchObject({
        stderr: expect.stringContaining(message),
        stdout: "",
        code: 2,
      });
    }
  });
});
