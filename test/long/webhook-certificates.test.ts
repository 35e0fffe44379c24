import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { connect } from "node:tls";
import { afterEach, beforeAll, expect, test } from "vitest";
import { EVENTS, pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { toPem } from "../../shared/pki/read.ts";
import { caBundleOf } from "../../shared/system/configuration.ts";
import { CONFIGURATION_PATH, SYSTEM_NAMESPACE, secretPath, TLS_SECRET } from "../../shared/system/names.ts";
import { readMaterial } from "../../shared/system/tls-secret.ts";
import { admit, isMutated, startBalancer, steadyAdmissions } from "../harness/admissions.ts";
import {
  type Access,
  type ControlPlane,
  ok,
  run,
  SERVED_NAMESPACE,
  startControlPlane,
  startReplica,
  tempDir,
  until,
} from "../harness/index.ts";

const SECRET = secretPath(TLS_SECRET);
const SHORT = ["--ca-lifetime=12s", "--cert-lifetime=10s"];
const balancer = await startBalancer();
let cluster: ControlPlane, second: Access, namespace: string;
let replicas = [];

beforeAll(async () => {
  cluster = await startControlPlane({ controllers: ["serviceaccount"] });
  second = await cluster.addApiServer();
  namespace = (await cluster.namespace({ labels: SERVED_NAMESPACE })).name;
});

async function stopReplicas() {
  await Promise.all(replicas.map((replica) => replica.stop("SIGKILL")));
  replicas = [];
}

afterEach(async () => {
  await stopReplicas();
  await cluster.client.remove(SECRET);
  await cluster.client.remove(CONFIGURATION_PATH);
});

async function startReplicas(count, args = []) {
  const each = (_, index) => startReplica(index % 2 ? second : cluster, { url: balancer.url, args });
  replicas = await Promise.all(Array.from({ length: count }, each));
  balancer.ports.splice(0, Infinity, ...replicas.map(({ port }) => port));
  await Promise.all(replicas.map((replica) => replica.ready()));
  for (const server of [cluster, second]) await until(async () => isMutated(await admit(server, namespace)));
}

const stored = async () => readMaterial(await cluster.client.get(SECRET));
const trusted = async () => caBundleOf(await cluster.client.get(CONFIGURATION_PATH));

/** The certificate that a replica presents, to a client that trusts the `caBundle`. */
async function presented({ port }) {
  const socket = connect({ host: "127.0.0.1", port, ca: toPem(await trusted()) });
  await once(socket, "secureConnect");
  const certificate = socket.getPeerX509Certificate();
  socket.destroy();
  return certificate;
}

test("replicas that start together end with one CA and one certificate", async () => {
  await startReplicas(3);
  const { bundle, chain } = await stored();
  expect(bundle).toHaveLength(1);
  expect(toPem(await trusted())).toBe(toPem(bundle));
  for (const replica of replicas) expect((await presented(replica)).toString()).toBe(chain[0].pem);
  expect(replicas.filter(({ stdout }) => stdout.includes("CACreated"))).toHaveLength(1);
});

test("a wiped caBundle comes back, with the rest of the configuration left alone", async () => {
  await startReplicas(1);
  await cluster.client.patch(CONFIGURATION_PATH, [
    { op: "remove", path: "/webhooks/0/clientConfig/caBundle" },
    { op: "replace", path: "/webhooks/0/timeoutSeconds", value: 9 },
  ]);
  await until(async () => toPem(await trusted()) === toPem((await stored()).bundle));
  expect((await cluster.client.get(CONFIGURATION_PATH)).webhooks[0].timeoutSeconds).toBe(9);
});

test("a corrupt Secret heals: from memory under running replicas, afresh without them", async () => {
  const junk = Buffer.from("junk").toString("base64");
  const corrupt = () => cluster.client.patch(SECRET, { data: { "tls.crt": junk, "ca.crt": junk, "ca.key": junk } });
  await startReplicas(1);
  const { caKey } = await stored();
  await corrupt();
  await until(async () => (await stored()).caKey === caKey);

  await stopReplicas();
  await corrupt();
  await startReplicas(1);
  expect((await stored()).caKey).toContain("PRIVATE KEY");
  expect((await stored()).caKey).not.toBe(caKey);
});

test("a Secret of a later format is served and not written", async () => {
  await startReplicas(1);
  await stopReplicas();
  const annotations = { "kubectl-app.dev/format": "2", "kubectl-app.dev/rotate": "1" };
  const { metadata } = await cluster.client.patch(SECRET, { metadata: { annotations } });
  await startReplicas(1);
  await cluster.client.patch(CONFIGURATION_PATH, [{ op: "remove", path: "/webhooks/0/clientConfig/caBundle" }]);
  await until(async () => (await trusted()).length > 0);
  expect((await cluster.client.get(SECRET)).metadata.resourceVersion).toBe(metadata.resourceVersion);
});

test("with two API servers no admission fails through turnovers, a deleted Secret and a rotation; nor after expiry", async () => {
  await startReplicas(2, SHORT);
  const admissions = steadyAdmissions([cluster, second], namespace);
  const authorities = new Set();
  await until(async () => authorities.add((await stored()).caKey).size > 3);

  await cluster.client.remove(SECRET);
  const [old] = await until(async () => (await stored()).bundle.length > 0 && trusted());
  expect(await ok(cluster.app("webhook rotate --grace 2s"))).toContain("no longer trusted");
  expect(toPem(await trusted())).not.toContain(old.pem);
  const before = admissions.mutated;
  await until(() => admissions.mutated > before + 20 || admissions.failures.length > 0);
  await admissions.stop();
  expect(admissions.failures).toEqual([]);
  for (const replica of replicas) {
    expect(await replica.metric('kubectl_app_admissions_total{result="mutated"}')).toBeGreaterThan(0);
  }
  const reasons = (await cluster.client.list(pathOf(EVENTS, SYSTEM_NAMESPACE))).map(({ reason }) => reason);
  expect(reasons).toEqual(expect.arrayContaining(["CARotated", "CARetired", "SecretRestored"]));

  await stopReplicas();
  const [{ notAfter }] = (await stored()).bundle;
  await until(() => Date.now() > notAfter);
  await startReplicas(2);
  expect(await trusted()).toHaveLength(1);
});

/** As cert-manager would make it, with EC keys. */
async function ecSecret(name) {
  const key = () =>
    generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" });
  const cwd = tempDir({
    "ca.key": key(),
    "tls.key": key(),
    "x.cnf":
      "[req]\ndistinguished_name=dn\n[dn]\n[ca]\nbasicConstraints=CA:TRUE\n[leaf]\nsubjectAltName=IP:127.0.0.1\n",
  });
  for (const line of [
    `req -config x.cnf -extensions ca -x509 -sha256 -key ca.key -subj /CN=${name} -out ca.crt`,
    "req -config x.cnf -new -key tls.key -subj /CN=leaf -out tls.csr",
    "x509 -req -sha256 -in tls.csr -CA ca.crt -CAkey ca.key -set_serial 2 -extfile x.cnf -extensions leaf -out tls.crt",
  ]) {
    await ok(run("openssl", line.split(" "), { cwd }));
  }
  const data = ["ca.crt", "tls.crt", "tls.key"].map((file) => [file, readFileSync(join(cwd, file), "base64")]);
  return { metadata: { name: "theirs" }, type: "kubernetes.io/tls", data: Object.fromEntries(data) };
}

test("a supplied Secret with EC keys is served, and so is its successor from another CA, with no failure", async () => {
  await cluster.namespace({ name: SYSTEM_NAMESPACE });
  await cluster.client.create(pathOf(SECRETS, SYSTEM_NAMESPACE), await ecSecret("first"));
  await startReplicas(2, ["--tls-secret=theirs"]);
  expect((await presented(replicas[0])).issuer).toBe("CN=first");

  const admissions = steadyAdmissions([cluster, second], namespace);
  const { metadata } = await cluster.client.replace(secretPath("theirs"), await ecSecret("second"));
  for (const replica of replicas) await until(async () => (await presented(replica)).issuer === "CN=second");
  await admissions.stop();
  expect(admissions.failures).toEqual([]);
  expect((await cluster.client.get(secretPath("theirs"))).metadata.resourceVersion).toBe(metadata.resourceVersion);
  expect(await cluster.client.get(SECRET)).toBeUndefined();
});
