import { describe, expect, test } from "vitest";
import { block, chartFiles, expressed, pod } from "./charts.ts";

const CONTEXT = block("securityContext", ".Values.sc", 4);
const POD_CONTEXT = block("securityContext", ".Values.podSc", 2);
const MOUNTS = block("volumeMounts", ".Values.mounts", 4);
const VOLUMES = block("volumes", ".Values.volumes", 2);
const WHOLE = { spec: POD_CONTEXT + VOLUMES, container: CONTEXT + MOUNTS + block("env", ".Values.env", 4) };

const harmless = { allowPrivilegeEscalation: false, seccompProfile: { type: "RuntimeDefault" } };
const withoutUser = { ...harmless, capabilities: { drop: ["ALL"] }, runAsNonRoot: true };
const restricted = (id) => ({ ...withoutUser, runAsUser: id, runAsGroup: id });
const hardened = (id) => ({ ...restricted(id), readOnlyRootFilesystem: true });
const tmp = {
  mount: { name: "kubectl-app-tmp", mountPath: "/tmp" },
  volume: { name: "kubectl-app-tmp", emptyDir: {} },
};
const app = { app: { runAsUser: 101 } };

test.for([3, 4])("a chart with all the keys takes the whole result, by Helm %i", async (version) => {
  const needs = { app: { runAsUser: 101, lowPorts: true, writable: ["/var/cache"], env: { HOME: "/root" } } };
  const { values, gaps } = await expressed(chartFiles(WHOLE), needs, { version });
  expect(gaps).toEqual([]);
  expect(values).toEqual({
    sc: hardened(101),
    podSc: { sysctls: [{ name: "net.ipv4.ip_unprivileged_port_start", value: "0" }] },
    env: [{ name: "HOME", value: "/root" }],
    mounts: [{ name: "kubectl-app-writable", mountPath: "/var/cache" }, tmp.mount],
    volumes: [{ name: "kubectl-app-writable", emptyDir: {} }, tmp.volume],
  });
});

test.for([
  ["no security context: nothing", { spec: VOLUMES, container: MOUNTS }, app, {}],
  ["no volumes: a writable root", { container: CONTEXT + MOUNTS }, app, { sc: restricted(101) }],
  ["no mounts: a writable root", { spec: VOLUMES, container: CONTEXT }, app, { sc: restricted(101) }],
  [
    "the pod's context alone: the user and seccomp",
    { spec: POD_CONTEXT },
    app,
    { podSc: { runAsUser: 101, runAsGroup: 101, runAsNonRoot: true, seccompProfile: harmless.seccompProfile } },
  ],
  [
    "no way to allow low ports: root, with its capabilities",
    { container: CONTEXT },
    { app: { runAsUser: 101, lowPorts: true } },
    { sc: harmless },
  ],
  [
    "no way to keep HOME: the same",
    { container: CONTEXT },
    { app: { runAsUser: 101, env: { HOME: "/root" } } },
    { sc: harmless },
  ],
  [
    "no init containers for a copy that its user needs: the same",
    WHOLE,
    { app: { runAsUser: 101, writableCopy: ["/srv"] } },
    { sc: harmless },
  ],
])("a container gets what its chart can express whole. With %s", async ([, chart, needs, expected]) => {
  const { values, gaps } = await expressed(chartFiles(chart), needs);
  expect(values).toEqual(expected);
  expect(gaps).not.toEqual([]);
});

