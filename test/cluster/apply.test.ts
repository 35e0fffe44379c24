import { describe, expect, test } from "vitest";
import {
  apply,
  claim,
  configMap,
  deployment,
  field,
  json,
  manifests,
  names,
  secret,
  service,
  statefulSet,
  withWrites,
} from "../harness/apps.ts";
import { ok, sharedCluster, uniqueName, until } from "../harness/index.ts";

const cluster = await sharedCluster();

const own = async (ns) => (await names(ns)).filter((name) => !name.startsWith("secret/kubectl-app."));

describe.concurrent("applying again", () => {
  test("an unchanged app costs no write, no dry run and no revision", async () => {
    const ns = await cluster.namespace();
    const app = [configMap("a"), configMap("b"), secret("s", { key: "value" }), service("web"), deployment("web")];
    await ok(apply(ns, app));
    const again = await withWrites(ns, (proxy) => apply(proxy, app));
    expect(again.stdout).toBe("shop is unchanged: revision 1 (5 unchanged)\n");
    expect(again.requests.filter(({ method }) => method !== "GET")).toEqual([]);
    expect((await json(ns.app("history shop -o json"))).revisions).toHaveLength(1);
  });

  test("only the object that changed is written", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("a"), configMap("b")]));
    const { writes } = await withWrites(ns, (proxy) => apply(proxy, [configMap("a"), configMap("b", { key: "new" })]));
    expect(writes.filter((write) => write.includes("configmaps"))).toEqual([
      `PATCH /api/v1/namespaces/${ns.name}/configmaps/b`,
    ]);
  });

  test("drift is repaired, be it a changed field, a removed one, a lost label or a deleted object, with no revision", async () => {
    const ns = await cluster.namespace();
    const app = [
      configMap("edited"),
      configMap("emptied"),
      configMap("unlabelled"),
      configMap("deleted"),
      deployment("web", { spec: { replicas: 0 } }),
    ];
    await ok(apply(ns, app));
    await ok(ns.kubectl(["patch", "configmap/edited", "-p", '{"data":{"key":"drift"}}']));
    await ok(ns.kubectl(["patch", "configmap/emptied", "-p", '{"data":null}']));
    await ok(ns.kubectl("label configmap/unlabelled applyset.kubernetes.io/part-of-"));
    await ok(ns.kubectl("delete configmap/deleted"));
    await ok(ns.kubectl("scale deployment/web --replicas=2"));
    expect((await ns.app("diff shop -f -", { stdin: manifests(app) })).code).toBe(1);
    const outcome = await json(apply(ns, app, "--no-wait -o json"));
    expect(outcome).toMatchObject({ revision: 1, changed: true });
    expect(await field(ns, "configmap/edited", ".data.key")).toBe("value");
    expect(await field(ns, "configmap/emptied", ".data.key")).toBe("value");
    expect(await field(ns, "deployment/web", ".spec.replicas")).toBe("0");
    expect(await ns.app("diff shop -f -", { stdin: manifests(app) })).toMatchObject({ code: 0, stdout: "" });
  });

  test("a paused object is neither updated nor pruned", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("a"), configMap("b")]));
    await ok(ns.kubectl("annotate configmap a b kubectl-app.dev/paused=true"));
    const { stderr } = await apply(ns, [configMap("a", { key: "new" })]);
    expect(stderr).toContain("configmap/a left (paused)\nconfigmap/b left (paused)");
    expect(await field(ns, "configmap/a", ".data.key")).toBe("value");
    await ok(ns.kubectl("annotate configmap a b kubectl-app.dev/paused-"));
    await ok(apply(ns, [configMap("a", { key: "new" })]));
    expect(await field(ns, "configmap/a", ".data.key")).toBe("new");
    expect(await own(ns)).toEqual(["configmap/a"]);
  });
});

