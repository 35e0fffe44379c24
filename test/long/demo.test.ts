import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { ok, repoPath, run, start, tempDir, until } from "../harness/index.ts";

function startDemo(...args) {
  const temporary = tempDir();
  const env = { TMPDIR: temporary, NO_COLOR: "1" };
  const demo = start(process.execPath, ["--import", "tsx", "test/demo/main.ts", ...args], { cwd: repoPath(), env });
  return { demo, leftOver: () => readdirSync(temporary).filter((name) => name.startsWith("kubectl-app-")) };
}

test("the demo shows the same defaults from both doors, stays up on request and leaves nothing after Ctrl-C", async () => {
  const { demo, leftOver } = startDemo("--keep");
  await demo.printed("kubectl app explain");
  expect(demo.stdout).toContain("they do not run");
  expect(demo.stdout).toContain("kind: Workload\n");
  expect(demo.stdout).toMatch(/^runAsUser +65532 +65532 +-$/m);
  expect(demo.stdout).toMatch(/^API token +none +none +mounted$/m);
  expect(demo.stdout).toMatch(/^example.com\/cost-center +42 +42 +-$/m);

  const advice = demo.stdout.slice(demo.stdout.indexOf("export KUBECONFIG"));
  expect(await ok(run("sh", ["-ec", advice], { env: { HOME: tempDir() } }))).toContain("platform");

  const servers = (await ok(run("pgrep", ["-P", `${demo.child.pid}`]))).trim().split("\n");
  expect(servers.length).toBeGreaterThanOrEqual(4);
  expect(leftOver()).not.toEqual([]);
  expect((await demo.stop("SIGINT")).code).toBe(130);
  const states = async () => (await run("ps", ["-o", "stat=", "-p", servers.join()])).stdout;
  await until(async () => leftOver().length === 0 && !/^[^Z\n]/m.test(await states()));
});