describe("one key for several containers", () => {
  const two = chartFiles({ ...WHOLE, containers: ["app", "side"] });

  test("gives the ID that one needs to the other, which needs none, and both get the mounts", async () => {
    const { values, gaps } = await expressed(two, { app: { runAsUser: 101, writable: ["/var/cache"] }, side: {} });
    expect([values.sc, values.mounts.map(({ mountPath }) => mountPath), gaps]).toEqual([
      hardened(101),
      ["/var/cache", "/tmp"],
      [],
    ]);
  });

  test("sets no user where they need different ones, nor what goes with a user", async () => {
    const { values, causes } = await expressed(two, { app: { runAsUser: 101 }, side: { runAsUser: 70 } });
    expect(values).toEqual({ sc: harmless });
    expect(causes).toContainEqual({
      type: "shared",
      key: "sc.runAsUser",
      workload: "pod/web",
      container: "side",
      isTried: true,
    });
  });

  const job = (spec = "") => ({
    "templates/job.yaml": pod({ name: "job", containers: ["job"], spec, container: CONTEXT }),
  });

  test("leaves the users to each pod's own context, if they have one", async () => {
    const files = chartFiles({
      spec: POD_CONTEXT,
      container: CONTEXT,
      files: job(block("securityContext", ".Values.jobSc", 2)),
    });
    const { values } = await expressed(files, { ...app, job: { runAsUser: 70 } });
    expect(values).toEqual({
      sc: withoutUser,
      podSc: { runAsUser: 101, runAsGroup: 101 },
      jobSc: { runAsUser: 70, runAsGroup: 70 },
    });
  });

  test("is not written if it reaches a pod that was not tried", async () => {
    const { values, causes } = await expressed(chartFiles({ container: CONTEXT, files: job() }), app);
    expect(values).toEqual({});
    expect(causes[0]).toMatchObject({ type: "shared", workload: "pod/job", isTried: false });
  });

  test("mounts nothing inside another container's volume", async () => {
    const side = pod({
      name: "db",
      containers: ["db"],
      spec: VOLUMES,
      container:
        "volumeMounts:\n- {name: data, mountPath: /var}\n{{- with .Values.mounts }}\n{{- toYaml . | nindent 4 }}\n{{- end }}",
    });
    const { values } = await expressed(chartFiles({ ...WHOLE, files: { "templates/db.yaml": side } }), {
      app: { runAsUser: 101, writable: ["/var/cache"] },
      db: {},
    });
    expect(values).toEqual({ sc: harmless });
  });
});

describe("a list", () => {
  const config = { name: "config", configMap: { name: "settings", defaultMode: 420 } };

  test("keeps what the chart or the user put in it", async () => {
    const mount = { name: "config", mountPath: "/etc/app" };
    const { values } = await expressed(chartFiles({ ...WHOLE, values: `mounts: [${JSON.stringify(mount)}]` }), app, {
      supplied: { volumes: [config] },
    });
    expect([values.mounts, values.volumes]).toEqual([
      [mount, tmp.mount],
      [config, tmp.volume],
    ]);
  });

  test("that is text keeps its text, templates too", async () => {
    const volumes = "- name: config\n  configMap:\n    name: {{ .Release.Name }}-settings\n";
    const spec = "volumes:\n{{- tpl .Values.volumes . | nindent 2 }}";
    const { values } = await expressed(chartFiles({ ...WHOLE, spec, values: 'volumes: ""' }), app, {
      supplied: { volumes },
    });
    expect(values.volumes).toBe(`${volumes}- name: kubectl-app-tmp\n  emptyDir: {}\n`);
  });

  test("may make both the volume and its mount", async () => {
    const each = (field, rest) => `${field}:\n{{- range .Values.scratch }}\n- name: {{ .name }}\n  ${rest}\n{{- end }}`;
    const files = chartFiles({
      spec: each("volumes", "emptyDir: {}"),
      container: CONTEXT + each("volumeMounts", "mountPath: {{ .mountPath }}"),
    });
    expect((await expressed(files, app)).values).toEqual({
      sc: hardened(101),
      scratch: [{ ...tmp.mount, emptyDir: {} }],
    });
  });

  const secret = {
    "templates/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: opensesame}}",
  };
  test.for([
    ["the release's name", { volumes: [{ name: "config", configMap: { name: "shop-settings" } }] }],
    ["the namespace", { env: [{ name: "DB", value: "db.sales.svc" }] }],
    ["a secret", { env: [{ name: "DB_PASSWORD", value: "horse" }] }],
    ["a secret", { env: [{ name: "DB", value: "postgres://me:horse@db/x" }] }],
    ["a secret", { env: [{ name: "MAGIC", value: "opensesame" }] }],
    ["a secret", { env: [{ name: "X", value: "c2VjcmV0c2VjcmV0" }] }],
    ["an image", { env: [{ name: "WORKER", value: "app:1" }] }],
    [
      undefined,
      {
        env: [
          { name: "LOG_LEVEL", value: "debug" },
          { name: "TOKEN", valueFrom: { secretKeyRef: { name: "api", key: "token" } } },
        ],
      },
    ],
  ])("that holds %s is not repeated: %j", async ([what, supplied]) => {
    const needs = { app: { runAsUser: 101, env: { HOME: "/root" } } };
    const { values, causes } = await expressed(chartFiles({ ...WHOLE, files: secret }), needs, { supplied });
    const [key] = Object.keys(supplied);
    expect([key in values, causes[0]]).toEqual(what ? [false, { type: "held", key, what }] : [true, undefined]);
  });

  test("of init containers takes a copy only where the chart's own words can name the image", async () => {
    const needs = { app: { runAsUser: 101, writableCopy: ["/srv"] } };
    const withList = (printed) =>
      chartFiles({
        ...WHOLE,
        spec: `${VOLUMES}{{- with .Values.inits }}\ninitContainers:\n{{- ${printed} | nindent 2 }}\n{{- end }}`,
      });
    const templated = await expressed(withList("tpl (toYaml .) $"), needs);
    expect([templated.gaps, templated.values.inits[1].image, templated.pods[0].spec.initContainers[1].image]).toEqual([
      [],
      "{{ .Values.image }}",
      "app:1",
    ]);
    const plain = await expressed(withList("toYaml ."), needs);
    expect([plain.values, plain.causes]).toEqual([{ sc: harmless }, [{ type: "pins-image", key: "inits" }]]);
  });
});

