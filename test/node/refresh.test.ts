import { expect, test } from "vitest";
import { EVENTS, SECRETS } from "../../shared/kube/resources.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { field, secret } from "../harness/apps.ts";
import { enforcing, ok, sharedCluster, until } from "../harness/index.ts";
import { answersDuring } from "../harness/requests.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();
const image = "test.local/node:1";

const TLS = `const [cert, key, ca] = ["tls.crt", "tls.key", "ca.crt"].map((name) => require("fs").readFileSync("/tls/" + name));
  process.on("SIGTERM", () => process.exit());`;
const BACK = `${TLS}
  if (process.env.WORD === "bad") throw new Error("WORD is bad");
  require("https").createServer({ cert, key, ca, requestCert: true }, (_, response) => response.end("ok")).listen(8443);`;
const FRONT = `${TLS}
  require("http").createServer((_, response) => {
    response.setHeader("connection", "close");
    require("https").get("https://back:8443/", { cert, key, ca, agent: false }, (answer) => answer.pipe(response))
      .on("error", (error) => response.end(String(error)));
  }).listen(8080);`;

function app(certificate: object): string {
  const env = { WORD: { secret: "outside/word" } };
  const common = { image, security: { profile: "restricted" }, certificate: { path: "/tls", ...certificate } };
  return (
    workload("back", { ...common, env, ports: { https: 8443 }, command: ["node", "-e", BACK] }) +
    workload("front", { ...common, ports: { http: 8080 }, command: ["node", "-e", FRONT] })
  );
}

/** Installs the refresher and the app. `answersUntil` sends steady requests, and returns the distinct answers. */
async function setUp(certificate: object) {
  const ns = await cluster.namespace({ labels: enforcing("restricted") });
  await ns.apply(secret("outside", { word: "good" }));
  await ok((await ns.user({ role: "admin" })).app(`refresh install --node-image ${image}`));
  await ok(ns.app("apply shop -f -", { stdin: app(certificate) }));
  const url = `http://${await field(ns, "service/front", ".spec.clusterIP")}:8080/`;
  const ask = () => fetch(url, { signal: AbortSignal.timeout(20_000) }).then((response) => response.text(), String);
  await until(async () => (await ask()) === "ok");

  async function answersUntil(work: Promise<unknown>): Promise<string[]> {
    return [...new Set(await answersDuring(work, ask, { interval: 100, timeout: 560_000 }))];
  }
  return { ns, answersUntil };
}

test.concurrent("mutual TLS loses no request through renewals, a change of CA and a killed refresher", async () => {
  // A renewal has the last third of a lifetime for its rollouts, which are slow on a busy node.
  const { ns, answersUntil } = await setUp({ lifetime: "180s", caLifetime: "240s" });
  const [keys, authorities] = [new Set(), new Set()];
  async function seen(count: number) {
    keys.add(textOf(await ns.get(SECRETS, "back-certificate"), "tls.key"));
    authorities.add(textOf(await ns.get(SECRETS, "shop-ca"), "tls.key"));
    return keys.size >= count;
  }
  async function story() {
    await ok(ns.kubectl("delete pod -l app.kubernetes.io/name=kubectl-app-refresh --grace-period=0 --force"));
    await until(() => seen(4), { interval: 1000, timeout: 480_000 });
    await ok(ns.app("status shop --wait"));
  }
  expect(await answersUntil(story())).toEqual(["ok"]);
  expect(authorities.size).toBeGreaterThan(1);
  await ok(ns.app("refresh uninstall"));
}, 600_000);

test.concurrent("a bad value from outside leaves the old pods serving, and an Event names the cause", async () => {
  const { ns, answersUntil } = await setUp({});
  const events = async (reason) =>
    (await ns.list(EVENTS)).filter((event) => event.reason === reason).map(({ message }) => message);
  async function story() {
    await ns.apply(secret("outside", { word: "bad" }));
    await until(async () => (await events("RefreshFailed")).length > 0, { interval: 1000, timeout: 200_000 });
    await ns.apply(secret("outside", { word: "better" }));
    await until(async () => (await events("Refreshed")).length > 1, { interval: 1000 });
    await ok(ns.app("status shop --wait"));
  }
  expect(await answersUntil(story())).toEqual(["ok"]);
  expect(await events("RefreshFailed")).toEqual([
    expect.stringMatching(/deployment\/back did not come up: .* exited with code 1/),
  ]);
  expect(await events("Refreshed")).toEqual(Array(2).fill("deployment/back restarted, since secret/outside changed"));
  await ok(ns.app("delete shop --no-wait"));
});