describe.concurrent("pruning", () => {
  test("what the app no longer has goes, but for data, which the app takes up again", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("a"), configMap("b"), claim("data")]));
    const uid = await field(ns, "pvc/data", ".metadata.uid");
    expect((await apply(ns, [configMap("a")])).stderr).toContain("persistentvolumeclaim/data kept (holds data)");
    expect(await own(ns)).toEqual(["configmap/a", "persistentvolumeclaim/data"]);
    expect((await withWrites(ns, (proxy) => apply(proxy, [configMap("a")]))).writes).toEqual([]);
    await ok(apply(ns, [claim("data")]));
    expect(await field(ns, "pvc/data", ".metadata.uid")).toBe(uid);
  });

  test("a namesake that someone else made stays, even with the app's labels", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("a"), configMap("b")]));
    await ok(ns.kubectl("replace --force -f -", { stdin: await ok(ns.kubectl("get configmap/b -o yaml")) }));
    await ok(apply(ns, [configMap("a")]));
    expect(await own(ns)).toEqual(["configmap/a", "configmap/b"]);
  });

  test("input with no objects is an error, and prunes nothing", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("a")]));
    expect((await ns.app("apply shop -f -", { stdin: "# nothing\n" })).code).toBe(2);
    expect(await own(ns)).toEqual(["configmap/a"]);
  });

  test("a workload that holds what its successor needs goes first, and apply says so", async () => {
    const ns = await cluster.namespace();
    const parts = {
      spec: { replicas: 0 },
      pod: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] },
    };
    await ok(apply(ns, [claim("data"), deployment("old", parts)]));
    const { stderr } = await apply(ns, [claim("data"), deployment("new", parts)]);
    expect(stderr).toMatch(/downtime: .* both need claim data\ndeployment\/old pruned\ndeployment\/new created/);
  });
});

describe.concurrent("ownership", () => {
  test("an object that exists takes --adopt, after which fields of kubectl apply can be removed", async () => {
    const ns = await cluster.namespace();
    const before = [
      configMap("a", { key: "value", old: "x" }),
      deployment("web", { container: { readinessProbe: { tcpSocket: { port: 80 } } } }),
    ];
    await ok(ns.kubectl("apply -f -", { stdin: manifests(before) }));
    const after = [configMap("a"), deployment("web", { container: { readinessProbe: { httpGet: { port: 80 } } } })];
    const refused = await withWrites(ns, (proxy) => apply(proxy, after));
    expect(refused).toMatchObject({ code: 1, writes: [] });
    expect(refused.stderr).toContain("configmap/a: already exists and is not part of this app; pass --adopt");
    await ok(apply(ns, after, "--no-wait --adopt"));
    expect(await field(ns, "configmap/a", ".data")).toBe('{"key":"value"}');
    expect(await field(ns, "deployment/web", "..readinessProbe")).not.toContain("tcpSocket");
    expect((await withWrites(ns, (proxy) => apply(proxy, after))).writes).toEqual([]);
  });

  test("another app's object is refused even with --adopt, until that app lets go", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("a", { key: "theirs", more: "x" })], "other --no-wait"));
    const refused = await apply(ns, [configMap("a")], "--no-wait --adopt");
    expect(refused.stderr).toContain(`configmap/a: belongs to app other in namespace ${ns.name}`);
    await ok(ns.app("delete other --orphan"));
    expect(await names(ns)).toEqual(["configmap/a"]);
    await ok(apply(ns, [configMap("a")], "--no-wait --adopt"));
    expect(await field(ns, "configmap/a", ".data")).toBe('{"key":"value"}');
  });

  test("kubectl sees the app as an ApplySet of another tool", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [configMap("a")]));
    const env = { KUBECTL_APPLYSET: "true" };
    const { stderr } = await ns.kubectl(`apply -n ${ns.name} --prune --applyset=kubectl-app.shop -f -`, {
      stdin: manifests([configMap("b")]),
      env,
    });
    expect(stderr).toContain('managed by tooling "kubectl-app"');
  });
});