describe("nothing else changes", () => {
  test.for([3, 4])("when a switch would bring the other defaults of its map along, by Helm %i", async (version) => {
    const spec =
      '{{- if .Values.sc.enabled }}\nsecurityContext: {{- omit .Values.sc "enabled" | toYaml | nindent 4 }}\n{{- end }}';
    const { values, pods } = await expressed(chartFiles({ spec, values: "sc: {enabled: false, fsGroup: 1001}" }), app, {
      version,
    });
    expect(values.sc).toMatchObject({ enabled: true, fsGroup: null, runAsUser: 101 });
    expect(pods[0].spec.securityContext.fsGroup ?? undefined).toBeUndefined();
  });

  test("when a map takes the place of what the template has without it", async () => {
    const spec =
      "securityContext:\n{{- with .Values.sc }}\n{{- toYaml . | nindent 4 }}\n{{- else }}\n  fsGroup: 5\n  supplementalGroups: [7]\n{{- end }}";
    expect((await expressed(chartFiles({ spec }), app)).values.sc).toMatchObject({
      fsGroup: 5,
      supplementalGroups: [7],
      runAsUser: 101,
    });
  });

  test("when a key does more than set its field", async () => {
    const files = {
      "templates/map.yaml":
        '{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {user: "{{ .Values.sc.runAsUser }}"}}',
    };
    const { values, causes } = await expressed(chartFiles({ container: CONTEXT, values: "sc: {}", files }), app);
    expect(values).toEqual({ sc: harmless });
    expect(causes).toContainEqual({ type: "side-effect", key: "sc.runAsUser", change: "data.user of configmap/m" });
  });

  test("when a key would be there twice", async () => {
    const container =
      "securityContext:\n  readOnlyRootFilesystem: null\n  {{- with .Values.sc }}\n  {{- toYaml . | nindent 6 }}\n  {{- end }}\n";
    expect((await expressed(chartFiles({ spec: VOLUMES, container: container + MOUNTS }), app)).values).toEqual({
      sc: restricted(101),
    });
  });

  test("and random values, times and hashes of the values are no change", async () => {
    const metadata =
      'annotations: {a: "{{ randAlpha 9 }}", b: "{{ now | unixEpoch }}", c: "{{ toJson .Values | sha256sum }}"}';
    const container = `${CONTEXT}${MOUNTS}env: [{name: A, value: "{{ uuidv4 }}"}]`;
    expect((await expressed(chartFiles({ spec: VOLUMES, container, metadata }), app)).gaps).toEqual([]);
  });
});

