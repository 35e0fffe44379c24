import { expect, test } from "vitest";
import { deployment } from "../defaults/workloads.ts";
import { manifests } from "../harness/apps.ts";
import { ok, sharedCluster, startProxy, until } from "../harness/index.ts";
import { TOOLS_IMAGE } from "../harness/node/servers.ts";

test("audit --logs finds a denial in a ready pod, unless its author asked for what caused it", async () => {
  const ns = await (await sharedCluster()).namespace();
  const writing = (name, path, securityContext = {}) => {
    const command = ["sh", "-c", `touch ${path}; seq 5000; echo started; exec sleep 600`];
    const containers = [{ name, image: TOOLS_IMAGE, command, securityContext }];
    const annotations = { "kubectl-app.dev/security-profile": name === "own" ? "baseline" : "hardened" };
    return deployment(name, { containers, terminationGracePeriodSeconds: 0 }, { annotations });
  };
  await ns.apply(writing("own", "/cache", { readOnlyRootFilesystem: true }));
  const stdin = manifests([writing("denied", "/cache"), writing("quiet", "/tmp/cache")]);
  await ok(ns.app("apply shop -f - --no-wait", { stdin }));
  for (const name of ["own", "denied", "quiet"]) {
    await ok(ns.kubectl(`rollout status deployment/${name}`));
    await until(async () => (await ns.kubectl(`logs --tail=1 deployment/${name}`)).stdout.includes("started"));
  }

  const { code, stdout } = await ns.app("audit --logs --check -o json");
  const risks = JSON.parse(stdout).workloads.flatMap(({ findings }) => findings.filter(({ type }) => type === "risk"));
  const reason = expect.stringMatching(/"touch: \/cache: Read-only file system".*readOnlyRootFilesystem: true/);
  expect([code, risks]).toMatchObject([1, [{ rule: "denied", container: "denied", reason }]]);
  await ok(ns.app("audit --check"));

  const proxy = await startProxy(ns);
  proxy.intercept = ({ path }) => (/\/quiet-.*\/log$/.test(path) ? "cut-reply" : undefined);
  expect(await ok(proxy.app("audit --logs"))).toContain("risk (log-unread): container quiet");
});
