import { beforeAll, describe, expect, test } from "vitest";
import { claim, manifests } from "../harness/apps.ts";
import { chartOf } from "../harness/charts.ts";
import { ok, onCleanUp, repoPath, sharedCluster, type TestNamespace, tempDir, until } from "../harness/index.ts";
import { checkOf, deploymentOf, onClaim } from "../harness/node/servers.ts";
import { inside, LOCKS, SEARCH_TIME, type Search, search } from "./hardening.ts";

const securityContext = { runAsUser: 0 };
const REDIS = deploymentOf("redis", "redis", 1, onClaim("redis", "/data", { container: { securityContext } }));

/** A cluster has one webhook, so this runs from the file that also disrupts it, before that starts. */
export function tightenedRedis(): void {
  describe("Redis under its author's runAsUser: 0 passes restricted with its data", () => {
    let ns: TestNamespace, result: Search;
    const remove = () => ok(ns.kubectl("delete deployment redis --cascade=foreground"));

    beforeAll(async () => {
      const cluster = await sharedCluster();
      ns = await cluster.namespace();
      await ns.apply(claim("redis"), REDIS);
      await inside(ns, "redis", "redis-cli -e set kept yes && redis-cli -e save");
      result = await search(ns, ["deployment/redis", "--check", checkOf("redis")]);
      await remove();
      await ok(cluster.app("webhook install --node-image test.local/node:1"));
      await cluster.apply(result.stdout);
      onCleanUp(() => cluster.kubectl("delete -f - --ignore-not-found", { stdin: result.stdout }));
      await ok(ns.kubectl(`label namespace ${ns.name} pod-security.kubernetes.io/enforce=restricted`));
    }, SEARCH_TIME);

    async function expectToServe() {
      expect(await inside(ns, "redis", `redis-cli -e get kept && ${LOCKS}`)).toBe("yes\n998 ro");
      await inside(ns, "redis", checkOf("redis"));
      await remove();
    }

    test("harden proposes to tighten it", () => {
      expect([result.code, result.containers.redis.needs], result.stderr).toMatchObject([
        0,
        { tighten: true, runAsUser: 998 },
      ]);
    });

    test("through apply", async () => {
      await ok(ns.app("apply cache -f -", { stdin: manifests([REDIS]) }));
      await expectToServe();
    });

    test("through Helm's post-renderer", async () => {
      const env = { HOME: tempDir() };
      await ok(ns.helm(["plugin", "install", repoPath("dist/helm-kubectl-app")], { env }));
      const flags = [`--namespace=${ns.name}`, `--policy=${result.policy}`];
      const renderer = ["--post-renderer=kubectl-app", ...flags.map((flag) => `--post-renderer-args=${flag}`)];
      await ok(ns.helm(["install", "cache", chartOf([REDIS]), "-n", ns.name, ...renderer], { env }));
      await expectToServe();
    });

    test("through the webhook", async () => {
      await ok(ns.kubectl(`label namespace ${ns.name} kubectl-app.dev/defaults=enabled`));
      const { metadata, spec } = REDIS.spec.template;
      const stdin = manifests([{ apiVersion: "v1", kind: "Pod", metadata: { ...metadata, name: "probe" }, spec }]);
      await until(() => ok(ns.kubectl("create --dry-run=server -f -", { stdin })), { interval: 500 });
      await ns.apply(REDIS);
      await expectToServe();
    });
  });
}
