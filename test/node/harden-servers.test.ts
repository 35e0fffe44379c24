import { beforeAll, describe, expect, test } from "vitest";
import { overlaysOf } from "../../plugin/harden/outputs/overlay.ts";
import { patchOf } from "../../plugin/harden/outputs/patch.ts";
import { policiesOf } from "../../plugin/harden/outputs/policy.ts";
import { DEPLOYMENTS, PODS, POLICIES, pathOf } from "../../shared/kube/resources.ts";
import {
  enforcing,
  ok,
  onCleanUp,
  type Result,
  SERVED_NAMESPACE,
  sharedCluster,
  type TestCluster,
  tempFile,
  until,
} from "../harness/index.ts";
import { checkFlags, checkOf, deploymentOf, SEVEN, TOOLS_IMAGE } from "../harness/node/servers.ts";
import { answersDuring } from "../harness/requests.ts";

const NEEDS = {
  caddy: { capabilities: ["NET_BIND_SERVICE"], lowPorts: true },
  gunicorn: { runAsUser: 1000, writable: ["/srv/app/__pycache__"], writableCopy: ["/srv/app/cache"] },
  memcached: {},
  nginx: { lowPorts: true, writable: ["/run", "/var/lib/nginx"] },
  postgres: { runAsUser: 999, writable: ["/run/postgresql"], writableCopy: ["/var/lib/postgresql/data"] },
  redis: { writable: ["/data"] },
  runner: expect.objectContaining({
    runAsUser: 1001,
    escalation: true,
    capabilities: expect.arrayContaining(["SETUID"]),
  }),
};

type Counts = { served: number; lost: number };

/** Requests to a Service, one after another, until `work` has ended. */
async function requestsDuring(work, address): Promise<Counts> {
  const ask = () =>
    fetch(`http://${address}/index.html?steady`, { headers: { connection: "close" } }).then(
      (answer) => answer.text(),
      String,
    );
  const answers = await answersDuring(work, ask, { interval: 200, timeout: 1_200_000 });
  const served = answers.filter((text) => text === "hello\n").length;
  return { served, lost: answers.length - served };
}

