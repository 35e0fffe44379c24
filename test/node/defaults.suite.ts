import { beforeAll, describe, expect, test } from "vitest";
import { PODS, POLICIES, pathOf } from "../../shared/kube/resources.ts";
import { policy } from "../defaults/policies.ts";
import {
  enforcing,
  ok,
  onCleanUp,
  SERVED_NAMESPACE,
  sharedCluster,
  type TestCluster,
  uniqueName,
  until,
} from "../harness/index.ts";

const BUSYBOX = "test.local/busybox:1";
const TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

function pod(name, container, annotations = {}) {
  const containers = [{ name: "main", image: BUSYBOX, command: ["sleep", "600"], ...container }];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, annotations },
    spec: { terminationGracePeriodSeconds: 0, containers },
  };
}

/** Starts a pod with plain kubectl, and gives a shell in it. */
async function running(ns, manifest) {
  const { name } = manifest.metadata;
  await ns.apply(manifest);
  await until(async () => (await ns.get(PODS, name)).status.containerStatuses?.[0].state.running);
  return async (script) => (await ok(ns.kubectl(["exec", name, "-c", "main", "--", "sh", "-c", script]))).trim();
}

/** A cluster has one webhook, so this runs from the file that also disrupts it, before that starts. */
export function defaultsInsideContainers(): void {
  describe.concurrent("seen from inside running containers", () => {
    let cluster: TestCluster;

    beforeAll(async () => {
      cluster = await sharedCluster();
      await ok(cluster.app("webhook install --node-image test.local/node:1"));
    });

    async function served(spec = {}, labels = {}) {
      const team = uniqueName();
      await cluster.apply(policy({ ...spec, namespaceSelector: { matchLabels: { team } } }, team));
      onCleanUp(() => cluster.client.remove(pathOf(POLICIES, undefined, team)));
      return cluster.namespace({ labels: { ...SERVED_NAMESPACE, ...labels, team } });
    }

    test("a root nginx still serves under baseline, with seccomp and no token", async () => {
      const sh = await running(await served(), pod("nginx", { image: "test.local/nginx:1", command: undefined }));
      expect(await until(() => sh("wget -qO- http://127.0.0.1/ || true"))).toContain("nginx");
      const status = await sh("cat /proc/1/status");
      expect(status).toMatch(/^Uid:\s+0\s/m);
      expect(status).toMatch(/^Seccomp:\s+2$/m);
      expect(status).toMatch(/^NoNewPrivs:\s+1$/m);
      const NET_RAW = 1n << 13n;
      expect(BigInt(`0x${/^CapBnd:\s+(\w+)$/m.exec(status)[1]}`) & NET_RAW).toBe(0n);
      expect(await sh(`test -e ${TOKEN} || echo absent`)).toBe("absent");
    });

    test.each(["busybox", "named"])(
      "the image %s runs as 65532 in a namespace that enforces restricted",
      async (image) => {
        const ns = await served({}, enforcing("restricted"));
        const sh = await running(ns, pod("user", { image: `test.local/${image}:1` }));
        expect(await sh("echo $(id -u):$(id -g); grep CapBnd /proc/1/status")).toMatch(/^65532:65532\nCapBnd:\s+0+$/);
      },
    );

    test("under hardened only /tmp can be written", async () => {
      const sh = await running(await served({ security: { profile: "hardened" } }), pod("hardened", {}));
      expect(await sh("touch /tmp/a && ls /tmp; touch /a 2>&1 || true")).toMatch(/^a\n.*Read-only file system/);
    });

    test("a policy's tool appears at its shared path, and its token has its audience", async () => {
      const share = { path: "/opt/tools", env: { TOOLS: "/opt/tools" } };
      const ns = await served({
        security: { profile: "restricted" },
        initContainers: [
          { name: "tools", image: BUSYBOX, command: ["cp", "/bin/busybox", "/opt/tools/busybox"], share },
        ],
        serviceAccount: {
          tokens: [{ audience: "vault", path: "/var/run/secrets/vault/token", env: "VAULT_TOKEN_FILE" }],
        },
      });
      const sh = await running(ns, pod("tool", {}));
      expect(await sh("$TOOLS/busybox echo delivered")).toBe("delivered");
      const [, claims] = (await sh("cat $VAULT_TOKEN_FILE")).split(".");
      expect(JSON.parse(Buffer.from(claims, "base64url").toString()).aud).toEqual(["vault"]);
    });

    test("app-init holds a pod until each dependency is up, be it one that never hangs up", async () => {
      const ns = await served({ waitFor: { image: BUSYBOX } });
      const servers = `net.createServer({ allowHalfOpen: true }, (socket) => socket.on("error", () => {})).listen(5432);
        http.createServer((_, response) => response.writeHead(fs.existsSync("/tmp/ready") ? 200 : 503).end()).listen(8080)`;
      const db = pod("db", { image: "test.local/node:1", command: ["node", "-e", servers] });
      const service = {
        apiVersion: "v1",
        kind: "Service",
        metadata: { name: "db" },
        spec: { selector: { app: "db" }, ports: [5432, 8080].map((port) => ({ name: `p${port}`, port })) },
      };
      await ns.apply(service, pod("web", {}, { "kubectl-app.dev/wait-for": "db:5432, http://db:8080/ready" }));
      const log = async () => (await ns.kubectl("logs web -c app-init")).stdout;
      const phase = async () => (await ns.get(PODS, "web")).status.phase;

      expect(await until(log)).toBe("waiting for db:5432\n");
      const sh = await running(ns, { ...db, metadata: { name: "db", labels: { app: "db" } } });
      await until(async () => (await log()).includes("waiting for http://db:8080/ready"));
      expect(await phase()).toBe("Pending");
      await sh("echo yes > /tmp/ready");
      await until(async () => (await phase()) === "Running");
    });
  });
}
