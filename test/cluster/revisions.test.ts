import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { CONFIG_MAPS } from "../../shared/kube/resources.ts";
import {
  apply,
  claim,
  configMap,
  deployment,
  field,
  job,
  json,
  manifests,
  names,
  statefulSet,
  withWrites,
} from "../harness/apps.ts";
import { ok, sharedCluster, until } from "../harness/index.ts";
import { readStored } from "../harness/state.ts";

const cluster = await sharedCluster();
const history = async (ns) =>
  (await json(ns.app("history shop -o json"))).revisions.map(
    ({ revision, status, current }) => `${revision} ${status}${current ? " *" : ""}`,
  );
const version = (key, replicas = 0) => [configMap("a", { key }), deployment("web", { spec: { replicas } })];
// No pod runs here, so one replica never comes up. The Job's deadline ends the wait.
const failing = (key) => [...version(key), job(`job-${key}`, { spec: { activeDeadlineSeconds: 1 } })];

describe.concurrent("rollback", () => {
  test("a failed apply returns to the last good revision, config included, and leaves its Job to be looked at", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("1"), ""));
    const { code, stderr } = await apply(ns, [...failing("2"), configMap("new")], "");
    expect(code).toBe(1);
    expect(stderr).toContain("job/job-2 did not come up");
    expect(stderr).toContain("rolled back to revision 1, which is ready\n");
    expect(await field(ns, "configmap/a", ".data.key")).toBe("1");
    expect(await names(ns, "configmaps,jobs")).toEqual(["configmap/a", "job/job-2"]);
    expect(await history(ns)).toEqual(["1 deployed *", "2 failed"]);
    expect(await json(ns.app("status shop -o json"))).toMatchObject({ phase: "Ready", revision: 1 });
    await ok(apply(ns, version("1")));
    expect(await names(ns, "jobs")).toEqual([]);
  });

  test("a failed Job runs anew once it is fixed, though its template is immutable", async () => {
    const ns = await cluster.namespace();
    expect((await apply(ns, [job("once", { spec: { activeDeadlineSeconds: 1 } })], "")).code).toBe(1);
    expect(await ok(apply(ns, [job("once", { container: { image: "mended" } })]))).toContain("1 recreated");
  });

  test("it deletes what the failed apply made, even if the good revision is not up, and never what it adopted", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("1", 1)));
    await ns.apply(configMap("adopted"));
    const { stderr } = await apply(
      ns,
      [...version("2", 1), configMap("adopted"), configMap("new")],
      "--adopt --timeout 1s",
    );
    expect(stderr).toContain("rolled back to revision 1, which is not ready either");
    expect(await names(ns, "configmaps")).toEqual(["configmap/a", "configmap/adopted"]);
    await ok(apply(ns, version("1", 1)));
    expect(await names(ns, "configmaps")).toEqual(["configmap/a", "configmap/adopted"]);
  });

  test("the same apply with waiting rolls back what --no-wait left broken, and spares what that adopted", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("1"), ""));
    await ns.apply(configMap("adopted"));
    const next = [...version("2", 1), configMap("adopted")];
    await ok(apply(ns, next, "--adopt --no-wait"));
    const { code, stderr } = await apply(ns, next, "--timeout 3s");
    expect([code, stderr]).toEqual([1, expect.stringContaining("rolled back to revision 1")]);
    expect(await field(ns, "configmaps", "..data.key")).toBe("1 value");
    expect(await history(ns)).toEqual(["1 deployed *", "2 failed"]);
  });

  test("the same apply with waiting verifies what --no-wait applied, once", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("1"), ""));
    await ok(apply(ns, version("2")));
    expect(await ok(apply(ns, version("2"), ""))).toContain("is unchanged and ready");
    expect((await withWrites(ns, (proxy) => apply(proxy, version("2"), ""))).writes).toEqual([]);
    expect((await readStored(ns)).revisions.map(({ verified }) => verified)).toEqual([true, true]);
  });

  test("a failed first apply stays, marked failed", async () => {
    const ns = await cluster.namespace();
    const { code, stderr } = await apply(ns, version("1", 1), "--timeout 1s");
    expect(code).toBe(1);
    expect(stderr).toContain("timed out waiting for deployment/web");
    expect(stderr).toContain("revision 1 stays in place");
    expect(await history(ns)).toEqual(["1 failed *"]);
    expect(await ok(ns.app("list"))).toMatch(/shop +Degraded +0\/1 +1 /);
  });

  test("by default it skips failed revisions, runs no job and leaves claims alone", async () => {
    const ns = await cluster.namespace();
    const labelled = (value) => ({ ...claim("data"), metadata: { name: "data", labels: { value } } });
    await ok(apply(ns, [...version("1"), labelled("1"), job("once")]));
    await apply(ns, failing("2"), "--no-rollback");
    await ok(apply(ns, [...version("3"), labelled("3")]));
    await ok(ns.app("rollback shop"));
    expect(await field(ns, "configmap/a", ".data.key")).toBe("1");
    expect(await field(ns, "pvc/data", ".metadata.labels.value")).toBe("3");
    expect(await names(ns, "jobs")).toEqual([]);
    expect(await history(ns)).toEqual(["1 deployed", "2 failed", "3 deployed", "4 deployed *"]);
    expect((await ns.app("rollback shop 9")).stderr).toContain("shop has no revision 9; it has 1, 2, 3, 4");
  });

  test("the history holds ten revisions, and always the last good one", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("1")));
    for (let key = 2; key <= 12; key++) await apply(ns, version(`${key}`, 1), "--no-rollback --timeout 1ms");
    expect((await history(ns)).map((line) => Number.parseInt(line, 10))).toEqual([1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
    expect(await names(ns, "secrets")).toHaveLength(12);
    await ok(ns.app("rollback shop --no-wait"));
    expect(await field(ns, "configmap/a", ".data.key")).toBe("1");
  });

  test("an app of 3 MiB that does not compress applies and rolls back", async () => {
    const ns = await cluster.namespace();
    const large = () =>
      ["a", "b", "c", "d"].map((name) => ({
        ...configMap(name, {}),
        binaryData: { blob: randomBytes(800 * 1024).toString("base64") },
      }));
    const first = large();
    await ok(apply(ns, first));
    await ok(apply(ns, large()));
    await ok(ns.app("rollback shop"));
    for (const { metadata, binaryData } of first)
      expect((await ns.get(CONFIG_MAPS, metadata.name)).binaryData.blob === binaryData.blob).toBe(true);
  });
});

