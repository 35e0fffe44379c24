import { join } from "node:path";
import { brotliCompressSync } from "node:zlib";
import { loadAll } from "js-yaml";
import { expect, test } from "vitest";
import { parseCommandLine } from "../../plugin/commands/cli/parse.ts";
import { loaderCommand } from "../../plugin/system/bundle.ts";
import { earlierOptions, mergeOptions, optionsAnnotation } from "../../plugin/system/options.ts";
import { withoutEarlyProbeFailures } from "../../plugin/system/progress.ts";
import { offline, ok, run, tempDir } from "../harness/index.ts";

async function manifests(flags = "") {
  const text = await ok(offline.app(`webhook install --dry-run ${flags}`));
  const objects = loadAll(text);
  const find = (kind) => objects.find((object) => object.kind === kind);
  return { text, objects, find, pod: find("Deployment").spec.template.spec };
}

test("the manifests need no cluster, come out the same each time, and hold no key and no caBundle", async () => {
  const [first, second] = await Promise.all([manifests(), manifests()]);
  expect(first.text).toBe(second.text);
  expect(first.text).not.toMatch(/caBundle:|PRIVATE KEY|kind: Secret/);
  expect(first.find("ConfigMap").immutable).toBe(true);
  expect(first.find("Deployment").spec.replicas).toBe(2);
  expect(first.objects.at(-1).webhooks).toMatchObject([
    { failurePolicy: "Fail", reinvocationPolicy: "IfNeeded", timeoutSeconds: 5 },
    { failurePolicy: "Fail", rules: [{ resources: ["pods/ephemeralcontainers"] }] },
    { failurePolicy: "Ignore", rules: [{ resources: ["workloaddefaults"] }] },
  ]);
});

test("each option reaches its field", async () => {
  const { find, pod } = await manifests(`--replicas 3 --failure-policy Ignore --image example.com/webhook:1
    --image-pull-secret a --node-selector pool=infra,zone=b --toleration dedicated=infra:NoSchedule --toleration *
    --ca-lifetime 30d --cert-lifetime 10s --tls-secret theirs`);
  expect(find("Deployment").spec.replicas).toBe(3);
  expect(find("MutatingWebhookConfiguration").webhooks[0].failurePolicy).toBe("Ignore");
  expect(pod).toMatchObject({
    imagePullSecrets: [{ name: "a" }],
    nodeSelector: { "kubernetes.io/os": "linux", pool: "infra", zone: "b" },
    tolerations: [
      { key: "dedicated", operator: "Equal", value: "infra", effect: "NoSchedule" },
      { operator: "Exists" },
    ],
    containers: [
      { image: "example.com/webhook:1", args: ["--ca-lifetime=30d", "--cert-lifetime=10s", "--tls-secret=theirs"] },
    ],
  });
  expect([find("ConfigMap"), pod.containers[0].command, pod.volumes]).toEqual([undefined, undefined, undefined]);
  expect(find("Role").rules.filter(({ resources }) => resources.includes("secrets"))).toMatchObject([
    { resourceNames: ["theirs"], verbs: ["get", "list", "watch"] },
  ]);
});

test("the network and resource options reach their fields, and the heap follows the memory limit", async () => {
  const { objects, find, pod } = await manifests(`--host-network --port 9443 --metrics-port 9444 --run-as-user 1000
    --requests cpu=1,memory=256Mi --limits memory=768Mi --policy-readers devs`);
  expect(pod).toMatchObject({ hostNetwork: true, securityContext: { runAsUser: 1000 } });
  expect(pod.containers[0]).toMatchObject({
    args: ["--port=9443", "--metrics-port=9444"],
    ports: [{ containerPort: 9443 }, { containerPort: 9444 }],
    resources: { requests: { cpu: "1", memory: "256Mi" }, limits: { memory: "768Mi" } },
    env: [{ value: expect.stringContaining("--max-old-space-size=320") }],
  });
  expect(find("Namespace").metadata.labels["pod-security.kubernetes.io/enforce"]).toBe("privileged");
  expect(find("Deployment").spec.strategy.rollingUpdate.maxUnavailable).toBe(1);
  expect(objects.findLast(({ kind }) => kind === "ClusterRoleBinding").subjects).toMatchObject([{ name: "devs" }]);
});

test("the replicas spread over zones, and over nodes also where there are no zones", async () => {
  const { pod } = await manifests();
  expect(pod.topologySpreadConstraints).toMatchObject([{ topologyKey: "topology.kubernetes.io/zone" }]);
  expect(pod.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution).toMatchObject([
    { podAffinityTerm: { topologyKey: "kubernetes.io/hostname" } },
  ]);
});

