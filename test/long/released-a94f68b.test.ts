import { beforeAll, expect, test } from "vitest";
import { field, json, names } from "../harness/apps.ts";
import { ok, type TestNamespace } from "../harness/index.ts";
import { readStored } from "../harness/state.ts";
import { APPS, clockAt, pluginOf, readRecording, THIS_BUILD } from "../released/build.ts";
import { replayApp } from "../released/replay.ts";
import { APPLY_STORE, INPUT_ENV, startPlainCluster } from "../released/story.ts";

// The recorded app goes through one life here, so the tests run in order.
const recorded = readRecording("a94f68b");
let ns: TestNamespace;
const app = (line: string) =>
  pluginOf(THIS_BUILD, { env: { ...ns.env, ...INPUT_ENV, ...clockAt(recorded.time) } }, APPS)(line);
const restarted = async () =>
  (await json(app("refresh store --dry-run -o json"))).apps[0].restarted.map(({ object }) => object.name);
const setToken = (token: string) =>
  ok(ns.kubectl(["patch", "secret/api", "-p", JSON.stringify({ stringData: { token } })]));

async function expectSameValuesAndPlaceOfData(): Promise<void> {
  const secrets = recorded.applied.map(({ body }) => body).filter(({ kind }) => kind === "Secret");
  expect(secrets).toHaveLength(4);
  for (const { metadata, data } of secrets)
    expect(JSON.parse(await field(ns, `secret/${metadata.name}`, ".data")), metadata.name).toEqual(data);
  expect(await field(ns, "statefulset/db", "..volumeMounts[?(@.mountPath=='/var/lib/postgresql/data')].subPath")).toBe(
    "data",
  );
}

beforeAll(async () => {
  ns = await startPlainCluster();
  await replayApp(ns, "store", recorded);
  await ok(ns.kubectl("wait --for=condition=Complete jobs --all --timeout=2m"));
  await ok(ns.kubectl("rollout status deployments,statefulsets --timeout=2m"));
});

test("the history has its messages and the cause of its failure, and the app is ready", async () => {
  expect((await json(app("history store -o json"))).revisions).toMatchObject(recorded.history);
  expect(await ok(app("history store 3"))).toContain("the image is broken");
  expect(await json(app("status store -o json"))).toMatchObject({ phase: "Ready" });
});

test("refresh compares with the digests that the release stored", async () => {
  expect(await restarted()).toEqual([]);
  await setToken("changed");
  expect(await restarted()).toEqual(["web"]);
  await setToken(INPUT_ENV.API_TOKEN);
});

test("an apply keeps the generated values, the place of the data, the pods' hash and the history's length", async () => {
  const hash = () => field(ns, "deployment/web", ".spec.template.metadata.annotations.kubectl-app\\.dev/inputs");
  const before = await hash();
  const { code, stderr } = await app(APPLY_STORE);
  expect([code, stderr]).toEqual([0, expect.stringContaining('this undoes "scale web to 2"')]);
  await expectSameValuesAndPlaceOfData();
  expect([before.length, await hash()]).toEqual([20, before]);
  expect((await readStored(ns, "store")).historyMax).toBe(7);
});

test("a rollback to the first revision knows of the rotation since", async () => {
  const { code, stderr } = await app("rollback store 1");
  expect([code, stderr]).toEqual([0, expect.stringContaining("secret/api keeps its present session")]);
  await expectSameValuesAndPlaceOfData();
});

test("delete runs the stored hook, and an apply takes the kept data up where it lies", async () => {
  await ok(app("delete store"));
  expect(await names(ns, "configmaps,statefulsets")).toEqual(["configmap/farewell"]);
  await ok(app(`${APPLY_STORE} --set db.security=hardened`));
  await expectSameValuesAndPlaceOfData();
});
