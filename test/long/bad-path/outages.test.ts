import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { CONFIG_MAPS, pathOf, SERVICES } from "../../../shared/kube/resources.ts";
import { apply, configMap, deployment, job, manifests, service } from "../../harness/apps.ts";
import { ok, sharedCluster, startProxy, until } from "../../harness/index.ts";
import { FAULTS, SILENCE, stateOf } from "./faults.ts";

// These mostly wait.
vi.setConfig({ maxConcurrency: 30 });

const cluster = await sharedCluster();
const balancer = [service("web", { type: "LoadBalancer" })];
const WAITING = "waiting for a load balancer's address";
const isState = ({ path }) => path.endsWith("/kubectl-app.shop");
const statusesIn = async (ns) => (await stateOf(ns)).revisions.map(({ status }) => status);

function giveAddress({ client, name }) {
  const status = { loadBalancer: { ingress: [{ hostname: "lb.example.com" }] } };
  return client.patch(`${pathOf(SERVICES, name, "web")}/status`, { status });
}

/** An app at revision 1, and an apply of the objects to it that runs through a proxy. */
async function upgrading(objects, flags = "", intercept = (_request) => undefined) {
  const ns = await cluster.namespace();
  await ok(apply(ns, [configMap("first")]));
  const proxy = await startProxy(ns);
  proxy.intercept = intercept;
  const running = proxy.startApp(`apply shop -o json ${flags} -f -`, { stdin: manifests(objects) });
  const ended = async () => {
    const { code, stdout, stderr } = await running.done;
    return { code, stderr, ...JSON.parse(stdout) };
  };
  return { ns, proxy, running, ended };
}

describe.concurrent("when each write takes 6.5 s", () => {
  const slowly = ({ isWrite }) => (isWrite ? sleep(6500) : undefined);

  test("an apply with too little time stops, frees the lock and says why", async () => {
    const { ns, ended } = await upgrading([configMap("second")], "--timeout 20s", slowly);
    expect(await ended()).toMatchObject({ code: 1, failure: expect.stringContaining("raise --timeout") });
    expect((await stateOf(ns)).lock).toBeUndefined();
    expect(await statusesIn(ns)).toEqual(["deployed", "interrupted"]);
  });

  test("an apply with enough time succeeds", async () => {
    const { ns, ended } = await upgrading([configMap("first", { key: "new" })], "", slowly);
    expect(await ended()).toMatchObject({ code: 0, result: "ready" });
    expect((await ns.get(CONFIG_MAPS, "first")).data.key).toBe("new");
  });
});

describe.concurrent("a wait", () => {
  test.for([
    ["go silent", "mute"],
    ["are refused by a gateway", FAULTS["a login page with 200"]],
  ])("sees the app come up although its watches %s", async ([, verdict]) => {
    const { ns, running, ended } = await upgrading(balancer, "", ({ query }) =>
      query.has("watch") ? verdict : undefined,
    );
    await running.printed(WAITING);
    await giveAddress(ns);
    expect(await ended()).toMatchObject({ code: 0, result: "ready" });
  });

  test("reads afresh at the timeout, before a silent watch would be noticed", async () => {
    const { ns, ended } = await upgrading(balancer, "--timeout 4s", async ({ path, query }) => {
      if (!query.has("watch")) return undefined;
      if (path.endsWith("/services")) await giveAddress(ns);
      return "mute";
    });
    expect(await ended()).toMatchObject({ code: 0, result: "ready" });
  });

  test("that cannot read the app at the timeout rolls nothing back", async () => {
    const unreadable = ({ method, path }) => method === "GET" && path.endsWith("/services");
    let isWritten = false;
    const { ns, ended } = await upgrading(balancer, "--timeout 3s", (request) => {
      isWritten ||= request.isWrite;
      return isWritten && unreadable(request) ? 503 : undefined;
    });
    const outcome = await ended();
    expect(outcome).toMatchObject({ code: 1, result: "failed", inconclusive: true });
    expect(outcome.stderr).toMatch(/cannot tell whether the app came up.*\n.*nothing was rolled back/);
    expect(await ns.get(SERVICES, "web")).toBeDefined();
    expect(await statusesIn(ns)).toEqual(["deployed", "interrupted"]);
  });

  test("does not take a Job that it may not list for passed", async () => {
    const { ns, ended } = await upgrading([job("migrate")], "--timeout 3s --no-rollback", ({ method, path }) =>
      method === "GET" && path.endsWith("/jobs") ? 403 : undefined,
    );
    expect(await ended()).toMatchObject({ code: 1, failure: "timed out waiting for job/migrate" });
    expect(await statusesIn(ns)).toEqual(["deployed", "failed"]);
  });

  test("outlasts failed renewals of the lock, and shows its retries", async () => {
    const { ns, proxy, running, ended } = await upgrading(balancer);
    await running.printed(WAITING);
    proxy.intercept = (request) => (isState(request) ? FAULTS["a failed webhook call"] : undefined);
    await running.printed("retrying: the API server could not call webhook a.example.com");
    proxy.intercept = () => undefined;
    await giveAddress(ns);
    expect(await ended()).toMatchObject({ code: 0, result: "ready" });
  });
});

