import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { text as readText } from "node:stream/consumers";
import { connect } from "node:tls";
import fc from "fast-check";
import jsonPatch from "fast-json-patch";
import { beforeAll, describe, expect, test } from "vitest";
import { webhookDeployment } from "../../plugin/system/deployment.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { CRDS, EVENTS, NAMESPACES, PODS, POLICIES, pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import { toPem } from "../../shared/pki/read.ts";
import { parsePolicy } from "../../shared/policy/parse.ts";
import { policyVersions } from "../../shared/policy/versions.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { caBundleOf } from "../../shared/system/configuration.ts";
import { CONFIGURATION_PATH, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import { startInjector } from "../defaults/injector.ts";
import { admit, isMutated, plainPod } from "../harness/admissions.ts";
import {
  type ApiProxy,
  type ControlPlane,
  freePort,
  ok,
  type Replica,
  SERVED_NAMESPACE,
  serveWebhook,
  startControlPlane,
  startProxy,
  startReplica,
  type TestNamespace,
  uniqueName,
  until,
} from "../harness/index.ts";

const MIB = 1024 * 1024;
const PRIVATE = "hunter2-private";
let cluster: ControlPlane, proxy: ApiProxy, webhook: Replica, ns: TestNamespace;
let ca: string, agent: Agent, realReview: { request: Record<string, unknown> };

const served = (labels = {}) => cluster.namespace({ labels: { ...SERVED_NAMESPACE, ...labels } });
const policyPath = (name) => pathOf(POLICIES, undefined, name);
const readyOf = async (name) => (await cluster.client.get(policyPath(name))).status?.conditions[0];

function addPolicy(namespace, spec) {
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": namespace } };
  const { apiVersion, kind } = POLICIES;
  const policy = { apiVersion, kind, metadata: { name: namespace }, spec: { namespaceSelector, ...spec } };
  return cluster.client.create(pathOf(POLICIES), policy);
}

async function post(body, { port = webhook.port, ...options } = {}) {
  const sent = request({ host: "127.0.0.1", port, path: "/mutate", method: "POST", agent, ...options });
  const [response] = await once(
    sent.on("error", () => {}).end(typeof body === "string" ? body : JSON.stringify(body)),
    "response",
  );
  return { status: response.statusCode, headers: response.headers, text: await readText(response) };
}

const answerTo = async (review) => JSON.parse((await post(review)).text).response;

function reviewWith(change) {
  const review = structuredClone(realReview);
  change(review.request);
  return review;
}

beforeAll(async () => {
  cluster = await startControlPlane({ controllers: ["serviceaccount"] });
  proxy = await startProxy(cluster);
  webhook = await serveWebhook(proxy, { args: ["--log-level=debug"] });
  ca = toPem(caBundleOf(await cluster.client.get(CONFIGURATION_PATH)));
  agent = new Agent({ ca, keepAlive: true });
  ns = await served();

  // A review as the API server writes it, of a pod that we have not seen.
  const plain = await cluster.namespace();
  await startInjector(cluster, "later", { objectSelector: { matchLabels: { inject: "yes" } } }, (pod, review) => {
    realReview ??= review;
    pod.spec.containers.push({ name: "late", image: "x" });
  });
  const containers = [{ name: "app", image: "x", env: [{ name: "PASSWORD", value: PRIVATE }] }];
  const pod = plainPod(
    { labels: { inject: "yes" }, annotations: { "kubectl-app.dev/wait-for": "db:5432" } },
    { containers },
  );
  await until(async () => (await admit(cluster, plain.name, pod)) && realReview);
  realReview.request.namespace = ns.name;
});

describe("admission", () => {
  test("only enabled namespaces are served, and never kube-system or the webhook's own", async () => {
    expect(isMutated(await admit(cluster, ns.name))).toBe(true);
    expect(isMutated(await admit(cluster, "default"))).toBe(false);
    const before = await webhook.metric("kubectl_app_admissions_total");
    for (const name of ["kube-system", SYSTEM_NAMESPACE]) {
      await cluster.namespace({ name, labels: SERVED_NAMESPACE });
      // Pod Security has its say after the mutating webhooks.
      await admit(cluster, name).catch(ignoring(403));
    }
    expect(isMutated(await admit(cluster, "kube-system"))).toBe(false);
    expect(await webhook.metric("kubectl_app_admissions_total")).toBe(before);
  });

  test("an update, a subresource and another kind are allowed untouched", async () => {
    for (const change of [{ operation: "UPDATE" }, { subResource: "eviction" }, { kind: { kind: "Service" } }]) {
      const answer = await answerTo(reviewWith((request) => Object.assign(request, change)));
      expect(answer).toEqual({ uid: realReview.request.uid, allowed: true });
    }
  });

  test("containers that a later webhook injects get their defaults", async () => {
    const { spec } = await admit(cluster, ns.name, plainPod({ labels: { inject: "yes" } }));
    expect(spec.containers.map(({ name }) => name)).toEqual(["app", "late"]);
    expect(spec.containers[1].securityContext).toEqual(spec.containers[0].securityContext);
    expect(spec.containers[1].securityContext.seccompProfile).toEqual({ type: "RuntimeDefault" });
    expect(spec.containers[1].volumeMounts).toBeUndefined();
  });

  test("a policy applies once it is created, changed or deleted", async () => {
    const { name } = await served();
    const team = async () => (await admit(cluster, name)).metadata.annotations.team;
    await addPolicy(name, { annotations: { team: "a" } });
    expect(await until(() => readyOf(name))).toMatchObject({ type: "Ready", status: "True", observedGeneration: 1 });
    expect(await team()).toBe("a");
    await cluster.client.patch(policyPath(name), { spec: { annotations: { team: "b" } } });
    await until(async () => (await readyOf(name)).observedGeneration === 2);
    expect(await team()).toBe("b");
    await cluster.client.remove(policyPath(name));
    await until(async () => (await team()) === undefined);
  });

  test("a pod carries the hash of each policy, and the policy's metrics count it until it is deleted", async () => {
    const { name } = await served();
    const created = await addPolicy(name, { env: { A: "a" }, serviceAccount: { name: "absent" } });
    await until(() => readyOf(name));
    const { annotations } = (await admit(cluster, name)).metadata;
    const [version] = policyVersions([name], { policies: [parsePolicy(created).policy] });
    expect(annotations["kubectl-app.dev/rendered-under"]).toBe(version);
    for (const series of ["reviews_total", "changes_total", "warnings_total", "ready"]) {
      expect(await webhook.metric(`kubectl_app_policy_${series}{policy="${name}"}`), series).toBeGreaterThan(0);
    }
    await cluster.client.remove(policyPath(name));
    await until(async () => !(await webhook.read("/metrics")).includes(name));
  });

  test("the author is warned of a skip that matters", async () => {
    const own = await served();
    await addPolicy(own.name, { serviceAccount: { name: "absent" } });
    await until(() => readyOf(own.name));
    const { stderr } = await own.kubectl("run x --image=x --dry-run=server");
    expect(stderr).toContain("Warning: kubectl-app: service account absent does not exist");
  });

  test("a policy that cannot be used says so on its status, and blocks no pod", async () => {
    const path = pathOf(CRDS, undefined, "workloaddefaults.kubectl-app.dev");
    const later =
      "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/security/properties/profile/enum/-";
    await cluster.client.patch(path, [{ op: "add", path: later, value: "paranoid" }]);
    const { name } = await served();
    await until(() => addPolicy(name, { annotations: { team: "a" }, security: { profile: "paranoid" } }));
    const condition = await until(() => readyOf(name));
    expect(condition).toMatchObject({ status: "False", message: expect.stringContaining("security.profile") });
    expect((await admit(cluster, name)).metadata.annotations).toEqual({
      "kubectl-app.dev/defaults": "profile=baseline",
    });
    expect(await webhook.read("/metrics")).toContain(`kubectl_app_policy_ready{policy="${name}"} 0`);
    const events = () => cluster.client.list(pathOf(EVENTS, SYSTEM_NAMESPACE));
    await until(async () =>
      (await events()).some(({ reason, type }) => reason === "PolicyUnusable" && type === "Warning"),
    );
  });

  test("with warm caches an admission makes no API call", async () => {
    await admit(cluster, ns.name);
    proxy.requests.length = 0;
    for (let count = 0; count < 30; count++) expect(isMutated(await admit(cluster, ns.name))).toBe(true);
    // Certificate upkeep and watches keep their own time.
    const isUpkeep = ({ path, query }) => query.has("watch") || /secrets|mutatingwebhook|events/.test(path);
    expect(proxy.requests.filter((seen) => !isUpkeep(seen))).toEqual([]);
  });

  test("a namespace, its label and an account are honoured before any watch has told of them", async () => {
    const [old, name] = [await cluster.namespace(), uniqueName()];
    await addPolicy(name, { serviceAccount: { name: "fresh" } });
    await until(() => readyOf(name));
    proxy.intercept = ({ query }) => (query.has("watch") || query.has("limit") ? "drop" : undefined);
    proxy.dropConnections();
    await until(async () => (await webhook.metric('kubectl_app_cache_age_seconds{cache="namespaces"}')) > 0);

    const labels = { ...SERVED_NAMESPACE, "pod-security.kubernetes.io/enforce": "restricted" };
    await cluster.namespace({ name, labels });
    await cluster.client.create(pathOf(SERVICE_ACCOUNTS, name), { metadata: { name: "fresh" } });
    const { spec } = await admit(cluster, name);
    expect([spec.serviceAccountName, spec.containers[0].securityContext.runAsUser]).toEqual(["fresh", 65532]);
    await cluster.client.patch(pathOf(NAMESPACES, undefined, old.name), { metadata: { labels } });
    await until(async () => isMutated(await admit(cluster, old.name)));
  });

  test("while the API server is away, known namespaces are served, others follow the failure policy", async () => {
    proxy.intercept = () => "drop";
    proxy.dropConnections();
    expect(isMutated(await admit(cluster, ns.name))).toBe(true);
    expect(await webhook.read("/readyz")).toBe("ok\n");
    const unknown = await served();
    await expect(admit(cluster, unknown.name)).rejects.toThrow(`cannot read the namespace ${unknown.name}`);

    await cluster.client.patch(CONFIGURATION_PATH, [
      { op: "replace", path: "/webhooks/0/failurePolicy", value: "Ignore" },
    ]);
    proxy.intercept = ({ path }) => (/secrets|mutatingwebhook/.test(path) ? undefined : "drop");
    const warned = async () => (await unknown.kubectl("run x --image=x --dry-run=server")).stderr;
    await until(async () => (await warned()).includes("Warning: kubectl-app: could not work out"));

    proxy.intercept = () => undefined;
    await until(async () => (await webhook.metric("kubectl_app_cache_age_seconds")) === 0);
    expect(isMutated(await admit(cluster, unknown.name))).toBe(true);
    await cluster.client.patch(CONFIGURATION_PATH, [
      { op: "replace", path: "/webhooks/0/failurePolicy", value: "Fail" },
    ]);
  });
});

describe.concurrent("requests", () => {
  test.for([
    ["not JSON", `{"password": ${PRIVATE}`, 400, "not JSON"],
    ["empty", "", 400, "not JSON"],
    ["no review", "[]", 400, "not an AdmissionReview"],
    ["without a UID", (request) => delete request.uid, 400, "request.uid"],
    ["without a pod", (request) => (request.object = null), 400, "not a pod"],
    ["for a namespace that is a path", (request) => (request.namespace = "../x"), 400, "request.namespace"],
    ["over 8 MiB", " ".repeat(8 * MIB + 1), 413, "8 MiB"],
    ["of too many values", `[${"{},".repeat(MIB)}{}]`, 413, "values"],
    ["of too many containers", (request) => (request.object.spec.containers = Array(501).fill({})), 413, "containers"],
  ])("a body that is %s is refused with the cause", async ([, body, status, cause], { expect }) => {
    const answer = await post(typeof body === "string" ? body : reviewWith(body));
    expect(answer).toMatchObject({ status, text: expect.stringContaining(cause) });
  });

  test("the limit also holds for a body of no stated length", async () => {
    expect((await post(" ".repeat(9 * MIB), { headers: { "transfer-encoding": "chunked" } })).status).toBe(413);
  });

  test("other methods and paths are refused", async () => {
    expect((await post("", { method: "GET" })).status).toBe(405);
    expect((await post("", { path: "/metrics" })).status).toBe(404);
  });

  test("a slow sender gets a 408, while a spare connection outlives it and is kept for over 90 s", async () => {
    const open = async () => {
      const socket = connect({ host: "127.0.0.1", port: webhook.port, ca });
      await once(socket, "secureConnect");
      return socket;
    };
    const spare = await open();
    const slow = await Promise.all([open(), open()]);
    slow[0].write("POST /mutate HTTP/1.1\r\nHost: x\r\n");
    slow[1].write("POST /mutate HTTP/1.1\r\nHost: x\r\nContent-Length: 100\r\n\r\n{");
    for (const text of await Promise.all(slow.map(readText))) expect(text).toMatch(/^HTTP\/1.1 408/);
    const headers = { connection: "keep-alive" };
    const answer = await post(realReview, { agent: undefined, createConnection: () => spare, headers });
    expect([answer.status, answer.headers["keep-alive"]]).toEqual([200, "timeout=120"]);
    spare.destroy();
  });
});

describe("strain", () => {
  test("a pod of nearly 3 MiB gets its defaults through the API server", async () => {
    const env = Array.from({ length: 2900 }, (_, index) => ({ name: `V${index}`, value: "x".repeat(1000) }));
    const pod = plainPod({}, { containers: [{ name: "app", image: "x", env }] });
    expect(isMutated(await admit(cluster, ns.name, pod))).toBe(true);
  });

  test("many large reviews at once are each answered or asked to come again", async () => {
    const env = Array.from({ length: 110_000 }, (_, index) => ({ name: `V${index}`, value: "" }));
    const body = JSON.stringify(reviewWith(({ object }) => (object.spec.containers[0].env = env)));
    expect(body.length).toBeGreaterThan(3 * MIB);
    const statuses = (await Promise.all(Array.from({ length: 16 }, () => post(body)))).map(({ status }) => status);
    expect(statuses).toContain(200);
    expect(statuses.filter((status) => ![200, 408, 429].includes(status))).toEqual([]);
  });

  test("random mutations of a real review get a 4xx or a valid answer, whose patch applies", async () => {
    const pathsOf = (value, at = "") =>
      value && typeof value === "object"
        ? Object.entries(value).flatMap(([key, inner]) => {
            const path = `${at}/${jsonPatch.escapePathComponent(key)}`;
            return key === "managedFields" ? [] : [path, ...pathsOf(inner, path)];
          })
        : [];
    const change = fc.record({
      op: fc.constantFrom("replace", "remove"),
      path: fc.constantFrom(...pathsOf(realReview)),
      value: fc.oneof(fc.constantFrom(null, [], {}, [null], "", 0, true), fc.jsonValue({ maxDepth: 2 })),
    });
    const property = fc.asyncProperty(change, fc.option(fc.nat(), { freq: 2 }), async (operation, cut) => {
      const review = jsonPatch.applyPatch(structuredClone(realReview), [operation]).newDocument;
      const whole = JSON.stringify(review);
      const { status, text } = await post(cut !== null && cut % 5 === 0 ? whole.slice(0, cut % whole.length) : whole);
      if (status !== 200) return void expect(status).toBe(400);
      const { response } = JSON.parse(text);
      expect(response).toMatchObject({ uid: review.request.uid, allowed: expect.any(Boolean) });
      const patch = JSON.parse(Buffer.from(response.patch ?? btoa("[]"), "base64").toString());
      expect(jsonPatch.validate(patch, review.request.object)).toBeUndefined();
    });
    await fc.assert(property, { seed: 5, numRuns: 600 });
    expect(isMutated(await admit(cluster, ns.name))).toBe(true);
  });

  test.skipIf(process.platform !== "linux")("through all this, memory has stayed under the pod's limit", () => {
    const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${webhook.child.pid}/status`, "utf8"))[1] * 1024;
    const [{ resources }] = webhookDeployment({}).spec.template.spec.containers;
    expect(peak).toBeLessThan(parseQuantity(resources.limits.memory));
  });
});

describe("operating", () => {
  test("metrics count results, latency and decisions, and tell of expiry", async () => {
    for (const series of [
      ...["mutated", "unchanged", "invalid", "error"].map((result) => `admissions_total{result="${result}"}`),
      "admission_duration_seconds_count",
      'decisions_total{rule="seccomp",action="add"}',
      'cache_misses_total{cache="namespaces"}',
    ]) {
      expect(await webhook.metric(`kubectl_app_${series}`), series).toBeGreaterThan(0);
    }
    const expiry = await webhook.metric('kubectl_app_certificate_expiry_timestamp_seconds{certificate="serving"}');
    expect(Math.round((expiry - Date.now() / 1000) / 86_400)).toBe(90);
  });

  test("the log is JSON, and holds nothing of a pod", () => {
    const lines = webhook.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    expect(lines).toContainEqual(expect.objectContaining({ level: "debug", namespace: ns.name, result: "mutated" }));
    expect(webhook.stdout).not.toMatch(/hunter2|PASSWORD/);
    expect(webhook.stderr).toBe("");
  });

  test("a replica is not ready until its caches are warm and its certificate is trusted", async () => {
    const gate = await startProxy(cluster);
    const blocks = (pattern) =>
      (gate.intercept = ({ path, isWrite }) => (!isWrite && pattern.test(path) ? 403 : undefined));
    blocks(/limitranges|secrets/);
    const replica = await startReplica(gate, { url: `https://127.0.0.1:${webhook.port}` });
    await replica.reaches(async () => (await replica.read("/readyz")).includes("limitranges"));
    expect(await replica.read("/healthz")).toBe("ok\n");
    blocks(/secrets/);
    await replica.reaches(async () => (await replica.read("/readyz")).includes("no certificate"));
    gate.intercept = () => undefined;
    await replica.ready();
    await replica.stop("SIGINT");
  });

  test("a CRD that lacks newer fields gets them, and one with further fields is left alone", async () => {
    const path = pathOf(CRDS, undefined, "workloaddefaults.kubectl-app.dev");
    const fields = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
    async function fieldsAfterStart(change) {
      await cluster.client.patch(path, [change]);
      const replica = await startReplica(cluster, { url: `https://127.0.0.1:${webhook.port}` });
      await replica.ready();
      await replica.stop("SIGINT");
      return jsonPatch.getValueByPointer(await cluster.client.get(path), fields);
    }
    expect(await fieldsAfterStart({ op: "remove", path: `${fields}/labels` })).toHaveProperty("labels");
    const later = { op: "add", path: `${fields}/later`, value: { type: "string" } };
    expect(await fieldsAfterStart(later)).toHaveProperty("later");
  });

  test("a port that is taken is named, and the configuration is left alone", async () => {
    const before = await cluster.client.get(CONFIGURATION_PATH);
    const replica = await startReplica(cluster, { url: `https://127.0.0.1:${await freePort()}`, port: webhook.port });
    expect(await replica.done).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("choose another with --port"),
    });
    expect(await cluster.client.get(CONFIGURATION_PATH)).toEqual(before);
  });

  test("after SIGTERM it is unready but serves on, closing each connection, and then ends well", async () => {
    const stopped = webhook.stop("SIGTERM");
    await until(async () => (await webhook.read("/readyz")) === "shutting down\n", { interval: 10 });
    expect(await post(realReview)).toMatchObject({ status: 200, headers: { connection: "close" } });
    await ok(stopped);
  });

  test("with the webhook dead, a pod that opts out is still admitted", async () => {
    await expect(admit(cluster, ns.name)).rejects.toThrow("failed calling webhook");
    const pod = plainPod({ annotations: { "kubectl-app.dev/skip": "true" } });
    expect(isMutated(await cluster.client.create(pathOf(PODS, ns.name), pod))).toBe(false);
  });
});
