import { describe, expect, test } from "vitest";
import { templateOf } from "../../plugin/app/templates.ts";
import { policy } from "../defaults/policies.ts";
import { deployment } from "../defaults/workloads.ts";
import { manifests } from "../harness/apps.ts";
import { offline, ok, tempFile } from "../harness/index.ts";

const namespace = (labels) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name: "default", labels } });
const production = policy({
  namespaceSelector: { matchLabels: { tier: "production" } },
  security: { profile: "hardened" },
});

async function explain(objects, ...policyFile) {
  const flags = policyFile.length > 0 ? ["--policy", tempFile(manifests(policyFile))] : [];
  const { stdout, stderr } = await offline.app(["explain", "-f", "-", "-o", "json", ...flags], {
    stdin: manifests(objects),
  });
  return { ...JSON.parse(stdout).workloads[0], stderr };
}

describe.concurrent("without a cluster", () => {
  test("render defaults the template of each kind that has one, and passes the rest through", async () => {
    const { template } = deployment("web").spec;
    const object = (apiVersion, kind, spec) => ({ apiVersion, kind, metadata: { name: "web" }, spec });
    const workloads = [
      object("v1", "Pod", template.spec),
      object("v1", "ReplicationController", { template }),
      ...["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"].map((kind) => object("apps/v1", kind, { template })),
      object("batch/v1", "Job", { template }),
      object("batch/v1", "CronJob", { jobTemplate: { spec: { template } } }),
    ];
    const others = [
      object("example.com/v1", "Deployment", { template }),
      object("apps/v1", "Deployment", { replicas: 1 }),
    ];
    const { items } = JSON.parse(
      await ok(offline.app("render -f - -o json", { stdin: manifests([...workloads, ...others]) })),
    );
    expect(items.slice(0, 8).map((item) => templateOf(item).spec.automountServiceAccountToken)).toEqual(
      Array(8).fill(false),
    );
    expect(items.slice(8)).toEqual(others);
  });

  test("a policy is taken to select a namespace whose labels are unknown, with a warning", async () => {
    const { profile, stderr } = await explain([deployment("web")], production);
    expect(profile).toBe("hardened");
    expect(stderr).toContain("policy team is taken to select namespace default");
  });

  test("a Namespace in the input or beside the policy settles which policies select it", async () => {
    expect(await explain([deployment("web"), namespace({ tier: "staging" })], production)).toMatchObject({
      policies: [],
      stderr: "",
    });
    expect(await explain([deployment("web")], production, namespace({ tier: "production" }))).toMatchObject({
      policies: ["team"],
      stderr: "",
    });
  });

  test("a selector on the namespace's name needs no assumption", async () => {
    const other = policy({ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "other" } } });
    expect(await explain([deployment("web")], other)).toMatchObject({ policies: [], stderr: "" });
  });

  test("the input's own policies, accounts and LimitRanges count", async () => {
    const { findings } = await explain([
      deployment("web", {}, { annotations: { "kubectl-app.dev/wait-for": "db:1" } }),
      policy({ serviceAccount: { imagePullSecrets: ["registry"] } }),
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default" }, imagePullSecrets: [{ name: "own" }] },
      {
        apiVersion: "v1",
        kind: "LimitRange",
        metadata: { name: "l" },
        spec: { limits: [{ type: "Container", min: { cpu: 1 } }] },
      },
    ]);
    const values = (rule) => findings.filter((finding) => finding.rule === rule).map(({ value }) => value);
    expect(values("pull-secrets")).toEqual([{ name: "own" }, { name: "registry" }]);
    expect(values("wait-for")).toMatchObject([{ resources: { requests: { cpu: 1 } } }]);
  });

  test("a bad policy is an input error with the file, the line and the likely mend", async () => {
    const file = tempFile(
      "apiVersion: kubectl-app.dev/v1\nkind: WorkloadDefaults\nmetadata: {name: a}\nspec:\n  security:\n    profil: none\n",
    );
    const { code, stdout, stderr } = await offline.app(["render", "-f", "-", "--policy", file], {
      stdin: manifests([deployment("web")]),
    });
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toMatch(/app\.yaml:6:5: .*unknown field "profil" in spec\.security; did you mean "profile"\?/);
  });

  test("so is one among an app's own documents", async () => {
    const file = tempFile(
      "apiVersion: kubectl-app.dev/v1\nkind: WorkloadDefaults\nmetadata: {}\nspec:\n  security:\n    profile: Restricted\n",
    );
    const { code, stderr } = await offline.app(["render", "-f", file]);
    expect(code).toBe(2);
    expect(stderr).toContain("app.yaml:3:1: WorkloadDefaults: metadata.name is missing");
    expect(stderr).toMatch(/app\.yaml:6:5: .*profile: use auto, .*; did you mean "restricted"\?/);
  });

  test("a --policy file that holds no policy is an input error", async () => {
    const file = tempFile(manifests([deployment("web")]));
    expect(await offline.app(["render", "-f", file, "--policy", file])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("this is apps/v1 Deployment"),
    });
  });

  test("explain gives each decision about a Workload a line with its policy and reason", async () => {
    const workload = {
      apiVersion: "kubectl-app.dev/v1",
      kind: "Workload",
      metadata: { name: "web" },
      spec: { image: "web:1", waitFor: ["db:1"] },
    };
    const text = await ok(
      offline.app("explain -f -", { stdin: manifests([workload, policy({ security: { profile: "restricted" } })]) }),
    );
    expect(text).toContain("deployment/web: profile restricted, policy team\n");
    expect(text).toMatch(/add +web +team +securityContext\.runAsUser: 65532 +profile restricted\n/);
    expect(text).toMatch(/add +- +- +spec\.initContainers: app-init .* +the pod asks for it/);
  });

  test.each([
    ["explain", "name a workload"],
    ["explain web", "not KIND/NAME"],
    ["explain deploymnet/web", 'did you mean "deployment"'],
    ["explain service/web", "use one of deployment"],
    ["explain deployment/web -f x.yaml", "not both"],
  ])("%s is a usage error", async (line, message) => {
    expect(await offline.app(line)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});
