import { readFileSync } from "node:fs";
import pLimit from "p-limit";
import { beforeAll, describe, expect, test } from "vitest";
import { ALERTS } from "../../scripts/generators/monitoring.ts";
import { accountOf } from "../../shared/defaults/pod.ts";
import { openCluster } from "../../shared/kube/cluster.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import {
  DEPLOYMENTS,
  NAMESPACES,
  PODS,
  POLICIES,
  pathOf,
  RESOURCE_QUOTAS,
  SERVICE_ACCOUNTS,
} from "../../shared/kube/resources.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { CONFIGURATION_PATH } from "../../shared/system/names.ts";
import { corpusWorkloads, podOf } from "../defaults/corpus.ts";
import { admit } from "../defaults/doors.ts";
import { policy } from "../defaults/policies.ts";
import { deployment } from "../defaults/workloads.ts";
import { isMutated, plainPod } from "../harness/admissions.ts";
import { manifests } from "../harness/apps.ts";
import {
  type ControlPlane,
  enforcing,
  hasCorpus,
  ok,
  type Replica,
  repoPath,
  SERVED_NAMESPACE,
  serveWebhook,
  startControlPlane,
  startProxy,
  type TestNamespace,
  tempFile,
  until,
} from "../harness/index.ts";
import { reportPodsStarted } from "../released/kubelet.ts";

// A pause reaches the whole cluster, so the tests here run one after another.
let cluster: ControlPlane, webhook: Replica;

const audit = async (access, flags = "") => JSON.parse(await ok(access.app(`audit -o json ${flags}`.trim())));
const statesIn = async (access) =>
  Object.fromEntries((await audit(access)).workloads.map(({ name, state }) => [name, state]));
const label = ({ name }, labels) => cluster.client.patch(pathOf(NAMESPACES, undefined, name), { metadata: { labels } });
const inNamespace = ({ name }) => ({ matchLabels: { "kubernetes.io/metadata.name": name } });
const refusalOf = async (ns, pod = plainPod()) => (await admit(ns, pod)).message ?? "";

