import { expect, test } from "vitest";
import { slimServiceAccount } from "../../shared/defaults/context.ts";
import { toPatch } from "../../shared/defaults/patch.ts";
import { stampedDecisions } from "../../shared/defaults/stamp.ts";
import { defaulted } from "../defaults/examples.ts";

const account = (name, fields = {}) => ({ metadata: { name }, ...fields });
const secrets = (...names) => ({ imagePullSecrets: names.map((name) => ({ name })) });
const tokenMount = {
  name: "kube-api-access-x7k2p",
  mountPath: "/var/run/secrets/kubernetes.io/serviceaccount",
  readOnly: true,
};
const tokenVolume = { name: tokenMount.name, projected: { sources: [{ serviceAccountToken: { path: "token" } }] } };

/** As the webhook sees it. */
const admitted = (spec = {}) => ({
  container: { volumeMounts: [tokenMount] },
  spec: { serviceAccountName: "default", serviceAccount: "default", volumes: [tokenVolume], ...spec },
});

const moving = { serviceAccount: { name: "workload" } };

test("withholding the token takes the flag, the volume and its mounts", () => {
  const { spec, web } = defaulted(admitted());
  expect([spec.automountServiceAccountToken, spec.volumes, web.volumeMounts]).toEqual([false, [], []]);
});

test("nothing is added that an account with a list of mountable Secrets would refuse", () => {
  const annotations = { "kubernetes.io/enforce-mountable-secrets": "true" };
  const strict = { metadata: { name: "workload", annotations }, secrets: [{ name: "listed" }] };
  const reading = (name) => ({ name, image: "agent:1", envFrom: [{ secretRef: { name } }] });
  const options = {
    serviceAccounts: [slimServiceAccount(strict)],
    policy: {
      serviceAccount: { name: "workload", imagePullSecrets: ["registry"] },
      initContainers: [reading("listed"), reading("other")],
    },
  };
  const { spec, warnings } = defaulted(options);
  expect(spec).toMatchObject({ serviceAccountName: "workload", initContainers: [{ name: "listed" }] });
  expect(spec.imagePullSecrets).toBeUndefined();
  expect(warnings).toEqual([expect.stringContaining("not registry"), expect.stringContaining("not other")]);

  const unmoved = defaulted({ ...options, spec: { volumes: [{ name: "key", secret: { secretName: "key" } }] } });
  expect([unmoved.spec.serviceAccountName, unmoved.warnings]).toEqual([
    undefined,
    [expect.stringContaining("not key")],
  ]);
});

test("no token is mounted in a Secret at /run/secrets, to which /var/run/secrets leads", () => {
  const volumeMounts = [{ name: "own", mountPath: "/run/secrets" }];
  const { web, warnings } = defaulted({
    container: { volumeMounts },
    spec: { volumes: [{ name: "own", secret: { secretName: "own" } }] },
    policy: { serviceAccount: { tokens: [{ audience: "vault", path: "/var/run/secrets/vault/token" }] } },
  });
  expect([web.volumeMounts, warnings]).toEqual([volumeMounts, [expect.stringContaining("read-only volume own")]]);
});

test.each([
  ["the pod asks", admitted({ automountServiceAccountToken: true })],
  [
    "the account asks",
    { ...admitted(), serviceAccounts: [account("default", { automountServiceAccountToken: true })] },
  ],
  ["a policy asks", { ...admitted(), policy: { serviceAccount: { automountToken: true } } }],
  ["the pod has a Vault agent", { ...admitted(), annotations: { "vault.hashicorp.com/agent-inject": "true" } }],
  [
    "a policy gives it a Vault agent",
    { ...admitted(), policy: { annotations: { "vault.hashicorp.com/agent-inject": "true" } } },
  ],
  ["it has an account of its own", admitted({ serviceAccountName: "own" })],
  ["the old alias names its account", admitted({ serviceAccountName: undefined, serviceAccount: "own" })],
  ["it moves to another account", { ...admitted(), policy: moving }],
])("a pod keeps its token when %s", (_, options) => {
  const { spec, web } = defaulted(options);
  expect(spec.automountServiceAccountToken).not.toBe(false);
  expect([spec.volumes, web.volumeMounts]).toEqual([[tokenVolume], [tokenMount]]);
});

test("a token volume that the author mounts elsewhere is the author's", () => {
  const container = { volumeMounts: [{ ...tokenMount, mountPath: "/token" }] };
  expect(defaulted({ ...admitted(), container }).spec.volumes).toEqual([tokenVolume]);
});

