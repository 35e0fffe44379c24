import { describe, expect, test } from "vitest";
import { apply, cronJob, deployment, field, json, manifests, shell } from "../harness/apps.ts";
import { ok, sharedCluster, until } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();
const PATIENTLY = { timeout: 240_000, interval: 2000 };

describe.concurrent("what apply and status say of pods that run", () => {
  test("a CronJob's stuck run is named, and makes way for the fixed template, whose failure shows its log", async () => {
    const ns = await cluster.namespace();
    const backup = (container: object) => [cronJob("backup", { container, spec: { schedule: "* * * * *" } })];
    // The controller then makes up for a missed run, which saves waiting for the next minute.
    const overdue = JSON.stringify({ status: { lastScheduleTime: new Date(Date.now() - 180_000) } });
    const makeDue = () => ok(ns.kubectl(["patch", "cronjob/backup", "--subresource=status", "-p", overdue]));
    const reported = (reason: string) =>
      until(async () => {
        const status = await json(ns.app("status shop -o json"));
        return status.causes[0]?.reason === reason && status;
      }, PATIENTLY);
    await ok(apply(ns, backup({ image: "test.local/absent:1" }), ""));
    await makeDue();
    expect(await reported("ImagePull")).toMatchObject({ phase: "Degraded" });
    const stuck = await field(ns, "jobs", ".items[*].metadata.name");

    const fixed = await apply(ns, backup(shell("echo 'Error: the disk is full'; seq 20; exit 1")), "");
    expect(fixed).toMatchObject({ code: 0, stderr: expect.stringContaining(`deleting job/${stuck}`) });
    await makeDue();
    const { phase, causes } = await reported("Crash");
    expect(phase).toBe("Degraded");
    expect(causes[0].log).toContain("Error: the disk is full");
    expect(causes[0]).not.toHaveProperty("fullLog");
    await ok(apply(ns, backup(shell("true")), ""));
  });

  test("a wait-for over HTTPS that does not succeed shows its error", async () => {
    const ns = await cluster.namespace();
    const web = deployment("web");
    Object.assign(web.spec.template.metadata, { annotations: { "kubectl-app.dev/wait-for": "https://127.0.0.1:1/" } });
    const image = "--image busybox=test.local/busybox:1";
    await ok(apply(ns, [web], `${image} --no-wait`));
    const shown = /is still waiting for https:\S+\n(.*\n)* {2}\| wget: .*refused/;
    await until(async () => shown.test(await ok(ns.app("status shop"))), PATIENTLY);
    const { code, stderr } = await apply(ns, [web], `${image} --timeout 1s`);
    expect(code).toBe(1);
    expect(stderr).toMatch(shown);
    await ok(ns.app("delete shop --no-wait"));
  });

  test("a denial is traced to the default that caused it, and never to what the author wrote", async () => {
    const ns = await cluster.namespace();
    const writer = (name: string, securityContext: object) => {
      const object = deployment(name, { container: { ...shell("touch /data"), securityContext } });
      const annotations = { "kubectl-app.dev/security-profile": "hardened" };
      Object.assign(object.spec.template.metadata, { annotations });
      return object;
    };
    const harden = `kubectl app harden shop deployment/ours -f - -n ${ns.name}`;
    const { code, stderr } = await apply(
      ns,
      [writer("ours", {}), writer("theirs", { readOnlyRootFilesystem: true })],
      "",
    );
    expect(code).toBe(1);
    expect(stderr).toContain(harden);
    const causes = await until(async () => {
      const status = await json(ns.app("status shop -o json"));
      return status.causes.filter(({ log }) => log.length > 0).length === 2 && status.causes;
    }, PATIENTLY);
    const advice = Object.fromEntries(causes.map((cause) => [cause.object.name, cause.advice]));
    expect(advice.ours).toMatch(/readOnlyRootFilesystem/);
    expect(advice.ours).toContain(harden);
    expect(advice.theirs).not.toContain("default");
    await ok(ns.app("delete shop --no-wait"));
  });

  test("a crash for want of the withheld token is traced to that, in a manifest and in a Workload", async () => {
    const ns = await cluster.namespace();
    const container = shell("cat /var/run/secrets/kubernetes.io/serviceaccount/token");
    const stdin =
      workload("short", { image: "test.local/busybox:1", ...container }) +
      manifests([deployment("plain", { container })]);
    await ok(ns.app("apply shop -f - --no-wait", { stdin }));
    const causes = await until(async () => {
      const status = await json(ns.app("status shop -o json"));
      return status.causes.filter(({ log }) => log.length > 0).length === 2 && status.causes;
    }, PATIENTLY);
    expect(Object.fromEntries(causes.map((cause) => [cause.object.name, cause.advice]))).toEqual({
      plain: expect.stringContaining("automountServiceAccountToken: true"),
      short: expect.stringContaining("serviceAccount.token: true"),
    });
    await ok(ns.app("delete shop --no-wait"));
  });
});
