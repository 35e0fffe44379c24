import { describe, expect, test } from "vitest";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { policyVersions } from "../../shared/policy/versions.ts";
import { defaulted } from "../defaults/examples.ts";
import { policy } from "../defaults/policies.ts";

const limited = (...limits) => ({ limitRanges: [{ spec: { limits } }] });
const memory = (request, limit) => ({ requests: request && { memory: request }, limits: limit && { memory: limit } });

test.each([
  ["has none", undefined, {}, memory("64Mi", "256Mi")],
  ["has a request", memory("100Mi"), {}, memory("100Mi", "256Mi")],
  ["asks for more than the default limit", memory("1Gi"), {}, memory("1Gi")],
  ["has a limit, which stands for its request", memory(undefined, "32Mi"), {}, memory(undefined, "32Mi")],
  ["gets a LimitRange's defaults", undefined, limited({ type: "Container", default: { memory: "1Gi" } }), undefined],
  [
    "gets a LimitRange's request",
    undefined,
    limited({ type: "Container", min: { memory: "80Mi" } }),
    memory("80Mi", "256Mi"),
  ],
  ["would tip the pod over a LimitRange", undefined, limited({ type: "Pod", max: { memory: "100Mi" } }), undefined],
  ["is in a pod with resources of its own", undefined, { spec: { resources: memory("1Gi") } }, undefined],
])("default resources fit a container that %s", (_, resources, options, expected) => {
  const { web } = defaulted({ policy: { resources: memory("64Mi", "256Mi") }, container: { resources }, ...options });
  expect(web.resources).toEqual(expected);
});

test.each([
  [undefined, "-a", "-a"],
  ["", ",x", "x"],
  ["-Xmx1g", "-a", "-Xmx1g -a"],
  ["a,b", ",c,d", "a,b,c,d"],
  ["-a\n-b", "-a", "-a\n-b"],
  ["-Da=10", "-Da=1", "-Da=10 -Da=1"],
])("the value %j with %j appended is %j", (value, text, expected) => {
  const env = value === undefined ? undefined : [{ name: "A", value }];
  expect(defaulted({ container: { env }, policy: { appendEnv: { A: text } } }).web.env).toEqual([
    { name: "A", value: expected },
  ]);
});

test("what several policies and a share append adds up, after a value that a weaker policy sets", () => {
  const agent = { name: "agent", image: "agent", share: { path: "/agent", appendEnv: { A: "-agent" } } };
  const policies = [
    policy({ appendEnv: { A: "-a" }, initContainers: [agent] }, "a"),
    policy({ env: { A: "-first" }, appendEnv: { A: "-b" } }, "b"),
  ];
  expect(defaulted({ policies }).web.env).toEqual([{ name: "A", value: "-first -agent -a -b" }]);
});

test.each([
  [{ env: [{ name: "A", valueFrom: { secretKeyRef: { name: "s", key: "k" } } }] }, "not literal"],
  [{ envFrom: [{ configMapRef: { name: "c" } }] }, "could hide a value from envFrom"],
])("appending to a value that cannot be seen gives a warning", (container, warning) => {
  expect(defaulted({ container, policy: { appendEnv: { A: "-a" } } }).warnings).toEqual([
    expect.stringContaining(warning),
  ]);
});

const REACHING = {
  resources: memory("64Mi"),
  env: { PROXY: "p" },
  mounts: { "/etc/ca.crt": { configMap: "ca/ca.crt" } },
  initContainers: [{ name: "agent", image: "agent", share: { path: "/agent", appendEnv: { A: "-agent" } } }],
};
const spec = {
  initContainers: [{ name: "setup", image: "shop:1" }],
  containers: [
    { name: "web", image: "shop:1" },
    { name: "envoy", image: "envoy:1" },
  ],
};

test.each([
  [undefined, ["setup", "agent", "web", "envoy"]],
  [{ images: ["shop"] }, ["setup", "web"]],
  [{ images: ["shop"], names: ["web", "envoy"] }, ["web"]],
])("the selector %j reaches %j, and never app-init", (containerSelector, expected) => {
  const annotations = { "kubectl-app.dev/wait-for": "db:1" };
  const result = defaulted({ spec, annotations, policy: { ...REACHING, containerSelector } });
  const all = [...result.spec.initContainers, ...result.spec.containers];
  expect(all.filter(({ env }) => env).map(({ name }) => name)).toEqual(expected);
  const untouched = result.spec.containers.filter(({ name }) => !expected.includes(name));
  for (const { securityContext: _, ...rest } of untouched) expect(spec.containers).toContainEqual(rest);
});