test("a pod that moves takes the alias along, and trades the old account's pull secrets for the new one's", () => {
  const { spec } = defaulted({
    ...admitted(secrets("old")),
    policy: { serviceAccount: { name: "workload", imagePullSecrets: ["registry", "new"] } },
    serviceAccounts: [account("default", secrets("old")), account("workload", secrets("new"))],
  });
  expect(spec).toMatchObject({
    serviceAccountName: "workload",
    serviceAccount: "workload",
    ...secrets("new", "registry"),
  });
});

test("a pod with pull secrets of its own keeps them, and as ever gets none from its account", () => {
  const policy = { serviceAccount: { name: "workload", imagePullSecrets: ["registry"] } };
  const serviceAccounts = [account("default", secrets("old")), account("workload", secrets("new"))];
  expect(defaulted({ spec: secrets("old", "own"), policy, serviceAccounts }).spec).toMatchObject(
    secrets("old", "own", "registry"),
  );
});

test("a pod that moves to an account that mounts no token loses the one that it was given", () => {
  const serviceAccounts = [account("workload", { automountServiceAccountToken: false })];
  expect(defaulted({ ...admitted(), policy: moving, serviceAccounts }).spec.volumes).toEqual([]);
});

test("a pod stays on default, with a warning, when the policy's account is missing", () => {
  const { spec, warnings } = defaulted({ ...admitted(), policy: moving, serviceAccounts: [account("default")] });
  expect(spec).toMatchObject({ serviceAccountName: "default", automountServiceAccountToken: false });
  expect(warnings).toEqual([expect.stringContaining("workload does not exist")]);
});

test("tokens in one directory share a volume, and a variable names each file", () => {
  const tokens = [
    { audience: "vault", path: "/run/tokens/vault", env: "VAULT" },
    { audience: "sts", path: "/run/tokens/sts", expirationSeconds: 600 },
  ];
  const { spec, web } = defaulted({ policy: { serviceAccount: { tokens } } });
  expect(spec.volumes[0].projected.sources.map(({ serviceAccountToken }) => serviceAccountToken)).toEqual([
    { audience: "vault", path: "vault", expirationSeconds: 3600 },
    { audience: "sts", path: "sts", expirationSeconds: 600 },
  ]);
  expect(web.volumeMounts).toEqual([{ name: spec.volumes[0].name, mountPath: "/run/tokens", readOnly: true }]);
  expect(web.env).toEqual([{ name: "VAULT", value: "/run/tokens/vault" }]);
});

const everything = { ...moving, annotations: { team: "a" }, initContainers: [{ name: "tools", image: "tools:1" }] };
const areasIn = ({ spec, security, annotations }) =>
  Object.entries({
    security,
    init: spec.initContainers,
    annotations: annotations?.team,
    serviceAccount: spec.serviceAccountName,
  })
    .filter(([, value]) => value)
    .map(([area]) => area);

test.each(["security", "init", "annotations", "serviceAccount"])("a pod or a policy can skip %s alone", (area) => {
  const others = ["security", "init", "annotations", "serviceAccount"].filter((other) => other !== area);
  expect(areasIn(defaulted({ policy: everything, annotations: { "kubectl-app.dev/skip": area } }))).toEqual(others);
  expect(areasIn(defaulted({ policy: { ...everything, skip: [area] } }))).toEqual(others);
});

test.each([{ "kubectl-app.dev/skip": "true" }, { "kubernetes.io/config.mirror": "" }])(
  "a pod with %j is left as it is",
  (annotations) => {
    const result = defaulted({ policy: everything, annotations });
    expect(result.pod).toBe(result.original);
    expect(toPatch(result.original, stampedDecisions(result))).toEqual([]);
  },
);

test("an annotation that would not fit is left out", () => {
  const result = defaulted({
    policy: { annotations: { team: "a" } },
    annotations: { big: "é".repeat(128 * 1024 - 2) },
  });
  expect(result.warnings).toEqual([expect.stringContaining("256 KiB")]);
  expect(toPatch(result.original, stampedDecisions(result)).filter(({ path }) => path.startsWith("/metadata"))).toEqual(
    [],
  );
});

test("the patch makes an absent parent once, escapes keys, and names the profile and the policies", () => {
  const result = defaulted({ ...admitted(), policy: {}, annotations: {} });
  expect(toPatch(result.original, stampedDecisions(result))).toEqual([
    { op: "add", path: "/spec/automountServiceAccountToken", value: false },
    { op: "remove", path: "/spec/containers/0/volumeMounts/0" },
    { op: "remove", path: "/spec/volumes/0" },
    { op: "add", path: "/spec/containers/0/securityContext", value: result.security },
    { op: "add", path: "/metadata/annotations/kubectl-app.dev~1defaults", value: "profile=baseline policies=team" },
  ]);
});
