import { expect, test } from "vitest";
import { apply, field, job, json, names } from "../harness/apps.ts";
import { ok, sharedCluster, until } from "../harness/index.ts";

const cluster = await sharedCluster();
const statusOf = (ns) => json(ns.app("status shop -o json"));

test.concurrent("a Job that fails by losing its pod says so", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [job("once", { spec: { backoffLimit: 0 } })]));
  const pod = await until(async () => (await names(ns, "pods"))[0]);
  await ok(ns.kubectl(`delete ${pod}`));
  await ok(ns.kubectl("wait job/once --for=condition=Failed --timeout=60s"));
  const { causes } = await statusOf(ns);
  expect(causes[0].message).toContain(`its pod ${pod.replace("pod/", "")} is gone`);
});

// No pod runs here: a Job fails by its deadline, and succeeds if it has nothing to do.
const failing = [job("once", { spec: { ttlSecondsAfterFinished: 0, activeDeadlineSeconds: 1 } })];
const succeeding = [job("once", { spec: { ttlSecondsAfterFinished: 0, completions: 0 } })];

async function removed(ns, event: string): Promise<void> {
  const hasEvent = async () => (await field(ns, "events", ".items[*].reason")).includes(event);
  await until(async () => (await names(ns, "jobs")).length === 0 && (await hasEvent()), { interval: 200 });
}
const expireEvents = (ns) => ok(ns.kubectl("delete events --all"));
const verdicts = async (ns) => [
  (await ns.app("status shop --wait")).code,
  (await statusOf(ns)).phase,
  /Ready|Degraded|Unknown/.exec(await ok(ns.app("list")))?.[0],
];

test.concurrent.for(["--no-wait", "--no-rollback"])(
  "a Job that failed under %s and was removed is not ready, and runs again",
  async (flag) => {
    const ns = await cluster.namespace();
    await apply(ns, failing, flag);
    await removed(ns, "DeadlineExceeded");
    expect(await verdicts(ns)).toEqual([1, "Degraded", "Degraded"]);
    expect((await statusOf(ns)).causes[0].message).toContain("deadline");
    expect((await apply(ns, failing)).stderr).toContain("job/once created");
  },
);

test.concurrent.for(["", "--no-wait"])(
  "a Job that was seen to succeed stays ready once its events are gone (%s)",
  async (flag) => {
    const ns = await cluster.namespace();
    await ok(apply(ns, succeeding, flag));
    await removed(ns, "Completed");
    expect(await verdicts(ns)).toEqual([0, "Ready", "Ready"]);
    if (flag) expect((await apply(ns, succeeding)).stderr).not.toContain("job/once created");
    await expireEvents(ns);
    expect(await verdicts(ns)).toEqual([0, "Ready", "Ready"]);
  },
);

test.concurrent("a Job whose end nothing tells is unknown until an apply has said so, and is not run twice", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, failing));
  await removed(ns, "DeadlineExceeded");
  await expireEvents(ns);
  expect(await verdicts(ns)).toEqual([1, "Unknown", "Unknown"]);
  expect((await apply(ns, failing)).stderr).toContain("job/once left (it was removed before it was seen to succeed");
  expect(await verdicts(ns)).toEqual([0, "Ready", "Ready"]);
});
