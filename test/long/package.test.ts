import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { loadAll } from "js-yaml";
import { describe, expect, test } from "vitest";
import { deployment } from "../harness/apps.ts";
import { binary, findTool, offline, ok, repoPath, run, sharedCluster, tempDir } from "../harness/index.ts";
import { sourceCopy } from "../harness/source-copy.ts";

const npm = (cwd: string, ...args: string[]) =>
  ok(run("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], { cwd }));
const git = (cwd: string, ...args: string[]) =>
  ok(
    run("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false", ...args], {
      cwd,
    }),
  );
const filesIn = (directory: string) =>
  readdirSync(directory, { recursive: true, encoding: "utf8" })
    .filter((file) => /\.\w+$/.test(file))
    .sort();

async function installGlobally(...words: string[]) {
  const prefix = tempDir();
  await npm(tempDir(), "install", "--global", "--prefix", prefix, ...words);
  return prefix;
}

async function expectWorking(prefix: string) {
  const cwd = tempDir();
  // The only plugin on this PATH is the installed one.
  const PATH = [join(prefix, "bin"), join(process.execPath, "..")].join(delimiter);
  const kubectl = async (line: string) =>
    ok(run(await binary("kubectl"), line.split(" "), { cwd, env: { ...offline.env, PATH } }));
  await kubectl("app init web --image nginx:1 --port 80");
  expect(await kubectl("app render -f app.yaml")).toContain("kind: Deployment");
  const { binaryData } = loadAll(await kubectl("app webhook install --dry-run")).find((each) => each.binaryData);
  expect(binaryData["webhook.js.br"].length).toBeGreaterThan(100_000);
  expect(await kubectl("app --help")).toContain("webhook install");
  expect(await kubectl("__complete app rend")).toMatch(/^render\t/);
  expect(await ok(run(join(prefix, "bin/kubectl-app-webhook"), ["--url=https://a", "--help"], { cwd }))).toContain(
    "--metrics-port",
  );
  expect(await kubectl("__complete app webhook ro")).toMatch(/^rotate\t/);
  expect(await kubectl("app krm --help")).toContain("KRM function");
  await expectRefresherToInstall(prefix);
  await expectWorkingInTools(prefix, { ...offline.env, PATH, HOME: tempDir() });
}

async function expectRefresherToInstall(prefix: string) {
  const ns = await (await sharedCluster()).namespace();
  await ok(run(join(prefix, "bin/kubectl-app"), ["refresh", "install", "--no-wait"], { env: ns.env }));
  expect(await ok(ns.kubectl("get configmaps -o yaml"))).toMatch(/binaryData:\n +\S+: \S{100000}/);
}

async function expectWorkingInTools(prefix: string, env: NodeJS.ProcessEnv) {
  const cwd = tempDir({
    "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
    "templates/web.yaml": JSON.stringify(deployment("web")),
    "kustomization.yaml": "{resources: [templates/web.yaml], transformers: [function.yaml]}",
    "function.yaml": readFileSync(repoPath("examples/kustomize/defaults.yaml")),
  });
  const tool = async (path: Promise<string>, line: string) => ok(run(await path, line.split(" "), { cwd, env }));
  const template = "template . --post-renderer kubectl-app --post-renderer-args=--profile=restricted";
  const outputs = [await tool(findTool("helm"), template.replace("app ", "app --post-renderer-args=post-render "))];
  await tool(binary("helm"), `plugin install ${prefix}/lib/node_modules/kubectl-app/dist/helm-kubectl-app`);
  outputs.push(await tool(binary("helm"), template));
  outputs.push(await tool(findTool("kustomize"), "build --enable-alpha-plugins --enable-exec ."));
  for (const output of outputs) expect(output).toContain("runAsNonRoot: true");
}

describe.concurrent("the package", () => {
  test("installs from a git URL with nothing set up, and builds the same bytes as here", async () => {
    const repository = sourceCopy();
    await git(repository, "init");
    await git(repository, "add", ".");
    await git(repository, "commit", "--message", "All");
    const prefix = await installGlobally("--allow-git=all", `git+${pathToFileURL(repository)}`);
    await expectWorking(prefix);
    const dist = join(prefix, "lib/node_modules/kubectl-app/dist");
    expect(filesIn(dist)).toEqual(filesIn(repoPath("dist")));
    const differing = filesIn(dist).filter(
      (file) => !readFileSync(join(dist, file)).equals(readFileSync(repoPath("dist", file))),
    );
    expect(differing).toEqual([]);
  }, 600_000);

  test("tests itself by the README's command, in a clone with nothing set up", async () => {
    const env = { npm_config_prefer_offline: "true", NO_COLOR: "1" };
    const printed = await ok(run("npm", ["test", "--", "test/cluster/harness.test.ts"], { cwd: sourceCopy(), env }));
    expect(printed).toMatch(/Test Files +1 passed/);
  }, 600_000);

  describe("as a tarball", { timeout: 600_000 }, () => {
    /** The README's command to install, as it stands there, in a clone with nothing set up. */
    async function followReadme() {
      const [cwd, prefix] = [sourceCopy(), tempDir()];
      const [line] = /^npm ci .*/m.exec(readFileSync(repoPath("README.md"), "utf8"));
      await ok(run("sh", ["-c", line], { cwd, env: { npm_config_prefix: prefix, npm_config_prefer_offline: "true" } }));
      return {
        prefix,
        tarball: join(
          cwd,
          readdirSync(cwd).find((file) => file.endsWith(".tgz")),
        ),
      };
    }
    let following: ReturnType<typeof followReadme>;
    const installed = () => (following ??= followReadme());

    test("installs by the README's command, with its schemas, its libraries' licences and no dependency", async () => {
      const { prefix } = await installed();
      await expectWorking(prefix);
      const root = join(prefix, "lib/node_modules/kubectl-app");
      expect(existsSync(join(root, "node_modules"))).toBe(false);
      expect(filesIn(join(root, "schemas"))).toEqual(filesIn(repoPath("schemas")));
      const notices = readFileSync(join(root, "dist/THIRD-PARTY-NOTICES.txt"), "utf8");
      for (const name of ["js-yaml", "yargs", "zod", "express", "node-forge", "pino", "prom-client"]) {
        const licence = readdirSync(repoPath("node_modules", name)).find((file) => /^license/i.test(file));
        expect(notices).toContain(`\n${name} `);
        expect(notices).toContain(readFileSync(repoPath("node_modules", name, licence), "utf8").trim());
      }
    });

    test("exports applyDefaults alone, with types that need no other package", async () => {
      const cwd = tempDir({
        "package.json": '{"type": "module"}',
        "tsconfig.json": JSON.stringify({
          compilerOptions: { module: "nodenext", strict: true, types: [], lib: ["es2022", "dom"] },
        }),
      });
      await npm(cwd, "install", (await installed()).tarball);
      const program = `
        import * as all from "kubectl-app";
        import { applyDefaults, type Decision } from "kubectl-app";
        const pod = { spec: { containers: [{ name: "a" }] } };
        const decisions: Decision[] = applyDefaults(pod, { profile: "restricted" }).decisions;
        // @ts-expect-error
        const wrong = () => applyDefaults(pod, { profile: "strict" });
        const inner = "kubectl-app/dist/kubectl-app.js";
        const hidden = await import(inner).catch((error) => error.code);
        console.log(JSON.stringify([Object.keys(all), decisions.some(({ rule }) => rule === "user"), hidden]));`;
      writeFileSync(join(cwd, "main.ts"), program);
      await ok(run(process.execPath, [repoPath("node_modules/typescript/bin/tsc")], { cwd }));
      const printed = await ok(run(process.execPath, ["main.js"], { cwd }));
      expect(JSON.parse(printed)).toEqual([["applyDefaults"], true, "ERR_PACKAGE_PATH_NOT_EXPORTED"]);
    });
  });
});
