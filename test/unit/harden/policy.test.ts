import { expect, test } from "vitest";
import { templateOf } from "../../../plugin/app/templates.ts";
import { knownNeeds } from "../../../plugin/harden/outputs/known-needs.ts";
import { policiesOf } from "../../../plugin/harden/outputs/policy.ts";
import { conflictText } from "../../../plugin/report/policy-conflicts.ts";
import { toManifest } from "../../../plugin/report/yaml.ts";
import { applyDefaults } from "../../../shared/defaults/apply-defaults.ts";
import { refOf } from "../../../shared/kube/objects.ts";
import { parsePolicy } from "../../../shared/policy/parse.ts";

const NAMESPACE = "kubernetes.io/metadata.name";
const template = (labels, container = "app", image = "busybox:1") => ({
  metadata: { labels },
  spec: { containers: [{ name: container, image }] },
});
const deployment = (name, pods, matchLabels = { app: pods.metadata.labels.app }) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name },
  spec: { selector: { matchLabels }, template: pods },
});
const cronJob = (name, pods) => ({
  apiVersion: "batch/v1",
  kind: "CronJob",
  metadata: { name },
  spec: { jobTemplate: { spec: { template: pods } } },
});
const job = (name, pods, status) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name },
  spec: { template: pods },
  status,
});

const parsed = (objects) => objects.map((object) => parsePolicy(JSON.parse(JSON.stringify(object))).policy);
const contextOf = (name, policies = []) => ({
  namespace: { metadata: { name, labels: { [NAMESPACE]: name } } },
  policies: parsed(policies),
});

/** Prints the policies for workloads that each run as the UID beside them. */
function print(users, { namespace = "shop", workloads = [], given = [], cluster = [] } = {}) {
  const results = users.map(([object, runAsUser]) => ({
    subject: { object, template: templateOf(object), context: contextOf(namespace, cluster) },
    workload: refOf(object),
    containers: templateOf(object).spec.containers.map(({ name, image }) => ({
      name,
      image,
      needs: { proof: { image, by: "check" }, runAsUser, profile: "hardened" },
    })),
  }));
  return policiesOf(results, { namespace, workloads, given });
}

const userOf = (object, policies, namespace = "shop") =>
  applyDefaults(templateOf(object), contextOf(namespace, policies)).pod.spec.containers[0].securityContext.runAsUser;
const namesIn = ({ policies }) => policies.map(({ metadata }) => metadata.name);

/** One that has a dashed name, no container and no proof. */
const unproved = (name, matchLabels, needs, namespace = "shop") => ({
  apiVersion: "kubectl-app.dev/v1",
  kind: "WorkloadDefaults",
  metadata: { name },
  spec: {
    namespaceSelector: { matchLabels: { [NAMESPACE]: namespace } },
    podSelector: { matchLabels },
    images: [{ match: "busybox", profile: "hardened", ...needs }],
  },
});

const web = deployment("web", template({ app: "web" }));

test("a policy still selects a workload's next version", () => {
  const labels = (version, commit) => ({
    app: "export",
    "helm.sh/chart": `shop-${version}`,
    chart: `shop-${version}`,
    "app.kubernetes.io/version": version,
    "checksum/config": commit,
    source: commit,
    "batch.kubernetes.io/controller-uid": commit,
  });
  const { policies } = print([[cronJob("export", template(labels("1.0.0", "0a1b2c3d"))), 7]]);
  expect(policies[0].spec.podSelector).toEqual({ matchLabels: { app: "export" } });
  expect(userOf(cronJob("export", template(labels("2.0.0", "9f8e7d6c"), "app", "busybox:2")), policies)).toBe(7);
});

test.for([
  ["its container's name", cronJob("export", template({ app: "web" }, "export"))],
  ["its image", cronJob("export", template({ app: "web" }, "app", "export:1"))],
  ["a label of its own", cronJob("export", template({ app: "web", role: "export" }))],
  ["a version in its selector", deployment("next", template({ app: "web", version: "v2" }), { version: "v2" })],
])("neither of two workloads gets the other's needs, where one differs by %s", ([, other]) => {
  const [first, second] = [print([[web, 7]], { workloads: [other] }), print([[other, 0]], { workloads: [web] })];
  expect([...first.conflicts, ...second.conflicts]).toEqual([]);
  expect([userOf(web, first.policies), userOf(other, first.policies)]).toEqual([7, undefined]);
  expect([userOf(web, second.policies), userOf(other, second.policies)]).toEqual([undefined, 0]);
});

test("workloads that nothing tells apart get no policy, unless they need the same", () => {
  const twin = cronJob("export", template({ app: "web", "helm.sh/chart": "shop-1" }));
  const both = (uid) =>
    print([
      [web, 7],
      [twin, uid],
    ]);
  expect(both(0).policies).toEqual([]);
  expect(both(0).conflicts.map(conflictText)).toEqual([
    expect.stringMatching(/^cronjob\/export gets no policy: .* deployment\/web/),
    expect.stringMatching(/^deployment\/web gets no policy: .* cronjob\/export/),
  ]);
  expect(print([[twin, 0]], { workloads: [web] })).toMatchObject({ policies: [], conflicts: [{ type: "indistinct" }] });
  expect(both(7)).toMatchObject({ policies: [{}, {}], conflicts: [] });
});

