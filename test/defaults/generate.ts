import fc from "fast-check";
import { parseRecord } from "../../shared/json.ts";
import { NEEDS } from "../../shared/policy/needs.ts";

// Few names and paths, so that pods, policies and the names that the defaults choose keep running into each other.

const pick = fc.constantFrom;
const rarely = (arbitrary, odds = 5) => fc.oneof({ arbitrary: fc.constant(undefined), weight: odds }, arbitrary);
const few = (arbitrary, maxLength = 2) => fc.array(arbitrary, { maxLength });
const unique = (arbitrary, key, maxLength = 3, minLength = 0) =>
  fc.uniqueArray(arbitrary, { selector: (item) => item[key], maxLength, minLength });
const plain = (arbitrary) => arbitrary.map((value) => JSON.parse(JSON.stringify(value)));

const API_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount";
const paths = pick(
  "/tmp",
  "/tmp/",
  "/tmp/cache",
  "/opt",
  "/opt/tools",
  "/opt/tools/",
  "/data",
  "/run/vault",
  "/run/vault/x",
  API_TOKEN,
);
const volumeNames = pick("data", "config", "kubectl-app-tmp", "kubectl-app-token", "kubectl-app-share-tools");
const profiles = pick("auto", "none", "baseline", "restricted", "hardened");
const areas = pick(
  "security",
  "init",
  "annotations",
  "serviceAccount",
  "resources",
  "env",
  "mounts",
  "labels",
  "scheduling",
);

const seccompProfile = pick(
  { type: "RuntimeDefault" },
  { type: "Unconfined" },
  { type: "Localhost", localhostProfile: "a.json" },
);

const sharedSecurity = {
  runAsUser: rarely(pick(0, 1000)),
  runAsGroup: rarely(pick(0, 1000)),
  runAsNonRoot: rarely(fc.boolean()),
  seccompProfile: rarely(seccompProfile),
  appArmorProfile: rarely(pick({ type: "RuntimeDefault" }, { type: "Unconfined" }), 20),
};

const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

const containerSecurity = fc.record({
  ...sharedSecurity,
  privileged: rarely(fc.boolean()),
  allowPrivilegeEscalation: rarely(fc.boolean()),
  readOnlyRootFilesystem: rarely(fc.boolean()),
  capabilities: rarely(
    fc.record({
      add: rarely(few(pick("NET_BIND_SERVICE", "NET_ADMIN", "CHOWN", "SYS_ADMIN", "CAP_SYS_ADMIN", "ALL")), 1),
      drop: fc.option(few(pick("ALL", "all", "NET_RAW", "CHOWN"))),
    }),
    1,
  ),
});

const resources = pick(
  undefined,
  null,
  { requests: { cpu: "200m", memory: "200Mi" }, limits: { cpu: "200m", memory: "200Mi" } },
  { limits: { cpu: 1, memory: "256Mi" } },
  { requests: { cpu: "20m", memory: "24Mi" } },
  { requests: { cpu: "20m", memory: "24Mi" }, limits: { cpu: "40m", memory: "48Mi" } },
);

const variableNames = pick("TOOLS", "TOKEN", "constructor");
const variable = fc.oneof(
  { arbitrary: fc.record({ name: variableNames, value: pick("x", "", "-a x", "$(TOKEN)", "$(TOOLS)") }), weight: 4 },
  fc.record({ name: variableNames, valueFrom: pick({ fieldRef: { fieldPath: "metadata.name" } }) }),
);
const appended = rarely(fc.dictionary(variableNames, pick("-a", ":/opt", ",x", "-b -c"), { maxKeys: 2 }), 1);

const container = (security) =>
  fc.record({
    name: pick("web", "db", "istio-proxy", "setup", "tools", "agent", "app-init"),
    image: pick("nginx:1", "tools:1", "nginx:1", "auto"),
    securityContext: security,
    resources,
    env: fc.option(few(variable, 3)),
    envFrom: rarely(pick([{ configMapRef: { name: "c" } }], [{ prefix: "TOK", secretRef: { name: "s" } }])),
    volumeMounts: fc.option(
      unique(fc.record({ name: volumeNames, mountPath: paths, readOnly: rarely(fc.boolean()) }), "mountPath", 2),
      { freq: 2 },
    ),
    role: pick("app", "app", "init", "sidecar"),
  });