describe.concurrent("the traps of server-side apply", () => {
  test("a key dropped from stringData goes", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [secret("s", { a: "1", b: "2" })]));
    await ok(apply(ns, [secret("s", { a: "1" })]));
    expect(await field(ns, "secret/s", ".data")).toBe('{"a":"MQ=="}');
  });

  test("a workload can move to Recreate or OnDelete and back", async () => {
    const ns = await cluster.namespace();
    const rolling = [deployment("web"), statefulSet("db")];
    const other = [
      deployment("web", { spec: { strategy: { type: "Recreate" } } }),
      statefulSet("db", { spec: { updateStrategy: { type: "OnDelete" } } }),
    ];
    await ok(apply(ns, rolling));
    await ok(apply(ns, other));
    expect(await field(ns, "deployment/web", ".spec.strategy")).toBe('{"type":"Recreate"}');
    expect(await field(ns, "statefulset/db", ".spec.updateStrategy")).toBe('{"type":"OnDelete"}');
    await ok(ns.app("rollback shop --no-wait"));
    expect(await field(ns, "deployment/web", ".spec.strategy.type")).toBe("RollingUpdate");
  });

  test("a dropped account goes though the API server keeps an alias, and so do the defaults of a dropped source", async () => {
    const ns = await cluster.namespace();
    const before = { serviceAccountName: "old", volumes: [{ name: "files", configMap: { name: "a" } }] };
    const after = [deployment("web", { pod: { volumes: [{ name: "files", emptyDir: {} }] } }), service("web")];
    await ok(apply(ns, [deployment("web", { pod: before }), service("web", { type: "NodePort" })]));
    await ok(apply(ns, after));
    const pod = JSON.parse(await field(ns, "deployment/web", ".spec.template.spec"));
    expect([pod.serviceAccountName, pod.serviceAccount]).toEqual([undefined, undefined]);
    expect(pod.volumes).toEqual([{ name: "files", emptyDir: {} }]);
    expect(await field(ns, "service/web", ".spec.type")).toBe("ClusterIP");
    expect((await withWrites(ns, (proxy) => apply(proxy, after))).writes).toEqual([]);
  });

  const autoscaler = {
    apiVersion: "autoscaling/v2",
    kind: "HorizontalPodAutoscaler",
    metadata: { name: "web" },
    spec: { scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" }, maxReplicas: 9 },
  };

  test("replicas pass to an autoscaler as they are, stay its own through applies and rollbacks, and come back", async () => {
    const ns = await cluster.namespace();
    const replicas = () => field(ns, "deployment/web", ".spec.replicas");
    await ok(apply(ns, [deployment("web", { spec: { replicas: 3 } })]));
    await ok(apply(ns, [deployment("web"), autoscaler]));
    expect(await replicas()).toBe("3");
    await ok(ns.kubectl("scale deployment/web --replicas=5"));
    await ok(apply(ns, [deployment("web", { spec: { replicas: 2 }, container: { image: "v2" } }), autoscaler]));
    await ok(ns.app("rollback shop --no-wait"));
    expect(await replicas()).toBe("5");
    expect((await ns.app("scale shop --replicas 2")).stderr).toContain("an autoscaler decides");
    await ok(apply(ns, [deployment("web", { spec: { replicas: 3 } })]));
    expect(await replicas()).toBe("3");
  });

  test("an autoscaler that the app drops goes before replicas are set, or it would overrule them", async () => {
    const ns = await cluster.namespace();
    const scaleTargetRef = { apiVersion: "apps/v1", kind: "Deployment", name: "web" };
    const spec = { scaleTargetRef, minReplicas: 3, maxReplicas: 4 };
    await ok(
      apply(ns, [
        deployment("web"),
        { apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", metadata: { name: "web" }, spec },
      ]),
    );
    const { stderr } = await apply(ns, [deployment("web", { spec: { replicas: 2 } })]);
    expect(stderr).toMatch(/horizontalpodautoscaler\/web pruned\ndeployment\/web updated/);
  });

  test("a variable that is set twice has its last value, unless the first is read", async () => {
    const ns = await cluster.namespace();
    const twice = (value) =>
      deployment("web", {
        container: {
          env: [
            { name: "A", value: "1" },
            { name: "A", value },
          ],
        },
      });
    await ok(apply(ns, [twice("2")]));
    expect(await field(ns, "deployment/web", ".spec.template.spec.containers[0].env[*].value")).toBe("2");
    expect((await apply(ns, [twice("$(A)2")])).stderr).toContain("duplicate entries");
  });

  test("apply says when changed pods will not be tried", async () => {
    const ns = await cluster.namespace();
    const app = (image) => [
      deployment("web", { container: { image }, spec: { paused: true } }),
      statefulSet("db", { container: { image }, spec: { updateStrategy: { type: "OnDelete" } } }),
    ];
    await ok(apply(ns, app("a")));
    expect((await apply(ns, app("b"))).stderr).toMatch(
      /web is paused, so its pods do not change.*db has the strategy OnDelete/s,
    );
  });

  test("an autoscaler outside the app is not undone either", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [deployment("web", { spec: { replicas: 1 } })]));
    await ns.apply(autoscaler);
    await ok(ns.kubectl("scale deployment/web --replicas=4"));
    await ok(apply(ns, [deployment("web", { spec: { replicas: 1 }, container: { image: "v2" } })]));
    expect(await field(ns, "deployment/web", ".spec.replicas")).toBe("4");
  });

  test("TCP and UDP share a port number, and a changed numeric targetPort is called downtime", async () => {
    const ns = await cluster.namespace();
    const dns = (targetPort) =>
      service("dns", {
        ports: ["TCP", "UDP"].map((protocol) => ({ name: protocol.toLowerCase(), port: 53, protocol, targetPort })),
      });
    await ok(apply(ns, [dns(53)]));
    expect((await apply(ns, [dns(5353)])).stderr).toContain(
      "downtime: service/dns moves its targetPort from 53 to 5353",
    );
    expect(await field(ns, "service/dns", ".spec.ports[*].targetPort")).toBe("5353 5353");
  });
});