test.for([3, 4])("a field that the schema refuses is left out, and the rest is set, by Helm %i", async (version) => {
  const allowed = Object.fromEntries(
    Object.keys(restricted(1))
      .filter((field) => field !== "seccompProfile")
      .map((field) => [field, {}]),
  );
  const schema = JSON.stringify({ properties: { sc: { additionalProperties: false, properties: allowed } } });
  const files = chartFiles({ spec: POD_CONTEXT, container: CONTEXT, files: { "values.schema.json": schema } });
  const { seccompProfile, ...sc } = restricted(101);
  expect((await expressed(files, app, { version })).values).toEqual({ sc, podSc: { seccompProfile } });
});

test("a switch that turns on fixed text is used where that text is what is wanted", async () => {
  const container = (id) =>
    `{{- if .Values.lock }}\nsecurityContext:\n  runAsNonRoot: true\n  runAsUser: ${id}\n{{- end }}`;
  expect((await expressed(chartFiles({ container: container(101), values: "lock: false" }), app)).values).toEqual({
    lock: true,
  });
  expect((await expressed(chartFiles({ container: container(5), values: "lock: false" }), app)).values).toEqual({});
});

test("a release that has the values already gets the same ones again, and none of its others", async () => {
  const container = `{{- if .Values.sc.enabled }}\nsecurityContext: {{- omit .Values.sc "enabled" | toYaml | nindent 6 }}\n{{- end }}\n${MOUNTS}tty: {{ .Values.tty }}`;
  const files = chartFiles({ spec: VOLUMES, container, values: "sc: {enabled: false}\ntty: false" });
  const needs = { app: { runAsUser: 101, writable: ["/var/cache"] } };
  const first = await expressed(files, needs);
  const second = await expressed(files, needs, { supplied: { ...first.values, tty: true, password: "horse" } });
  expect(first.values.sc).toEqual({ enabled: true, ...hardened(101) });
  expect(second.values).toEqual(first.values);
});

test("one switch for two maps brings along the defaults of neither", async () => {
  const switched = (field, depth) =>
    `{{- if .Values.lock.on }}\nsecurityContext: {{- toYaml .Values.lock.${field} | nindent ${depth} }}\n{{- end }}`;
  const values =
    "lock: {'on': false, pod: {fsGroup: 1001, seccompProfile: {type: Unconfined}}, container: {runAsUser: 1001}}";
  const result = await expressed(
    chartFiles({ spec: switched("pod", 4), container: switched("container", 6), values }),
    app,
  );
  expect(result.values.lock).toEqual({
    on: true,
    pod: { fsGroup: null, seccompProfile: null },
    container: restricted(101),
  });
});

test("a key that reaches both the pod and its container gets only the fields that both may have", async () => {
  const files = chartFiles({ spec: block("securityContext", ".Values.sc", 2), container: CONTEXT });
  expect(Object.keys((await expressed(files, app)).values.sc)).toEqual([
    "runAsGroup",
    "runAsNonRoot",
    "runAsUser",
    "seccompProfile",
  ]);
  expect((await expressed(files, { app: { runAsUser: 101, lowPorts: true } })).values).toEqual({
    sc: { seccompProfile: harmless.seccompProfile },
  });
});

test.for([
  ["the pod's", "", { runAsUser: 101 }],
  ["the container's", CONTEXT, { runAsUser: null }],
])("a root user that the chart sets for the pod gives way to %s", async ([, container, podSc]) => {
  const files = chartFiles({ spec: POD_CONTEXT, container, values: "podSc: {runAsUser: 0}" });
  const { values, pods } = await expressed(files, { app: { runAsUser: 101, tighten: true } });
  expect(values.podSc).toMatchObject(podSc);
  expect({ ...pods[0].spec.securityContext, ...pods[0].spec.containers[0].securityContext }.runAsUser).toBe(101);
});
