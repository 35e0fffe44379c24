import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { PODS, SECRETS } from "../../shared/kube/resources.ts";
import { cronJob, deployment, manifests, secret, shell } from "../harness/apps.ts";
import { enforcing, ok, sharedCluster, tempFile, until } from "../harness/index.ts";
import { checkFlags, deploymentOf, TOOLS_IMAGE } from "../harness/node/servers.ts";
import { containersIn, HARDEN, harden, leftIn, pathsOf, SEARCH_TIME, TRIALS, trialsDuring } from "./hardening.ts";

const BUSYBOX = "test.local/busybox:1";
const cluster = await sharedCluster();

describe.concurrent("harden", { timeout: SEARCH_TIME }, () => {
  test("after SIGKILL the trial ends by itself with its copy of a Secret, and the next run removes the rest", async () => {
    const ns = await cluster.namespace();
    const container = { envFrom: [{ secretRef: { name: "login" } }] };
    const file = tempFile(manifests([secret("login", { password: "example" }), deployment("web", { container })]));
    const flags = ["--yes", "--settle=10s", "--timeout=20s", `--tools-image=${TOOLS_IMAGE}`];
    const running = ns.startApp(["harden", "-f", file, ...flags]);
    await running.reaches(async () => (await ns.list(SECRETS)).length > 0);
    await running.stop("SIGKILL");

    const isActive = ({ status }) => status.phase !== "Failed" && status.phase !== "Succeeded";
    await until(async () => !(await ns.list(PODS)).some(isActive), { timeout: 300_000, interval: 1000 });
    await until(async () => (await ns.list(SECRETS)).length === 0, { interval: 1000 });
    await harden(ns, "--image", "test.local/absent:1");
    expect(await leftIn(ns)).toEqual([]);
  });

  test("the first Ctrl-C says that it is cleaning up before it has, and then nothing is left", async () => {
    const ns = await cluster.namespace();
    const running = ns.startApp([...HARDEN, "--image", BUSYBOX]);
    const holdWith = (name, finalizers) =>
      ok(ns.kubectl(["patch", "pod", name, "--type=merge", "-p", JSON.stringify({ metadata: { finalizers } })]));
    let held: string;
    await running.reaches(async () => {
      held = (await ns.list(PODS, TRIALS)).find(({ status }) => status.phase === "Running").metadata.name;
      return holdWith(held, ["example.com/hold"]);
    });
    running.child.kill("SIGINT");
    await running.printed(/cleaning up/i).finally(() => holdWith(held, null));
    expect([(await running.done).code, await leftIn(ns)]).toEqual([130, []]);
  });

  test("with only edit, in a namespace that enforces restricted, it finds the needs with no control", async () => {
    const ns = await cluster.namespace({ labels: enforcing("restricted") });
    await ns.apply(deploymentOf("nginx", "nginx", 0), deploymentOf("postgres", "postgres", 0));
    const run = await harden(await ns.user({ role: "edit" }), "--all", "-o", "json", checkFlags(["nginx", "postgres"]));
    expect([run.code, containersIn(run)], run.stderr).toMatchObject([
      0,
      {
        nginx: { needs: { lowPorts: true, writable: ["/run", "/var/lib/nginx"] } },
        postgres: { needs: { runAsUser: 999, writableCopy: ["/var/lib/postgresql/data"] } },
      },
    ]);
  });

  test("a Workload that is not deployed is tried with its Secret, one pod at a time, and its overlay applies", async () => {
    const ns = await cluster.namespace();
    const file = tempFile(
      `
apiVersion: kubectl-app.dev/v1
kind: Workload
metadata: {name: web}
spec:
  image: ${BUSYBOX}
  command: [sh, -c, 'trap exit TERM; mkdir -p /www && echo "$TOKEN" >/www/index.html && httpd -p 8080 -h /www && sleep 999 & wait']
  ports: {http: 8080}
  secrets: {auth: {token: {generate: 8}}}
  env: {TOKEN: {secret: auth/token}}
  init:
    prepare: {command: [sh, -c, "mkdir -p /state && touch /state/ready"]}
  sidecars:
    cache: {image: test.local/memcached:2}
  pod: {terminationGracePeriodSeconds: 1}
`,
    );
    const running = harden(ns, "-f", file, "--check", "wget -qO- http://127.0.0.1:8080/ | grep -E '^.{8}$'");
    const sightings = await trialsDuring(ns, running);
    const { code, stdout, stderr } = await running;
    expect([code, load(stdout).spec], stderr).toMatchObject([
      0,
      {
        init: { prepare: { security: { writable: ["/state"] } } },
        sidecars: { cache: { security: { profile: "hardened" } } },
      },
    ]);
    expect(Math.max(...sightings.map((pods) => pods.length))).toBe(1);
    expect([await leftIn(ns), await ns.list(SECRETS)]).toEqual([[], []]);

    const [, advised] = /kubectl app (apply .*) OVERLAY/.exec(stderr);
    await ok(ns.app(`${advised} ${tempFile(stdout)}`));
    expect(
      await ok(ns.kubectl(["exec", "deployment/web", "-c", "web", "--", "sh", "-c", "id -u; touch /x 2>&1; ls /www"])),
    ).toMatch(/^65532\n.*Read-only.*\nindex.html/);
    expect((await harden(ns, "deployment/web")).stderr).toMatch(/belongs to app web.* -f/);
  });

  test("with no check, a bare Redis image still gets its /data, and is proved by its permissions", async () => {
    const ns = await cluster.namespace();
    const { code, stdout, stderr } = await harden(ns, "--image", "test.local/redis:2", "--port", "6379");
    const [needs] = load(stdout).spec.images;
    expect([code, needs], stderr).toMatchObject([0, { match: "test.local/redis", proof: { by: "permissions" } }]);
    expect(pathsOf(needs)).toContain("/data");
  });

  test("a named CronJob is run to completion, and gets a directory whose denial it does not log", async () => {
    const ns = await cluster.namespace();
    await ns.apply(cronJob("report", { container: shell("exec 2>&-; mkdir -p /out && date >/out/day") }));
    const run = await harden(ns, "cronjob/report", "-o", "json");
    expect([run.code, containersIn(run).report?.needs], run.stderr).toMatchObject([
      0,
      { writable: ["/out"], proof: { by: "completion" } },
    ]);
  });

  test("a pod that does not work as written ends it, with the pod's last words", async () => {
    const ns = await cluster.namespace();
    await ns.apply(deployment("bad", { container: shell("echo no config; exit 3"), spec: { replicas: 0 } }));
    expect(await harden(ns, "deployment/bad")).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/exits with code 3[\s\S]*no config/),
    });
  });

  test("a tools image that is not static is named as the cause", async () => {
    const ns = await cluster.namespace();
    const { code, stdout, stderr } = await ns.app(
      `harden --yes --image ${BUSYBOX} --tools-image test.local/dynamic-tools:2`,
    );
    expect([code, stdout], stderr).toEqual([1, ""]);
    expect(stderr).toMatch(/dynamic-tools:2.*static|static.*dynamic-tools:2/);
  });
});
