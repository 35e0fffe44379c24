import { beforeAll, describe, expect, test } from "vitest";
import { PODS, POLICIES, pathOf, REPLICA_SETS } from "../../shared/kube/resources.ts";
import { policyCrd } from "../../shared/policy/crd.ts";
import { policy } from "../defaults/policies.ts";
import { deployment } from "../defaults/workloads.ts";
import { manifests } from "../harness/apps.ts";
import {
  type ControlPlane,
  corpusPath,
  enforcing,
  hasCorpus,
  ok,
  startControlPlane,
  startProxy,
  tempFile,
  uniqueName,
  until,
} from "../harness/index.ts";

let cluster: ControlPlane;

beforeAll(async () => {
  cluster = await startControlPlane({
    controllers: ["serviceaccount", "deployment", "replicaset", "clusterrole-aggregation"],
  });
});

const audit = async (access, flags = "") => JSON.parse(await ok(access.app(`audit -o json ${flags}`.trim())));
const rulesOf = (type, { workloads }) =>
  Object.fromEntries(
    workloads.map(({ name, findings }) => [
      name,
      findings.filter((finding) => finding.type === type).map(({ rule }) => rule),
    ]),
  );

const binding = (subject) => ({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "RoleBinding",
  metadata: { name: "reader" },
  roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view" },
  subjects: [subject],
});

function mounting(source, spec = {}) {
  const containers = [{ name: "web", image: "web:1", volumeMounts: [{ name: "v", mountPath: "/v" }] }];
  return { containers, volumes: [{ name: "v", ...source }], ...spec };
}

test("without the CRD there are no policies, and a user with the edit role gets no warning", async () => {
  const ns = await cluster.namespace({ labels: enforcing("restricted") });
  const user = await ns.user({ role: "edit" });
  const { stdout, stderr } = await user.app("render -f - --from-cluster", { stdin: manifests([deployment("web")]) });
  expect(stderr).toBe("");
  expect(stdout).toContain("runAsUser: 65532");
});

