import { beforeAll, describe, expect, test } from "vitest";
import { binary, offline, ok, run, tempDir, tempFile } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

beforeAll(() => binary("kubectl"));

test("-k reads what kustomize builds", async () => {
  const cwd = tempDir({
    "-prod/kustomization.yaml": "namePrefix: prod-\nresources: [service.yaml]\n",
    "-prod/service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n",
  });
  expect(await ok(offline.app("render -k -prod", { cwd }))).toContain("name: prod-web\n");
});

test("kustomize's errors are input errors, without the values that it quotes", async () => {
  const literal = tempDir({ "kustomization.yaml": "secretGenerator:\n- name: a\n  literals: [hunter2]\n" });
  const nameless = tempDir({
    "kustomization.yaml": "resources: [a.yaml]\n",
    "a.yaml": "kind: Secret\nstringData: {a: hunter2}\n",
  });
  for (const directory of [literal, nameless, tempDir()]) {
    const { code, stderr } = await offline.app(["render", "-k", directory]);
    expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(`${directory}: kustomize failed: `) });
    expect(stderr).not.toContain("hunter2");
  }
});

describe.concurrent.each([
  "left1 right2",
  "left1/right2",
  "left1#right2",
  "left1?right2",
  "left1/a/b/right2",
  "left1@right2",
  "left1//right2",
  "left1-right2",
])("kustomize's error shows no part of the password %j", (password) => {
  const address = `https://me:${password}@127.0.0.1:1/org/repo//app?ref=v1&token=right2`;
  const cwd = tempDir({
    "base/kustomization.yaml": JSON.stringify({ resources: [address] }),
    "overlay/kustomization.yaml": "resources: [../base]",
  });
  test.each([address, "overlay"])("under -k %s", async (target) => {
    const { code, stderr } = await offline.app(["render", "-k", target], { cwd, env: { GIT_ALLOW_PROTOCOL: "file" } });
    expect([code, stderr]).toEqual([2, expect.stringContaining("kustomize failed")]);
    expect(stderr).not.toMatch(/left1|right2/);
  });
});

test("without kubectl, -k says so", async () => {
  const { stderr } = await offline.app("render -k .", { env: { PATH: tempDir() } });
  expect(stderr).toBe("error: -k runs kubectl, which is not on the PATH\n");
});

describe("a Workload from a remote base", () => {
  const secrets = "secrets: {s: {key: {fromEnv: TOKEN}}}";
  const base = { "kustomization.yaml": "resources: [web.yaml]\n", "web.yaml": workload("web", `image: a\n${secrets}`) };
  const repository = tempDir(base);
  const plain = tempDir({ ...base, "web.yaml": workload("web", "image: a") });
  const ADDRESSES = {
    "https://github.com/example/base": repository,
    "git@github.com:example/base": repository,
    "https://me:s3cret@example.com/org/base": repository,
    "https://me:s3cret@example.com/org/plain": plain,
  };
  // Git reads these addresses from local repositories, and may use no other protocol.
  const config = Object.entries(ADDRESSES).map(([address, path]) => `[url "file://${path}"]\ninsteadOf = ${address}\n`);
  const env = { TOKEN: "hunter2", GIT_CONFIG_GLOBAL: tempFile(config.join("")), GIT_ALLOW_PROTOCOL: "file" };
  const cwd = tempDir({
    "near/kustomization.yaml": "resources: [github.com/example/base]\n",
    "far/kustomization.yaml": "resources: [../near]\n",
    "local/kustomization.yaml": "resources: [base]\n",
    "local/base/kustomization.yaml": base["kustomization.yaml"],
    "local/base/web.yaml": base["web.yaml"],
    "mine.yaml": workload("web", secrets),
  });
  const render = (args: string) => offline.app(`render --include-secrets ${args}`, { cwd, env });

  beforeAll(async () => {
    const script = "git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm base";
    for (const cwd of [repository, plain]) await ok(run("sh", ["-c", script], { cwd, env: offline.env }));
  });

  test.concurrent.each(["github.com/example/base", "git@github.com:example/base", "near", "far"])(
    "may not read from this machine under -k %s",
    async (target) => {
      const stderr = expect.stringContaining("fromEnv in Workload web is in a download");
      expect(await render(`-k ${target}`)).toEqual({ code: 2, stdout: "", stderr });
    },
  );

  test.concurrent.each([
    [
      "render --include-secrets",
      "git::https://me:s3cret@example.com/org/base",
      "git::https://example.com/org/base (as built)",
    ],
    ["render", "https://me:s3cret@example.com/org/missing", "https://example.com/org/missing: kustomize failed"],
    ["audit -o sarif", "https://me:s3cret@example.com/org/plain", "example.com/org/plain"],
    ["audit", "https://me:s3cret@example.com/org/plain", "harden -k https://example.com/org/plain"],
  ])("%s prints no credential of -k %s", async (command, target, shown) => {
    const { stdout, stderr } = await offline.app(`${command} -k ${target}`, { cwd, env });
    expect(stdout + stderr).toContain(shown);
    expect(stdout + stderr).not.toContain("s3cret");
  });

  test.concurrent.each(["-k local", "-k far -f mine.yaml"])(
    "differs from %s, where the field is local",
    async (args) => {
      expect(await ok(render(args))).toContain(btoa("hunter2"));
    },
  );
});
