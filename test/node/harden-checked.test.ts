import { beforeAll, describe, expect, test } from "vitest";
import { PODS } from "../../shared/kube/resources.ts";
import { cronJob, field, withWrites } from "../harness/apps.ts";
import { ok, sharedCluster, type TestNamespace, until } from "../harness/index.ts";
import { checkOf, deploymentOf } from "../harness/node/servers.ts";
import { answersDuring } from "../harness/requests.ts";
import {
  checksFile,
  harden,
  inside,
  LOCKED_DOWN,
  LOCKS,
  logOf,
  pathsOf,
  runUnder,
  SEARCH_TIME,
  type Search,
  search,
} from "./hardening.ts";

/** `paths` is all that is writable. A server with a `level` cannot reach restricted. */
const EXPECTED = {
  "bare-web": {},
  caddy: { capabilities: ["NET_BIND_SERVICE"], lowPorts: true, paths: ["/root"] },
  gunicorn: { runAsUser: 1000, paths: ["/srv/app/__pycache__", "/srv/app/cache"] },
  java: { paths: ["/opt/app/logs"] },
  memcached: {},
  nginx: { lowPorts: true, paths: ["/run", "/var/lib/nginx"] },
  "php-fpm": { paths: ["/run/php", "/var/lib/php/sessions"] },
  postgres: { runAsUser: 999, paths: ["/run/postgresql", "/var/lib/postgresql/data"] },
  redis: { paths: ["/data"] },
  runner: {
    level: "baseline",
    runAsUser: 1001,
    escalation: true,
    capabilities: expect.arrayContaining(["SETUID"]),
    paths: expect.any(Array),
  },
  "shell-less": {},
  squid: { paths: expect.arrayContaining(["/run"]) },
  sshd: {
    level: "baseline",
    runAsUser: 0,
    capabilities: expect.arrayContaining(["SETGID", "SETUID", "SYS_CHROOT"]),
    lowPorts: true,
    paths: ["/run"],
  },
  // What the image ships in its VOLUME was not written by the program.
  wiki: { paths: expect.toBeOneOf([[], ["/var/www/wiki"]]) },
};
const SERVERS = Object.keys(EXPECTED);
const WITH_SHELL = SERVERS.filter((server) => server !== "bare-web" && server !== "shell-less");
const LIVE = ["nginx", "postgres"];
const PASSWORD = "a-password-in-the-check";

describe("harden --all with a check for each real server, as a user with only edit", () => {
  const checks = SERVERS.map((server) => [`deployment/${server}`, `: ${PASSWORD}; ${checkOf(server)}`]);
  let ns: TestNamespace, args: string[], result: Search, answers: string[], before: string;
  const versions = () =>
    ok(ns.kubectl("get deployments,pods,configmaps -o jsonpath={.items[*].metadata['name','generation']}"));

  beforeAll(async () => {
    ns = await (await sharedCluster()).namespace();
    const servers = SERVERS.map((server) => deploymentOf(server, server, Number(LIVE.includes(server))));
    await ns.apply(...servers, cronJob("nightly"));
    await ok(ns.kubectl("expose deployment nginx"));
    await ok(ns.kubectl("wait deployment --all --for=condition=Available --timeout=180s"));
    const url = `http://${await field(ns, "service/nginx", ".spec.clusterIP")}/index.html`;
    await until(() => fetch(url, { signal: AbortSignal.timeout(1000) }));
    const editor = await ns.user({ role: "edit" });

    before = await versions();
    args = ["--all", "--checks", checksFile(Object.fromEntries(checks))];
    const searching = search(editor, args);
    const ask = () => fetch(`${url}?steady`, { headers: { connection: "close" } }).then((it) => it.text(), String);
    answers = await answersDuring(searching, ask, { interval: 200, timeout: SEARCH_TIME });
    result = await searching;
  }, SEARCH_TIME);

  test.each(SERVERS)("%s gets the least that it needs on a read-only root, proved by its check", (server) => {
    const { needs, level, readOnlyRoot } = result.containers[server];
    const usual = { level: "restricted", capabilities: [], lowPorts: false, escalation: false, paths: [] };
    expect({ ...usual, ...needs, paths: pathsOf(needs), level, readOnlyRoot }, result.stderr).toMatchObject({
      ...usual,
      ...EXPECTED[server],
      readOnlyRoot: true,
      proof: { by: "check", image: `test.local/${server}:2` },
    });
  });

  test("it says what keeps a server from restricted and what it passed over, and exits 1", () => {
    expect(result.stderr).toMatch(/in the way of restricted: .*allowPrivilegeEscalation.*SETUID/);
    expect(result.stderr).toContain("cronjob/nightly");
    expect(result.code).toBe(1);
  });

  test("the live pod got every request, and the namespace is as it was", async () => {
    expect([...new Set(answers)]).toEqual(["hello\n"]);
    expect((await logOf(ns, "nginx")).match(/\?steady/g)).toHaveLength(answers.length);
    expect(await versions()).toBe(before);
  });

  test("no result holds the text of a check", () => {
    expect(result.printed).not.toContain(PASSWORD);
    expect(result.printed).not.toContain(Buffer.from(`: ${PASSWORD}`).toString("base64").slice(0, -4));
  });

  test("an unchanged rerun makes no pod, and prints the same bytes", async () => {
    const { code, stdout, writes } = await withWrites(ns, (proxy) => harden(proxy, args, "--policy", result.policy));
    expect(writes.filter((write) => /\/(pods|jobs)$/.test(write))).toEqual([]);
    expect([code, stdout]).toEqual([result.code, result.stdout]);
  });

  describe.concurrent("under its patch", () => {
    test.each(WITH_SHELL)("%s does its job", async (server) => {
      await runUnder(ns, result, server);
      await inside(ns, server, checkOf(server));
      expect(await inside(ns, server, LOCKS)).toMatch(server === "sshd" ? /^0 ro$/ : LOCKED_DOWN);
    });
  });

  test.each([
    ["nginx", "GET / "],
    ["squid", "SN.png"],
  ])("the log of %s still reaches kubectl logs", async (server, request) => {
    await expect.poll(() => logOf(ns, server), { timeout: 30_000, interval: 500 }).toContain(request);
  });

  test("the API server would refuse only the pods that harden said do not pass restricted", async () => {
    const { stderr } = await ns.kubectl(
      `label --dry-run=server namespace ${ns.name} pod-security.kubernetes.io/enforce=restricted`,
    );
    const pods = (await ns.list(PODS)).filter(({ metadata }) => !metadata.deletionTimestamp);
    const refused = pods.filter(({ metadata }) => stderr.includes(metadata.name));
    expect(refused.map(({ metadata }) => metadata.labels.app)).toEqual(["runner", "sshd"]);
  });
});