describe.concurrent("with the CRD", () => {
  beforeAll(async () => {
    await cluster.apply(policyCrd());
    await until(() => cluster.client.get(pathOf(POLICIES)));
  });

  async function governed(spec) {
    const team = uniqueName();
    const ns = await cluster.namespace({ labels: { team } });
    const policyWith = (fields) => policy({ ...fields, namespaceSelector: { matchLabels: { team } } }, team);
    await cluster.apply(policyWith(spec));
    return { ns, team, policyWith };
  }

  test("the context is read with four requests, all at once", async () => {
    const proxy = await startProxy((await governed({ annotations: { a: "b" } })).ns);
    proxy.intercept = async () => void (await until(() => proxy.requests.length >= 4));
    expect(
      await ok(proxy.app("render -f - --from-cluster", { stdin: manifests([deployment("a"), deployment("b")]) })),
    ).toContain("a: b");
    expect(proxy.requests).toHaveLength(4);
  });

  test("trying a policy reads the context once, and compares with the cluster as it is", async () => {
    const { ns, policyWith } = await governed({ annotations: { a: "b" } });
    await ns.apply(deployment("web"));
    const proxy = await startProxy(ns);
    const namespace = {
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: ns.name, labels: enforcing("restricted") },
    };
    const file = tempFile(manifests([policyWith({ annotations: { a: "c" } }), namespace]));
    const [{ changes }] = (await audit(proxy, `--changes --policy ${file}`)).workloads;
    expect(changes).toContainEqual({ field: "metadata.annotations.a", before: "b", after: "c" });
    expect(changes).toContainEqual({ field: "spec.containers[web].securityContext.runAsUser", after: 65532 });
    const paths = proxy.requests.map(({ path }) => path);
    expect(paths.toSorted()).toEqual([...new Set(paths)].sort());
  });

  test("context that the user may not read is a warning", async () => {
    const user = await (await cluster.namespace()).user();
    const { code, stdout, stderr } = await user.app("render -f - --from-cluster", {
      stdin: manifests([deployment("web")]),
    });
    expect(code).toBe(0);
    expect(stdout).toContain("NET_RAW");
    for (const what of ["policies", "namespace", "ServiceAccounts", "LimitRanges"])
      expect(stderr).toMatch(new RegExp(`may not read[\\w' ]* ${what}`));
  });

  test("explain KIND/NAME takes kubectl's spellings, and names the policy", async () => {
    const { ns, team } = await governed({ security: { profile: "restricted" } });
    await ns.apply(deployment("web"));
    for (const reference of ["deploy/web", "deployments.apps/web", "Deployment web"]) {
      expect(await ok(ns.app(`explain ${reference}`))).toMatch(
        new RegExp(`add +web +${team} +securityContext.runAsNonRoot: true`),
      );
    }
    expect(await ns.app("explain sts/web")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no StatefulSet web"),
    });
  });

  test("audit has one row for a Deployment and its pods, writes nothing, and passes --check", async () => {
    const ns = await cluster.namespace();
    await ns.apply(deployment("web"), deployment("agent", { hostPID: true }));
    await until(async () => (await ns.list(PODS)).length === 2);
    const proxy = await startProxy(ns);
    const text = await ok(proxy.app("audit --check"));
    expect(text).toMatch(
      /^WORKLOAD .*\ndeployment\/agent +baseline +4 +fails +- +not-served\ndeployment\/web +baseline +4 +would-pass +- +not-served\n\n/,
    );
    expect(text).toContain("note (fails-restricted): spec.hostPID is true");
    expect(text).toContain("2 workloads: 2 would change, 0 at risk, 1 would still fail restricted.");
    expect(proxy.requests.filter(({ isWrite }) => isWrite)).toEqual([]);
  });

  test("a token is at risk where the account default has roles, from whichever namespace", async () => {
    const [ns, other, grouped] = await Promise.all([cluster.namespace(), cluster.namespace(), cluster.namespace()]);
    await ns.apply(deployment("web"), deployment("asks", { automountServiceAccountToken: true }));
    await other.apply(deployment("web"), binding({ kind: "ServiceAccount", name: "default", namespace: ns.name }));
    await grouped.apply(deployment("web"), binding({ kind: "Group", name: `system:serviceaccounts:${grouped.name}` }));
    expect(rulesOf("risk", await audit(ns))).toEqual({ web: ["token-in-use"], asks: [] });
    expect(rulesOf("risk", await audit(other))).toEqual({ web: [] });
    expect(rulesOf("risk", await audit(grouped))).toEqual({ web: ["token-in-use"] });
    expect(await ns.app("audit --check")).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`RoleBinding ${other.name}/reader`),
    });
  });

  test("a policy can be tried from a file, and its missing account and pull secret are risks until they exist", async () => {
    const ns = await cluster.namespace();
    await ns.apply(deployment("web"));
    const flags = `--policy ${tempFile(manifests([policy({ serviceAccount: { name: "workload", imagePullSecrets: ["registry"] } })]))}`;
    expect(rulesOf("risk", await audit(ns, flags))).toEqual({ web: ["missing-account", "missing-pull-secret"] });
    await ns.apply(
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "workload" } },
      { apiVersion: "v1", kind: "Secret", metadata: { name: "registry" } },
    );
    expect(rulesOf("risk", await audit(ns, flags))).toEqual({ web: [] });
  });

  test("under restricted each risk names its cause", async () => {
    const ns = await cluster.namespace();
    const key = { secret: { secretName: "key", defaultMode: 0o400 } };
    await ns.apply(
      deployment("plain"),
      deployment("settled", { securityContext: { runAsUser: 1000 } }),
      deployment("claim", mounting({ persistentVolumeClaim: { claimName: "data" } })),
      deployment("key", mounting(key)),
      deployment("key-group", mounting(key, { securityContext: { fsGroup: 1 } })),
      deployment("root", { securityContext: { runAsUser: 0 } }),
      deployment("adds", {
        containers: [{ name: "a", image: "a:1", securityContext: { capabilities: { add: ["IPC_LOCK"] } } }],
      }),
      deployment("exempt", {}, { annotations: { "kubectl-app.dev/skip": "true" } }),
    );
    expect(rulesOf("risk", await audit(ns, "--profile restricted"))).toEqual({
      plain: ["may-need-root"],
      settled: [],
      claim: ["claim-owner"],
      key: ["may-need-root", "root-only-file"],
      "key-group": ["may-need-root"],
      root: Array(3).fill("fails-restricted"),
      adds: ["may-need-root", "fails-restricted", "fails-restricted"],
      exempt: Array(4).fill("fails-restricted"),
    });
  });

  test("an app is reported as rendered under an older policy until it is applied again", async () => {
    const { ns, team, policyWith } = await governed({ annotations: { cost: "1" } });
    const apply = () => ok(ns.app("apply web -f - --no-wait", { stdin: manifests([deployment("web")]) }));
    await apply();
    expect((await audit(ns)).summary).toMatchObject({ changed: 0, olderPolicy: 0 });
    await cluster.apply(policyWith({ annotations: { cost: "2" } }));
    expect(await ok(ns.app("audit"))).toContain(`rendered under an older policy (changed since: ${team})`);
    await apply();
    expect((await audit(ns)).summary).toMatchObject({ changed: 0, olderPolicy: 0 });
  });

  test("so is an app that was applied before there was any policy, unlike a workload that is in no app", async () => {
    const ns = await cluster.namespace();
    await ok(ns.app("apply web -f - --no-wait", { stdin: manifests([deployment("web")]) }));
    await ns.apply(deployment("plain"));
    const report = await audit(ns, `--policy ${tempFile(manifests([policy({ annotations: { cost: "1" } })]))}`);
    expect(rulesOf("note", report)).toEqual({ web: ["older-policy"], plain: [] });
  });

  test("a custom resource with a pod template is audited and explained in place of what it makes", async () => {
    const ns = await cluster.namespace();
    const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
    await cluster.apply({
      apiVersion: "apiextensions.k8s.io/v1",
      kind: "CustomResourceDefinition",
      metadata: { name: "rollouts.argoproj.io" },
      spec: {
        group: "argoproj.io",
        scope: "Namespaced",
        names: { kind: "Rollout", plural: "rollouts" },
        versions: [{ name: "v1alpha1", served: true, storage: true, schema }],
      },
    });
    const rollout = { ...deployment("web"), apiVersion: "argoproj.io/v1alpha1", kind: "Rollout" };
    const path = `/apis/argoproj.io/v1alpha1/namespaces/${ns.name}/rollouts`;
    const { uid } = (await until(() => ns.client.create(path, rollout))).metadata;
    const ownerReferences = [{ apiVersion: rollout.apiVersion, kind: "Rollout", name: "web", uid, controller: true }];
    await ns.apply({ ...deployment("web"), kind: "ReplicaSet", metadata: { name: "web-1", ownerReferences } });
    expect((await audit(ns)).workloads).toMatchObject([{ kind: "Rollout", name: "web", state: "not-served" }]);
    expect(await ok(ns.app("explain rollout/web"))).toMatch(/rollout\/web: profile baseline.*seccompProfile/s);
  });

  test("audit -A spans the namespaces but for those that are never served, and a missing namespace is an error", async () => {
    const [ns, system] = await Promise.all([cluster.namespace(), cluster.namespace({ name: "kube-system" })]);
    await Promise.all([ns, system].map((each) => each.apply(deployment("everywhere"))));
    const { workloads } = await audit(cluster, "-A");
    expect(workloads.filter(({ name }) => name === "everywhere").map(({ namespace }) => namespace)).toEqual([ns.name]);
    expect(await cluster.app("audit -n absent")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("no namespace absent"),
    });
  });

  test.skipIf(!hasCorpus)("the pods of Online Boutique carry the defaults, with no webhook", async () => {
    const ns = await cluster.namespace();
    await ok(ns.app(["apply", "boutique", "-f", corpusPath("apps/online-boutique"), "--no-wait"]));
    await until(async () => (await ns.list(PODS)).length === 12);
    expect(await ns.list(REPLICA_SETS)).toHaveLength(12);
    for (const { spec } of await ns.list(PODS)) {
      for (const { securityContext } of [...spec.containers, ...(spec.initContainers ?? [])]) {
        expect(securityContext.seccompProfile).toEqual({ type: "RuntimeDefault" });
      }
      expect(spec.automountServiceAccountToken).toBe(spec.serviceAccountName === "default" ? false : undefined);
    }
  });
});
