import { expect, test } from "vitest";
import {
  apply,
  configMap,
  deployment,
  field,
  job,
  manifests,
  names,
  secret,
  service,
  widgetCrd,
  withWrites,
} from "../harness/apps.ts";
import { ok, onCleanUp, sharedCluster, uniqueName, until } from "../harness/index.ts";
import { workload } from "../harness/workloads.ts";

const cluster = await sharedCluster();
const ADMISSION = "admissionregistration.k8s.io/v1";
const patch = (ns, object, value) =>
  ok(ns.kubectl(["patch", object, "--field-manager=controller", "-p", JSON.stringify(value)]));

test.concurrent("a placeholder is not put back over what a controller filled in, but a real value is", async () => {
  const ns = await cluster.namespace();
  const name = uniqueName("placeholder");
  const clientConfig = { caBundle: "Cg==", service: { name: "check", namespace: ns.name } };
  const webhooks = [{ name: "check.example.com", admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig }];
  const app = [
    { apiVersion: ADMISSION, kind: "ValidatingWebhookConfiguration", metadata: { name }, webhooks },
    secret("tls", { cert: "", mode: "on" }),
  ];
  await ok(apply(ns, app));
  const [configuration, real] = [`validatingwebhookconfiguration/${name}`, btoa("filled in")];
  await patch(ns, configuration, { webhooks: [{ name: "check.example.com", clientConfig: { caBundle: real } }] });
  await patch(ns, "secret/tls", { data: { cert: real } });
  expect((await withWrites(ns, (proxy) => apply(proxy, app))).writes).toEqual([]);
  await patch(ns, "secret/tls", { data: { mode: real } });
  await ok(apply(ns, app));
  expect(await field(ns, configuration, "..caBundle")).toBe(real);
  expect(JSON.parse(await field(ns, "secret/tls", ".data"))).toEqual({ cert: real, mode: btoa("on") });
  await ok(ns.app("delete shop"));
});

/** Has an admission policy refuse, in this namespace, the objects for which `expression` is false. */
async function enforce(ns, group, resource, expression, probe) {
  const metadata = { name: ns.name };
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": ns.name } };
  const resourceRules = [{ apiGroups: [group], apiVersions: ["v1"], operations: ["CREATE"], resources: [resource] }];
  const paramKind = probe.params && { apiVersion: "networking.k8s.io/v1", kind: "Ingress" };
  const paramRef = probe.params && { selector: {}, namespace: ns.name, parameterNotFoundAction: "Allow" };
  const spec = { matchConstraints: { namespaceSelector, resourceRules }, paramKind, validations: [{ expression }] };
  const binding = { policyName: ns.name, validationActions: ["Deny"], paramRef };
  await cluster.apply(
    { apiVersion: ADMISSION, kind: "ValidatingAdmissionPolicy", metadata, spec },
    { apiVersion: ADMISSION, kind: "ValidatingAdmissionPolicyBinding", metadata, spec: binding },
  );
  onCleanUp(() => cluster.kubectl(`delete validatingadmissionpolicybinding,validatingadmissionpolicy ${ns.name}`));
  const create = () => ns.kubectl("create --dry-run=server -f -", { stdin: manifests([probe.object]) });
  await until(async () => (await create()).stderr.includes("failed expression"), { interval: 300 });
}

test.concurrent("a policy against bare pods does not block an apply", async () => {
  const ns = await cluster.namespace();
  const object = { apiVersion: "v1", kind: "Pod", ...deployment("web").spec.template, metadata: { name: "bare" } };
  await enforce(ns, "", "pods", "has(object.metadata.ownerReferences)", { object });
  await ok(apply(ns, [deployment("web")]));
  await until(async () => (await names(ns, "pods")).length === 1);
});

test.concurrent("a renamed Service takes over its node port, and apply says that this means downtime", async () => {
  const ns = await cluster.namespace();
  const front = (name) => service(name, { type: "NodePort", ports: [{ port: 80, nodePort: 30017 }] });
  await ok(apply(ns, [front("front")]));
  const { code, stderr } = await apply(ns, [front("door")]);
  expect([code, stderr]).toEqual([
    0,
    expect.stringContaining(
      "downtime: service/front is removed before service/door starts, as both need node port 30017",
    ),
  ]);
  expect((await apply(ns, [front("other")], "blog")).stderr).toContain("already allocated");
  await ok(ns.app("rollback shop"));
  expect(await names(ns, "services")).toEqual(["service/front"]);
  await ok(ns.app("delete shop"));
});

const ingress = (name, labels?) => ({
  apiVersion: "networking.k8s.io/v1",
  kind: "Ingress",
  metadata: { name, labels },
  spec: { rules: [{ host: "shop.example.com" }] },
});
const OTHER_HOST = "params == null || params.spec.rules[0].host != object.spec.rules[0].host";
const HAS_TEAM = "has(object.metadata.labels) && 'team' in object.metadata.labels";

test.concurrent.for([
  ["counts it too", OTHER_HOST],
  ["passes over its namesake", `${OTHER_HOST} || params.metadata.name == object.metadata.name`],
])("a renamed Ingress takes over its host where a check that each host is used once %s", async ([, expression]) => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [ingress("front")]));
  await enforce(ns, "networking.k8s.io", "ingresses", expression, { object: ingress("probe"), params: true });
  const { code, stderr } = await apply(ns, [ingress("door")]);
  expect([code, stderr]).toEqual([0, expect.stringContaining("as both need host shop.example.com")]);
  expect(await names(ns, "ingresses")).toEqual(["ingress/door"]);
  await ok(ns.app("rollback shop --no-wait"));
  expect(await names(ns, "ingresses")).toEqual(["ingress/front"]);
});

