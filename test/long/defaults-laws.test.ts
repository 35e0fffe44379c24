import fc from "fast-check";
import pLimit from "p-limit";
import { beforeAll, describe, expect, test } from "vitest";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import { accountOf } from "../../shared/defaults/pod.ts";
import { POLICIES, pathOf } from "../../shared/kube/resources.ts";
import { PROFILES } from "../../shared/policy/policy.ts";
import { corpusWorkloads, platformPolicy, podOf } from "../defaults/corpus.ts";
import { admit, render, throughBothDoors, twins } from "../defaults/doors.ts";
import { contexts, pods } from "../defaults/generate.ts";
import { BAD_POLICIES, FULL_POLICY, policy } from "../defaults/policies.ts";
import { type ControlPlane, enforcing, hasCorpus, serveWebhook, startControlPlane, until } from "../harness/index.ts";

const SEED = Number(process.env.SEED ?? 1);
const SCENES = Number(process.env.RUNS ?? 12);

const limit = pLimit(8);
const account = (name) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name } });
const policyOf = (profile) => policy({ security: { profile } });

let cluster: ControlPlane;
let minor: number;

beforeAll(async () => {
  cluster = await startControlPlane({ controllers: ["serviceaccount", "resourcequota"] });
  await serveWebhook(cluster);
  minor = Number.parseInt((await cluster.client.get("/version")).minor, 10);
});

async function judge(context, workloads) {
  const namespaces = await twins(cluster, context);
  const rendered = await render(
    namespaces.plain,
    workloads.map(({ object }) => object),
  );
  const verdicts = await limit.map(workloads, async ({ file, object }, index) => ({
    file,
    ...(await throughBothDoors(namespaces, object, rendered[index])),
  }));
  expect(verdicts.filter(({ broken }) => broken).map(({ file, broken }) => `${broken} (${file})`)).toEqual([]);
  return verdicts;
}

test("generated pods stay valid under generated policies, and both doors give the same pod", async () => {
  let valid = 0;
  for (const [index, context] of fc.sample(contexts, { seed: SEED, numRuns: SCENES }).entries()) {
    const sample = fc.sample(pods, { seed: SEED * 1000 + index, numRuns: 30 });
    const workloads = sample.map((object) => ({ file: JSON.stringify({ object, context }), object }));
    valid += (await judge(context, workloads)).filter(({ wasValid }) => wasValid).length;
  }
  expect(valid).toBeGreaterThan(SCENES * 8);
});

test.each(BAD_POLICIES)("the API server refuses a policy with %s", async (_, bad) => {
  const query = { dryRun: "All", fieldValidation: "Strict" };
  await expect(cluster.client.create(pathOf(POLICIES), bad, { query })).rejects.toThrow(
    /is invalid: \[?spec\.|unknown field/,
  );
});

test("a policy that uses every field is accepted, and gives a pod that passes restricted", async () => {
  const namespace = { metadata: { labels: { ...enforcing("restricted"), "example.com/tier": "" } } };
  const namespaces = await twins(cluster, {
    policies: [FULL_POLICY],
    namespace,
    serviceAccounts: [account("workload")],
  });
  const spec = { containers: [{ name: "web", image: "web:1" }], volumes: [{ name: "data", emptyDir: {} }] };
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { name: "web" }, spec };
  const [rendered] = await render(namespaces.plain, [pod]);
  const { position: _position, share: _share, volumeMounts: _mounts, ...written } = FULL_POLICY.spec.initContainers[0];
  expect(rendered.spec.initContainers).toMatchObject([
    { name: "kubectl-app-tools" },
    { name: "kubectl-app-copy-web" },
    // Its `envFrom` could hold the token's variable.
    written,
  ]);
  expect(rendered.spec.containers[0].env).toContainEqual(expect.objectContaining({ name: "FILE" }));
  expect(await throughBothDoors(namespaces, pod, rendered)).toEqual({ wasValid: false, isValid: true });
});