test("a workload's own pods, trials and one-off pods are no other workloads", () => {
  const pod = (metadata) => ({ apiVersion: "v1", kind: "Pod", ...template(), metadata });
  const workloads = [
    web,
    pod({ labels: { app: "web" }, ownerReferences: [{ apiVersion: "apps/v1", kind: "ReplicaSet", controller: true }] }),
    pod({ labels: { app: "web", "kubectl-app.dev/trial": "1" } }),
    pod({ labels: { app: "web", "kubectl-app.dev/run-of": "web" } }),
  ];
  expect(print([[web, 7]], { workloads })).toEqual(print([[web, 7]]));
});

test("no two workloads share a policy's name, though each is hardened by itself", () => {
  const pods = template({ app: "x" });
  const runs = [
    print([[deployment("staging-x", pods), 7]]),
    print([[deployment("x", pods), 7]], { namespace: "shop-staging" }),
    print([[cronJob("x", pods), 7]], { namespace: "shop-staging" }),
    ...["a", "b"].map((end) => print([[deployment("x".repeat(252) + end, pods), 7]])),
  ];
  expect(new Set(runs.flatMap(({ policies }) => parsed(policies).map(({ metadata }) => metadata.name))).size).toBe(5);
});

test.for(["given", "cluster"])("a %s policy keeps its name, unless it is another workload's", (where) => {
  const old = unproved("harden-shop-web", { app: "web", "helm.sh/chart": "shop-0.9" }, { runAsUser: 0 });
  const again = print([[web, 7]], { [where]: [old] });
  expect(namesIn(again)).toEqual(["harden-shop-web"]);
  expect(userOf(web, again.policies)).toBe(7);

  const taken = { [where]: [unproved("harden-shop-staging-x", { app: "web" }, { runAsUser: 0 })] };
  const x = deployment("x", web.spec.template);
  expect(namesIn(print([[x, 7]], { ...taken, namespace: "shop-staging" }))).toContain(
    "harden.shop-staging.deployment.x",
  );

  const namesake = cronJob("web", template({ app: "web" }, "export"));
  const shared = print([[web, 7]], { [where]: [old], workloads: [namesake] });
  expect(namesIn(shared)).toContain("harden.shop.deployment.web");
});

test("a Job with a new name in each release keeps its one policy", () => {
  const pods = template({ app: "migrate" });
  const given = print([[job("migrate-1", pods), 7]]).policies;
  const workloads = [job("migrate-1", pods, { conditions: [{ type: "Complete", status: "True" }] })];
  const next = print([[job("migrate-2", pods), 8]], { given, workloads });
  expect(next.conflicts).toEqual([]);
  expect(next.policies.map(({ spec }) => spec.images[0].runAsUser)).toEqual([8]);
});

test("a rerun prints the same bytes, and keeps what it did not look at", () => {
  const hook = job("hook", template({ app: "web", role: "hook" }));
  const both = [
    [web, 7],
    [hook, 0],
  ];
  const { policies } = print(both);
  expect(toManifest(print(both.toReversed()).policies)).toBe(toManifest(policies));
  // Without the hook in sight, the Deployment's policy must still keep it out.
  const given = JSON.parse(JSON.stringify(policies));
  expect(toManifest(print([[web, 7]], { given }).policies)).toBe(toManifest(policies));
  expect(toManifest(print([], { given }).policies)).toBe(toManifest(policies));
  expect(toManifest(print(both, { cluster: given }).policies)).toBe(toManifest(policies));

  const acceptedRisks = [{ risk: "unproved", reason: "no check yet", until: "2030-01-31" }];
  const proxy = { match: "envoy", runAsUser: 1337 };
  Object.assign(given[0].spec, { acceptedRisks, images: [...given[0].spec.images, proxy] });
  expect(print([[web, 8]], { given }).policies[0].spec).toMatchObject({
    acceptedRisks,
    images: [{ runAsUser: 8 }, proxy],
  });
});

test("it says when another workload's policy would change the result", () => {
  const cluster = [unproved("harden-shop-export", { app: "web" }, { runAsUser: 0 })];
  expect(print([[web, 7]], { cluster }).conflicts.map(conflictText)).toEqual([
    expect.stringContaining("container app would not run as it was tried, since policy harden-shop-export changes"),
  ]);
});

test("a search starts from the entry that applies, else from that of the same image and container elsewhere", () => {
  const other = deployment("other", template({ app: "other" }));
  const policies = parsed([
    ...print([[other, 5]]).policies,
    ...print([[web, 7]]).policies,
    unproved("harden-shop-export", { app: "export" }, { runAsUser: 0 }),
  ]);
  const known = (object, namespace) => {
    const subject = { object, template: templateOf(object), context: contextOf(namespace) };
    const found = knownNeeds(subject, subject.template.spec.containers[0], policies);
    return found.map(({ needs, applies }) => [needs.runAsUser, applies]);
  };
  expect(known(web, "shop")[0]).toEqual([7, true]);
  expect(known(deployment("web", template({ app: "web" }, "app", "docker.io/library/busybox:2")), "staging")).toEqual([
    [7, false],
    [5, false],
  ]);
  expect(known(deployment("web", template({ app: "web" }, "another")), "staging")).toEqual([]);
});