describe("the guide, from audit to enforce", () => {
  let shop: TestNamespace;
  const platform = (version) =>
    policy(
      {
        namespaceSelector: inNamespace(shop),
        security: { profile: "restricted" },
        initContainers: [{ name: "agent", image: `agent:${version}` }],
      },
      "platform",
    );
  const applyApp = () =>
    ok(shop.app("apply api -f -", { stdin: manifests([deployment("api", { securityContext: { runAsUser: 1000 } })]) }));
  const agentOf = async () => (await admit(shop, plainPod())).spec?.initContainers?.[0].image;
  const podOfWeb = async () => (await shop.list(PODS, "name=web"))[0];

  async function restart(): Promise<void> {
    await ok(shop.kubectl("rollout restart deployment/web"));
    await ok(shop.kubectl("rollout status deployment/web"));
    await until(async () => (await shop.list(PODS, "name=web")).length === 1);
  }

  beforeAll(async () => {
    cluster = await startControlPlane({ controllers: ["serviceaccount", "deployment", "replicaset", "resourcequota"] });
  });

  test("each step leaves the workloads in the right state, and --check ends green", { timeout: 240_000 }, async () => {
    shop = await cluster.namespace();
    reportPodsStarted(cluster, shop.name);
    const own = { securityContext: { runAsUser: 1000 } };
    await shop.apply(deployment("web"), deployment("legacy", own, { annotations: { "kubectl-app.dev/skip": "init" } }));
    await applyApp();
    await ok(shop.kubectl("rollout status deployment/web"));
    const first = await audit(shop);
    expect(first).toMatchObject({ cluster: { server: shop.login.cluster.server }, policies: [], version: "0.2.0" });
    expect(first.workloads).toMatchObject([
      { name: "api", state: "current" },
      { name: "legacy", state: "opted-out", stateReason: 'its annotation kubectl-app.dev/skip is "init"' },
      { name: "web", state: "not-served", stateReason: "the webhook is not installed" },
    ]);

    webhook = await serveWebhook(cluster);
    await cluster.apply(platform(1));
    expect((await audit(shop)).workloads[2]).toMatchObject({ stateReason: "the namespace is not enabled" });
    await ok(shop.app(`webhook enable ${shop.name}`));
    expect(await statesIn(shop)).toEqual({ api: "needs-apply", legacy: "opted-out", web: "needs-restart" });

    await until(async () => (await agentOf()) === "agent:1");
    await Promise.all([restart(), applyApp()]);
    await label(shop, enforcing("restricted"));
    expect(await statesIn(shop)).toEqual({ api: "current", legacy: "opted-out", web: "current" });

    const changes = await ok(shop.app(`audit --changes --policy ${tempFile(manifests([platform(2)]))}`));
    expect(changes).toContain('deployment/web\n  ~ spec.initContainers[agent].image: "agent:1" -> "agent:2"\n\n');
    expect(changes).toMatch(/deployment\/api\n.*earlier defaults.*platform/);
    expect(changes).not.toContain("legacy");
    await cluster.apply(platform(2));
    expect(await statesIn(shop)).toEqual({ api: "needs-apply", legacy: "opted-out", web: "needs-restart" });
    expect(await ok(shop.app(`explain pod/${(await podOfWeb()).metadata.name}`))).toContain("changed since: platform");

    await until(async () => (await agentOf()) === "agent:2");
    await Promise.all([restart(), applyApp()]);
    expect(await shop.app("audit --check")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`kubectl app harden deployment/web -n ${shop.name}`),
    });
    const acceptedRisks = [{ risk: "may-need-root", reason: "tried in staging", until: "2999-01-01" }];
    await cluster.apply(policy({ namespaceSelector: inNamespace(shop), acceptedRisks }, "accepted"));
    const last = await ok(shop.app("audit --check"));
    expect(last).toContain("by policy accepted, until 2999-01-01: tried in staging");
    expect(last).toMatch(
      /0 at risk.*\n {2}2 current\n {2}1 opted-out\nAudit of https:.* Policies: accepted, platform@\w+\.\n$/,
    );
  });

  test("disable, pause and uninstall name the workloads that need the webhook, and no other", async () => {
    const named = new RegExp(`\n  ${shop.name}: deployment/legacy, deployment/web\n`);
    const proxy = await startProxy(cluster);
    expect((await proxy.app(`webhook disable ${shop.name} --dry-run`)).stderr).toMatch(named);
    const { stderr } = await proxy.app("webhook uninstall --purge --dry-run");
    expect(stderr).toMatch(named);
    expect(stderr).toMatch(/workloaddefaults\/accepted deleted \(dry run\)\nworkloaddefaults\/platform deleted/);
    expect(proxy.requests.filter(({ isWrite }) => isWrite)).toEqual([]);
    expect(await cluster.list(POLICIES)).toHaveLength(2);

    proxy.requests.length = 0;
    expect(await proxy.app("webhook pause")).toMatchObject({ code: 0, stderr: expect.stringMatching(named) });
    expect(proxy.requests.slice(0, 2).map(({ path }) => path)).toEqual([CONFIGURATION_PATH, CONFIGURATION_PATH]);
    await until(async () => (await refusalOf(shop)).includes("violates PodSecurity"));
    const { code, stdout } = await shop.app("audit --check");
    expect(code).toBe(1);
    expect(stdout).toMatch(/deployment\/web +restricted +\d+ +refused +refused-by-pod-security +not-served/);
    expect(stdout).toContain("they would pass with the defaults: kubectl app webhook resume");

    // The runbook's two ways through an outage.
    const exported = await ok(shop.kubectl("get deployment web -o yaml"));
    const stdin = await ok(shop.app("render -f - --from-cluster", { stdin: exported }));
    await ok(shop.kubectl("replace -f -", { stdin }));
    expect(await refusalOf(shop, podOf(await shop.get(DEPLOYMENTS, "web")))).toBe("");
    await label(shop, enforcing("baseline"));
    await until(async () => (await refusalOf(shop)) === "");
    await ok(cluster.app("webhook resume"));
    await until(async () => isMutated(await admit(shop, plainPod())));
  });

  test("a policy that selects nothing is a warning, and a user who may only edit still gets states", async () => {
    await cluster.apply(policy({ podSelector: { matchLabels: { typo: "x" } }, annotations: { a: "b" } }, "idle"));
    const idle = ({ warnings }) => warnings.flatMap((warning) => warning.policy ?? []);
    expect([idle(await audit(cluster, "-A")), idle(await audit(shop))]).toEqual([["idle"], []]);

    const rules = [{ apiGroups: ["", "apps", "batch"], resources: ["*"], verbs: ["get", "list"] }];
    const { stdout, stderr } = await (await shop.user({ rules })).app("audit");
    expect(stderr).toContain("may not read the webhook's configuration");
    expect(stdout).toMatch(/deployment\/legacy .* opted-out/);
  });

  test("the example admission policy forbids opting out, but where a namespace may", async () => {
    await cluster.apply(readFileSync(repoPath("examples/admission/no-opt-out.yaml"), "utf8"));
    const labels = { ...SERVED_NAMESPACE, "example.com/may-opt-out": "true" };
    const [strict, lenient] = [
      await cluster.namespace({ labels: SERVED_NAMESPACE }),
      await cluster.namespace({ labels }),
    ];
    const pod = (key, value) => plainPod({ annotations: { [`kubectl-app.dev/${key}`]: value } });
    await until(() => refusalOf(strict, pod("skip", "true")));
    const optOuts = [
      pod("skip", "security"),
      pod("security-profile", "none"),
      pod("needs", '{"app":{"profile":"none"}}'),
    ];
    for (const each of optOuts) {
      expect([await refusalOf(strict, each), await refusalOf(lenient, each)]).toEqual([
        expect.stringContaining("no-opt-out"),
        "",
      ]);
    }
    for (const each of [plainPod(), pod("security-profile", "hardened"), pod("needs", '{"app":{"writable":["/a"]}}')]) {
      expect(await refusalOf(strict, each)).toBe("");
    }
    await ok(cluster.kubectl("delete validatingadmissionpolicybinding no-opt-out"));
  });

  test("the alerts read only metrics that the webhook has", async () => {
    const names = JSON.stringify(ALERTS).match(/kubectl_app_\w+/g);
    expect(names.length).toBeGreaterThan(4);
    for (const name of names) await expect(webhook.metric(name)).resolves.toBeTypeOf("number");
  });
});

