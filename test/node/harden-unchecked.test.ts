import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { claim } from "../harness/apps.ts";
import { ok, sharedCluster, type TestNamespace, until } from "../harness/index.ts";
import { checkOf, deploymentOf, onClaim, SEVEN } from "../harness/node/servers.ts";
import {
  harden,
  inside,
  isLockedDown,
  LOCKED_DOWN,
  LOCKS,
  logOf,
  runUnder,
  SEARCH_TIME,
  type Search,
  search,
} from "./hardening.ts";

const SERVERS = [...SEVEN, "aria2", "registry", "squid", "supervisor", "tftp"];

/** What the job of each leaves in its log. */
const LOGGED = { nginx: "GET / ", squid: "SN.png" };

/** Where each keeps what its job stored, and a command that fails if that is gone. */
const STORED = {
  postgres: { path: "/var/lib/postgresql/data", isKept: "psql -h 127.0.0.1 -U postgres -Atc 'table t' | grep 1" },
  redis: { path: "/data", isKept: "redis-cli get a | grep 1" },
};

describe.each([
  { when: "freshly started", hasServed: false, stored: {} },
  { when: "after they have served", hasServed: true, stored: STORED },
])("harden --all with no check, on real servers $when", ({ hasServed, stored }) => {
  let ns: TestNamespace, result: Search;

  beforeAll(async () => {
    ns = await (await sharedCluster()).namespace();
    await ns.apply(
      ...Object.keys(stored).map((server) => claim(server)),
      ...SERVERS.map((server) =>
        deploymentOf(server, server, 1, stored[server] && onClaim(server, stored[server].path)),
      ),
    );
    await ok(ns.kubectl("wait deployment --all --for=condition=Available --timeout=240s"));
    if (hasServed) await Promise.all(SERVERS.map((server) => inside(ns, server, checkOf(server))));
    result = await search(ns, ["--all"]);
  }, SEARCH_TIME);

  afterAll(() => ns.kubectl("delete deployments --all --wait=false"));

  test("at least two in three are restricted on a read-only root", () => {
    const lockedDown = SERVERS.filter((server) => isLockedDown(result.containers[server]));
    expect(lockedDown.length, result.stderr).toBeGreaterThanOrEqual((SERVERS.length * 2) / 3);
  });

  /** One workload's exit code and report, from the result that is known already. */
  const alone = (server) => harden(ns, `deployment/${server}`, "--policy", result.policy);
  const proofOf = (server) => result.containers[server].needs.proof.by;

  test.each(["gunicorn", "memcached"])("%s, which runs as its own user, exits 0 by permissions", async (server) => {
    expect([proofOf(server), (await alone(server)).code], result.stderr).toEqual(["permissions", 0]);
  });

  test("runner, whose user may use sudo, is not proved", async () => {
    expect([proofOf("runner"), (await alone("runner")).code], result.stderr).toEqual(["none", 1]);
  });

  test("nginx, whose master is root, only starts: it exits 3 and suggests a check", async () => {
    const { code, stderr } = await alone("nginx");
    expect([proofOf("nginx"), code], result.stderr).toEqual(["none", 3]);
    expect(stderr).toMatch(/\bstarts\b[\s\S]*--check/);
    expect(stderr).not.toMatch(/\bpasses\b/);
  });

  describe.concurrent("under its patch", () => {
    test.each(SERVERS)("%s keeps its data and its log, and does its job", async (server) => {
      await runUnder(ns, result, server);
      if (stored[server]) await inside(ns, server, stored[server].isKept);
      await inside(ns, server, checkOf(server));
      if (LOGGED[server])
        await until(async () => (await logOf(ns, server)).includes(LOGGED[server]), { interval: 500 });
      if (isLockedDown(result.containers[server])) expect(await inside(ns, server, LOCKS)).toMatch(LOCKED_DOWN);
    });
  });
});