test.each(["initContainers", "containers"])("one of the author's %s named app-init is like any other", (list) => {
  const serviceAccount = { tokens: [{ audience: "vault", path: "/var/vault/token" }] };
  const images = [{ match: "shop", runAsUser: 999 }];
  const resources = memory("64Mi");
  const full = { env: { A: "b" }, resources, serviceAccount, images, security: { profile: "restricted" } };
  const named = (name) => defaulted({ spec: { [list]: [{ name, image: "shop:1" }] }, policy: full }).spec[list][0];
  expect(named("app-init")).toEqual({ ...named("setup"), name: "app-init" });
});

test("a policy whose selector matches none of the author's containers does not apply", () => {
  const policies = [
    policy(REACHING, "a"),
    policy({ containerSelector: { names: ["agent"] }, labels: { a: "b" } }, "b"),
  ];
  expect(applyDefaults(defaulted({ spec, policies }).pod, { policies }).policies).toEqual(["a"]);
});

test("a key of a ConfigMap is mounted as one read-only file", () => {
  const { web, spec } = defaulted({ policy: { mounts: REACHING.mounts } });
  const name = "kubectl-app-mount";
  expect(web.volumeMounts).toEqual([{ name, mountPath: "/etc/ca.crt", subPath: "ca.crt", readOnly: true }]);
  expect(spec.volumes).toEqual([{ name, configMap: { name: "ca", items: [{ key: "ca.crt", path: "ca.crt" }] } }]);
});

test("a Secret that the account does not admit is not mounted", () => {
  const metadata = { name: "default", annotations: { "kubernetes.io/enforce-mountable-secrets": "true" } };
  const { spec, warnings } = defaulted({
    policy: { mounts: { "/key": { secret: "key" } } },
    serviceAccounts: [{ metadata }],
  });
  expect([spec.volumes, warnings]).toEqual([undefined, [expect.stringContaining("admits only")]]);
});

test("a label that a policy selects by is left out, with a warning", () => {
  const policies = [
    policy({ labels: { team: "a", tier: "b" } }),
    policy({ podSelector: { matchLabels: { tier: "c" } } }, "other"),
  ];
  const { pod, warnings } = defaulted({ policies });
  expect([pod.metadata.labels, warnings]).toEqual([{ team: "a" }, [expect.stringContaining("policy other selects")]]);
});

const requiring = (term) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [term] } } },
});

test.each([
  ["says nothing", {}, { pool: "a", "kubernetes.io/os": "linux" }],
  ["selects another pool", { nodeSelector: { pool: "b" } }, { pool: "b", "kubernetes.io/os": "linux" }],
  [
    "has an affinity for a pool",
    requiring({ matchExpressions: [{ key: "pool", operator: "Exists" }] }),
    { "kubernetes.io/os": "linux" },
  ],
  ["runs on Windows", { os: { name: "windows" } }, { pool: "a" }],
  [
    "belongs to a DaemonSet",
    requiring({ matchFields: [{ key: "metadata.name", operator: "In", values: ["n"] }] }),
    undefined,
  ],
])("a default node selector fits a pod that %s", (_, spec, expected) => {
  expect(
    defaulted({ spec, policy: { nodeSelector: { pool: "a", "kubernetes.io/os": "linux" } } }).spec.nodeSelector,
  ).toEqual(expected);
});

test.each([
  [{ operator: "Exists" }, 1],
  [{ key: "spot", value: "yes", effect: "NoExecute", tolerationSeconds: 5 }, 1],
  [{ key: "spot", value: "yes", effect: "NoSchedule" }, 2],
  [{ key: "gpu", operator: "Exists" }, 2],
])("beside the toleration %j a pod has %i", (written, count) => {
  const tolerations = [{ key: "spot", value: "yes", effect: "NoExecute" }];
  expect(defaulted({ spec: { tolerations: [written] }, policy: { tolerations } }).spec.tolerations).toHaveLength(count);
});