test("--host-network lasts through an upgrade, until it is given as false", async () => {
  const upgrade = async (...flags) =>
    mergeOptions({ hostNetwork: true }, (await parseCommandLine(["webhook", "install", ...flags])).args);
  expect([await upgrade(), await upgrade("--host-network=false")]).toEqual([{ hostNetwork: true }, {}]);
});

test.concurrent.for([
  ["--port 443", "from 1024"],
  ["--port 8080", "have to differ"],
  ["--requests memory=lots", "memory=256Mi"],
  ["--requests memory=1Gi", "above the limit"],
  ["--limits memory=64Mi", "too little"],
  ["--run-as-user 0", "from 1"],
  ["--replicas 0", "at least 1"],
  ["--cert-lifetime 9s", "from 10s"],
  ["--ca-lifetime year", "from 10s"],
  ["--node-selector pool", "KEY=VALUE"],
  ["--toleration a:Never", "NoSchedule"],
  ["--image a --node-image b", "not both"],
  ["--tls-secret kubectl-app-tls", "own Secret"],
])("install %s is refused", async ([flags, cause], { expect }) => {
  const result = await offline.app(`webhook install --dry-run ${flags}`);
  expect(result).toMatchObject({ code: 2, stdout: "", stderr: expect.stringContaining(cause) });
});

test("an upgrade keeps earlier options, replaces those given, and forgets those given empty", async () => {
  const annotations = optionsAnnotation({
    replicas: 3,
    image: "a",
    toleration: ["x"],
    nodeSelector: ["a=b"],
    tlsSecret: "t",
  });
  const flags = ["--node-image=b", "--node-selector=", "--tls-secret", "", "--cert-lifetime=1h"];
  const given = (await parseCommandLine(["webhook", "install", ...flags])).args;
  expect(mergeOptions(earlierOptions({ metadata: { annotations } }), given)).toEqual({
    replicas: 3,
    nodeImage: "b",
    toleration: ["x"],
    certLifetime: "1h",
  });
});

test.each(['{"format":3}', '{"format":2,"later":true}'])("the later options %s are not guessed at", (text) => {
  const annotations = { "kubectl-app.dev/install-options": text };
  expect(() => earlierOptions({ metadata: { annotations } })).toThrow("--reset-options");
});

test("an option of the wrong type in the annotation is refused, with the way out", () => {
  const annotations = { "kubectl-app.dev/install-options": '{"format":1,"nodeSelector":"a=b"}' };
  expect(() => earlierOptions({ metadata: { annotations } })).toThrow("--reset-options");
});

test("the loader runs the code with its arguments, but only if it has the right SHA-256", async () => {
  const code = brotliCompressSync("console.log(process.argv.slice(2).join())");
  const directory = tempDir({ good: code, bad: brotliCompressSync("console.log('other')") });
  const load = (name) => {
    const [, flag, script, dashes, , sum] = loaderCommand(code);
    const here = script.replace("/tmp/webhook.mjs", join(directory, "webhook.mjs"));
    return run(process.execPath, [flag, here, dashes, join(directory, name), sum, "--drain=1s"]);
  };
  expect(await ok(load("good"))).toBe("--drain=1s\n");
  expect(await load("bad")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("SHA-256") });
});

test.concurrent.for([
  ["", "give --url"],
  ["--url http://127.0.0.1:1", "https://"],
  ["--url https://127.0.0.1:1 --ca-lifetime 1s", "from 10s"],
  ["--url https://127.0.0.1:1 --prot 1", "--prot"],
])("kubectl-app-webhook %s is refused", async ([flags, cause], { expect }) => {
  expect(await offline.startWebhook(flags).done).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
});

test.each([
  ["is told once it has lasted", [{ pod: "a" }], ["ImagePull", "Probe"]],
  ["is not told if it passes", [], ["ImagePull"]],
])("a replica's failing probe %s", (_, later, expected) => {
  const told = [];
  let now = 0;
  const emit = withoutEarlyProbeFailures(
    ({ diagnosis }) => diagnosis && told.push(diagnosis.reason),
    () => now,
  );
  emit({ type: "cause", diagnosis: { reason: "Probe", pod: "a" } });
  emit({ type: "cause", diagnosis: { reason: "ImagePull", pod: "b" } });
  emit({ type: "health", healths: [{ causes: [{ pod: "a" }] }] });
  expect(told).toEqual(["ImagePull"]);
  now = 60_000;
  emit({ type: "health", healths: [{ causes: later }] });
  emit({ type: "health", healths: [{ causes: later }] });
  expect(told).toEqual(expected);
});