describe("a hardened namespace", () => {
  const proof = { by: "check", image: "web:1", digest: "sha256:aa", newVolume: "fails" };
  const risksIn = async (ns, flags?: string) =>
    (await audit(ns, flags)).workloads[0].findings.filter(({ type }) => type === "risk");
  const state = { running: {} };
  const setStatus = ({ name }, pod, status) =>
    cluster.client.patch(`${pathOf(PODS, name, pod.metadata.name)}/status`, { status });

  async function hardened(spec = {}) {
    const ns = await cluster.namespace({ labels: SERVED_NAMESPACE });
    const needs = (found) => {
      const images = [{ match: "web", container: "web", profile: "hardened", runAsUser: 999, proof: found }];
      return cluster.apply(policy({ namespaceSelector: inNamespace(ns), images }, ns.name));
    };
    await needs(proof);
    const web = deployment("web", spec);
    await until(async () => (await admit(ns, podOf(web))).spec?.containers[0].securityContext?.runAsUser === 999);
    await ns.apply(web);
    return { ns, needs, pod: await until(async () => (await ns.list(PODS))[0]) };
  }

  test("needs no restart for the enforce label, or for a new proof", async () => {
    const { ns, needs } = await hardened();
    await label(ns, enforcing("restricted"));
    await needs({ ...proof, by: "permissions" });
    expect((await audit(ns, "--check")).workloads).toMatchObject([{ profile: "hardened", state: "current" }]);
  });

  test("is at risk on a claim until a pod is ready on it, which webhook enable says too", async () => {
    const { ns, pod } = await hardened({
      containers: [{ name: "web", image: "web:1", volumeMounts: [{ name: "data", mountPath: "/data" }] }],
      volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }],
    });
    const risk = (words) => [{ rule: "new-volume", container: "web", reason: expect.stringContaining(words) }];
    expect(await risksIn(ns)).toMatchObject(risk("claim data does not exist yet"));
    const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Mi" } } };
    await ns.apply({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "data" }, spec });
    expect(await risksIn(ns)).toMatchObject(risk("no pod is ready on it"));
    expect(await ok(ns.app(`webhook enable ${ns.name} --dry-run`))).toMatch(/risk \(new-volume\).*1 at risk/s);
    await setStatus(ns, pod, { conditions: [{ type: "Ready", status: "True" }] });
    expect(await risksIn(ns)).toEqual([]);
  });

  test("is at risk when a pod runs another image under the proved tag, or its log may not be read", async () => {
    const { ns, pod } = await hardened();
    const runs = (digest) => {
      const status = { name: "web", image: "web:1", imageID: `docker.io/library/web@${digest}`, state };
      return setStatus(ns, pod, { phase: "Running", containerStatuses: [{ ...status, ready: true, restartCount: 0 }] });
    };
    await runs("sha256:bb");
    expect(await risksIn(ns)).toMatchObject([{ rule: "unproved-image" }]);
    await runs("sha256:aa");
    expect(await risksIn(ns)).toEqual([]);
    const proxy = await startProxy(ns);
    proxy.intercept = ({ path }) => (path.endsWith("/log") ? 403 : undefined);
    expect(await risksIn(proxy, "--logs")).toMatchObject([{ rule: "log-unread" }]);
  });
});