const volumeSource = pick(
  { emptyDir: {} },
  { emptyDir: { medium: "Memory" } },
  { persistentVolumeClaim: { claimName: "data" } },
  { secret: { secretName: "s", defaultMode: 0o400 } },
  { configMap: { name: "c" } },
);

const writablePaths = few(
  pick("/tmp", "/opt", "/opt/tools", "/data", "/run", "/var/run", "/run/vault/x", API_TOKEN),
  3,
);

const needs = {
  profile: rarely(profiles, 1),
  runAsUser: rarely(pick(0, 999, 1000680001), 1),
  runAsGroup: rarely(pick(0, 999), 3),
  writable: rarely(writablePaths, 1),
  writableCopy: rarely(writablePaths, 1),
  capabilities: rarely(few(pick("NET_BIND_SERVICE", "CHOWN", "NET_RAW", "SYS_ADMIN")), 2),
  lowPorts: rarely(fc.boolean(), 1),
  escalation: rarely(fc.boolean(), 3),
  env: rarely(pick({ HOME: "/tmp", TOOLS: "/needed" }), 2),
  fsGroup: rarely(pick(65532, 999, 1000680000), 3),
  tighten: rarely(pick(true, true, false), 1),
  proof: rarely(pick({ by: "check", image: "nginx:1", newVolume: "works" }, { by: "none", image: "tools:0" }), 2),
};

const needsAnnotation = fc.oneof(
  { arbitrary: fc.dictionary(pick("web", "db", "setup", "tools"), fc.record(needs)).map(JSON.stringify), weight: 9 },
  pick("{", "[]", '{"web":{"writable":"/data"}}', '{"web":null,"constructor":{}}'),
);

const annotation = fc.oneof(
  { arbitrary: fc.tuple(pick("kubectl-app.dev/needs"), needsAnnotation), weight: 5 },
  {
    arbitrary: fc.tuple(
      pick("kubectl-app.dev/wait-for"),
      pick("db:5432", "db:1, http://api/$(x)", "[::1]:80", "nonsense", ""),
    ),
    weight: 5,
  },
  fc.tuple(pick("kubectl-app.dev/skip"), fc.oneof(areas, pick("true", "false", "init, security", "typo"))),
  { arbitrary: fc.tuple(pick("kubectl-app.dev/security-profile"), fc.oneof(profiles, pick("typo"))), weight: 2 },
  fc.tuple(
    pick(
      "seccomp.security.alpha.kubernetes.io/pod",
      "container.seccomp.security.alpha.kubernetes.io/web",
      "container.seccomp.security.alpha.kubernetes.io/tools",
    ),
    pick("unconfined", "runtime/default", "docker/default", "localhost/b.json"),
  ),
  fc.tuple(pick("container.apparmor.security.beta.kubernetes.io/web"), pick("unconfined", "localhost/x")),
  fc.tuple(pick("vault.hashicorp.com/agent-inject", "consul.hashicorp.com/connect-inject"), pick("true", "false")),
  fc.tuple(
    pick("example.com/team", "constructor", "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"),
    pick("data", ""),
  ),
);

const placement = fc.oneof(
  { arbitrary: fc.constant({}), weight: 14 },
  pick({ os: { name: "windows" } }, { os: { name: "linux" } }, { nodeSelector: { "kubernetes.io/os": "windows" } }),
  pick(
    { nodeName: "node-1" },
    { nodeSelector: { pool: "own" } },
    { tolerations: [{ key: "spot", operator: "Exists" }] },
    { tolerations: [{ key: "spot", value: "yes", effect: "NoExecute", tolerationSeconds: 5 }] },
  ),
  pick({ hostNetwork: true }, { hostUsers: false }, { hostPID: true }),
  pick(
    { resources: { limits: { cpu: "4", memory: "2Gi" } } },
    { resources: { requests: { cpu: "20m", memory: "24Mi" }, limits: { cpu: "40m", memory: "48Mi" } } },
    { resources: { requests: { memory: "1Gi" } } },
  ),
);

