import { describe, expect, test } from "vitest";
import { PODS, pathOf } from "../../shared/kube/resources.ts";
import { apply, configMap, cronJob, field, json, names, statefulSet } from "../harness/apps.ts";
import { ok, sharedCluster, until } from "../harness/index.ts";

const cluster = await sharedCluster();
const setStatus = (ns, { metadata }, status) =>
  ns.client.patch(`${pathOf(PODS, ns.name, metadata.name)}/status`, { status });
const firstPod = (ns) => until(async () => (await ns.list(PODS))[0]);
const containerIn = (state, more = {}) => ({
  containerStatuses: [{ name: "main", image: "a", imageID: "", ready: false, restartCount: 0, state, ...more }],
});
const waiting = (reason, message = "") => containerIn({ waiting: { reason, message } });
const lacking = (name) => waiting("CreateContainerConfigError", `configmap "${name}" not found`);

describe.concurrent("an apply that changes a CronJob's template", () => {
  test.for([
    [
      "leaves",
      "waits for a node",
      { conditions: [{ type: "PodScheduled", status: "False", reason: "Unschedulable" }] },
    ],
    ["leaves", "meets a registry's rate limit", waiting("ErrImagePull", "429 Too Many Requests")],
    [
      "leaves",
      "is between two tries",
      containerIn({ waiting: { reason: "CrashLoopBackOff" } }, { lastState: { terminated: { exitCode: 1 } } }),
    ],
    ["leaves", "lacks what this apply brings", lacking("settings")],
    ["deletes", "lacks what is still missing", lacking("misspelt")],
    ["deletes", "has no valid image", waiting("InvalidImageName")],
  ])("%s a run that %s", async ([verb, , status]) => {
    const ns = await cluster.namespace();
    const backup = (image) => cronJob("backup", { container: { image }, spec: { schedule: "@hourly" } });
    await ok(apply(ns, [backup("a:1")]));
    // The controller then makes up for a missed run.
    const overdue = JSON.stringify({ status: { lastScheduleTime: new Date(Date.now() - 3_600_000) } });
    await ok(ns.kubectl(["patch", "cronjob/backup", "--subresource=status", "-p", overdue]));
    await setStatus(ns, await firstPod(ns), status);
    const run = await until(() => field(ns, "cronjob/backup", ".status.active[*].name"));
    await ok(apply(ns, [backup("a:2"), configMap("settings")]));
    expect((await names(ns, "jobs")).includes(`job/${run}`)).toBe(verb === "leaves");
  });
});

test.concurrent("an apply that only replaces a stuck pod says that it changed something", async () => {
  const ns = await cluster.namespace();
  const db = (image) => [statefulSet("db", { container: { image } })];
  await ok(apply(ns, db("a:1")));
  const pod = await firstPod(ns);
  await setStatus(ns, pod, waiting("InvalidImageName"));
  // This user may not delete pods, so the fixed template is written and the pod stays stuck.
  const user = await ns.user({
    rules: [
      { apiGroups: ["", "apps"], resources: ["secrets", "statefulsets"], verbs: ["*"] },
      { apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] },
    ],
  });
  await ok(apply(user, db("a:2")));
  const { changed, changes } = await json(apply(ns, db("a:2"), "--no-wait -o json"));
  expect(changed).toBe(true);
  expect(changes).toContainEqual(expect.objectContaining({ kind: "Pod", name: "db-0", action: "recreated" }));
});