test.concurrent("a write that a gateway keeps failing is rolled back", async () => {
  const { ns, ended } = await upgrading([configMap("second"), service("web")], "--timeout 3s", ({ isWrite, path }) =>
    isWrite && path.endsWith("/services/web") ? FAULTS["a 502 with text labelled as JSON"] : undefined,
  );
  expect(await ended()).toMatchObject({
    code: 1,
    failure: expect.stringContaining("HTTP 502: upstream connect error"),
    rollback: { revision: 1, result: "ready" },
  });
  expect(await ns.get(CONFIG_MAPS, "second")).toBeUndefined();
});

test.concurrent("an unknown field's 500 is not retried", async () => {
  const { proxy, ended } = await upgrading([deployment("web", { spec: { replica: 1 } })]);
  const { stderr, result } = await ended();
  expect([result, stderr.includes("retrying")]).toEqual(["failed", false]);
  expect(proxy.requests.filter(({ method, path }) => method === "PATCH" && path.endsWith("/web"))).toHaveLength(1);
});

test.concurrent("a create whose reply was lost makes one object, and someone else's is still a conflict", async () => {
  const ns = await cluster.namespace();
  const proxy = await startProxy(ns);
  const create = (object) => {
    const verdicts = ["drop-reply"];
    proxy.intercept = () => verdicts.shift();
    return proxy.client.create(pathOf(CONFIG_MAPS, ns.name), object);
  };
  const { metadata } = await create({ ...configMap(""), metadata: { generateName: "one-", labels: { mine: "yes" } } });
  expect((await ns.list(CONFIG_MAPS, "mine")).map((each) => each.metadata.uid)).toEqual([metadata.uid]);
  await expect(create(configMap(metadata.name, { key: "other" }))).rejects.toMatchObject({ status: 409 });
});

test.concurrent("status --watch is Unknown through an outage, and recovers", async () => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [service("web")], ""));
  const proxy = await startProxy(ns);
  const watching = proxy.startApp("status shop --watch");
  await watching.printed("is Ready");
  proxy.intercept = () => SILENCE;
  await watching.printed(/is Unknown.*the app cannot be read now/s);
  proxy.intercept = () => undefined;
  await watching.printed(/is Unknown.*is Ready/s);
  await watching.stop();
});

test.concurrent.for([
  ["harden --image nginx", "pass --yes"],
  ["webhook rotate", "forbidden"],
])("%s outlasts an outage that is longer than its --timeout, which is for one step", async ([line, ending]) => {
  const ns = await cluster.namespace();
  const proxy = await startProxy(await ns.user({ role: "edit" }));
  let endsAt: number | undefined;
  proxy.intercept = () => {
    endsAt ??= Date.now() + 4000;
    return Date.now() < endsAt ? 503 : undefined;
  };
  expect((await proxy.app(`${line} --timeout 1s`)).stderr).toContain(ending);
});

describe.concurrent("a signal", () => {
  test.for(["SIGINT", "SIGTERM", "SIGHUP"])("%s frees the lock while a write hangs", async (signal) => {
    const hangs = ({ isWrite, path }) => isWrite && path.endsWith("/second");
    const { ns, proxy, running, ended } = await upgrading([configMap("second")], "", (request) =>
      hangs(request) ? SILENCE : undefined,
    );
    await until(() => proxy.requests.some(hangs));
    await running.stop(signal);
    expect(await ended()).toMatchObject({ code: 130, result: "interrupted", revision: 2 });
    expect((await stateOf(ns)).lock).toBeUndefined();
  });

  test("frees the lock although the first try to free it hangs", async () => {
    const { ns, proxy, running, ended } = await upgrading(balancer);
    await running.printed(WAITING);
    let isPruned = false;
    proxy.intercept = (request) => {
      isPruned ||= request.method === "DELETE";
      if (!isPruned || !isState(request) || running.child.killed) return undefined;
      running.child.kill("SIGTERM");
      return SILENCE;
    };
    await giveAddress(ns);
    expect(await ended()).not.toHaveProperty("unrecorded");
    expect((await stateOf(ns)).lock).toBeUndefined();
  });

  test("in an outage ends the apply, which says that its lock is left", async () => {
    const { proxy, running, ended } = await upgrading(balancer);
    await running.printed(WAITING);
    proxy.intercept = () => SILENCE;
    await running.stop("SIGTERM");
    expect(await ended()).toMatchObject({ code: 130, result: "interrupted", unrecorded: { lock: "left" } });
  });

  test("kills a command that only reads, which still prints JSON", async () => {
    const proxy = await startProxy(await cluster.namespace());
    proxy.intercept = () => SILENCE;
    const listing = proxy.startApp("list -o json");
    await until(() => proxy.requests.length > 0);
    const { code, stdout } = await listing.stop("SIGTERM");
    expect([code, JSON.parse(stdout)]).toEqual([143, { result: "interrupted" }]);
  });
});

test.concurrent.for([
  ["apply shop --no-such-flag", 2, "unknown flag"],
  ["apply shop -f /no/such/file", 2, "/no/such/file"],
  ["rollback nothing", 1, "there is no app nothing"],
])("%s -o json fails in JSON", async ([line, exitCode, cause]) => {
  const { code, stdout } = await cluster.app(`${line} -o json`);
  expect([code, JSON.parse(stdout)]).toEqual([exitCode, { result: "failed", failure: expect.stringContaining(cause) }]);
});