function assemble({ all, sources, rest, annotations, labels, ...spec }) {
  const named = (roles) =>
    all
      .filter(({ role }, index) => roles.includes(index === 0 ? "app" : role))
      .map(({ role, ...fields }) =>
        role === "sidecar" && roles.includes(role) ? { ...fields, restartPolicy: "Always" } : fields,
      );
  const mounted = [...new Set(all.flatMap(({ volumeMounts }) => volumeMounts ?? []).map(({ name }) => name))];
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "generated", labels, annotations: annotations && Object.fromEntries(annotations) },
    spec: {
      ...spec,
      ...rest,
      containers: named(["app"]),
      initContainers: named(["init", "sidecar"]),
      volumes: mounted.length > 0 ? mounted.map((name, index) => ({ name, ...sources[index] })) : null,
    },
  };
}

const sysctls = rarely(
  pick("net.ipv4.ip_unprivileged_port_start", "net/ipv4/ip_unprivileged_port_start", "net.ipv4.tcp_syncookies").map(
    (name) => [{ name, value: "1" }],
  ),
);

/** Awkward pods, most of which an API server accepts. */
export const pods = plain(
  fc
    .record({
      all: fc.oneof(
        {
          arbitrary: unique(container(fc.oneof(containerSecurity, pick(undefined, null, {}))), "name", 3, 1),
          weight: 3,
        },
        unique(container(fc.constant(RESTRICTED)), "name", 3, 1),
      ),
      sources: fc.array(volumeSource, { minLength: 5, maxLength: 5 }),
      rest: placement,
      annotations: fc.option(few(annotation, 3)),
      labels: pick(
        undefined,
        { app: "web" },
        { app: "web", "sidecar.istio.io/inject": "true" },
        { app: "db", constructor: "x" },
      ),
      securityContext: rarely(fc.record({ ...sharedSecurity, fsGroup: rarely(pick(65532, 1000), 1), sysctls }), 2),
      serviceAccountName: rarely(pick("default", "workload", "quiet"), 2),
      serviceAccount: rarely(pick("default", "workload"), 9),
      automountServiceAccountToken: rarely(fc.boolean()),
      imagePullSecrets: rarely(unique(fc.record({ name: pick("registry", "of-default", "own") }), "name"), 3),
    })
    .map(assemble),
);

const selector = fc.oneof(
  fc.record({ matchLabels: pick({ app: "web" }, {}) }),
  fc.record({
    matchExpressions: few(
      pick({ key: "app", operator: "NotIn", values: ["db"] }, { key: "constructor", operator: "DoesNotExist" }),
    ),
  }),
);

const initContainer = fc.record({
  name: pick("tools", "agent"),
  image: pick("tools:1"),
  position: rarely(pick("first", "last"), 1),
  restartPolicy: rarely(pick("Always"), 1),
  share: rarely(
    fc.record({
      path: pick("/opt/tools", "/tmp", "/run/vault"),
      env: pick({ TOOLS: "/opt/tools" }, undefined),
      appendEnv: appended,
    }),
    1,
  ),
  resources: rarely(pick({ limits: { cpu: "300m" } }, { requests: { memory: "16Mi" }, limits: { memory: "512Mi" } })),
  volumeMounts: rarely(pick([{ name: "data", mountPath: "/data" }])),
});

