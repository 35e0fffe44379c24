import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { withHelm } from "../harness/charts.ts";
import { ok, repoPath, run, sharedCluster, tempDir, tempFile } from "../harness/index.ts";
import { checkOf, TOOLS_IMAGE } from "../harness/node/servers.ts";
import { checksFile, HARDEN, inside, LOCKED_DOWN, LOCKS, leftIn, SEARCH_TIME } from "./hardening.ts";

const cluster = await sharedCluster();
const WAIT = "--wait --timeout=10m";

/** A namespace, and commands in it that run one version of Helm. */
async function placeFor(version) {
  const ns = await cluster.namespace();
  const commands = await withHelm(ns, version);
  const harden = (args, options?) => commands.app([...HARDEN, "--parallel", ...args.split(" ")], options);
  const enforce = () => ok(ns.kubectl(`label namespace ${ns.name} pod-security.kubernetes.io/enforce=restricted`));
  return { ns, ...commands, harden, enforce };
}

function edit(file, change) {
  writeFileSync(file, change(readFileSync(file, "utf8")));
}

/** The first to ask runs the search. Each later one starts from its result, as another release of the chart would. */
function sharedSearch() {
  let first: Promise<string> | undefined;
  return async (search) => {
    const needs = (flags) =>
      search(flags).then(({ stdout, stderr }) => tempFile(stdout || expect.fail(stderr), "needs.yaml"));
    if (first) return needs(` --policy ${await first}`);
    first = needs("");
    return first;
  };
}

describe.concurrent("harden -o values", { timeout: SEARCH_TIME }, () => {
  const [createdNeeds, umbrellaNeeds] = [sharedSearch(), sharedSearch()];

  test.for([4, 3])(
    "hardens the chart of helm create, and says that its test has no key, with Helm %i",
    async (version) => {
      const { ns, helm, harden, enforce } = await placeFor(version);
      const chart = join(tempDir(), "web");
      await ok(helm(`create ${chart}`));
      edit(join(chart, "templates/tests/test-connection.yaml"), (text) => text.replace("busybox", TOOLS_IMAGE));
      const own = tempFile(
        JSON.stringify({ image: { repository: "test.local/nginx", tag: "2" }, podLabels: { app: "web" } }),
      );
      await ok(helm(`install shop ${chart} -f ${own} ${WAIT}`));

      const args = `--release shop --jobs --checks ${checksFile({ "deployment/shop-web": checkOf("nginx") })}`;
      const needs = await createdNeeds((more) => harden(args + more));
      const { stdout, stderr, code } = await harden(`${args} --chart ${chart} --policy ${needs} -o values`);
      expect(stderr).toMatch(/container web passes Pod Security restricted, on a read-only root; proved by its check/);
      expect(stderr).toMatch(
        /pod\/shop-web-test-connection\n +container wget stays at .*\n.*cannot express:\n +runAsUser +no key/,
      );
      expect(stderr.includes("Helm 3 passes no hook or test")).toBe(version === 3);
      expect(code).toBe(1);

      await enforce();
      await ok(helm(`upgrade shop ${chart} -f ${own} -f ${tempFile(stdout)} ${WAIT}`));
      expect(await inside(ns, "web", `${checkOf("nginx")} && ${LOCKS}`)).toMatch(LOCKED_DOWN);
    },
  );

  test.for([4, 3])(
    "hardens an umbrella with its hook, test and CronJob, and keeps its data, with Helm %i",
    async (version) => {
      const { ns, helm, harden, enforce } = await placeFor(version);
      const chart = repoPath("test/node/charts/shop");
      const sql = (statement) => inside(ns, "outlet-db", `psql -h 127.0.0.1 -U postgres -tAc "${statement}"`);
      await ok(helm(`install outlet ${chart} ${WAIT}`));
      await sql("insert into orders values ('teapot')");

      const args = `--release outlet --jobs --checks ${checksFile({ nginx: checkOf("nginx"), postgres: checkOf("postgres") })}`;
      const needs = await umbrellaNeeds((more) => harden(args + more));
      const { stdout, stderr, code } = await harden(`${args} --chart ${chart} --policy ${needs} -o values`);
      expect(code, stderr).toBe(0);
      expect(stdout).not.toMatch(new RegExp(`outlet|${ns.name}|test.local`));

      await enforce();
      await ok(helm(`upgrade outlet ${chart} -f ${tempFile(stdout)} ${WAIT}`));
      for (const app of ["web", "admin", "db"]) expect(await inside(ns, `outlet-${app}`, LOCKS)).toMatch(LOCKED_DOWN);
      expect(await sql("table orders")).toBe("teapot");
      await ok(ns.kubectl("create job now --from=cronjob/outlet-backup"));
      await ok(helm("test outlet --timeout=10m"));
      await ok(ns.kubectl("wait job/now --for=condition=Complete --timeout=10m"));

      const again = await harden(`${args} --chart ${chart} --policy ${needs} -o values`);
      expect([again.stdout, again.code], again.stderr).toEqual([stdout, 0]);
      expect(await leftIn(ns)).toEqual([]);
    },
  );

  const redisNeeds = sharedSearch();
  const deployment = (context) =>
    `
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cache}
    spec:
      selector: {matchLabels: {app: cache}}
      template:
        metadata: {labels: {app: cache}}
        spec:
          terminationGracePeriodSeconds: 1
          containers:
          - name: redis
            image: test.local/redis:2
            ${context}`.replace(/^ {4}/gm, "");

  test.for([
    [
      4,
      "no key for volumes gets restricted on a writable root",
      "securityContext: {{ toJson .Values.securityContext }}",
    ],
    [3, "no security context gets no values", ""],
  ])("with Helm %i, a chart with %s, and the printed command gives the rest", async ([version, , context]) => {
    const { ns, helm, harden, enforce, env } = await placeFor(version);
    const cwd = tempDir({
      "cache/Chart.yaml": "{apiVersion: v2, name: cache, version: 1.0.0}",
      "cache/templates/all.yaml": deployment(context),
    });
    await ok(helm(`install cache ./cache ${WAIT}`, { cwd }));
    const args = `--release cache --checks ${checksFile({ redis: checkOf("redis") })}`;
    const needs = await redisNeeds((more) => harden(args + more));
    const { stdout, stderr, code } = await harden(`${args} --chart ./cache --policy ${needs} -o values`, { cwd });
    expect(code).toBe(1);
    expect(stderr).toMatch(/a (volume at|copy of) \/data.* +no key/);

    writeFileSync(join(cwd, "hardened.yaml"), stdout);
    await enforce();
    if (context) {
      expect(Object.keys(load(stdout))).toEqual(["securityContext"]);
      await ok(helm(`upgrade cache ./cache -f hardened.yaml ${WAIT}`, { cwd }));
      expect(await inside(ns, "cache", `(${checkOf("redis")}) >/dev/null && ${LOCKS}`)).toBe("998 rw");
    } else expect(stdout).toBe("");

    const commands = stderr.match(/^ {2}helm .*/gm);
    await ok(run("sh", ["-ec", `${commands.join("\n")} ${WAIT}`], { cwd, env }));
    expect(await inside(ns, "cache", `(${checkOf("redis")}) >/dev/null && ${LOCKS}`)).toMatch(LOCKED_DOWN);
  });
});
