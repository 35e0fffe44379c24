import { readFileSync } from "node:fs";
import Ajv from "ajv";
import DRAFT_4 from "ajv/lib/refs/json-schema-draft-04.json" with { type: "json" };
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import { changesBetween } from "../../plugin/audit/changes.ts";
import { auditSubjectOf, auditWorkload } from "../../plugin/audit/findings.ts";
import { enforcedIn, violationsOf } from "../../plugin/audit/pod-security.ts";
import { quotaRefusal } from "../../plugin/audit/quota.ts";
import { driftOf, restartState, securityContextsOf } from "../../plugin/audit/state.ts";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { policy } from "../defaults/policies.ts";
import { deployment } from "../defaults/workloads.ts";
import { manifests } from "../harness/apps.ts";
import { enforcing, offline, ok, repoPath, run, tempDir } from "../harness/index.ts";

const annotated = (key, value) => ({ annotations: { [`kubectl-app.dev/${key}`]: value } });
const restricted = (more = {}) => policy({ security: { profile: "restricted" }, ...more }, "strict");
const risksOf = ({ findings }) => findings.filter(({ type }) => type === "risk").map(({ rule }) => rule);

function report(object, policies = [], { unserved, labels = {}, quotas = [] } = {}) {
  const admission = { minor: 34, whyUnserved: () => unserved, quotasIn: () => quotas };
  return auditWorkload(auditSubjectOf(object, { policies, namespace: { metadata: { name: "shop", labels } } }), {
    admission,
  });
}

describe("a workload's state", () => {
  test.each([
    ["current", {}, [], undefined, undefined],
    ["not-served", {}, [], "paused", "the webhook is paused"],
    ["opted-out", annotated("skip", "true"), [], "paused", 'kubectl-app.dev/skip is "true"'],
    ["current", annotated("skip", "false"), [], undefined, undefined],
    ["opted-out", annotated("security-profile", "baseline"), [restricted()], undefined, "in place of restricted"],
    ["current", annotated("security-profile", "hardened"), [restricted()], undefined, undefined],
    ["exempt", {}, [policy({ skip: ["init", "security"] }, "agents")], "paused", "policy agents skips init, security"],
    ["exempt", {}, [policy({ security: { profile: "none" } }, "off")], undefined, "policy off sets the profile none"],
  ])("is %s for a pod with %j (case %#)", async (state, metadata, policies, unserved, reason) => {
    const found = await report(deployment("web", {}, metadata), policies, { unserved });
    expect([found.state, found.stateReason]).toEqual([state, reason && expect.stringContaining(reason)]);
  });
});

test("a running pod needs a restart for a lower profile, but not for a sidecar that no restart would reach", () => {
  const podUnder = (profile, ...sidecars) => {
    const { spec } = applyDefaults(deployment("web").spec.template, { profile }).pod;
    const metadata = annotated("defaults", `profile=${profile}`);
    return {
      apiVersion: "v1",
      kind: "Pod",
      metadata,
      spec: { ...spec, containers: [...spec.containers, ...sidecars] },
    };
  };
  const reasonOf = (pod, reached?: string[]) =>
    restartState([driftOf(pod, {}) ?? []].flat(), securityContextsOf(podUnder("baseline")), reached)?.stateReason;
  const meshed = podUnder("baseline", { name: "proxy", image: "proxy:1" });
  meshed.metadata.annotations["kubectl.kubernetes.io/default-container"] = "web";
  expect(reasonOf(podUnder("baseline"))).toBeUndefined();
  expect(reasonOf(podUnder("restricted"))).toBe("the profile is now baseline");
  expect([reasonOf(meshed), reasonOf(meshed, ["web"])]).toEqual(["its running pods lack defaults", undefined]);
});

