import { describe, expect, test } from "vitest";
import { policy } from "../defaults/policies.ts";
import { deployment } from "../defaults/workloads.ts";
import { manifests } from "../harness/apps.ts";
import { enforcing, offline, ok, tempFile } from "../harness/index.ts";

const running = (container) => deployment("web", { containers: [{ name: "web", image: "web:1", ...container }] });
const SHOP = { matchLabels: { "kubernetes.io/metadata.name": "shop" } };
const proof = { by: "check", image: "web:1", digest: "sha256:aa", spec: "spec-hash", check: "check-hash" };
const result = (needs = {}, more = {}) =>
  policy(
    {
      namespaceSelector: SHOP,
      images: [{ match: "web", container: "web", profile: "hardened", proof, ...needs }],
      ...more,
    },
    "needs",
  );
const namespace = (labels) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels } });
const file = (...objects) => tempFile(manifests(objects));
const run = (objects, policies, ...flags) =>
  offline.app(["audit", "-f", file(...objects), ...policies.flatMap((it) => ["--policy", file(it)]), ...flags]);

async function audit(objects, policies = [], ...flags) {
  const { code, stdout } = await run(objects, policies, "--check", "-o", "json", ...flags);
  const { workloads, warnings } = JSON.parse(stdout);
  const risks = workloads[0].findings.filter(({ type }) => type === "risk");
  expect(code).toBe(risks.length > 0 ? 1 : 0);
  return {
    ...workloads[0],
    warnings,
    risks: risks.map(({ rule }) => rule),
    reasons: risks.map(({ reason }) => reason),
  };
}

describe.concurrent("audit says what each container really gets", () => {
  test("its own profile, root and proof, and no advice to harden it again", async () => {
    const web = deployment("web");
    expect(await audit([web], [result()])).toMatchObject({
      profile: "hardened",
      restricted: "passes",
      containers: [{ name: "web", profile: "hardened", readOnlyRoot: true, proof: { by: "check", image: "web:1" } }],
      risks: [],
      warnings: [],
    });
    web.spec.template.spec.containers.push({ name: "proxy", image: "proxy:1" });
    const text = await ok(run([web], [result()]));
    expect(text).toMatch(/deployment\/web +baseline,hardened +\d+ +would-pass/);
    expect(text).toMatch(/ web +hardened +read-only +check \(web:1\)\n.* proxy +baseline +writable +-\n/);
  });

  test("a root that its author keeps writable is not hardened", async () => {
    const web = running({ securityContext: { readOnlyRootFilesystem: false } });
    expect((await audit([web], [result()])).containers).toMatchObject([{ profile: "restricted", readOnlyRoot: false }]);
  });

  test.for([
    ["none", "fails"],
    ["baseline", "would-pass"],
    ["restricted", "passes"],
  ])("a bare image under %s %s", async ([profile, restricted]) => {
    expect(await audit([deployment("web")], [], "--profile", profile)).toMatchObject({ restricted });
  });

  test.for([
    ["v1.34", "fails"],
    ["v1.35", "passes"],
  ])("root in a user namespace, where a namespace pins %s, %s", async ([version, restricted]) => {
    const web = running({ securityContext: { runAsUser: 0 } });
    web.spec.template.spec.hostUsers = false;
    const labels = { ...enforcing("restricted"), "pod-security.kubernetes.io/enforce-version": version };
    expect(await audit([web], [namespace(labels)], "-n", "shop")).toMatchObject({ restricted });
  });

  test.for([
    ["v1.36", "fails"],
    ["v1.37", "passes"],
  ])("the sysctls that are safe from 1.37 on, under %s: %s", async ([version, restricted]) => {
    const web = deployment("web");
    const sysctls = ["slow_start_after_idle", "notsent_lowat"].map((it) => ({
      name: `net.ipv4.tcp_${it}`,
      value: "1",
    }));
    web.spec.template.spec.securityContext = { sysctls };
    const labels = { ...enforcing("restricted"), "pod-security.kubernetes.io/enforce-version": version };
    expect(await audit([web], [namespace(labels)], "-n", "shop")).toMatchObject({ restricted });
  });
});

