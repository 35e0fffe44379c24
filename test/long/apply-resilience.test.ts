import { describe, expect, test, vi } from "vitest";
import { apply, configMap, deployment, field, json, manifests, names, service, withWrites } from "../harness/apps.ts";
import { ok, sharedCluster, startControlPlane, startProxy, until } from "../harness/index.ts";

// Most of these wait for a lock to expire.
vi.setConfig({ maxConcurrency: 20 });

const cluster = await sharedCluster();
const version = (key) => [configMap("shared", { key }), configMap(`only-${key}`), service(`web-${key}`)];
const objectsOf = (key) => [`configmap/only-${key}`, "configmap/shared", `service/web-${key}`];
const stuck = [deployment("web")];

async function expectWhole(ns, key) {
  expect(await names(ns, "configmaps,services")).toEqual(objectsOf(key));
  expect(await field(ns, "configmap/shared", ".data.key")).toBe(key);
  const { revisions } = await json(ns.app("history shop -o json"));
  const allowed = [
    "secret/kubectl-app.shop",
    ...revisions.map(({ revision }) => `secret/kubectl-app.shop.v${revision}.1`),
  ];
  expect(allowed).toEqual(expect.arrayContaining(await names(ns, "secrets")));
  expect(revisions.map(({ status }) => status)).not.toContain("pending");
}

async function holdingTheLock(ns) {
  const holder = ns.startApp("apply shop -f -", { stdin: manifests(stuck) });
  await holder.printed("deployment/web: 0/1 ready");
  return holder;
}

describe.concurrent("after SIGKILL", () => {
  // The lock, the revision, three objects, two deletions, and the last write of the state.
  const WRITES = 8;

  test("the kill points below are all the writes of an upgrade", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("a")));
    const { writes } = await withWrites(ns, (proxy) => apply(proxy, version("b")));
    // A slow run also renews the lock in between.
    const isState = (write) => write.endsWith("/kubectl-app.shop");
    expect([writes[0], writes.at(-1)].every(isState)).toBe(true);
    expect(writes.filter((write) => !isState(write))).toHaveLength(WRITES - 2);
  });

  const points = [
    ...Array.from({ length: WRITES }, (_, index) => ["an upgrade", index + 1]),
    ["a first apply", 2],
    ["a first apply", 5],
  ];
  test.for(points)("of %s at write %i, the next apply succeeds and leaves no orphan", async ([kind, point]) => {
    const ns = await cluster.namespace();
    if (kind === "an upgrade") await ok(apply(ns, version("a")));
    const proxy = await startProxy(ns);
    const victim = proxy.startApp("apply shop --no-wait -f -", { stdin: manifests(version("b")) });
    let writes = 0;
    proxy.intercept = async ({ isWrite }) => {
      if (!isWrite || ++writes < point) return undefined;
      await victim.stop("SIGKILL");
      return "drop";
    };
    expect((await victim.done).code).toBe(137);
    // Going back to the very same input is the hard case: by the state alone, nothing has changed.
    const next = point % 2 ? "a" : "c";
    await ok(apply(ns, version(next)));
    await expectWhole(ns, next);
  });
});

describe.concurrent("the lock", () => {
  test("of several applies at once each completes whole", async () => {
    const ns = await cluster.namespace();
    const keys = ["a", "b", "c", "d"];
    const outcomes = await Promise.all(keys.map((key) => json(apply(ns, version(key), "--no-wait -o json"))));
    expect(outcomes.map(({ revision }) => revision).sort()).toEqual([1, 2, 3, 4]);
    await expectWhole(ns, keys[outcomes.findIndex(({ revision }) => revision === 4)]);
  });

  test("a live holder keeps it past its lease; status names the holder; Ctrl-C frees it and tells the state", async () => {
    const ns = await cluster.namespace();
    const holder = await holdingTheLock(ns);
    expect(await json(ns.app("status shop -o json"))).toMatchObject({
      phase: "Provisioning",
      lock: { doing: "apply" },
    });
    const waiter = await withWrites(ns, (proxy) => apply(proxy, version("a"), "--timeout 20s"));
    expect(waiter).toMatchObject({ code: 1, writes: [], stderr: expect.stringContaining("--steal-lock") });
    const { code, stderr } = await holder.stop("SIGINT");
    expect(code).toBe(130);
    expect(stderr).toContain(
      "revision 1 of shop is unfinished (1 created), nothing was rolled back, and the lock is released",
    );
    expect((await apply(ns, version("a"))).stderr).not.toContain("locked");
    expect((await json(ns.app("history shop -o json"))).revisions.map(({ status }) => status)).toEqual([
      "interrupted",
      "deployed",
    ]);
  });

  test("a holder whose lock is stolen stops, and rolls nothing back", async () => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("a")));
    const holder = ns.startApp("apply shop --timeout 2m -f -", { stdin: manifests([...version("b"), ...stuck]) });
    await holder.printed("deployment/web: 0/1 ready");
    await ok(apply(ns, [...version("c"), ...stuck], "--no-wait --steal-lock"));
    expect(await holder.done).toMatchObject({ code: 1, stderr: expect.stringContaining("lost the lock") });
    await expectWhole(ns, "c");
  });
});

