import { beforeAll, describe, expect, test } from "vitest";
import { admit } from "../harness/admissions.ts";
import { field, json, names, withWrites } from "../harness/apps.ts";
import { type Access, type ControlPlane, ok, serveWebhook, type TestNamespace } from "../harness/index.ts";
import { APPS, clockAt, pluginOf, readRecording, THIS_BUILD } from "../released/build.ts";
import { editInventory, replayApp, replayApply } from "../released/replay.ts";
import { JSON_COMMANDS, shapeOf } from "../released/shapes.ts";
import { APPLY, APPLY_CUSTOM, INPUT_ENV, NAMESPACE, serveRollouts, startCluster } from "../released/story.ts";

// The recorded apps go through one life here, so the tests run in order.
const recorded = readRecording("apps");
const shapes = readRecording("shapes");
let cluster: ControlPlane, ns: TestNamespace;

const pluginFor = ({ env }: Access) =>
  pluginOf(THIS_BUILD, { env: { ...env, ...INPUT_ENV, ...clockAt(recorded.time) } }, APPS);
const app = (line: string) => pluginFor(ns)(line);
const writesOf = (line: string) => withWrites(ns, (proxy) => pluginFor(proxy)(line));

async function expectGeneratedValuesKept(): Promise<void> {
  const secrets = recorded.shop.applied.map(({ body }) => body).filter(({ kind }) => kind === "Secret");
  expect(secrets).toHaveLength(5);
  for (const { metadata, data } of secrets) {
    expect(JSON.parse(await field(ns, `secret/${metadata.name}`, ".data")), metadata.name).toEqual(data);
  }
}

async function expectReleasedShape(line: string): Promise<void> {
  const shape = await shapeOf(app, line);
  expect(shapes[line].filter((key) => !shape.includes(key))).toEqual([]);
}

beforeAll(async () => {
  ({ cluster, ns } = await startCluster(THIS_BUILD));
  for (const name of Object.keys(APPLY)) await replayApp(ns, name, recorded[name]);
  await ok(ns.kubectl("wait --for=condition=Complete jobs --all --timeout=2m"));
  await ok(ns.kubectl("rollout status deployments,statefulsets --timeout=2m"));
});

describe.each(Object.keys(APPLY))("the app %s, as the release applied it,", (name) => {
  test("has its history, and is ready", async () => {
    expect((await json(app(`history ${name} -o json`))).revisions).toMatchObject(recorded[name].history);
    expect(await json(app(`status ${name} -o json`))).toMatchObject({ phase: "Ready" });
  });
});

test("an apply that would undo the release's scale edit says so", async () => {
  const { stdout, stderr } = await app("apply shop -f shop.yaml --dry-run");
  expect(stdout + stderr).toContain("scale worker to 3");
});

test("diff shows what today's templates change", async () => {
  const diff = await app(APPLY.shop.replace("apply", "diff"));
  expect([diff.code, diff.stdout]).toEqual([1, expect.stringContaining("topology.kubernetes.io/zone")]);
});

test("only an object that renders differently is written, also when the fingerprints are stale", async () => {
  await editInventory(ns, "plain", (entry) => ({ ...entry, fingerprint: entry.fingerprint && "stale" }));
  const { writes } = await writesOf(APPLY.plain);
  const applies = writes.filter((write) => write.startsWith("PATCH"));
  expect(applies).toEqual([`PATCH /apis/apps/v1/namespaces/${NAMESPACE}/deployments/site`]);
});

describe("-o json keeps the released keys and types", () => {
  test.each(JSON_COMMANDS)("%s", expectReleasedShape);
});

test("those commands have rolled today's templates out, with the same generated values and place of data", async () => {
  const keys = await field(ns, "deployment/web", ".spec.template.spec.topologySpreadConstraints[*].topologyKey");
  expect(keys).toBe("kubernetes.io/hostname topology.kubernetes.io/zone");
  await expectGeneratedValuesKept();
  const mount = await field(ns, "statefulset/db", "..volumeMounts[?(@.mountPath=='/data')]");
  expect(JSON.parse(mount)).toEqual({ name: "data", mountPath: "/data" });
});

test("a rollback to the release's first revision brings its objects back, with their generated values", async () => {
  await ok(app("rollback shop 1"));
  expect(await field(ns, "deployment/worker", ".spec.replicas")).toBe("2");
  expect(await names(ns)).toContain("deployment/mailer");
  await expectGeneratedValuesKept();
});

test("its data stays at the top of its claim, where a new root database would get a directory", async () => {
  await ok(app(`${APPLY.shop} --set db.security=baseline`));
  expect(await field(ns, "statefulset/db", "..subPath")).toBe("");
  expect(await field(ns, "statefulset/db", ".spec.template.spec.securityContext")).toBe(
    '{"supplementalGroups":[65532]}',
  );
});

test("delete keeps the release's data, and --purge leaves nothing", async () => {
  await ok(app("delete shop"));
  expect(await names(ns, "deployments,statefulsets,cronjobs,services")).toEqual([]);
  expect(await names(ns)).toEqual(expect.arrayContaining(["persistentvolumeclaim/uploads", "secret/mailer-auth"]));
  await ok(app("delete shop --purge --yes"));
  expect(await names(ns)).toEqual([]);
});

test("a custom resource that the release applied gets the defaults", async () => {
  await serveRollouts(ns);
  await replayApp(ns, "custom", readRecording("custom"));
  await ok(app(APPLY_CUSTOM));
  const container = JSON.parse(await field(ns, "rollout/canary", ".spec.template.spec.containers[0]"));
  expect(container.securityContext).toMatchObject({ allowPrivilegeEscalation: false });
  expect((await writesOf(APPLY_CUSTOM)).writes).toEqual([]);
});

describe("the release's webhook", () => {
  const { tls, deployment } = readRecording("webhook");

  test("left a TLS Secret that is served as it is, and a policy that is still in force", async () => {
    const system = await cluster.namespace({ name: tls.metadata.namespace });
    await system.apply(tls);
    const webhook = await serveWebhook(cluster, { args: ["--ca-lifetime=36500d", "--cert-lifetime=36500d"] });
    await ok(app(`webhook enable ${NAMESPACE}`));
    await webhook.reaches(async () => (await admit(ns, NAMESPACE)).spec.serviceAccountName === "workload");
    await expectReleasedShape("webhook status");
    expect(JSON.parse(await field(system, `secret/${tls.metadata.name}`, ".data"))).toEqual(tls.data);
    await webhook.stop();
  });

  test("left install options that an upgrade keeps", async () => {
    await replayApply(cluster, deployment);
    const install = cluster.startApp("webhook install --replicas 4");
    await install.reaches(async () => (await cluster.client.get(deployment.path)).spec.replicas === 4);
    await install.stop("SIGKILL");

    const upgraded = await cluster.client.get(deployment.path);
    const optionsOf = ({ metadata }) => JSON.parse(metadata.annotations["kubectl-app.dev/install-options"]);
    expect(optionsOf(upgraded)).toMatchObject({ ...optionsOf(deployment.body), format: 2, replicas: 4 });
    const { nodeSelector, imagePullSecrets, tolerations, containers } = deployment.body.spec.template.spec;
    expect(upgraded.spec.template.spec).toMatchObject({ nodeSelector, imagePullSecrets, tolerations });
    expect(upgraded.spec.template.spec.containers[0].image).toBe(containers[0].image);
  });
});