describe.concurrent("namespaces", () => {
  test("a missing one is an error, all new to diff, and made by --create-namespace", async () => {
    const name = uniqueName();
    const app = [configMap("a"), deployment("web")];
    expect((await apply(cluster, app, `-n ${name} --no-wait`)).stderr).toBe(
      `error: namespace ${name} does not exist; pass --create-namespace to make it\n`,
    );
    const diff = await cluster.app(`diff shop -n ${name} -f -`, { stdin: manifests(app) });
    expect(diff.code).toBe(1);
    expect(diff.stdout).toContain("+++ deployment/web (to create)");
    await ok(apply(cluster, app, `-n ${name} --no-wait --create-namespace`));
    await until(async () => (await ok(cluster.kubectl(`get pods -n ${name} -o name`))).includes("pod/web-"));
  });

  test("an input that names another one gets a warning, unless -n chose the app's", async () => {
    const ns = await cluster.namespace();
    const app = [{ ...configMap("a"), metadata: { name: "a", namespace: "default" } }];
    expect((await apply(ns, app, "--dry-run")).stderr).toContain(`the app and its history are in ${ns.name}`);
    expect((await apply(ns, app, `--dry-run -n ${ns.name}`)).stderr).toBe("");
  });

  test("an invalid object stops even the namespace from being made", async () => {
    const name = uniqueName();
    const result = await withWrites(cluster, (proxy) =>
      apply(proxy, [service("web", { ports: [{ port: 70000 }] })], `-n ${name} --create-namespace`),
    );
    expect(result).toMatchObject({ code: 1, writes: [] });
    expect(result.stderr).toContain("must be between 1 and 65535");
  });
});
