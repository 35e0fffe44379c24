import { describe, expect, test } from "vitest";
import { DEPLOYMENTS, PODS, pathOf, STATEFUL_SETS } from "../../shared/kube/resources.ts";
import { admit } from "../defaults/doors.ts";
import { OPENSHIFT } from "../defaults/examples.ts";
import { plainPod } from "../harness/admissions.ts";
import { claim, withWrites } from "../harness/apps.ts";
import { ok, sharedCluster, until } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();
const minor = Number.parseInt((await cluster.client.get("/version")).minor, 10);
const apply = (ns, stdin: string, env = {}) => ns.app("apply shop -f - --no-wait", { stdin, env });

test.concurrent("a change to config rolls the pods that use it, and no others", async () => {
  const ns = await cluster.namespace();
  const input = (level: string) =>
    workload("web", `image: web:1\nconfig: {settings: {LEVEL: ${level}}}\nenvFrom: [{configMap: settings}]`) +
    workload("worker", "image: worker:1");
  await ok(apply(ns, input("info")));
  await ok(apply(ns, input("debug")));
  const generations = (await ns.list(DEPLOYMENTS)).map(({ metadata }) => [metadata.name, metadata.generation]);
  expect(Object.fromEntries(generations)).toEqual({ web: 2, worker: 1 });
});

test.concurrent("diff takes the live value for a variable that is not set, and says so", async () => {
  const ns = await cluster.namespace();
  const input = (image: string, more = "") =>
    workload(
      "web",
      `image: ${image}\nsecrets: {api: {key: {fromEnv: KEY}, ${more}}}\nenv: {KEY: {secret: api/key}}
registry: {username: me, password: {fromEnv: LOGIN}}`,
    );
  await ok(apply(ns, input("web:1"), { KEY: "hunter2", LOGIN: "hunter3" }));
  const diff = (stdin: string) => ns.app("diff shop -f -", { stdin });

  const same = await diff(input("web:1"));
  expect(same).toMatchObject({ code: 0, stdout: "" });
  expect(same.stderr).toContain("KEY is not set, so key key of Secret api is taken to keep its live value");
  expect(same.stderr).toContain("LOGIN is not set");

  const changed = await diff(input("web:2"));
  expect(changed.code).toBe(1);
  expect(changed.stdout.match(/^[-+] .*/gm)).toEqual([
    expect.stringContaining("web:1"),
    expect.stringContaining("web:2"),
  ]);

  const unknown = "needs the variable NEW, which is not set, and no live Secret api has that key";
  expect(await diff(input("web:1", "new: {fromEnv: NEW}"))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(unknown),
  });
  expect(await apply(ns, input("web:1"))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("needs the variable KEY"),
  });
});