test.each([
  ["resources", { resources: memory("1Mi") }],
  ["env", { env: { A: "a" }, appendEnv: { B: "b" } }],
  ["mounts", { mounts: REACHING.mounts }],
  ["labels", { labels: { a: "b" } }],
  ["scheduling", { nodeSelector: { a: "b" }, tolerations: [{ key: "a" }] }],
])("a pod can opt out of %s", (area, policy) => {
  const annotations = { "kubectl-app.dev/skip": area };
  expect(defaulted({ policy, annotations }).pod).toEqual(defaulted({ annotations }).pod);
  expect(defaulted({ policy }).pod).not.toEqual(defaulted().pod);
});

test("accepted risks put no pod behind a policy", () => {
  const acceptedRisks = [{ risk: "may-need-root", reason: "tried", until: "2030-01-31" }];
  const versionsOf = (spec) => policyVersions(["team"], { policies: [policy(spec)] });
  expect(versionsOf({ env: { A: "a" }, acceptedRisks })).toEqual(versionsOf({ env: { A: "a" } }));
  expect(versionsOf({ env: { A: "b" } })).not.toEqual(versionsOf({ env: { A: "a" } }));
  expect(versionsOf({ acceptedRisks })).toEqual([]);
});

describe("a variable that could come through envFrom", () => {
  const share = { path: "/agent", env: { APP_SHARED: "x" }, appendEnv: { APP_AGENT: "-a" } };
  const everyWay = {
    env: { APP_SET: "x" },
    appendEnv: { APP_APPENDED: "x" },
    initContainers: [{ name: "agent", image: "agent:1", share }],
    serviceAccount: { tokens: [{ audience: "a", path: "/run/a/token", env: "APP_TOKEN" }] },
  };
  const under = (prefix) =>
    defaulted({ container: { envFrom: [{ prefix, secretRef: { name: "s" } }] }, policy: everyWay });

  test.each([undefined, "APP_"])("is never set by a policy, under the prefix %s", (prefix) => {
    const { web, warnings } = under(prefix);
    expect([web.env, warnings]).toEqual([undefined, Array(5).fill(expect.stringContaining("envFrom"))]);
  });

  test("is set where the prefix rules that out", () => {
    expect(under("DB_").web.env).toHaveLength(5);
  });
});

test("PATH is appended to only where the container's env has it", () => {
  const appended = (env) => defaulted({ container: { env }, policy: { appendEnv: { PATH: ":/opt/tools" } } });
  expect([appended().web.env, appended().warnings]).toEqual([undefined, [expect.stringContaining("image's own")]]);
  expect(appended([{ name: "PATH", value: "/bin" }]).web.env).toEqual([{ name: "PATH", value: "/bin:/opt/tools" }]);
});

describe("$(NAME)", () => {
  /** As the kubelet reads a container's variables. */
  function expanded(own, policy) {
    const env = Object.entries(own).map(([name, value]) => ({ name, value }));
    const values = {};
    for (const { name, value } of defaulted({ container: { env }, policy }).web.env) {
      values[name] = value.replace(/\$\$|\$\((\w+)\)/g, (text, used) => (used ? (values[used] ?? text) : "$"));
    }
    return values;
  }

  test.each([
    ["the author's", { URL: "s3.$(REGION)" }, { env: { REGION: "eu" } }],
    ["the policy's own", {}, { env: { URL: "s3.$(ZONE)", ZONE: "eu" } }],
    ["a chain", { A: "s3", URL: "$(HOST)" }, { env: { DOT: ".", HOST: "$(A)$(DOT)$(ZONE)", ZONE: "eu" } }],
    ["an appended text", { URL: "" }, { env: { REGION: "eu" }, appendEnv: { URL: "s3.$(REGION)" } }],
  ])("finds a policy's variable in %s", (_, own, policy) => {
    expect(expanded(own, policy).URL).toBe("s3.eu");
  });

  test("moves nothing where it is escaped", () => {
    expect(Object.keys(expanded({ A: "$$(B)" }, { env: { B: "b" } }))).toEqual(["A", "B"]);
  });

  test.each([
    [{ B: "$(C)" }, ["A", "C", "B"]],
    [{ B: "$(A)" }, ["A", "C", "B"]],
  ])("gives a warning where no order would do: %j", (env, order) => {
    const own = [{ name: "A", value: "$(B)" }, { name: "C" }];
    const { web, warnings } = defaulted({ container: { env: own }, policy: { env } });
    expect([web.env.map(({ name }) => name), warnings]).toEqual([order, [expect.stringContaining("stays as text")]]);
  });
});