describe("a risk", () => {
  const hardened = (entry) => policy({ security: { profile: "hardened" }, images: [{ match: "web", ...entry }] });
  const accepting = (until, risk = "may-need-root") =>
    restricted({ acceptedRisks: [{ risk, reason: "tried", until }] });
  const today = new Date().toISOString().slice(0, 10);

  test.each([
    ["stands when nothing answers it", hardened({ match: "other" }), ["may-need-root", "read-only-root"]],
    ["is answered by a policy's runAsUser", policy({ security: { profile: "restricted", runAsUser: 1000 } }), []],
    ["about the user is answered by a need for one", hardened({ runAsUser: 101 }), ["read-only-root"]],
    ["about the root is answered by a need to write", hardened({ writable: ["/data"] }), ["may-need-root"]],
    [
      "is answered by the profile that harden proved",
      hardened({ profile: "hardened", proof: { by: "check", image: "web:1" } }),
      [],
    ],
    ["stands for a result that holds no proof", hardened({ profile: "hardened" }), ["unproved"]],
    ["is accepted through its last day", accepting(today), []],
    ["stands again after that day", accepting("2020-01-01"), ["may-need-root"]],
    ["is not accepted under another's name", accepting(today, "claim-owner"), ["may-need-root"]],
  ])("%s", async (_, given, expected) => {
    expect(risksOf(await report(deployment("web"), [given]))).toEqual(expected);
  });

  test("of refusal is not raised for a Job that has finished", async () => {
    const job = (conditions) => ({
      ...deployment("once"),
      apiVersion: "batch/v1",
      kind: "Job",
      status: { conditions },
    });
    const unserved = { unserved: "not-enabled", labels: enforcing("restricted") };
    expect((await report(job([]), [], unserved)).refused).toBe(true);
    expect((await report(job([{ type: "Complete", status: "True" }]), [], unserved)).refused).toBe(false);
  });

  test("is raised for an operator's pod that the webhook completed, once the webhook is away", async () => {
    const ownerReferences = [{ apiVersion: "example.com/v1", kind: "Database", name: "db", controller: true }];
    const { spec } = applyDefaults(deployment("db").spec.template, { profile: "restricted" }).pod;
    const metadata = { name: "db-0", ownerReferences, ...annotated("defaults", "profile=restricted") };
    const pod = { apiVersion: "v1", kind: "Pod", metadata, spec };
    const labels = enforcing("restricted");
    expect(await report(pod, [], { labels })).toMatchObject({ state: "current", needsWebhook: true });
    expect(risksOf(await report(pod, [], { labels, unserved: "paused" }))).toEqual(["may-be-refused"]);
  });

  test("a quota that is merely used up is a note, until the workload is short of pods", async () => {
    const quotas = [{ metadata: { name: "q" }, status: { hard: { pods: "2" }, used: { pods: "2" } } }];
    const web = (running) => ({
      ...deployment("web"),
      spec: { ...deployment("web").spec, replicas: 2 },
      status: { replicas: running },
    });
    const [whole, short] = [await report(web(2), [], { quotas }), await report(web(1), [], { quotas })];
    expect([whole.refused, risksOf(whole), risksOf(short)]).toEqual([true, [], ["refused-by-quota"]]);
  });
});

test.each([
  ["Terminating", {}, { activeDeadlineSeconds: 1 }],
  ["NotTerminating", { activeDeadlineSeconds: 1 }, {}],
  ["BestEffort", { resources: { limits: { cpu: "1" } } }, {}],
  ["PriorityClass", {}, { priorityClassName: "high" }],
  [
    "CrossNamespacePodAffinity",
    {},
    { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ namespaces: ["a"] }] } } },
  ],
])("a quota of scope %s refuses only the pods in that scope", (scope, outside, inside) => {
  const quotas = [{ spec: { scopes: [scope] }, status: { hard: { pods: "0" } } }];
  const isRefused = (spec) => quotaRefusal({ containers: [{ name: "a" }], ...spec }, quotas, {}) !== undefined;
  expect([isRefused(outside), isRefused(inside)]).toEqual([false, true]);
});

test("Pod Security follows the version that a namespace pins, but none later than the cluster's", () => {
  const pod = { spec: { containers: [{ name: "a", readinessProbe: { tcpSocket: { host: "db", port: 1 } } }] } };
  const isRefused = (version, minor) => {
    const labels = { ...enforcing("baseline"), "pod-security.kubernetes.io/enforce-version": version };
    return violationsOf(pod, enforcedIn({ metadata: { labels } }, minor)).length > 0;
  };
  expect([isRefused("latest", 34), isRefused("v1.33", 34), isRefused("v1.34", 33)]).toEqual([true, false, false]);
});

test("changes go field by field, and list items are matched by name", () => {
  const pod = (...containers) => ({ spec: { containers } });
  const [a, b] = [
    { name: "a", image: "a:1", args: ["x"] },
    { name: "b", image: "b:1" },
  ];
  expect(changesBetween(pod(a), pod(b, { name: "a", image: "a:2", securityContext: { runAsUser: 1 } }))).toEqual([
    { field: "spec.containers[a].image", before: "a:1", after: "a:2" },
    { field: "spec.containers[a].args", before: ["x"] },
    { field: "spec.containers[a].securityContext.runAsUser", after: 1 },
    { field: "spec.containers[b]", after: b },
  ]);
});

