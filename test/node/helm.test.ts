import { createInterface } from "node:readline";
import { expect, test } from "vitest";
import { holds } from "../../shared/kube/conditions.ts";
import { configMap, deployment, field, job, names, service, shell } from "../harness/apps.ts";
import { annotated, chartOf, hook, pipeChart } from "../harness/charts.ts";
import { ok, onCleanUp, sharedCluster, until } from "../harness/index.ts";
import { answersDuring } from "../harness/requests.ts";

const cluster = await sharedCluster();
const task = (name, script = "true") => job(name, { container: shell(script), spec: { backoffLimit: 0 } });
const pod = (name) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name },
  spec: task(name, "sleep 2").spec.template.spec,
});

const chart = chartOf([
  configMap("settings", { version: "v{{ .Values.version }}" }),
  annotated(configMap("licence"), { "helm.sh/resource-policy": "keep" }),
  hook(configMap("z-input"), "pre-install,pre-upgrade", -1, "before-hook-creation,hook-succeeded"),
  hook(
    task("migrate", "exit {{ .Values.exit | default 0 }}"),
    "pre-install, pre-upgrade",
    0,
    "before-hook-creation,hook-failed",
  ),
  hook(pod("seed"), "post-install", 9),
  hook(task("announce"), "post-install,post-upgrade", 10, "hook-succeeded"),
  hook(task("undo"), "pre-rollback"),
  hook(configMap("undone"), "post-rollback"),
  hook(task("backup"), "pre-delete", 0, "hook-succeeded"),
  hook(configMap("farewell"), "post-delete"),
  hook(pod("check"), "test"),
]);

/** Every event from now on. A busy API server may end a watch, so the next one starts where that one ended. */
async function follow({ client }, path, onEvent) {
  const stop = new AbortController();
  onCleanUp(() => stop.abort());
  let { resourceVersion } = (await client.get(path)).metadata;
  async function watch() {
    const input = await client.stream({ path, query: { watch: true, resourceVersion }, signal: stop.signal });
    for await (const line of createInterface({ input })) {
      const event = JSON.parse(line);
      if (event.type === "ERROR") return console.error(`the watch of ${path} ended: ${event.object.message}`);
      resourceVersion = event.object.metadata.resourceVersion;
      onEvent(event);
    }
  }
  void until(
    () =>
      watch().then(
        () => false,
        () => stop.signal.aborted,
      ),
    { timeout: 600_000 },
  );
}

/** Returns a function that lists what has happened to the chart's objects since its last call, in etcd's order. */
async function record(ns) {
  const seen = new Map();
  for (const path of ["api/v1/NS/configmaps", "api/v1/NS/pods", "apis/batch/v1/NS/jobs"]) {
    await follow(ns, `/${path.replace("NS", `namespaces/${ns.name}`)}`, ({ type, object }) => {
      const { name, uid, ownerReferences, resourceVersion } = object.metadata;
      const hasEnded = holds(object, "Complete") || object.status?.phase === "Succeeded";
      const what = { ADDED: "created", DELETED: "deleted" }[type] ?? (hasEnded ? "ended" : undefined);
      const text = [name, type === "DELETED" ? what : (object.data?.version ?? what)].join(" ");
      if (ownerReferences || name === "kube-root-ca.crt" || text.endsWith(" ")) return;
      const id = `${uid} ${text}`;
      if (seen.get(uid)?.at(-1).id !== id)
        seen.set(uid, [...(seen.get(uid) ?? []), { id, text, at: +resourceVersion }]);
    });
  }
  let from = 0;
  return async () => {
    // Each watch delivers in order, so once all three have shown a marker, they have shown all before it.
    const never = { ...pod("marker"), spec: { ...pod("marker").spec, schedulingGates: [{ name: "never" }] } };
    const markers = [configMap("marker"), never, job("marker", { spec: { suspend: true } })];
    await ns.apply(...markers);
    await ok(ns.kubectl("delete configmap/marker pod/marker job/marker"));
    const since = () =>
      [...seen.values()]
        .flat()
        .filter(({ at }) => at > from)
        .sort((a, b) => a.at - b.at);
    await until(() => since().filter(({ text }) => text === "marker deleted").length === 3);
    const events = since();
    from = events.at(-1).at;
    return events.map(({ text }) => text).filter((text) => !/^(marker|licence created)/.test(text));
  };
}

async function story(steps) {
  const ns = await cluster.namespace();
  const flush = await record(ns);
  const log = [];
  for (const step of steps) log.push({ isOk: (await step(ns)).code === 0, events: await flush() });
  return { log, left: await names(ns, "configmaps,jobs") };
}

test.concurrent("a chart's hooks run under apply, rollback and delete as they do under Helm", async () => {
  const values = ["--set version=1", "--set version=2", "--set version=3,exit=1"];
  const [helm, ours] = await Promise.all([
    story([
      ...values.map((set) => (ns) => ns.helm(`upgrade --install shop ${chart} ${set}`)),
      (ns) => ns.helm("rollback shop 1"),
      (ns) => ns.helm("uninstall shop"),
    ]),
    story([
      ...values.map((set) => (ns) => pipeChart(ns, chart, "apply shop", set)),
      (ns) => ns.app("rollback shop 1"),
      (ns) => ns.app("delete shop"),
    ]),
  ]);
  expect(ours).toEqual(helm);
  expect(ours.log.map(({ isOk }) => isOk)).toEqual([true, true, false, true, true]);
  expect(ours.log[0].events).toEqual([
    ...["z-input created", "migrate created", "migrate ended", "z-input deleted", "settings v1"],
    ...["seed created", "seed ended", "announce created", "announce ended", "announce deleted"],
  ]);
  expect(ours.left).toEqual(["configmap/farewell", "configmap/licence", "configmap/undone", "job/undo"]);
});

test.concurrent.for([
  ["off, restarts no pod", { "kubectl-app.dev/skip": "true" }, true],
  ["on, loses no request", {}, false],
])("adopting a running release with the defaults %s", async ([, annotations, keepsPods]) => {
  const ns = await cluster.namespace();
  const container = {
    ...shell("echo ok >/tmp/index.html; exec httpd -f -p 8080 -h /tmp"),
    readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 },
  };
  // As PID 1 the server ignores SIGTERM, so it serves on while the Service lets go of it.
  const web = deployment("web", { spec: { replicas: 2 }, pod: { terminationGracePeriodSeconds: 20 }, container });
  web.spec.template.metadata.annotations = annotations;
  const running = chartOf([web, service("web")]);
  await ok(ns.helm(`install shop ${running} --wait`));
  const url = `http://${await field(ns, "service/web", ".spec.clusterIP")}:8080/`;
  const ask = () => fetch(url, { signal: AbortSignal.timeout(10_000) }).then((response) => response.text(), String);
  await until(async () => (await ask()) === "ok\n");
  const pods = await names(ns, "pods");

  const adopting = pipeChart(ns, running, "apply shop --adopt");
  const answers = await answersDuring(adopting, ask, { interval: 20, timeout: 200_000 });
  expect(await adopting).toMatchObject({ code: 0 });
  expect([...new Set(answers)]).toEqual(["ok\n"]);
  expect((await names(ns, "pods")).every((name) => pods.includes(name))).toBe(keepsPods);
  expect(await ok(ns.helm("list --short"))).toBe("");
});
