// tsx test/released/record.ts CHECKOUT: writes recorded/ by running the built release in that directory.
import assert from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { cleanUp, freePort, offline, ok, run, start, startProxy, tempDir, until } from "../harness/index.ts";
import { APPS, clockAt, pluginOf } from "./build.ts";
import { appliedThrough, asCreated, save, storedOf } from "./recording.ts";
import { RENDERS, renderedNames } from "./renders.ts";
import { JSON_COMMANDS, shapeOf } from "./shapes.ts";
import { APPLY, APPLY_CUSTOM, deployApps, INPUT_ENV, NAMESPACE, serveRollouts, startCluster } from "./story.ts";

const checkout = resolve(process.argv[2]);
const dist = join(checkout, "dist");

const INSTALL =
  "webhook install --replicas 3 --failure-policy Ignore --node-image test.local/node:1 --image-pull-secret registry " +
  "--node-selector pool=system --toleration dedicated=system:NoSchedule --ca-lifetime 400d --cert-lifetime 30d";

async function recordInterface(): Promise<void> {
  const app = pluginOf(dist, offline);
  const flagsIn = async (line: string) =>
    [...(await ok(app(line))).matchAll(/^ +((?:-\w, )?--\S+(?: \S+)?) {2}/gm)].map(([, flag]) => flag);
  const reference = readFileSync(join(checkout, "docs/commands.md"), "utf8");
  const commands = {};
  for (const [, name] of reference.matchAll(/^\| \[([a-z ]+)\]/gm)) commands[name] = await flagsIn(`${name} --help`);
  const { bin, exports } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));
  const values = Object.keys(await import(join(dist, "index.js")));
  const types = ["Context", "Decision", "Defaulted", "LimitRange", "Namespace", "PodLike", "Policy", "PolicySpec"];
  const packaged = { bin: Object.keys(bin), exports, values, types: [...types, "Profile", "ServiceAccount"] };
  const ignored = (await ok(app("options"))).match(/(?<=^ +)--[\w-]+$/gm);
  const serverHelp = await ok(run(process.execPath, [join(dist, "kubectl-app-webhook.js"), "--help"]));
  const server = { flags: serverHelp.match(/(?<=^ +)--[\w-]+/gm) };
  save("interface", { commands, global: { flags: await flagsIn("options"), ignored }, server, package: packaged }, 2);
}

async function recordRenders(): Promise<void> {
  const directory = join(checkout, "examples");
  const files = readdirSync(directory, { recursive: true, encoding: "utf8" }).filter((file) =>
    /\.(yaml|html)$/.test(file),
  );
  const examples = Object.fromEntries(files.sort().map((file) => [file, readFileSync(join(directory, file), "utf8")]));
  save("examples", examples, 1);
  const renders = {};
  for (const args of RENDERS) renders[args] = await renderedNames(dist, tempDir(examples), args);
  save("renders", renders, 2);
}

async function recordWebhook(cluster, shapes): Promise<void> {
  const [port, metricsPort] = [await freePort(), await freePort()];
  const args = [`--url=https://127.0.0.1:${port}`, `--port=${port}`, `--metrics-port=${metricsPort}`];
  // The API server checks this certificate by the real clock, so it starts in the past and lasts a century.
  const lifetimes = ["--ca-lifetime=36500d", "--cert-lifetime=36500d"];
  const env = { ...cluster.env, ...clockAt("2025-01-01T00:00:00Z") };
  const webhook = start(process.execPath, [join(dist, "kubectl-app-webhook.js"), ...args, ...lifetimes], { env });
  await ok(pluginOf(dist, cluster)(`webhook enable ${NAMESPACE}`));
  await webhook.reaches(() => ok(pluginOf(dist, cluster)("webhook status")));
  shapes["webhook status"] = await shapeOf(pluginOf(dist, cluster), "webhook status");
  const tls = asCreated(await cluster.client.get("/api/v1/namespaces/kubectl-app-system/secrets/kubectl-app-tls"));
  await webhook.stop();

  // No replica starts here, so the install times out once it has written the Deployment.
  const proxy = await startProxy(cluster);
  await pluginOf(dist, proxy)(`${INSTALL} --timeout 20s`);
  const deployment = await until(() => appliedThrough(proxy).find(({ body }) => body.kind === "Deployment"));
  save("webhook", { tls, deployment }, 1);
}

async function recordCluster(): Promise<void> {
  const { cluster, ns } = await startCluster(dist);
  const proxy = await startProxy(ns);
  const app = pluginOf(dist, { env: { ...proxy.env, ...INPUT_ENV } }, APPS);
  await deployApps(app);
  const apps = {};
  for (const [name, apply] of Object.entries(APPLY)) {
    assert.equal(JSON.parse(await ok(app(`${apply} -o json`))).changed, false, `the release itself changes ${name}`);
    const { revisions } = JSON.parse(await ok(app(`history ${name} -o json`)));
    const history = revisions.map((revision) => ({ ...revision, by: undefined }));
    apps[name] = { history, ...(await storedOf(ns, name, appliedThrough(proxy))) };
  }
  save("apps", { time: new Date().toISOString(), ...apps }, 3);

  const shapes = {};
  for (const line of JSON_COMMANDS) shapes[line] = await shapeOf(app, line);
  await recordWebhook(cluster, shapes);
  save("shapes", shapes, 1);
}

async function recordCustom(): Promise<void> {
  const { ns } = await startCluster(dist);
  await serveRollouts(ns);
  const proxy = await startProxy(ns);
  await ok(pluginOf(dist, proxy, APPS)(APPLY_CUSTOM));
  save("custom", await storedOf(ns, "custom", appliedThrough(proxy)), 2);
}

try {
  await Promise.all([recordInterface(), recordRenders(), recordCluster(), recordCustom()]);
} finally {
  await cleanUp();
}
