import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ok, repoPath, run, sharedCluster, tempDir } from "../harness/index.ts";

const cluster = await sharedCluster();

test("in a pod with no kubeconfig and no home, the plugin works as the pod's account in the pod's namespace", async () => {
  const ns = await cluster.namespace();
  await ns.user({ name: "deployer", role: "edit" });
  const spec = {
    serviceAccountName: "deployer",
    securityContext: { runAsUser: 54321 },
    terminationGracePeriodSeconds: 0,
  };
  const overrides = JSON.stringify({ spec });
  await ok(ns.kubectl(["run", "ci", "--image=test.local/node:1", `--overrides=${overrides}`]));
  await ok(ns.kubectl("wait pod/ci --for=condition=Ready --timeout=120s"));
  const archive = join(tempDir(), "package.tar");
  await ok(run("tar", ["-cf", archive, "dist", "package.json"], { cwd: repoPath() }));
  await ok(ns.kubectl("exec -i ci -- tar -x -C /tmp", { stdin: readFileSync(archive) }));

  const stdin = "{apiVersion: v1, kind: ConfigMap, metadata: {name: from-inside}}";
  await ok(ns.kubectl("exec -i ci -- env -u HOME node /tmp/dist/kubectl-app.js apply inside -f -", { stdin }));
  await ok(ns.kubectl("get configmap from-inside"));
  const { stderr } = await ns.kubectl("exec ci -- node /tmp/dist/kubectl-app.js list -n default");
  expect(stderr).toContain(`"system:serviceaccount:${ns.name}:deployer" cannot list`);
});