describe.concurrent("quick changes", () => {
  test("scale is a revision, and the next apply says that it undoes it, unless the input agrees", async () => {
    const ns = await cluster.namespace();
    const app = (replicas) => [deployment("web", { spec: { replicas } }), statefulSet("db")];
    await ok(apply(ns, app(1)));
    expect(await ns.app("scale shop --replicas 3")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("shop/web, shop/db"),
    });
    expect((await ns.app("scale shop/wbe --replicas 3")).stderr).toContain('did you mean "web"?');
    await ok(ns.app("scale shop/web --replicas 3 --no-wait"));
    expect(await field(ns, "deployment/web", ".spec.replicas")).toBe("3");
    expect((await apply(ns, app(3), "--dry-run")).stderr).not.toContain("undoes");
    expect((await apply(ns, app(1))).stderr).toContain('this undoes "scale web to 3"');
    await ok(ns.app("scale shop --replicas 0"));
    expect(await field(ns, "statefulset/db", ".spec.replicas")).toBe("0");
    expect(await history(ns)).toHaveLength(4);
  });

  test("a later kubectl rollout restart is not undone, and does not stop the next restart", async () => {
    const ns = await cluster.namespace();
    const restartedAt = () => field(ns, "deployment/web", ".spec.template.metadata.annotations");
    await ok(apply(ns, version("1")));
    await ok(ns.app("restart shop"));
    // kubectl writes whole seconds.
    const nextSecond = Math.ceil(Date.now() / 1000) * 1000;
    await until(() => Date.now() > nextSecond);
    await ok(ns.kubectl("rollout restart deployment/web"));
    const byKubectl = await restartedAt();
    expect(await ok(apply(ns, version("1")))).toContain("is unchanged");
    expect(await restartedAt()).toBe(byKubectl);
    await ok(ns.app("restart shop"));
    expect(await restartedAt()).not.toBe(byKubectl);
  });

  test("restart replaces the pods once: the next apply does not do so again", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("1")));
    await ok(ns.app("restart shop"));
    expect(await field(ns, "deployment/web", ".spec.template.metadata.annotations")).toContain("restartedAt");
    expect((await withWrites(ns, (proxy) => apply(proxy, version("1")))).writes).toEqual([]);
  });
});

