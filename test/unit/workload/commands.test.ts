import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { listen, offline, ok, repoPath, tempDir, tempFile } from "../../harness/index.ts";
import { workload } from "../../harness/workloads.ts";

const pod = (name: string, image: string) =>
  `{apiVersion: v1, kind: Pod, metadata: {${name}}, spec: {containers: [{name: a, image: "${image}"}]}}\n---\n`;
const SECRET = "{apiVersion: v1, kind: Secret, metadata: {name: plain}, stringData: {a: b}}\n---\n";

async function render(args: string, stdin: string, env = {}) {
  return JSON.parse(await ok(offline.app(`render -f - -o json ${args}`, { stdin, env }))).items;
}

describe.concurrent("render", () => {
  test("gives the same text every time", async () => {
    const args = ["render", "shop", "-f", repoPath("examples/shop")];
    const [first, second] = await Promise.all([ok(offline.app(args)), ok(offline.app(args))]);
    expect(first).toMatch(/name: web-migrate-[0-9a-f]{10}\n/);
    expect(second).toBe(first);
  });

  test("without a name or defaults, passes Secrets and generateName objects through as they are", async () => {
    expect(await render("--no-defaults", SECRET + pod("generateName: a-", "a"))).toEqual([
      { apiVersion: "v1", kind: "Secret", metadata: { name: "plain" }, stringData: { a: "b" } },
      {
        apiVersion: "v1",
        kind: "Pod",
        metadata: { generateName: "a-" },
        spec: { containers: [{ name: "a", image: "a" }] },
      },
    ]);
  });

  test("leaves out generated Secrets, and supplied ones unless asked, and names them", async () => {
    const stdin = workload("web", "image: a\nsecrets: {made: {a: {generate: 8}}, given: {a: {fromEnv: A}}}");
    const { code, stdout, stderr } = await offline.app("render -f -", { stdin });
    expect([code, stdout.includes("kind: Secret")]).toEqual([0, false]);
    expect(stderr).toMatch(/Secret made: .*generates it.*\n.*Secret given: --include-secrets/);
    const secrets = (await render("--include-secrets", stdin, { A: "hi" })).filter(({ kind }) => kind === "Secret");
    expect(secrets).toMatchObject([{ metadata: { name: "given" }, data: { a: btoa("hi") } }]);
  });

  test("reads a file from the directory of the overlay that names it", async () => {
    const cwd = tempDir({
      "app.yaml": workload("web", "image: a\nfiles: {/a: {fromFile: a}, /b: {fromFile: b}}"),
      a: "base",
      "prod/app.yaml": workload("web", "files: {/b: {fromFile: b}}"),
      "prod/b": "prod",
    });
    expect(await ok(offline.app("render -f app.yaml -f prod", { cwd }))).toContain("data:\n  a: base\n  b: prod\n");
  });

  test("lets no downloaded Workload read this machine's files or variables", async () => {
    const text = workload(
      "web",
      `image: a\nfiles: {/a: {fromFile: ${tempFile("mine")}}}\nsecrets: {a: {b: {fromEnv: HOME}}}`,
    );
    const port = await listen(createServer((_, response) => response.end(text)));
    const { code, stderr } = await offline.app(`render --include-secrets -f http://127.0.0.1:${port}/app.yaml`);
    expect([code, stderr.match(/may not read from this machine/g).length]).toEqual([2, 2]);
  });

  test("--image replaces a repository in Workloads, plain manifests, custom resources and injected containers", async () => {
    const stdin =
      workload("web", 'image: nginx:1\nwaitFor: ["db:1"]') +
      pod("name: a", "docker.io/library/nginx@sha256:00") +
      pod("name: b", "localhost:5000/nginx") +
      pod("name: c", "nginx:old") +
      "{apiVersion: a.io/v1, kind: Rollout, metadata: {name: d}, spec: {template: {spec: {containers: [{image: nginx}]}}}}";
    const items = await render("--image nginx=new:2 --image nginx:old=kept:1 --image busybox=mirror/busybox:1", stdin);
    const images = [...JSON.stringify(items).matchAll(/"image":"(.*?)"/g)].map(([, image]) => image);
    expect(images).toEqual(["new:2", "localhost:5000/nginx", "kept:1", "new:2", "new:2", "mirror/busybox:1"]);
  });

  test("--image replaces a policy's container once, also in a manifest that has it already", async () => {
    const spec = { initContainers: [{ name: "agent", image: "agent:1" }] };
    const policy = { apiVersion: "kubectl-app.dev/v1", kind: "WorkloadDefaults", metadata: { name: "a" }, spec };
    const line = `render -f - --policy ${tempFile(JSON.stringify(policy))}`;
    const plain = pod("name: a", "web:1");
    for (const stdin of [plain, await ok(offline.app(line, { stdin: plain }))]) {
      const { stdout, stderr } = await offline.app(`${line} --image agent=web:1 --image web=web:2`, { stdin });
      expect([stdout.match(/image: .*/g).sort(), stderr]).toEqual([["image: web:1", "image: web:2"], ""]);
    }
  });

  test.each([
    ["--image ngnix=a", pod("name: a", "nginx"), '--image ngnix: no container has this image; did you mean "nginx"?'],
    ["--image nginx=nginx:", pod("name: a", "nginx"), "expected REPO=REF"],
    ["--set a.replicas=1", pod("name: a", "a"), "the input has none"],
    ["", workload("a", "image: a") + workload("b", "image: b"), "several Workloads (a, b)"],
    ["My_App", pod("name: a", "a"), '"My_App" cannot name an app'],
    ["shop", "# nothing\n", "no objects in stdin"],
    ["shop", pod("generateName: a-", "a"), "stdin:1:40: this Pod has no name: generateName cannot be applied"],
    [
      "shop",
      SECRET + SECRET.replace("plain", "plain, namespace: default"),
      "stdin:3:43: Secret plain is also given at stdin:1:43",
    ],
    ["", SECRET + workload("a", "image: a\nsecrets: {plain: {a: {generate: 8}}}"), "Secret plain is also given at"],
  ])("refuses bad input with exit 2 (%#)", async (args, stdin, message) => {
    const result = await offline.app(`render -f - ${args}`, { stdin });
    expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(message) });
  });

  test("of plain manifests loads neither zod nor the Workload code", async () => {
    const hooks = tempFile(
      `import { readFileSync, writeSync } from "node:fs";
      export function load(url, context, next) {
        const code = url.startsWith("file:") ? readFileSync(new URL(url), "utf8") : "";
        if (code.includes("ZodError")) writeSync(2, "heavy: zod");
        if (code.includes("enableServiceLinks")) writeSync(2, "heavy: the expansion");
        return next(url, context);
      }`,
      "hooks.mjs",
    );
    const register = tempFile(`import { register } from "node:module"; register("file://${hooks}");`, "register.mjs");
    const env = { NODE_OPTIONS: `--import ${register}` };
    const loaded = async (stdin: string) => (await offline.app("render shop -f -", { stdin, env })).stderr;
    expect(await loaded(pod("name: a", "a"))).not.toContain("heavy");
    const forWorkload = await loaded(workload("a", "image: a"));
    expect(forWorkload).toContain("heavy: zod");
    expect(forWorkload).toContain("heavy: the expansion");
  });
});

