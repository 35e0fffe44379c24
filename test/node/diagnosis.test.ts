import { describe, expect, test, vi } from "vitest";
import { apply, claim, configMap, deployment, field, manifests, secret, shell } from "../harness/apps.ts";
import { enforcing, ok, sharedCluster, until } from "../harness/index.ts";

// Most of these wait out the same fifteen seconds.
vi.setConfig({ maxConcurrency: 20 });

const cluster = await sharedCluster();
const PASSWORD = "correct-horse-battery";
const config = (key) => [configMap("settings", { key }), secret("login", { password: PASSWORD })];
const fromSecret = (name, key) => ({ env: [{ name: "PASSWORD", valueFrom: { secretKeyRef: { name, key } } }] });

const deadWebhook = (ns) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  metadata: { name: ns.name },
  webhooks: [
    {
      name: "dead.example.com",
      clientConfig: { service: { namespace: ns.name, name: "none" } },
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns.name } },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["pods"], operations: ["CREATE"] }],
      sideEffects: "None",
      admissionReviewVersions: ["v1"],
    },
  ],
});

const LASTING = [
  {
    reason: "Crash",
    container: {
      ...shell('echo "no database at $PASSWORD"; printf "\\033]0;title\\007\\n"; exit 3'),
      ...fromSecret("login", "password"),
    },
    says: /container main in pod web-\S+ exited with code 3, .*\n {2}\| no database at \*\*\*\n {2}\| \\u001b/,
  },
  {
    reason: "InitContainerFailed",
    pod: { initContainers: [{ name: "prepare", image: "test.local/busybox:1", ...shell("echo bad schema; exit 2") }] },
    says: /init container prepare .* exited with code 2.*\n {2}\| bad schema/,
  },
  {
    reason: "OutOfMemory",
    container: {
      command: ["dd", "if=/dev/zero", "of=/dev/null", "bs=200M"],
      resources: { limits: { memory: "32Mi" } },
    },
    says: /ran out of memory at its limit of 32Mi/,
  },
  { reason: "ImagePull", container: { image: "test.local/absent:1" }, says: /cannot pull image test.local\/absent:1/ },
  {
    reason: "MissingSecret",
    container: fromSecret("absent", "password"),
    says: /needs the Secret absent, which is not found/,
  },
  {
    reason: "MissingKey",
    container: fromSecret("login", "absent"),
    says: /needs the key absent, which Secret login does not have/,
  },
  {
    reason: "MissingConfigMap",
    pod: { volumes: [{ name: "files", configMap: { name: "absent" } }] },
    container: { volumeMounts: [{ name: "files", mountPath: "/files" }] },
    says: /needs the ConfigMap absent, which is not found/,
  },
  {
    reason: "MissingServiceAccount",
    pod: { serviceAccountName: "absent" },
    says: /need the ServiceAccount absent, which is not found/,
  },
  {
    reason: "MissingProgram",
    container: { command: ["absent"] },
    says: /cannot run absent: executable file not found/,
  },
  {
    reason: "RootRefused",
    container: { securityContext: { runAsNonRoot: true } },
    says: /has runAsNonRoot, and would run as root/,
  },
  {
    reason: "PodSecurity",
    // The label comes with the app, so no dry-run pod can foresee this one.
    first: (ns) => [{ apiVersion: "v1", kind: "Namespace", metadata: { name: ns.name } }],
    more: (ns) => [
      {
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name: ns.name, labels: enforcing("baseline") },
      },
    ],
    pod: { hostPID: true },
    says: /its pods are refused: violates PodSecurity "baseline/,
  },
  {
    reason: "Quota",
    more: () => [{ apiVersion: "v1", kind: "ResourceQuota", metadata: { name: "one" }, spec: { hard: { pods: 1 } } }],
    container: shell("sleep 1000"),
    says: /its pods are refused: exceeded quota: one/,
    early: true,
  },
  {
    reason: "Webhook",
    more: (ns) => [deadWebhook(ns)],
    container: shell("sleep 1000"),
    says: /failed calling webhook "dead.example.com"/,
    early: true,
  },
];

describe.concurrent("a fault that cannot pass ends the apply with its cause, and the last good revision is back", () => {
  test.for(LASTING)("$reason", async ({ reason, pod, container, first, more, early, says }) => {
    const ns = await cluster.namespace();
    await ok(apply(ns, [...config("good"), deployment("web"), ...(first?.(ns) ?? [])], "--adopt"));
    const good = await field(ns, "pods", ".items[*].metadata.name");
    if (early) await ns.apply(...more(ns));
    const bad = [...config("bad"), deployment("web", { pod, container }), ...((!early && more?.(ns)) || [])];
    const { code, stdout, stderr } = await apply(ns, bad, "--timeout 3m -o json");
    const outcome = JSON.parse(stdout);
    expect(code).toBe(1);
    expect(outcome).toMatchObject({
      failure: "deployment/web did not come up",
      rollback: { revision: 1 },
    });
    expect(outcome.causes).toMatchObject([{ reason, advice: expect.stringMatching(/\w+ \w+/) }]);
    const [before, after] = stderr.split("rolling back");
    expect(before).toMatch(says);
    expect(after).toMatch(says);
    expect(stdout + stderr).not.toContain(PASSWORD);
    expect(await field(ns, "configmap/settings", ".data.key")).toBe("good");
    // With no probe, a pod that is about to crash may be ready for long enough to cost the good one.
    const survived = (await field(ns, "pods", ".items[*].metadata.name")).includes(good);
    expect(survived || reason === "Crash" || reason === "OutOfMemory").toBe(true);
    expect(outcome.rollback.result).toBe(survived ? "serving" : "ready");
    if (reason === "Webhook") await ok(ns.kubectl(`delete validatingwebhookconfiguration ${ns.name}`));
  });
});

describe.concurrent("a fault that may pass is shown at once, and waits for the timeout", () => {
  test.for([
    {
      reason: "Unschedulable",
      container: { resources: { requests: { cpu: "1000" } } },
      says: /cannot be scheduled: .*Insufficient cpu/,
    },
    {
      reason: "UnboundClaim",
      more: [claim("data", { storageClassName: "absent" })],
      pod: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] },
      says: /claim data is not bound: .*"absent" not found/,
    },
    {
      reason: "Probe",
      container: { readinessProbe: { tcpSocket: { port: 81 }, periodSeconds: 1 } },
      says: /not ready: Readiness probe failed: .*refused/,
    },
  ])("$reason", async ({ reason, pod, container, more = [], says }) => {
    const ns = await cluster.namespace();
    const app = [deployment("web", { pod, container }), ...more];
    // A busy node takes its time to start a pod, so the wait that counts begins once the fault is there.
    await apply(ns, app, "--timeout 1s");
    await until(async () => says.test(await ok(ns.app("status shop"))), { timeout: 200_000, interval: 2000 });
    const applying = ns.startApp("apply shop --timeout 20s -o json -f -", { stdin: manifests(app) });
    await applying.printed(says);
    expect(applying.stdout).toBe("");
    const outcome = JSON.parse((await applying.done).stdout);
    expect(outcome.failure).toContain("timed out");
    expect(outcome.causes.map((cause) => cause.reason)).toContain(reason);
    const status = await ok(ns.app("status shop"));
    expect(status).toContain("is Degraded");
    expect(status).toMatch(says);
  });
});