describe.concurrent("an interrupted apply names a way back only if that leads to where it started", () => {
  const repaired = async (ns) => {
    await ok(apply(ns, version("a")));
    await ok(apply(ns, stuck));
    await ok(ns.kubectl("delete deployment web"));
  };
  test.for([
    ["a first apply", () => {}, "delete"],
    ["an upgrade", (ns) => ok(apply(ns, version("a"))), "rollback"],
    ["an adoption", (ns) => ok(ns.kubectl("apply -f -", { stdin: manifests(stuck) })), undefined],
    ["a repair of drift", repaired, undefined],
  ])("%s", async ([, prepare, command]) => {
    const ns = await cluster.namespace();
    await prepare(ns);
    const running = ns.startApp("apply shop --adopt -f -", { stdin: manifests(stuck) });
    await running.printed("deployment/web: 0/1 ");
    const { stderr } = await running.stop("SIGINT");
    const wayBack = command ? `, or go back with: kubectl app ${command} shop -n ${ns.name}` : "";
    expect(stderr).toContain(`apply again to finish it${wayBack}\n`);
  });
});

test("a rollback that cannot begin says why", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, version("a")));
  const proxy = await startProxy(ns);
  let refusals = 0;
  // One refusal fails the apply, and the next one the write of the state that starts its rollback.
  proxy.intercept = ({ isWrite, path }) => {
    const target = ["/configmaps/only-b", "/secrets/kubectl-app.shop"][refusals];
    if (!isWrite || !target || !path.endsWith(target)) return undefined;
    refusals++;
    return 403;
  };
  const { code, stderr } = await apply(proxy, version("b"));
  expect(code).toBe(1);
  expect(stderr).toMatch(
    /cannot roll back to revision 1: the app's state could not be written: .*refused by the proxy/,
  );
  expect(stderr).toContain("revision 2 stays in place");
});

describe.concurrent("a troubled API server is ridden out", () => {
  test.for([429, 503, "drop", "drop-reply"])("when the first try of each request meets %s", async (verdict) => {
    const ns = await cluster.namespace();
    await ok(apply(ns, version("a")));
    const proxy = await startProxy(ns);
    const tries = new Map();
    proxy.intercept = ({ method, path, query }) => {
      const key = `${method} ${path} ${query}`;
      tries.set(key, (tries.get(key) ?? 0) + 1);
      // A server that has never answered is taken for a wrong address, so reads are spared until the first write.
      const begun = proxy.requests.some((request) => request.method !== "GET");
      return begun && tries.get(key) % 2 === 1 ? verdict : undefined;
    };
    await ok(apply(proxy, version("b"), ""));
    await expectWhole(ns, "b");
  });

  const balancer = [service("web", { type: "LoadBalancer" })];
  const giveAddress = (ns) =>
    ok(
      ns.kubectl([
        "patch",
        "service/web",
        "--subresource=status",
        "-p",
        '{"status":{"loadBalancer":{"ingress":[{"hostname":"lb.example.com"}]}}}',
      ]),
    );

  test("when it drops the watches", async () => {
    const ns = await cluster.namespace();
    const proxy = await startProxy(ns);
    const applying = proxy.startApp("apply shop -f -", { stdin: manifests(balancer) });
    await applying.printed("waiting for a load balancer's address");
    await until(() => proxy.requests.some(({ path, query }) => path.endsWith("/services") && query.has("watch")));
    proxy.dropConnections();
    await giveAddress(ns);
    expect(await ok(applying.done)).toContain("lb.example.com:8080");
  });

  test("when it restarts, for longer than the lock's lease", async () => {
    const own = await startControlPlane({ controllers: ["serviceaccount"] });
    const ns = await own.namespace();
    const applying = ns.startApp("apply shop -f -", { stdin: manifests(balancer) });
    await applying.printed("waiting for a load balancer's address");
    await own.stopApiServer();
    const stoppedAt = Date.now();
    await until(() => Date.now() - stoppedAt > 15_000);
    await own.startApiServer();
    await giveAddress(ns);
    expect(await ok(applying.done)).toContain("shop is ready");
    await own.stop();
  });
});