test.concurrent.for([
  ["the new one lacks a label", HAS_TEAM, undefined, "failed expression"],
  ["its host is no longer allowed", "object.spec.rules[0].host != 'shop.example.com'", undefined, "failed expression"],
  ["the old one could not be put back", `(${OTHER_HOST}) && ${HAS_TEAM}`, { team: "a" }, "could not be put back"],
])("a renamed Ingress leaves the old one in place if %s", async ([, expression, labels, message]) => {
  const ns = await cluster.namespace();
  await ok(apply(ns, [ingress("front")]));
  const live = () => field(ns, "ingresses", "..metadata.uid}{..host");
  const before = await live();
  await enforce(ns, "networking.k8s.io", "ingresses", expression, {
    object: ingress("probe"),
    params: labels && true,
  });
  const { code, stderr } = await apply(ns, [ingress("door", labels)]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(message)]);
  expect(await live()).toBe(before);
});

test.concurrent("a renamed Service leaves the old one in place if more than its node port is in the way", async () => {
  const ns = await cluster.namespace();
  const front = (name) => service(name, { type: "NodePort", ports: [{ port: 80, nodePort: 30018 }] });
  await ok(apply(ns, [front("front")]));
  await enforce(ns, "", "services", HAS_TEAM, { object: service("probe") });
  const result = await withWrites(ns, (proxy) => apply(proxy, [front("door")]));
  expect(result).toMatchObject({ code: 1, writes: [], stderr: expect.stringContaining("failed expression") });
  await ok(ns.app("delete shop"));
});

test.concurrent("a renamed workload does not take its host port from one whose pods could not be made again", async () => {
  const ns = await cluster.namespace();
  const proxy = (name, memory) =>
    deployment(name, {
      container: { ports: [{ containerPort: 80, hostPort: 80 }], resources: { limits: { memory } } },
    });
  await ok(apply(ns, [proxy("old", "2Gi")]));
  await ns.apply({
    apiVersion: "v1",
    kind: "LimitRange",
    metadata: { name: "small" },
    spec: { limits: [{ type: "Container", max: { memory: "1Gi" } }] },
  });
  const preview = () => apply(ns, [proxy("new", "1Gi")], "--dry-run");
  await until(async () =>
    (await preview()).stderr.includes("deployment/old would have to go first, and could not be put back"),
  );
});

test.concurrent("a rollback past a version that the CRD has dropped applies the object at the served one", async () => {
  const ns = await cluster.namespace();
  const group = `${uniqueName("g")}.example.com`;
  const crd = widgetCrd(group);
  const [v1] = crd.spec.versions;
  const next = {
    ...crd,
    spec: {
      ...crd.spec,
      versions: [
        { ...v1, served: false, storage: false },
        { ...v1, name: "v2" },
      ],
    },
  };
  const widget = (version, size) => ({
    apiVersion: `${group}/${version}`,
    kind: "Widget",
    metadata: { name: "w" },
    spec: { size },
  });
  await ok(apply(ns, [crd, widget("v1", 1)]));
  await ok(apply(ns, [next, widget("v2", 2)]));
  const { code, stderr } = await ns.app("rollback shop --no-wait");
  expect([code, stderr]).toEqual([0, expect.stringContaining(`widget/w is applied as ${group}/v2`)]);
  expect(await ns.client.get(`/apis/${group}/v2/namespaces/${ns.name}/widgets/w`)).toMatchObject({ spec: { size: 1 } });
  await ok(ns.app("delete shop --purge --no-wait"));
});

test.concurrent("a Job that its time to live removed runs again only if it changes, or had failed", async () => {
  const ns = await cluster.namespace();
  const brief = (name, spec) => job(name, { spec: { ttlSecondsAfterFinished: 0, ...spec } });
  const gone = () => until(async () => (await names(ns, "jobs")).length === 0, { interval: 200 });
  const app = [brief("once", { completions: 0 })];
  await ok(apply(ns, app, ""));
  await gone();
  expect((await withWrites(ns, (proxy) => apply(proxy, app, ""))).writes).toEqual([]);
  expect((await apply(ns, [...app, configMap("a")], "")).stderr).not.toContain("job/once created");
  const failing = [brief("once", { activeDeadlineSeconds: 1 })];
  for (const _ of [1, 2]) {
    expect((await apply(ns, failing, "--no-rollback")).stderr).toContain("job/once created");
    await gone();
  }
});

test.concurrent("a before job that timed out is gone, with its pod, before the next one is made", async () => {
  const ns = await cluster.namespace();
  const release = (access, image) =>
    access.app("apply --timeout 1s -f -", {
      stdin: workload("web", { image, before: { migrate: { command: ["sleep", "600"] } } }),
    });
  expect((await release(ns, "web:1")).stderr).toContain("timed out");
  await until(async () => (await field(ns, "jobs", "..status.active")) === "1");
  const [first] = await names(ns, "jobs");
  const { stderr, writes } = await withWrites(ns, (proxy) =>
    proxy.app("apply --timeout 8s -f -", {
      stdin: workload("web", { image: "web:2", before: { migrate: { command: ["true"] } } }),
    }),
  );
  expect(stderr).toContain(`${first} of an earlier apply has not ended; it is stopped`);
  expect(writes.filter((write) => write.includes("/jobs/")).map((write) => write.split(" ")[0])).toEqual([
    "DELETE",
    "PATCH",
  ]);
  expect((await names(ns, "pods")).filter((pod) => pod.includes(first.slice(4)))).toEqual([]);
});