const policySpec = fc.record({
  priority: rarely(pick(-1, 0, 10), 1),
  podSelector: rarely(selector, 2),
  skip: rarely(few(areas, 1), 9),
  security: fc.record({
    profile: rarely(profiles, 1),
    runAsUser: rarely(pick(1000, "image"), 2),
    appArmor: rarely(fc.boolean(), 2),
  }),
  initContainers: unique(initContainer, "name"),
  images: rarely(
    few(
      fc.record({
        match: pick("nginx", "docker.io/library/tools:1", "*"),
        container: rarely(pick("web", "db")),
        ...needs,
      }),
    ),
    1,
  ),
  containerSelector: rarely(
    pick({ images: ["nginx"] }, { names: ["web", "tools"] }, { images: ["t*"], names: ["db"] }),
    3,
  ),
  resources: rarely(
    pick(
      { requests: { cpu: "30m", memory: "100Mi" } },
      { limits: { cpu: "100m", memory: "64Mi", "ephemeral-storage": "3Gi" } },
      { requests: { memory: "32Mi" }, limits: { cpu: 2, memory: "512Mi" } },
    ),
    1,
  ),
  env: rarely(fc.dictionary(variableNames, pick("x", "-b", "$(constructor)", "$(TOOLS)"), { maxKeys: 2 }), 1),
  appendEnv: appended,
  mounts: rarely(
    fc.dictionary(
      pick("/opt", "/opt/tools", "/tmp/ca.crt", "/run/vault/x"),
      pick({ configMap: "c" }, { configMap: "c/ca.crt", optional: true }, { secret: "s", mode: 0o444 }),
      { maxKeys: 2 },
    ),
    1,
  ),
  labels: rarely(pick({ app: "web", team: "a" }, { constructor: "y" }, { "kuma.io/sidecar-injection": "enabled" }), 2),
  tolerations: rarely(
    few(pick({ key: "spot", operator: "Exists" }, { key: "spot", value: "yes", effect: "NoExecute" })),
    2,
  ),
  nodeSelector: rarely(pick({ pool: "a" }, { "kubernetes.io/os": "linux" }, { "kubernetes.io/os": "windows" }), 4),
  acceptedRisks: rarely(pick([{ risk: "may-need-root", reason: "tried", until: "2030-01-31" }])),
  tools: rarely(pick({ image: "static:1" })),
  annotations: pick(
    undefined,
    { "example.com/team": "a" },
    { constructor: "b", "vault.hashicorp.com/agent-inject": "true" },
  ),
  serviceAccount: fc.record({
    name: rarely(pick("workload", "quiet", "absent", "default"), 1),
    automountToken: rarely(fc.boolean()),
    imagePullSecrets: rarely(few(pick("registry", "of-default", "of-workload")), 1),
    tokens: unique(
      fc.record({
        audience: pick("vault", "sts"),
        path: pick("/run/vault/token", "/run/vault/other", "/opt/token"),
        env: rarely(pick("TOKEN"), 1),
      }),
      "path",
    ),
  }),
});

const limits = pick(
  [{ type: "Container", min: { cpu: "200m", memory: "200Mi" }, default: { cpu: "200m", memory: "256Mi" } }],
  [{ type: "Container", max: { cpu: "40m", memory: "48Mi" } }],
  [
    {
      type: "Container",
      maxLimitRequestRatio: { memory: "2" },
      default: { memory: "48Mi" },
      defaultRequest: { memory: "24Mi" },
    },
  ],
  [{ type: "Pod", min: { cpu: "150m" } }],
  [{ type: "Container", min: { cpu: "20m", memory: "24Mi" } }],
  [
    { type: "Container", default: { cpu: "100m", memory: "100Mi", "ephemeral-storage": "1Gi" } },
    { type: "Pod", max: { memory: "300Mi", "ephemeral-storage": "2Gi" } },
  ],
);

const account = (name, fields) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name }, ...fields });

export const contexts = plain(
  fc.record({
    policies: fc.array(policySpec, { maxLength: 3 }).map((specs) =>
      specs.map((spec, index) => ({
        apiVersion: "kubectl-app.dev/v1",
        kind: "WorkloadDefaults",
        metadata: { name: `p${index}` },
        spec,
      })),
    ),
    namespace: fc.record({
      metadata: fc.record({
        labels: fc.record({ "pod-security.kubernetes.io/enforce": rarely(pick("baseline", "restricted"), 1) }),
        annotations: rarely(
          pick({ "openshift.io/sa.scc.uid-range": "1000680000/10000" }, { "linkerd.io/inject": "enabled" }),
          1,
        ),
      }),
    }),
    serviceAccounts: fc
      .record({
        automountServiceAccountToken: rarely(fc.boolean(), 2),
        imagePullSecrets: rarely(pick([{ name: "of-default" }]), 1),
      })
      .map((fields) => [
        account("default", fields),
        account("workload", { imagePullSecrets: [{ name: "of-workload" }] }),
        account("quiet", { automountServiceAccountToken: false }),
      ]),
    limitRanges: few(
      limits.map((list) => ({
        apiVersion: "v1",
        kind: "LimitRange",
        metadata: { name: "limits" },
        spec: { limits: list },
      })),
      1,
    ),
  }),
);

/** The same pod and policies, less one field of their needs. */
export function withoutNeed(field: string, pod, context) {
  const replacer = (key, value) => (key === field ? undefined : value);
  const annotations = pod.metadata?.annotations;
  const stated = parseRecord(annotations?.[NEEDS] ?? "");
  const metadata = stated && {
    ...pod.metadata,
    annotations: { ...annotations, [NEEDS]: JSON.stringify(stated, replacer) },
  };
  return [metadata ? { ...pod, metadata } : pod, JSON.parse(JSON.stringify(context, replacer))];
}
