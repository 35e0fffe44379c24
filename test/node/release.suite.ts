import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { load } from "js-yaml";
import { beforeAll, describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { ADMISSION_POLICY_BINDINGS, CONFIG_MAPS, pathOf, SERVICES } from "../../shared/kube/resources.ts";
import { SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import { admit, isMutated, steadyAdmissions } from "../harness/admissions.ts";
import { deployment } from "../harness/apps.ts";
import { findCondaTool, findRelease } from "../harness/binaries.ts";
import {
  binary,
  enforcing,
  findTool,
  offline,
  ok,
  repoPath,
  run,
  SERVED_NAMESPACE,
  sharedCluster,
  type TestCluster,
  tempDir,
  until,
} from "../harness/index.ts";
import { loadImageArchive } from "../harness/node/images.ts";
import { checkFlags, deploymentOf } from "../harness/node/servers.ts";
import { ARCHIVE, installRelease, makeRelease, TARBALL } from "../harness/release.ts";
import { pluginOf } from "../released/build.ts";
import { HARDEN } from "./hardening.ts";

const NODE_IMAGE = "--node-image test.local/node:1";

const sha256 = (file) => createHash("sha256").update(readFileSync(file)).digest("hex");

/** A cluster has one webhook, so this runs from the file that installs it. */
export function releasedFiles(): void {
  describe("a release", { timeout: 900_000 }, () => {
    let cluster: TestCluster, release: string, unpacked: string, packaged: string, PATH: string;

    /** `kubectl app`, with the archive and kubectl on the PATH and nothing else. */
    const app = async (access, line, options = {}) =>
      run(await binary("kubectl"), ["app", ...(typeof line === "string" ? line.split(" ") : line)], {
        ...options,
        env: { ...access.env, PATH },
      });
    const versions = async () => JSON.parse(await ok(app(cluster, "version -o json")));

    beforeAll(async () => {
      cluster = await sharedCluster();
      release = await makeRelease();
      ({ unpacked, packaged } = await installRelease(release));
      const peers = tempDir();
      for (const name of ["kubectl", "helm"]) symlinkSync(await binary(name), join(peers, name));
      PATH = [unpacked, peers].join(delimiter);
    }, 900_000);

    describe.concurrent("as files", () => {
      test("is whole, with its sums and a krew manifest that names the archive", async () => {
        const files = [ARCHIVE, TARBALL, "app.yaml", "kubectl-app.cdx.json", "webhook-image.tar"];
        expect(readdirSync(release).sort()).toEqual([...files, "SHA256SUMS"].sort());
        const checked = await ok(run("sha256sum", ["--check", "SHA256SUMS"], { cwd: release }));
        expect(checked.trim().split("\n")).toHaveLength(files.length);
        const uri = expect.stringContaining(`/releases/download/v${manifest.version}/${ARCHIVE}`);
        expect(load(readFileSync(join(release, "app.yaml"), "utf8"))).toMatchObject({
          metadata: { name: "app" },
          spec: {
            version: `v${manifest.version}`,
            platforms: [{ uri, sha256: sha256(join(release, ARCHIVE)), bin: "kubectl-app" }],
          },
        });
        // krew refuses an archive with anything but files and directories.
        expect(await ok(run("tar", ["-tvzf", ARCHIVE], { cwd: release }))).not.toMatch(/^[^-d\n]/m);
        expect(readFileSync(join(unpacked, "THIRD-PARTY-NOTICES.txt"), "utf8")).toContain(
          `\nNode.js ${process.versions.node}\n`,
        );
      });

      test("is the same bytes from another directory, time zone and umask", async () => {
        const again = await makeRelease({ TZ: "Asia/Tokyo" }, "077");
        expect(readFileSync(join(again, "SHA256SUMS"), "utf8")).toBe(readFileSync(join(release, "SHA256SUMS"), "utf8"));
      });

      test("has a bill of materials in which a scanner finds what is bundled, and no test tool", async () => {
        const env = { SYFT_CHECK_FOR_APP_UPDATE: "false" };
        const args = ["convert", join(release, "kubectl-app.cdx.json"), "-o", "syft-json"];
        const { artifacts } = JSON.parse(await ok(run(await findCondaTool("syft"), args, { env })));
        const names = artifacts.map(({ name }) => name);
        expect(names).toEqual(expect.arrayContaining(["express", "node-forge", "node"]));
        const tools = ["vitest", "fast-check", "typescript", "esbuild", "tsx", "@biomejs/biome", "postject"];
        expect(names.filter((name) => tools.includes(name))).toEqual([]);
        const notices = readFileSync(repoPath("dist/THIRD-PARTY-NOTICES.txt"), "utf8");
        const bundled = [...notices.matchAll(/^={80}\n(\S+ \d\S+)\n/gm)].map(([, title]) => title);
        const listed = artifacts.filter(({ type, name }) => type === "npm" && name !== manifest.name);
        expect(listed.map(({ name, version }) => `${name} ${version}`).sort()).toEqual(bundled.sort());
      });

      test("has an executable that completes, post-renders and is a KRM function, with no node on the PATH", async () => {
        const cwd = tempDir({
          "Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
          "templates/web.yaml": JSON.stringify(deployment("web")),
          "kustomization.yaml": "{resources: [templates/web.yaml], transformers: [function.yaml]}",
          "function.yaml": readFileSync(repoPath("examples/kustomize/defaults.yaml")),
        });
        const env = { ...offline.env, PATH, HOME: tempDir() };
        const tool = async (path, line) => run(await path, line.split(" "), { cwd, env });
        expect((await tool("node", "--version")).stderr).toContain("ENOENT");
        expect(await ok(tool(binary("kubectl"), "__complete app rend"))).toMatch(/^render\t/);
        expect(await ok(tool(binary("kubectl"), "__complete app webhook ro"))).toMatch(/^rotate\t/);
        expect(await ok(tool("kubectl-app-webhook", "--url=https://127.0.0.1 --help"))).toContain("--metrics-port");
        await ok(tool("kubectl-app", "init web --image a"));
        expect(readFileSync(join(cwd, "app.yaml"), "utf8")).toContain(`${unpacked}/schemas/workload.json`);

        await ok(tool("helm", `plugin install ${unpacked}/dist/helm-kubectl-app`));
        const template = "template . --post-renderer kubectl-app";
        const profile = "--post-renderer-args=--profile=restricted";
        for (const output of [
          tool("helm", `${template} ${profile}`),
          tool(findTool("helm"), `${template} --post-renderer-args=post-render ${profile}`),
          tool(findTool("kustomize"), "build --enable-alpha-plugins --enable-exec ."),
        ]) {
          expect(await ok(output)).toContain("runAsNonRoot: true");
        }
        expect((await tool("helm", `${template} --post-renderer-args=--profil=a`)).stderr).toContain("--profile");
      });

      test("has an executable that needs no other file, and prints what the package does", async () => {
        const alone = join(tempDir(), "kubectl-app");
        copyFileSync(join(unpacked, "kubectl-app"), alone);
        for (const line of ["version --client", "webhook install --dry-run", "--help"]) {
          const [ours, theirs] = await Promise.all(
            [alone, packaged].map((program) => ok(run(program, line.split(" "), offline))),
          );
          expect(ours).toBe(theirs);
        }
        const link = join(tempDir(), "kubectl_complete-app");
        symlinkSync(alone, link);
        expect(await ok(run(link, ["rend"], offline))).toMatch(/^render\t/);
      });

      test("has an executable that applies the shop example and installs a refresher that starts", async () => {
        const ns = await cluster.namespace({ labels: enforcing("restricted") });
        const images = "--image busybox=test.local/busybox:1 --image redis=test.local/redis:1";
        await ok(app(ns, `apply shop -f ${repoPath("examples/shop")} ${images}`));
        const url = `http://${(await ns.get(SERVICES, "web")).spec.clusterIP}:8080/`;
        expect(await until(async () => (await fetch(url, { signal: AbortSignal.timeout(1000) })).text())).toBe(
          "Shop\n",
        );
        await ok(app(ns, `refresh install ${NODE_IMAGE}`));
      });

      test("has an executable that hardens nginx", async () => {
        const ns = await cluster.namespace();
        await ns.apply(deploymentOf("nginx", "nginx", 0));
        const { spec } = load(await ok(app(ns, [...HARDEN, "deployment/nginx", ...checkFlags(["nginx"])])));
        expect(spec.images).toMatchObject([{ profile: "hardened", writable: expect.arrayContaining(["/run"]) }]);
      });
    });

    test("upgrades the last release's webhook, which status called old, and loses no admission", async () => {
      await ok(app(cluster, "webhook uninstall"));
      await cluster.client.remove(pathOf(ADMISSION_POLICY_BINDINGS, undefined, "kubectl-app-policy-fields"));
      const earlier = pluginOf(await findRelease("a94f68b"), cluster);
      await until(() => ok(earlier(`webhook install ${NODE_IMAGE}`)), { timeout: 10_000 });
      const { name } = await cluster.namespace({ labels: SERVED_NAMESPACE });
      await until(async () => isMutated(await admit(cluster, name)));
      expect(await ok(app(cluster, "webhook status"))).toMatch(
        /patch +warning .*0\.1\.0, which is older than this plugin/,
      );

      const admissions = steadyAdmissions([cluster], name);
      const failed = await app(cluster, "webhook install --node-image test.local/absent:1");
      expect([failed.code, failed.stderr]).toEqual([1, expect.stringContaining("rolled back to revision")]);
      await ok(app(cluster, "webhook install"));
      await admissions.stop();
      expect(admissions.failures).toEqual([]);
      expect(admissions.mutated).toBeGreaterThan(50);
      const { plugin, build, webhook, webhookBuild } = await versions();
      expect([webhook, webhookBuild]).toEqual([plugin, build]);
      expect(await ok(app(cluster, "webhook status"))).toMatch(/patch +ok/);
      const back = await earlier(`webhook install --reset-options ${NODE_IMAGE}`);
      expect([back.code, back.stderr]).toEqual([1, expect.stringContaining("would drop fields")]);
    });

    test("has an image that serves under --image", async () => {
      await loadImageArchive(join(release, "webhook-image.tar"));
      const image = `localhost/kubectl-app-webhook:${manifest.version}`;
      const { code, stderr } = await app(cluster, `webhook install --replicas 1 --image ${image}`);
      expect([code, stderr]).toEqual([0, expect.not.stringContaining("see --image")]);
      const bundles = await cluster.client.list(pathOf(CONFIG_MAPS, SYSTEM_NAMESPACE));
      expect(bundles.filter(({ binaryData }) => binaryData)).toEqual([]);
      const { name } = await cluster.namespace({ labels: SERVED_NAMESPACE });
      await until(async () => isMutated(await admit(cluster, name)));
      await ok(app(cluster, "webhook uninstall"));
    });
  });
}