describe.concurrent("storage", () => {
  const db = (more = "") => workload("db", `image: db:1\nstorage: {/data: 1Gi}\n${more}`);
  const mountOf = async (ns, resource = STATEFUL_SETS, name = "db") =>
    (await ns.get(resource, name)).spec.template.spec.containers[0].volumeMounts[0];

  test("that is new is mounted one level down, by all who mount it, and stays there for good", async () => {
    const ns = await cluster.namespace();
    const backup = workload("backup", "image: backup:1\nmounts: {/db: {claim: data-db-0}}");
    await ok(apply(ns, db() + backup));
    expect([await mountOf(ns), await mountOf(ns, DEPLOYMENTS, "backup")]).toMatchObject(
      Array(2).fill({ subPath: "data" }),
    );
    expect(await withWrites(ns, (proxy) => apply(proxy, db() + backup))).toMatchObject({ code: 0, writes: [] });

    await ok(apply(ns, db("security: restricted")));
    expect((await mountOf(ns)).subPath).toBe("data");
    await until(async () => (await ns.kubectl("get pvc data-db-0")).code === 0);
    await ok(ns.app("delete shop"));
    await ok(apply(ns, db("security: restricted")));
    expect((await mountOf(ns)).subPath).toBe("data");
  });

  test.for([
    ["has a claim already", "", [claim("data-db-0")], undefined],
    ["cannot be taken over by root", "security: restricted", [], undefined],
    ["is mounted as its author says", "container: {volumeMounts: [{mountPath: /data, subPath: mine}]}", [], "mine"],
  ] as const)("that %s is left as it is", async ([, spec, existing, subPath]) => {
    const ns = await cluster.namespace();
    for (const object of existing) await ns.apply(object);
    await ok(apply(ns, db(spec)));
    expect((await mountOf(ns)).subPath).toBe(subPath);
    expect((await ns.get(STATEFUL_SETS, "db")).spec.volumeClaimTemplates[0].metadata.annotations).toBeUndefined();
  });

  describe("with its data at the top", () => {
    const GROUPED = { fsGroup: 65532, fsGroupChangePolicy: "OnRootMismatch" };
    const MEMBER = { supplementalGroups: [65532] };
    const groupsOf = async (ns) => (await ns.get(STATEFUL_SETS, "db")).spec.template.spec.securityContext;

    test("has no fsGroup that would stop a root database, under any later profile", async () => {
      const ns = await cluster.namespace();
      await ns.apply(claim("data-db-0"));
      await ok(apply(ns, db()));
      expect(await groupsOf(ns)).toEqual(MEMBER);
      expect(await withWrites(ns, (proxy) => apply(proxy, db()))).toMatchObject({ code: 0, writes: [] });
      await ok(apply(ns, db("security: restricted")));
      expect(await groupsOf(ns)).toEqual(MEMBER);
    });

    test.for([
      "security: restricted",
      "security: {fsGroup: 65532}",
      "pod: {securityContext: {fsGroup: 65532}}",
      "mounts: {/key: {secret: key, mode: 0440}}",
    ])("keeps it with %s", async (spec) => {
      const ns = await cluster.namespace();
      await ns.apply(claim("data-db-0"));
      await ok(apply(ns, db(spec)));
      expect(await groupsOf(ns)).toEqual(GROUPED);
    });

    test.for([
      [0, MEMBER],
      // Before 1.33 a pod's status does not tell its user, who may then be root.
      [1001, minor >= 33 ? GROUPED : MEMBER],
    ] as const)("in a pod that runs as UID %s has %j", async ([uid, groups]) => {
      const ns = await cluster.namespace();
      await ns.apply(claim("data-db-0"));
      await ok(apply(ns, db("security: {fsGroup: 65532}")));
      const status = {
        name: "db",
        image: "db:1",
        imageID: "",
        ready: true,
        restartCount: 0,
        user: { linux: { uid, gid: 0 } },
      };
      await until(() =>
        ns.client.patch(`${pathOf(PODS, ns.name, "db-0")}/status`, { status: { containerStatuses: [status] } }),
      );
      await ok(apply(ns, db()));
      expect(await groupsOf(ns)).toEqual(groups);
    });
  });

  test.for([
    [
      "a claim",
      (namespace: string) => JSON.stringify({ ...claim("data-db-0"), metadata: { name: "data-db-0", namespace } }),
    ],
    [
      "a mount",
      (namespace: string) =>
        workload("backup", "image: backup:1\nmounts: {/db: {claim: data-db-0, subPath: mine}}").replace(
          "name: backup",
          `name: backup, namespace: ${namespace}`,
        ),
    ],
  ] as const)("takes no notice of %s of its name in another namespace", async ([, elsewhere]) => {
    const [ns, other] = await Promise.all([cluster.namespace(), cluster.namespace()]);
    await ok(apply(ns, db() + elsewhere(other.name)));
    expect((await mountOf(ns)).subPath).toBe("data");
  });

  test("is admitted where users and groups must lie in the namespace's range, as on OpenShift", async ({
    onTestFinished,
  }) => {
    const ns = await cluster.namespace({ annotations: OPENSHIFT.metadata.annotations });
    const apiVersion = "admissionregistration.k8s.io/v1";
    const metadata = { name: `ranges-${ns.name}` };
    const expression = `[object.spec.?securityContext.?fsGroup, object.spec.?securityContext.?runAsUser].all(id, id.orValue(1000000000) >= 1000000000)
      && object.spec.containers.all(c, c.?securityContext.?runAsUser.orValue(1000000000) >= 1000000000)`;
    const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];
    const validations = [{ expression, message: "not in the namespace's range" }];
    const matchResources = { namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns.name } } };
    const binding = { policyName: metadata.name, validationActions: ["Deny"], matchResources };
    await cluster.apply(
      {
        apiVersion,
        kind: "ValidatingAdmissionPolicy",
        metadata,
        spec: { matchConstraints: { resourceRules }, validations },
      },
      { apiVersion, kind: "ValidatingAdmissionPolicyBinding", metadata, spec: binding },
    );
    onTestFinished(async () => {
      await ok(cluster.kubectl(`delete validatingadmissionpolicybinding,validatingadmissionpolicy ${metadata.name}`));
    });
    const outside = plainPod();
    outside.spec.securityContext = { fsGroup: 65532 };
    await until(async () => (await admit(ns, outside)).message?.includes("namespace's range"));

    await ok(apply(ns, db("security: restricted")));
    await until(async () => (await ns.kubectl("get pod db-0")).code === 0);
  });
});