// One of the results goes through the webhook. A cluster has one, so no other file of this tier installs it.
describe("harden --all on seven real servers, as a user with only edit", () => {
  let cluster: TestCluster, run: Result, requests: Counts, liveLog: string, before: string, after: string;
  let report = { workloads: [], passedOver: [] };
  const of = (name) => report.workloads.find(({ workload }) => workload.name === name);

  beforeAll(async () => {
    cluster = await sharedCluster();
    await ok(cluster.app("webhook install --node-image test.local/node:1"));
    const ns = await cluster.namespace({ labels: SERVED_NAMESPACE });
    const live = ["nginx", "postgres"];
    await ns.apply(
      ...SEVEN.map((server) => deploymentOf(server, server, Number(live.includes(server)))),
      deploymentOf("memcached", "twin", 0),
    );
    await ok(ns.kubectl("expose deployment nginx"));
    await ok(ns.kubectl(`create cronjob nightly --image=${TOOLS_IMAGE} --schedule=@yearly`));
    await ok(ns.kubectl("wait deployment --all --for=condition=Available --timeout=180s"));
    const address = await ok(ns.kubectl("get service nginx -o jsonpath={.spec.clusterIP}"));
    await until(() => fetch(`http://${address}/`, { signal: AbortSignal.timeout(1000) }));
    const versions = () =>
      ok(ns.kubectl("get deployments,pods,configmaps -o jsonpath={.items[*].metadata['name','generation']}"));
    const editor = await ns.user({ role: "edit" });

    before = await versions();
    const flags = [
      "--yes",
      "--settle=2s",
      "--timeout=5m",
      `--tools-image=${TOOLS_IMAGE}`,
      "--check",
      `twin=${checkOf("memcached")}`,
    ];
    const hardening = editor.app(["harden", "--all", "-o", "json", ...flags, ...checkFlags(SEVEN)]);
    requests = await requestsDuring(hardening, address);
    run = await hardening;
    after = await versions();
    liveLog = await ok(ns.kubectl("logs deployment/nginx"));
    report = JSON.parse(run.stdout);
    await ok(ns.kubectl("delete deployments --all"));
  }, 1_200_000);

  test.each(SEVEN)("%s gets the least that it needs, on a read-only root", (server) => {
    const [{ needs: { profile, ...needs } = {}, readOnlyRoot, level } = {}] = of(server).containers;
    expect({ needs, profile, readOnlyRoot, level }, run.stderr).toEqual({
      needs: NEEDS[server],
      profile: "hardened",
      readOnlyRoot: true,
      level: server === "runner" ? "baseline" : "restricted",
    });
  });

  test("it says what keeps runner from restricted, and exits 1", () => {
    expect(run.stderr).toMatch(
      /in the way of restricted: allowPrivilegeEscalation is not false; capabilities\.add has .*SETUID/,
    );
    expect([run.code, report.workloads.filter(({ passes }) => !passes).map(({ workload }) => workload.name)]).toEqual([
      1,
      ["runner"],
    ]);
  });

  test.each(SEVEN)("each need of %s was seen in use, or has a trial that failed without it", (server) => {
    const { containers, trials } = of(server);
    const failures = trials.flatMap(({ failure, denials }) => [failure?.output, ...denials.map(({ line }) => line)]);
    for (const { evidence } of containers[0].reasons) {
      if (evidence.type === "fails-without") expect(failures).toContain(evidence.failure.output);
      else expect(["written", "listens", "image-content", "starts-as"]).toContain(evidence.type);
    }
    expect(trials).toContainEqual(expect.objectContaining({ type: "needs", outcome: "passed" }));
  });

  test("alike workloads are tried once, and a CronJob is passed over", () => {
    expect(of("twin")).toMatchObject({ sameAs: { name: "memcached" }, trials: [], containers: [{ name: "twin" }] });
    expect(report.passedOver).toMatchObject([{ workload: "cronjob/nightly" }]);
  });

  test("the live pod got every request, and the namespace is as it was", () => {
    expect(requests.served).toBeGreaterThan(10);
    expect({ lost: requests.lost, logged: liveLog.match(/\?steady/g).length }).toEqual({
      lost: 0,
      logged: requests.served,
    });
    expect(after).toBe(before);
  });

  /** The results as the outputs take them. */
  const results = () =>
    SEVEN.map((server) => {
      const object = deploymentOf(server);
      return {
        ...of(server),
        subject: { object, template: object.spec.template, context: { toolsImage: TOOLS_IMAGE } },
      };
    });

  async function expectEachToWork(ns) {
    await ok(ns.kubectl("wait deployment --all --for=condition=Available --timeout=240s"));
    const inside = (server, script) =>
      ok(ns.kubectl(["exec", `deployment/${server}`, "-c", server, "--", "sh", "-c", script]));
    for (const server of SEVEN) {
      await until(() => inside(server, `${checkOf(server)} && echo works`), { timeout: 120_000, interval: 1000 });
      expect(await inside(server, "id -u; head -n 1 /proc/mounts")).toMatch(/^[1-9]\d*\n\S+ \/ \S+ ro,/);
    }
    await until(async () => (await ok(ns.kubectl("logs deployment/nginx -c nginx"))).includes("GET /"));
    // The API server's own verdict: a dry run names the pods that the level would refuse.
    const { stderr } = await ns.kubectl(
      `label --dry-run=server --overwrite namespace ${ns.name} pod-security.kubernetes.io/enforce=restricted`,
    );
    expect((await ns.list(PODS)).map(({ metadata }) => metadata.name).filter((name) => stderr.includes(name))).toEqual([
      expect.stringMatching(/^runner-/),
    ]);
    await ok(ns.kubectl("delete deployments --all"));
  }

  async function withPolicies(labels) {
    const ns = await cluster.namespace({ labels: { ...enforcing("baseline"), ...labels } });
    const policies = policiesOf(results(), ns.name);
    onCleanUp(() =>
      Promise.all(policies.map(({ metadata }) => cluster.client.remove(pathOf(POLICIES, undefined, metadata.name)))),
    );
    await cluster.apply(...policies);
    return ns;
  }

  const asInput = (objects) => JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });

  describe.concurrent("each result works", () => {
    test("as a policy, through the webhook", async () => {
      const ns = await withPolicies(SERVED_NAMESPACE);
      const probe = `run probe --image=test.local/runner:2 --labels=app=runner --dry-run=server -o json`;
      await until(async () => (await ok(ns.kubectl(probe))).includes("SETUID"));
      await ns.apply(...SEVEN.map((server) => deploymentOf(server)));
      await expectEachToWork(ns);
    });

    test("as a policy, through apply", async () => {
      const ns = await withPolicies({});
      await ok(ns.app("apply servers --no-wait -f -", { stdin: asInput(SEVEN.map((server) => deploymentOf(server))) }));
      await expectEachToWork(ns);
    });

    test("as a Workload overlay", async () => {
      const ns = await cluster.namespace();
      const workloads = SEVEN.map((name) => ({
        apiVersion: "kubectl-app.dev/v1",
        kind: "Workload",
        metadata: { name },
        spec: { image: `test.local/${name}:2`, pod: { terminationGracePeriodSeconds: 1 } },
      }));
      const files = [workloads, overlaysOf(results(), workloads)].flatMap((objects) => [
        "-f",
        tempFile(asInput(objects)),
      ]);
      await ok(ns.app(["apply", "servers", "--no-wait", "--tools-image", TOOLS_IMAGE, ...files]));
      await expectEachToWork(ns);
    });

    test("as a patch, with plain kubectl", async () => {
      const ns = await cluster.namespace();
      await ns.apply(...SEVEN.map((server) => deploymentOf(server, server, 0)));
      for (const patch of results().map(patchOf))
        await ok(ns.kubectl(["patch", "deployment", patch.metadata.name, "-p", JSON.stringify(patch)]));
      expect(JSON.stringify((await ns.list(DEPLOYMENTS)).map(({ spec }) => spec))).not.toContain("kubectl-app.dev");
      await ok(ns.kubectl("scale deployment --all --replicas=1"));
      await expectEachToWork(ns);
    });
  });
});