test("an added init container keeps a pod's Guaranteed class and fits a quota", async () => {
  const { served } = await twins(cluster, {});
  const hard = { "limits.cpu": "1", "limits.memory": "1Gi", "requests.cpu": "1", "requests.memory": "1Gi" };
  await served.apply({ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "quota" }, spec: { hard } });
  const metadata = { name: "web", annotations: { "kubectl-app.dev/wait-for": "db:1" } };
  const pod = (container, spec = {}) => ({
    apiVersion: "v1",
    kind: "Pod",
    metadata,
    spec: { containers: [{ name: "web", image: "web:1", ...container }], ...spec },
  });
  await until(async () => (await admit(served, pod({}))).message?.includes("must specify"));

  const resources = { limits: { cpu: "10m", memory: "16Mi" } };
  for (const sized of minor >= 34 ? [pod({ resources }), pod({}, { resources })] : [pod({ resources })]) {
    const admitted = await until(async () => {
      const answer = await admit(served, sized);
      if (answer instanceof Error) throw answer;
      return answer;
    });
    expect([admitted.spec.initContainers[0].name, admitted.status.qosClass]).toEqual(["app-init", "Guaranteed"]);
  }
});

describe.skipIf(!hasCorpus)("the corpus", () => {
  const all = hasCorpus ? corpusWorkloads() : [];
  const within = (directory) => all.filter(({ file }) => file.startsWith(directory));
  const names = new Set([...all.map(({ object }) => accountOf(podOf(object).spec)), "workload"]);
  const serviceAccounts = [...names].map(account);

  test.each([...PROFILES.filter((profile) => profile !== "auto"), "platform"])(
    "stays valid under %s, and both doors give the same pod",
    async (name) => {
      const policies = [name === "platform" ? platformPolicy() : policyOf(name)];
      const namespace = { metadata: { labels: { tier: "production" } } };
      const verdicts = await judge({ policies, namespace, serviceAccounts }, all);
      expect(verdicts.filter(({ wasValid }) => wasValid).length).toBeGreaterThan(all.length * 0.9);
    },
  );

  test.each(["baseline", "restricted"])(
    "each fixture that passes %s still does, under every profile and the platform policy",
    async (level) => {
      const namespace = { metadata: { labels: { ...enforcing(level), tier: "production" } } };
      const fixtures = within(`pod-security/${level}/pass`);
      for (const each of [...PROFILES.map(policyOf), platformPolicy()]) {
        const verdicts = await judge({ policies: [each], namespace, serviceAccounts: [account("workload")] }, fixtures);
        // Older releases do not know all that the fixtures of 1.34 use.
        if (minor >= 34) expect(verdicts.filter(({ isValid }) => !isValid)).toEqual([]);
      }
    },
  );

  test("the fixtures that fail restricted only by omission now pass, and no other", async () => {
    const verdicts = await judge(
      { namespace: { metadata: { labels: enforcing("restricted") } } },
      within("pod-security/restricted/fail").filter(({ file }) => minor >= 34 || !/hostprobes|procmount/.test(file)),
    );
    expect(verdicts.filter(({ isValid }) => isValid).map(({ file }) => file.replace(/.*\/|\.yaml/g, ""))).toEqual([
      "allowprivilegeescalation2",
      "capabilities_restricted0",
      "capabilities_restricted2",
      "seccompprofile_restricted3",
    ]);
  });

  test("audit and the API server agree on what fails restricted, before the defaults and after", async ({ skip }) => {
    if (minor < 34) skip("audit follows the Pod Security Standards of 1.34");
    const open = (await twins(cluster, { serviceAccounts })).plain;
    const strict = (
      await twins(cluster, {
        serviceAccounts: [...serviceAccounts, account("quiet")],
        namespace: { metadata: { labels: enforcing("restricted") } },
      })
    ).plain;
    const written = [...all.map(({ object }) => object), ...fc.sample(pods, { seed: SEED, numRuns: SCENES * 8 })];
    const trials = [...written, ...(await render(open, written, "--profile restricted"))].map(podOf);
    const verdicts = await limit.map(trials, async (pod) => ({ pod, refusal: (await admit(strict, pod)).message }));
    const judged = verdicts.filter(({ refusal }) => !refusal || refusal.includes("violates PodSecurity"));
    expect(judged.filter(({ pod, refusal }) => restrictedViolations(pod).length > 0 !== Boolean(refusal))).toEqual([]);
    expect(judged.filter(({ refusal }) => refusal).length).toBeGreaterThan(200);
    expect(judged.filter(({ refusal }) => !refusal).length).toBeGreaterThan(80);
  });
});