describe.concurrent("audit of files", () => {
  const AGENT = `apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    spec:
      hostPID: true
      containers:
        - {name: first, image: "first:1", securityContext: {runAsUser: 1}}
        - name: agent
          image: agent:1
`;
  const SHORT =
    "# A comment\napiVersion: kubectl-app.dev/v1\nkind: Workload\nmetadata:\n  name: web\nspec: {image: 'web:1'}\n";
  const project = (more = {}) => ({
    cwd: tempDir({ "deploy/my agent.yaml": AGENT, "deploy/web.yaml": SHORT, ...more }),
  });

  test("SARIF passes its schema, and gives each risk its file and line", async ({ expect }) => {
    const acceptedRisks = [{ risk: "fails-restricted", reason: "it watches the node", until: "2999-01-01" }];
    const files = project({ "policy.yaml": manifests([restricted({ acceptedRisks })]) });
    const { code, stdout } = await offline.app("audit -f deploy --policy policy.yaml --check -o sarif", files);
    const sarif = JSON.parse(stdout);
    const schema = readFileSync(
      repoPath("node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"),
      "utf8",
    );
    const validate = new Ajv({ schemaId: "id", format: "full", meta: false })
      .addMetaSchema(DRAFT_4)
      .compile(JSON.parse(schema));
    expect([code, validate(sarif), validate.errors]).toEqual([1, true, null]);
    expect(validate({ ...sarif, runs: [{}] })).toBe(false);
    const placeOf = ({ ruleId, justification, locations: [{ physicalLocation: at }] }) =>
      [ruleId, at.artifactLocation.uri, at.region.startLine, justification].join(" ").trim();
    const [{ results, properties }] = sarif.runs;
    expect(results.map(placeOf)).toEqual([
      "may-need-root deploy/my%20agent.yaml 10",
      "may-need-root deploy/web.yaml 5",
    ]);
    // GitHub would open an alert for an accepted risk among the results.
    expect(properties.acceptedRisks.map(placeOf)).toEqual([
      "fails-restricted deploy/my%20agent.yaml 7 it watches the node",
    ]);
  });

  test("baseline warns once of sudo and names harden, and --check stays green", async ({ expect }) => {
    const text = await ok(offline.app(["audit", "--check", "-f", "deploy/my agent.yaml"], project()));
    expect(text).toMatch(/baseline stops sudo and setuid programs.*kubectl app harden -f 'deploy\/my agent.yaml'/);
    expect(text).toContain("deploy/my agent.yaml:7:7: note (fails-restricted)");
  });

  test("a Namespace in the input that enforces baseline makes a violation of it a risk", async ({ expect }) => {
    const namespace = {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "default", labels: enforcing("baseline") },
    };
    const { code, stdout } = await offline.app(
      "audit -f deploy --check",
      project({ "deploy/ns.yaml": manifests([namespace]) }),
    );
    expect([code, stdout]).toEqual([
      1,
      expect.stringContaining("enforces Pod Security baseline (spec.hostPID is true)"),
    ]);
  });

  test("what kustomize builds is traced to its kustomization", async ({ expect }) => {
    await ok(offline.kubectl("version --client"));
    const files = project({ "deploy/kustomization.yaml": "resources: [my agent.yaml]\n" });
    const { workloads } = JSON.parse(await ok(offline.app("audit -k deploy -o json", files)));
    expect(workloads[0].findings.at(-1).location).toEqual({ file: "deploy/kustomization.yaml", line: 1, column: 1 });
  });

  test("the commands of the pre-commit and CI examples fail on a risk, and pass without one", async ({ expect }) => {
    await ok(offline.kubectl("version --client"));
    const example = (name) => load(readFileSync(repoPath("examples/ci", name), "utf8"));
    const commands = [
      example("pre-commit-config.yaml").repos[0].hooks[0].entry,
      example("github-actions.yaml").jobs.audit.steps.find((step) => step.run?.includes("audit")).run,
    ];
    const clean = {
      cwd: tempDir({ "deploy/web.yaml": manifests([deployment("web", { securityContext: { runAsUser: 1 } })]) }),
    };
    for (const command of commands) {
      const codeIn = async (where) => (await run("sh", ["-c", command], { ...where, env: offline.env })).code;
      expect([await codeIn(project()), await codeIn(clean)]).toEqual([1, 0]);
    }
  });

  test.for([
    ["-f deploy -A", "not both"],
    ["-f deploy --changes", "--policy"],
    ["-f deploy --changes --profile hardened -o sarif", "not SARIF"],
  ])("audit %s is refused", async ([flags, cause], { expect }) => {
    expect(await offline.app(`audit ${flags}`, project())).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  });
});
