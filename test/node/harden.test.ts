import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { PODS } from "../../shared/kube/resources.ts";
import { ok, sharedCluster } from "../harness/index.ts";
import { TOOLS_IMAGE } from "../harness/node/servers.ts";
import { HARDEN, harden, leftIn, needsIn, TRIALS } from "./hardening.ts";

const cluster = await sharedCluster();

describe.concurrent("harden", { timeout: 900_000 }, () => {
  test("with no check, a bare Redis still gets its /data, and the report says what is untested", async () => {
    const ns = await cluster.namespace();
    const { code, stdout, stderr } = await harden(ns, "--image", "test.local/redis:2", "--port", "6379");
    expect(stderr).toContain("user 998 owns this empty directory and works in it");
    expect(stderr).toMatch(/not tested:\n +the real job of redis, .*--check/);
    expect([code, load(stdout)]).toMatchObject([
      0,
      {
        metadata: { name: `harden-${ns.name}-redis` },
        spec: { images: [{ match: "test.local/redis", profile: "hardened", writable: ["/data"] }] },
      },
    ]);
  });

  test("a named CronJob is run to completion", async () => {
    const ns = await cluster.namespace();
    await ok(
      ns.kubectl([
        "create",
        "cronjob",
        "report",
        `--image=${TOOLS_IMAGE}`,
        "--schedule=@yearly",
        "--",
        "sh",
        "-c",
        "exec 2>&-; mkdir -p /out && date >/out/day",
      ]),
    );
    const run = await harden(ns, "cronjob/report", "-o", "json");
    expect([run.code, needsIn(run)], run.stderr).toEqual([0, { report: { writable: ["/out"] } }]);
  });

  test("a pod that does not work as written ends it, with the pod's last words", async () => {
    const ns = await cluster.namespace();
    await ok(
      ns.kubectl([
        "create",
        "deployment",
        "bad",
        `--image=${TOOLS_IMAGE}`,
        "--replicas=0",
        "--",
        "sh",
        "-c",
        "echo no config; exit 3",
      ]),
    );
    expect(await harden(ns, "deployment/bad")).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(
        /does not work as its author wrote it: container busybox exits with code 3\n +\| no config/,
      ),
    });
  });

  const untilRunning = (ns, running) =>
    running.reaches(async () => (await ns.list(PODS, TRIALS)).some(({ status }) => status.phase === "Running"));

  test("after Ctrl-C nothing is left", async () => {
    const ns = await cluster.namespace();
    const running = ns.startApp([...HARDEN, "--image", TOOLS_IMAGE, "--settle=5m"]);
    await untilRunning(ns, running);
    expect([(await running.stop("SIGINT")).code, await leftIn(ns)]).toEqual([130, []]);
  });
});
