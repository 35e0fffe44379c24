import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { load } from "js-yaml";
import { expect, test, vi } from "vitest";
import { contentHash } from "../../scripts/content-hash.ts";
import { tar } from "../../scripts/release/archive.ts";
import { imageArchive, pullBase } from "../../scripts/release/image.ts";
import { krewManifest } from "../../scripts/release/krew.ts";
import { findCondaTool } from "../harness/binaries.ts";
import { freePort, offline, ok, onCleanUp, repoPath, run, start, tempDir, tempFile } from "../harness/index.ts";
import { sourceCopy } from "../harness/source-copy.ts";

test("the content hash follows the code and the libraries, and not the docs, the tests or line endings", async () => {
  const copy = sourceCopy();
  const { build } = JSON.parse(await ok(offline.app("version --client -o json")));
  for (const file of ["README.md", "test/matrix.ts"]) appendFileSync(join(copy, file), "\n");
  const main = join(copy, "plugin/main.ts");
  writeFileSync(main, readFileSync(main, "utf8").replaceAll("\n", "\r\n"));
  expect(contentHash(copy)).toBe(build);
  const files = ["plugin/main.ts", "shared/json.ts", "webhook/main.ts", "scripts/build.ts", "package-lock.json"];
  const hashes = files.map((file) => {
    appendFileSync(join(copy, file), "\n");
    return contentHash(copy);
  });
  expect(new Set([build, ...hashes]).size).toBe(files.length + 1);
});

test("the krew manifest has a platform for each archive", () => {
  const names = ["kubectl-app-windows-amd64.tar.gz", "kubectl-app-darwin-arm64.tar.gz", "kubectl-app-0.2.0.tgz"];
  const { spec } = load(krewManifest(new Map(names.map((name) => [name, name])), "https://example.com/a"));
  expect(spec.platforms).toMatchObject([
    { selector: { matchLabels: { os: "darwin", arch: "arm64" } }, bin: "kubectl-app" },
    { selector: { matchLabels: { os: "windows", arch: "amd64" } }, bin: "kubectl-app.exe" },
  ]);
});

test("an image on a named base keeps that base's files and variables, and a registry takes it", async () => {
  const program = await findCondaTool("crane");
  const crane = (...args) => ok(run(program, args));
  const host = `127.0.0.1:${await freePort()}`;
  await start(program, ["registry", "serve", "--address", host]).reaches(() => fetch(`http://${host}/v2/`));
  await crane(
    "append",
    "-f",
    tempFile(await tar({ "opt/node": { content: "a" } }), "layer.tar"),
    "-t",
    `${host}/base:1`,
  );
  const platform = `linux/${process.arch === "x64" ? "amd64" : process.arch}`;
  await crane("mutate", `${host}/base:1`, "--env", "PATH=/opt", "--set-platform", platform);
  vi.stubEnv("PATH", `${dirname(program)}${delimiter}${process.env.PATH}`);
  onCleanUp(() => vi.unstubAllEnvs());

  expect(() => pullBase(`${host}/absent:1`, tempDir())).toThrow(`cannot pull ${host}/absent:1`);
  const base = pullBase(`${host}/base:1`, join(tempDir(), "base"));
  const image = `${host}/webhook:1`;
  await crane("push", tempFile(await imageArchive(base, image, "1", "notices"), "image.tar"), image);
  await crane("validate", "--remote", image);
  expect(JSON.parse(await crane("config", image)).config).toMatchObject({ Env: ["PATH=/opt"], User: "65532:65532" });
  const files = join(tempDir(), "files.tar");
  await crane("export", image, files);
  expect((await ok(run("tar", ["-tf", files]))).split("\n")).toEqual(
    expect.arrayContaining(["opt/node", "app/webhook.mjs"]),
  );
}, 300_000);

test("the workflow passes actionlint", async () => {
  const result = await run(await findCondaTool("actionlint"), [repoPath(".github/workflows/release.yaml")]);
  expect(result).toMatchObject({ code: 0, stdout: "" });
}, 300_000);

test("only one file of the node tier installs the webhook, since the files share a cluster and run at once", () => {
  const read = (file) => readFileSync(repoPath("test/node", file), "utf8");
  const installing = readdirSync(repoPath("test/node"), { recursive: true, encoding: "utf8" }).filter(
    (file) => file.endsWith(".ts") && /webhook\W+(un)?install|serveWebhook|startReplica/.test(read(file)),
  );
  expect(installing.filter((file) => !read("webhook.test.ts").includes(`from "./${file}"`))).toEqual([
    "webhook.test.ts",
  ]);
});