describe.concurrent("the gate in CI", () => {
  test.for([
    ["web:1", []],
    ["docker.io/library/web:1", []],
    ["web@sha256:aa", []],
    ["web:1@sha256:aa", []],
    ["web:2", ["unproved-image"]],
    ["web", ["unproved-image"]],
    ["web:1@sha256:bb", ["unproved-image"]],
  ])("judges %s against a proof on web:1", async ([image, risks]) => {
    expect((await audit([running({ image })], [result()])).risks).toEqual(risks);
  });

  test("stops needs that were only started, or hold no proof", async () => {
    const overlay = {
      apiVersion: "kubectl-app.dev/v1",
      kind: "Workload",
      metadata: { name: "web" },
      spec: { image: "web:1", security: { profile: "hardened", writableCopy: ["/data"] } },
    };
    const audits = await Promise.all([
      audit([deployment("web")], [result({ proof: { ...proof, by: "none" } })]),
      audit([deployment("web")], [result({ proof: undefined, container: undefined })]),
      audit([overlay]),
      audit([
        { ...overlay, spec: { image: "web:1" } },
        { ...overlay, spec: { security: { profile: "hardened", runAsUser: 998, writable: ["/data"] } } },
      ]),
    ]);
    for (const each of audits)
      expect(each).toMatchObject({ risks: ["unproved"], containers: [{ proof: { by: "none" } }] });
  });

  test("stops needs that the namespace refuses, or that do not reach the workload", async () => {
    const web = [deployment("web")];
    const audits = await Promise.all([
      audit(web, [result({ runAsUser: 0 }), namespace(enforcing("restricted"))]),
      audit(web, [result()], "-n", "staging"),
      audit(web, [result({}, { podSelector: { matchLabels: { "helm.sh/chart": "shop-1" } } })]),
    ]);
    expect(audits).toMatchObject(
      ["needs UID 0", "is for namespace shop, not staging", "selects other labels"].map((words) => ({
        risks: ["unproved"],
        reasons: [expect.stringContaining(words)],
      })),
    );
  });

  function onVolume(source, mount = {}) {
    const web = running({ volumeMounts: [{ name: "data", mountPath: "/data", ...mount }] });
    if (source) web.spec.template.spec.volumes = [{ name: "data", ...source }];
    return web;
  }
  const named = { persistentVolumeClaim: { claimName: "data" } };
  const claim = (spec = {}) => ({ apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "data" }, spec });
  const set = { ...onVolume(), kind: "StatefulSet" };
  set.spec.volumeClaimTemplates = [{ metadata: { name: "data" } }];

  test.for([
    ["a claim of the input", [onVolume(named), claim()], "fails", ["new-volume"]],
    ["a claim template", [set], "untried", ["new-volume"]],
    [
      "an ephemeral volume",
      [onVolume({ ephemeral: { volumeClaimTemplate: { spec: {} } } })],
      undefined,
      ["new-volume"],
    ],
    ["a claim template", [set], "works", []],
    ["a claim from elsewhere", [onVolume(named)], "fails", []],
    ["a restored claim", [onVolume(named), claim({ dataSource: { kind: "VolumeSnapshot", name: "a" } })], "fails", []],
    ["a read-only mount", [onVolume(named, { readOnly: true }), claim()], "fails", []],
  ])("judges %s (case %#)", async ([, objects, newVolume, risks]) => {
    expect((await audit(objects, [result({ runAsUser: 999, proof: { ...proof, newVolume } })])).risks).toEqual(risks);
  });

  test("puts each of these risks in SARIF, and lets a policy accept it", async () => {
    const rules = ["unproved", "unproved-image", "new-volume"];
    const needs = { runAsUser: 999, proof: { by: "none", image: "web:0" } };
    const { results } = JSON.parse(await ok(run([set], [result(needs)], "-o", "sarif"))).runs[0];
    expect(results.map(({ ruleId, level, locations }) => [ruleId, level, locations[0].physicalLocation])).toEqual(
      rules.map((rule) => [rule, "error", expect.objectContaining({ region: expect.anything() })]),
    );
    const acceptedRisks = rules.map((risk) => ({ risk, reason: "staging", until: "2999-01-01" }));
    expect((await audit([set], [result(needs, { acceptedRisks })])).risks).toEqual([]);
  });
});