describe.skipIf(!hasCorpus)("on the corpus", () => {
  const limit = pLimit(8);
  const quota = (spec) => ({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "quota" }, spec });
  const sized = (requests) => plainPod({}, { containers: [{ name: "a", image: "a:1", resources: { requests } }] });

  /** Each sets a namespace up, and returns once the API server enforces that. */
  const SCENES = {
    async restricted(ns) {
      await label(ns, enforcing("restricted"));
      await until(() => refusalOf(ns, plainPod({}, { hostPID: true })));
    },
    async "baseline and a quota that wants requests"(ns) {
      await label(ns, enforcing("baseline"));
      await ns.apply(quota({ hard: { "requests.cpu": "1000" }, scopes: ["NotBestEffort"] }));
      await until(async () => (await refusalOf(ns, sized({ memory: "1Mi" }))).includes("must specify"));
      await until(async () => !(await refusalOf(ns, sized({ cpu: "1m" }))));
    },
    async "a quota that a sidecar tips"(ns) {
      const limits = [{ type: "Container", defaultRequest: { memory: "64Mi" } }];
      await ns.apply({ apiVersion: "v1", kind: "LimitRange", metadata: { name: "range" }, spec: { limits } });
      const sidecar = {
        name: "agent",
        image: "agent:1",
        restartPolicy: "Always",
        resources: { requests: { memory: "100Mi" } },
      };
      await cluster.apply(policy({ namespaceSelector: inNamespace(ns), initContainers: [sidecar] }, ns.name));
      await until(async () => (await cluster.get(POLICIES, ns.name)).status);
      await ns.apply(quota({ hard: { "requests.memory": "1Ti" } }));
      const used = await until(async () => (await ns.get(RESOURCE_QUOTAS, "quota")).status.used["requests.memory"]);
      await ns.apply(quota({ hard: { "requests.memory": String(parseQuantity(used) + parseQuantity("200Mi")) } }));
      await until(async () => (await refusalOf(ns, sized({ memory: "201Mi" }))).includes("exceeded quota"));
    },
  };

  /** The corpus's workloads that this cluster takes, by name. None has replicas, so that a quota stays as it is. */
  async function fill(ns: TestNamespace) {
    const all = corpusWorkloads().map(({ object }, index) => ({
      ...object,
      metadata: { ...object.metadata, name: `w${index}` },
      spec: { ...object.spec, ...("replicas" in object.spec || object.kind === "Deployment" ? { replicas: 0 } : {}) },
    }));
    const accounts = new Set(all.map((object) => accountOf(podOf(object).spec)));
    accounts.delete("default");
    await limit.map(accounts, (name) =>
      cluster.client.create(pathOf(SERVICE_ACCOUNTS, ns.name), { metadata: { name } }),
    );
    const { discovery } = await openCluster({ kubeconfig: cluster.kubeconfig }, {});
    const created = await limit.map(all, async (object) => {
      const resource = await discovery.resolve(object);
      const live =
        resource && (await cluster.client.create(pathOf(resource, ns.name), object).catch(ignoring(400, 403, 422)));
      return live ? [[object.metadata.name, object]] : [];
    });
    return new Map(created.flat());
  }

  async function compare({ ns, objects }) {
    const { workloads } = await audit(ns);
    const verdicts = await limit.map(workloads, async (report) => ({
      report,
      refusal: await refusalOf(ns, podOf(objects.get(report.name))),
    }));
    const judged = verdicts.filter(({ refusal }) => !refusal || /violates PodSecurity|quota/.test(refusal));
    expect(judged.length).toBeGreaterThan(corpusWorkloads().length * 0.85);
    const wrong = judged.filter(({ report, refusal }) => report.refused !== Boolean(refusal));
    expect(wrong.map(({ report, refusal }) => [report.name, refusal, report.findings.at(-1)])).toEqual([]);
    const refused = judged.filter(({ refusal }) => refusal).length;
    expect(refused).toBeGreaterThan(0);
    expect(refused).toBeLessThan(judged.length);
    return { refused, text: JSON.stringify(workloads) };
  }

  test("audit says that new pods would be refused exactly when the API server refuses them", {
    timeout: 300_000,
  }, async () => {
    const scenes = await Promise.all(
      Object.values(SCENES).map(async (setUp) => {
        const ns = await cluster.namespace();
        const objects = await fill(ns);
        await setUp(ns);
        return { ns, objects };
      }),
    );
    const isServed = async ({ ns }) => {
      const pod = await admit(ns, sized({ cpu: "1m", memory: "1Mi" }));
      return !(pod instanceof Error) && isMutated(pod);
    };
    const unserved = await Promise.all(scenes.map(compare));

    for (const { ns } of scenes) await label(ns, SERVED_NAMESPACE);
    for (const scene of scenes) await until(() => isServed(scene));
    const served = await Promise.all(scenes.map(compare));
    expect(served[0].refused).toBeLessThan(unserved[0].refused);
    expect(served[2].refused).toBeGreaterThan(unserved[2].refused);
    expect(served[2].text).toContain("they would fit without what the defaults add");

    await ok(cluster.app("webhook pause"));
    await until(async () => !(await isServed(scenes[0])));
    const paused = await Promise.all(scenes.map(compare));
    expect(paused.map(({ refused }) => refused)).toEqual(unserved.map(({ refused }) => refused));
  });
});