describe.concurrent("delete", () => {
  const db = statefulSet("db", {
    spec: {
      persistentVolumeClaimRetentionPolicy: { whenDeleted: "Delete" },
      volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim("").spec }],
    },
  });

  test("keeps every claim, whatever its StatefulSet says, until --purge, and touches no other app", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("theirs")], "other --no-wait"));
    const others = await names(ns);
    await ok(apply(ns, [configMap("a"), claim("files"), db]));
    await until(() => field(ns, "pvc/data-db-0", ".metadata.ownerReferences"));
    expect(await ok(ns.app("delete shop --dry-run"))).toContain("configmap/a deleted (dry run)");
    expect(await ok(ns.app("delete shop"))).toContain("--purge");
    expect(await field(ns, "pvc/data-db-0", ".metadata.deletionTimestamp")).toBe("");
    expect(await names(ns, "pvc,pods,statefulsets")).toEqual([
      "persistentvolumeclaim/data-db-0",
      "persistentvolumeclaim/files",
    ]);
    expect((await json(ns.app("list -o json"))).apps.map(({ app }) => app)).toEqual(["other"]);
    await ok(ns.app("delete shop --purge"));
    expect(await names(ns)).toEqual(others);
    expect((await ns.app("delete shop")).code).toBe(1);
    expect((await ns.app("delete shop --ignore-not-found")).code).toBe(0);
  });

  test("scaling down says so beforehand if the StatefulSet's own policy will delete claims", async () => {
    const ns = await cluster.namespace();
    await ok(
      apply(ns, [{ ...db, spec: { ...db.spec, persistentVolumeClaimRetentionPolicy: { whenScaled: "Delete" } } }]),
    );
    expect((await ns.app("scale shop --replicas 0 --dry-run")).stderr).toContain(
      "the claims of the pods that go are deleted",
    );
    expect((await ns.app("scale shop --replicas 2 --dry-run")).stderr).toBe("");
  });

  test("--purge spares a namespace that another app lives in", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [{ apiVersion: "v1", kind: "Namespace", metadata: { name: ns.name } }], "--adopt"));
    await ok(apply(ns, [configMap("theirs")], "other --no-wait"));
    expect((await ns.app("delete shop --purge")).stderr).toContain(
      `namespace/${ns.name} kept (app other in ${ns.name} has objects in it)`,
    );
    expect(await field(ns, `namespace/${ns.name}`, ".status.phase")).toBe("Active");
  });
});

describe.concurrent("stored state", () => {
  const packed = (value) => gzipSync(JSON.stringify(value)).toString("base64");
  const stored = (name, type, data, format = "1") => ({
    apiVersion: "v1",
    kind: "Secret",
    type: `kubectl-app.dev/${type}`,
    metadata: {
      name,
      labels: { [`kubectl-app.dev/${type}-of`]: "shop" },
      annotations: { "kubectl-app.dev/format": format },
    },
    data,
  });

  // Users have this in their clusters: it must go on opening, whatever becomes of the code that wrote it.
  test("format 1 opens", async () => {
    const ns = await cluster.namespace();
    const revision = {
      status: "deployed",
      time: "2026-01-01T00:00:00.000Z",
      by: "ci",
      description: "apply",
      parts: 1,
      restarts: {},
      edits: [],
      migrations: [],
    };
    const state = {
      salt: "00",
      current: 2,
      revisions: [1, 2].map((number) => ({ ...revision, number, digest: `d${number}` })),
      inventory: [],
    };
    await ns.apply(
      stored("kubectl-app.shop", "state", { state: packed(state) }),
      stored("kubectl-app.shop.v1.1", "revision", { objects: packed([configMap("a")]) }),
    );
    await ok(ns.app("rollback shop"));
    expect(await field(ns, "configmap/a", ".data.key")).toBe("value");
    expect(await history(ns)).toEqual(["1 deployed", "2 deployed", "3 deployed *"]);
  });

  test.for([
    ["a later format", "2", "upgrade the plugin"],
    ["a damaged one", "1", "is damaged"],
  ])("%s is refused, and left as it is", async ([, format, expected]) => {
    const ns = await cluster.namespace();
    await ns.apply(stored("kubectl-app.shop", "state", { state: "AAAA" }, format));
    const result = await withWrites(ns, (proxy) =>
      proxy.app("apply shop -f -", { stdin: manifests([configMap("a")]) }),
    );
    expect(result).toMatchObject({ code: 1, writes: [], stderr: expect.stringContaining(expected) });
    await ok(apply(ns, [configMap("b")], "other"));
    expect(await ns.app("list")).toMatchObject({
      stdout: expect.stringContaining("other"),
      stderr: expect.stringContaining(expected),
    });
  });
});

test.concurrent("a user with only the edit role can do all of it, and is told of an object beyond it", async () => {
  const ns = await cluster.namespace();
  const user = await ns.user({ role: "edit" });
  await ok(apply(user, version("1"), ""));
  expect((await apply(user, failing("2"), "")).stderr).toContain("rolled back to revision 1");
  await ok(apply(user, [...version("3"), claim("data")]));
  for (const command of [
    "list",
    "status shop",
    "logs shop",
    "history shop",
    "restart shop --no-wait",
    "scale shop --replicas 0 --no-wait",
    "rollback shop 1",
  ]) {
    await ok(user.app(command));
  }
  const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", metadata: { name: "a" } };
  const refused = await withWrites(user, (proxy) => apply(proxy, [...version("4"), role]));
  expect(refused).toMatchObject({ code: 1, writes: [], stderr: expect.stringMatching(/role\/a: .*forbidden/) });
  await ok(user.app("delete shop --purge"));
  expect(await names(ns)).toEqual([]);
});
