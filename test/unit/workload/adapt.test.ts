import { describe, expect, test } from "vitest";
import { templateOf } from "../../../plugin/app/templates.ts";
import { OPENSHIFT } from "../../defaults/examples.ts";
import { workload } from "../../harness/workloads.ts";
import { expansion } from "./expansion.ts";

/** The pod of each object that has one, by its name. */
function pods(text: string, context = {}) {
  const withPods = expansion(text).expanded.filter(({ object }) => templateOf(object));
  return Object.fromEntries(
    withPods.map(({ object, adapt }) => [object.metadata.name, templateOf(adapt(object, context)).spec]),
  );
}
const web = (spec: string) => workload("web", `image: web:1\n${spec}`);

test.each([
  ["replicas: 1", undefined],
  ["replicas: 2", ["kubernetes.io/hostname", "topology.kubernetes.io/zone"]],
  ["replicas: 2\npod: {topologySpreadConstraints: [{topologyKey: rack}]}", ["rack"]],
  ["replicas: 2\npod: {topologySpreadConstraints: null}", undefined],
])("%j is spread over %j", (spec, keys) => {
  expect(pods(web(spec)).web.topologySpreadConstraints?.map(({ topologyKey }) => topologyKey)).toEqual(keys);
});

test.each([
  ["replicas: 1", undefined],
  ["replicas: 2", "kubernetes.io/hostname"],
  ["replicas: 2\npod: {affinity: {nodeAffinity: {}}}", "kubernetes.io/hostname"],
  ["replicas: 2\npod: {affinity: {podAntiAffinity: {}}}", undefined],
  ["replicas: 2\npod: {topologySpreadConstraints: [{topologyKey: rack}]}", undefined],
])("for nodes with no zone, %j keeps its pods apart by %s", (spec, key) => {
  const terms = pods(web(spec)).web.affinity?.podAntiAffinity?.preferredDuringSchedulingIgnoredDuringExecution;
  expect(terms?.[0].podAffinityTerm.topologyKey).toBe(key);
});

test.each([
  ["ReadWriteOnce", "", "Recreate"],
  ["ReadWriteOncePod", "", "Recreate"],
  ["ReadWriteMany", "", "RollingUpdate"],
  ["ReadWriteOnce", "strategy: RollingUpdate", "RollingUpdate"],
  ["ReadWriteOnce", "patches: {Deployment: {spec: {strategy: {rollingUpdate: {maxSurge: 2}}}}}", "RollingUpdate"],
])("a Deployment on a claim that is %s, with %j, is replaced by %s", (mode, spec, type) => {
  const claim = `---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}, spec: {accessModes: [${mode}]}}`;
  expect(expansion(web(`mounts: {/data: {claim: c}}\n${spec}`) + claim).get("Deployment").spec.strategy.type).toBe(
    type,
  );
});

describe("a sidecar that logs in with the pod's token", () => {
  const VAULT = "podAnnotations: {vault.hashicorp.com/agent-inject: true}";
  const kuma = { namespace: { metadata: { labels: { "kuma.io/sidecar-injection": "enabled" } } } };

  test.each([
    ["", {}, false],
    [VAULT, {}, true],
    ["podLabels: {kuma.io/sidecar-injection: enabled}", {}, true],
    ["", kuma, true],
    [`${VAULT}\nserviceAccount: {token: false}`, {}, false],
    [`${VAULT}\npod: {automountServiceAccountToken: false}`, {}, false],
    [`${VAULT}\npatches: {Deployment: {spec: {template: {spec: {automountServiceAccountToken: false}}}}}`, {}, false],
  ])("%j in %j has one: %s", (spec, context, token) => {
    expect(pods(web(spec), context).web.automountServiceAccountToken).toBe(token);
  });

  test("has it in jobs and in Workloads that extend another", () => {
    const all = pods(web(`${VAULT}\nbefore: {migrate: {}}`) + workload("worker", `extends: web\n${VAULT}`));
    expect([all["web-migrate"], all.worker]).toMatchObject(Array(2).fill({ automountServiceAccountToken: true }));
  });
});

test.each([
  ["", undefined],
  ["pod: {securityContext: {fsGroup: 65532}}", 65532],
])("on OpenShift, storage with %j has the fsGroup %s", (spec, fsGroup) => {
  expect(pods(web(`storage: {/data: 1Gi}\n${spec}`), { namespace: OPENSHIFT }).web.securityContext.fsGroup).toBe(
    fsGroup,
  );
});