describe.concurrent("init", () => {
  test("writes a Workload that renders, with an editor hint that resolves", async () => {
    const cwd = tempDir();
    await ok(offline.app("init no --image nginx:1.29 --port 80", { cwd }));
    const hint = /^# yaml-language-server: \$schema=(.*)$/m.exec(readFileSync(join(cwd, "app.yaml"), "utf8"))[1];
    expect(JSON.parse(readFileSync(new URL(hint), "utf8")).title).toBe("Workload");
    const { items } = JSON.parse(await ok(offline.app("render -f app.yaml -o json", { cwd })));
    expect(items.map(({ kind, metadata }) => `${kind}/${metadata.name}`)).toEqual([
      "ServiceAccount/no",
      "Deployment/no",
      "Service/no",
    ]);
  });

  test("never overwrites a file, and writes none that would not render", async () => {
    const cwd = tempDir({ "app.yaml": "mine" });
    expect((await offline.app("init web --image a", { cwd })).code).toBe(2);
    expect(readFileSync(join(cwd, "app.yaml"), "utf8")).toBe("mine");
    const empty = tempDir();
    expect((await offline.app("init web --image a --port 70000", { cwd: empty })).stderr).toContain("1 to 65535");
    expect(() => readFileSync(join(empty, "app.yaml"))).toThrow("ENOENT");
  });
});
