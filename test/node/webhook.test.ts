import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, constants } from "node:zlib";
import { beforeAll, describe, expect, test } from "vitest";
import { OWN_OBJECTS, readDeployment } from "../../plugin/system/installation.ts";
import { CONFIG_MAPS, PODS, pathOf } from "../../shared/kube/resources.ts";
import { CONFIGURATION_PATH, SYSTEM_NAMESPACE, secretPath, TLS_SECRET } from "../../shared/system/names.ts";
import { readMaterial } from "../../shared/system/tls-secret.ts";
import { admit, isMutated, steadyAdmissions } from "../harness/admissions.ts";
import { ok, repoPath, run, sharedCluster, type TestCluster, tempDir, until } from "../harness/index.ts";
import { defaultsInsideContainers } from "./defaults.suite.ts";
import { follow } from "./guides.ts";
import { releasedFiles } from "./release.suite.ts";
import { tightenedRedis } from "./tighten.suite.ts";

// A cluster has one webhook, so every test of this tier that needs it stands in this file, one after another.

const INSTALL = "webhook install --node-image test.local/node:1";
const SECRET = secretPath(TLS_SECRET);

/** The plugin, carrying other code for the webhook. */
function nextRelease(change = (code: string) => `${code}\n// next\n`) {
  const directory = tempDir({ "package.json": '{"type": "module"}' });
  cpSync(repoPath("dist"), directory, { recursive: true });
  const file = join(directory, "kubectl-app-webhook.js");
  const code = change(readFileSync(file, "utf8"));
  writeFileSync(`${file}.br`, brotliCompressSync(code, { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } }));
  return join(directory, "kubectl-app.js");
}

releasedFiles();
defaultsInsideContainers();
tightenedRedis();

describe("the installed webhook", () => {
  let cluster: TestCluster, namespace: string;
  const own = (resource) => cluster.client.list(pathOf(resource, SYSTEM_NAMESPACE), OWN_OBJECTS);
  const system = (args) => ok(cluster.kubectl(`-n ${SYSTEM_NAMESPACE} ${args}`));
  const replicas = async () => (await own(PODS)).filter(({ metadata }) => !metadata.deletionTimestamp);

  beforeAll(async () => {
    cluster = await sharedCluster();
    namespace = (await cluster.namespace()).name;
    await ok(cluster.app(`${INSTALL} --ca-lifetime 20s --cert-lifetime 15s`));
    await ok(cluster.app(`webhook enable ${namespace}`));
    await until(async () => isMutated(await admit(cluster, namespace)));
  });

  test("installing again restarts nothing and keeps a pause, and status finds no broken link", async () => {
    const names = async () => (await replicas()).map(({ metadata }) => metadata.name);
    const before = await names();
    await ok(cluster.app("webhook pause"));
    expect(await cluster.app("webhook install")).toMatchObject({ code: 0, stderr: expect.stringContaining("paused") });
    expect(isMutated(await admit(cluster, namespace))).toBe(false);
    await ok(cluster.app("webhook resume"));
    await until(async () => isMutated(await admit(cluster, namespace)));
    expect(await names()).toEqual(before);
    expect(before).toHaveLength(2);
    expect(JSON.parse(await ok(cluster.app("webhook status -o json")))).toMatchObject({ healthy: true, paused: false });
  });

  test("no admission fails or goes unmutated through turnovers, lost replicas, an upgrade, a lost Secret and a rotation", async () => {
    const admissions = steadyAdmissions([cluster], namespace);
    const authorities = new Set();
    const seeAuthority = async () => authorities.add(readMaterial(await cluster.client.get(SECRET)).caKey).delete("");
    const turnovers = until(() => seeAuthority().then(() => authorities.size > 3), { timeout: 120_000 });

    await system(`delete pod ${(await replicas())[0].metadata.name}`);
    await system("rollout restart deployment/kubectl-app");
    await system("rollout status deployment/kubectl-app");

    const [oldBundle] = await own(CONFIG_MAPS);
    await ok(run(process.execPath, [nextRelease(), "webhook", "install"], { env: cluster.env }));
    const bundles = (await own(CONFIG_MAPS)).map(({ metadata }) => metadata.name);
    expect(bundles).toEqual([expect.not.stringContaining(oldBundle.metadata.name)]);
    for (const { spec } of await replicas()) {
      expect(spec.volumes[0].configMap.name).toBe(bundles[0]);
      expect(spec.containers[0].args).toContain("--ca-lifetime=20s");
    }

    await turnovers;
    await cluster.client.remove(SECRET);
    await until(() => cluster.client.get(SECRET));
    await ok(cluster.app("webhook rotate --grace 3s"));
    await until(async () => (await own(PODS)).length === 2);
    await admissions.stop();
    expect(admissions.failures).toEqual([]);
    expect(admissions.mutated).toBeGreaterThan(100);
    expect((await replicas()).map(({ status }) => status.containerStatuses[0].restartCount)).toEqual([0, 0]);
  });

  test("an upgrade whose replicas are ready but do not answer is rolled back", async () => {
    const silent = `import { createServer } from "node:http";
      createServer((_, response) => response.end("ok")).listen(8080);
      process.on("SIGTERM", () => process.exit());`;
    const args = [nextRelease(() => silent), "webhook", "install", "--timeout", "60s"];
    const { code, stderr } = await run(process.execPath, args, { env: cluster.env });
    expect([code, stderr]).toEqual([1, expect.stringContaining("rolled back to revision")]);
    await until(async () => isMutated(await admit(cluster, namespace)));
  });

  test("with every replica dead, status names them, pause lets pods through, and uninstall leaves nothing in the way", async () => {
    await system("scale deployment/kubectl-app --replicas 0");
    // A replica that is stopping still answers on the connections that it has.
    await until(async () => (await own(PODS)).length === 0);
    await until(() =>
      admit(cluster, namespace).then(
        () => false,
        (error) => error.message.includes("failed calling"),
      ),
    );
    expect(await cluster.app("webhook status")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("replicas (broken)"),
    });

    await ok(cluster.app("webhook pause"));
    expect(isMutated(await until(() => admit(cluster, namespace)))).toBe(false);
    expect((await cluster.app("webhook resume")).stderr).toContain("does not answer");

    await ok(cluster.app("webhook uninstall"));
    await until(() => admit(cluster, namespace));
    expect(await readDeployment(cluster.client)).toBeUndefined();
  });

  test("an install whose image cannot be pulled says so, and never puts itself in the way of pods", async () => {
    const { code, stderr } = await cluster.app("webhook install --node-image test.local/absent:1");
    expect([code, stderr]).toEqual([1, expect.stringMatching(/pull.*test\.local\/absent:1.*--node-image/s)]);
    expect(await cluster.client.get(CONFIGURATION_PATH)).toBeUndefined();
    await ok(cluster.app("webhook uninstall"));
  });
});

test("the commands do what the guide to the webhook shows", async () => {
  await follow("docs/guides/webhook.md", await (await sharedCluster()).namespace());
});
