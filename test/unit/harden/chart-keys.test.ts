import { expect, test } from "vitest";
import { findKeys } from "../../../plugin/harden/chart/find-keys.ts";
import { pathText } from "../../../plugin/harden/chart/key.ts";
import { block, chartFiles, opened, pod } from "./charts.ts";

const context = (value) => block("securityContext", value, 4);
const closedSchema = (properties) =>
  JSON.stringify({ type: "object", additionalProperties: false, properties: { image: {}, ...properties } });

/** The keys that reach a field, each with its shape and its switch. */
async function keysFor(field, chart, options = {}) {
  const { keys } = await opened(chart.files?.["Chart.yaml"] ? chart.files : chartFiles(chart), options, findKeys);
  return keys
    .filter(({ reach }) => reach.some((slot) => slot.field.endsWith(field)))
    .map(({ path, shape, textAt, switch: on }) => {
      const form = textAt === undefined ? shape !== "value" && shape : "text";
      return [pathText(path), form, on && `if ${pathText(on.path)}=${on.value}`].filter(Boolean).join(" ");
    });
}

test.for([
  [
    "in the values",
    { values: "securityContext: {}", container: context(".Values.securityContext") },
    "securityContext.runAsUser",
  ],
  ["with a name that says nothing", { values: "a: {b: {}}", container: context(".Values.a.b") }, "a.b.runAsUser"],
  ["only in the templates", { container: context(".Values.armour") }, "armour.runAsUser"],
  [
    "read with index",
    { values: "my-app: {}", container: context('index .Values "my-app" "lock-down"') },
    "my-app.lock-down.runAsUser",
  ],
  [
    "read with dig",
    {
      values: "web: {port: 80}",
      container: `${context('dig "pod" "securityContext" dict .Values.web')}`,
    },
    "web.pod.securityContext.runAsUser",
  ],
  [
    "read from a map that a variable holds",
    { values: "web: {port: 80}", container: `{{- $web := .Values.web }}\n${context("$web.armour")}` },
    "web.armour.runAsUser",
  ],
  [
    "only in a comment, under a map that is printed whole",
    {
      values: "container:\n  tty: false\n  # securityContext:\n  #   runAsUser: 1",
      container: "{{- toYaml .Values.container | nindent 4 }}",
    },
    "container.securityContext.runAsUser",
  ],
  [
    "behind a named template",
    {
      container: 'securityContext: {{- include "lock" . | nindent 6 }}',
      files: { "templates/_a.tpl": '{{- define "lock" }}\n{{- toYaml .Values.zed }}\n{{- end }}' },
    },
    "zed.runAsUser",
  ],
  ["printed field by field", { values: "id: 0", container: "securityContext:\n  runAsUser: {{ .Values.id }}" }, "id"],
  [
    "given as text",
    { values: 'lock: ""', container: "securityContext:\n  {{- tpl .Values.lock . | nindent 6 }}" },
    "lock.runAsUser text",
  ],
  [
    "behind its own switch",
    {
      values: "sc: {enabled: false}",
      container:
        '{{- if .Values.sc.enabled }}\nsecurityContext: {{- omit .Values.sc "enabled" | toYaml | nindent 6 }}\n{{- end }}',
    },
    "sc.runAsUser if sc.enabled=true",
  ],
  [
    "behind a switch that is elsewhere, and on",
    {
      values: "loose: true\nsc: {}",
      container: "{{- if not .Values.loose }}\nsecurityContext: {{- toYaml .Values.sc | nindent 6 }}\n{{- end }}",
    },
    "sc.runAsUser if loose=false",
  ],
  [
    "under a schema that no marker fits",
    {
      container: context(".Values.sc"),
      files: {
        "values.schema.json": closedSchema({ sc: { type: "object", properties: { runAsUser: { maximum: 65535 } } } }),
      },
    },
    "sc.runAsUser",
  ],
  [
    "beside a key that breaks the chart when it is set",
    {
      values: "sc: {}\noldSecurityContext: {}",
      container: `{{- if .Values.oldSecurityContext }}{{ fail "gone" }}{{ end }}\n${context(".Values.sc")}`,
    },
    "sc.runAsUser",
  ],
  [
    "in a pod with a random name, and a password that is looked up",
    {
      files: {
        "templates/pod.yaml": pod({
          name: "web-{{ randAlpha 5 | lower }}",
          metadata: 'annotations: {a: {{ (lookup "v1" "Secret" "a" "b").data | default (randAlpha 9) | quote }} }',
          container: context(".Values.sc"),
        }),
      },
    },
    "sc.runAsUser",
  ],
  [
    "in an item of a list",
    {
      values: "jobs: [{name: a}]",
      files: {
        "templates/pod.yaml":
          `{{- range .Values.jobs }}\n${pod({ name: "{{ .name }}", container: context(".securityContext") })}{{- end }}`.replace(
            ".Values.image",
            "$.Values.image",
          ),
      },
    },
    "jobs[0].securityContext.runAsUser",
  ],
])("a security context is found %s", async ([, chart, key]) => {
  expect(await keysFor("runAsUser", chart)).toEqual([key]);
});

const hostPaths =
  "volumes:\n{{- range .Values.extraMounts }}\n- name: {{ .name }}\n  hostPath: {path: {{ .mountPath }} }\n{{- end }}";
const eachMount =
  "volumeMounts:\n{{- range .Values.extraMounts }}\n- name: {{ .name }}\n  mountPath: {{ .mountPath }}\n{{- end }}";

test.for([
  ["a list", "volumes", { values: "disks: []", spec: block("volumes", ".Values.disks", 2) }, ["disks list"]],
  [
    "a list whose default is a map",
    "volumes",
    { values: "disks: {}", spec: block("volumes", ".Values.disks", 2) },
    ["disks list"],
  ],
  [
    "text for tpl",
    "volumes",
    { values: 'more: ""', spec: "volumes:\n{{- with .Values.more }}\n{{- tpl . $ | nindent 2 }}\n{{- end }}" },
    ["more text"],
  ],
  [
    "text that only the templates know",
    "volumes",
    { spec: "volumes:\n{{- with .Values.more }}\n{{- tpl . $ | nindent 2 }}\n{{- end }}" },
    ["more text"],
  ],
  [
    "a piece of the pod",
    "volumes",
    { values: "rest: {}", spec: "{{- with .Values.rest }}\n{{- toYaml . | nindent 2 }}\n{{- end }}" },
    ["rest.volumes list"],
  ],
  [
    "a map of variables",
    "env",
    {
      values: "vars: {A: b}",
      container: "env:\n{{- range $k, $v := .Values.vars }}\n- name: {{ $k }}\n  value: {{ $v }}\n{{- end }}",
    },
    ["vars names"],
  ],
  [
    "no key, where mounts become host paths",
    "volumeMounts",
    { values: "extraMounts: []", spec: hostPaths, container: eachMount },
    [],
  ],
])("%s is told for what it is", async ([, field, chart, keys]) => {
  expect(await keysFor(field, chart)).toEqual(keys);
});

test.for([3, 4])("keys are found through aliases, nested subcharts and global, by Helm %i", async (version) => {
  const dependencies =
    "dependencies: [{name: app, version: 1.0.0, alias: web}, {name: app, version: 1.0.0, alias: api}]";
  const files = {
    ...chartFiles({ metadata: dependencies, values: "global: {}" }),
    ...chartFiles({ name: "app", container: context(".Values.sc") }, "charts/app/"),
    ...chartFiles(
      { name: "db", spec: block("securityContext", ".Values.global.everywhere", 2) },
      "charts/app/charts/db/",
    ),
  };
  expect((await keysFor("runAsUser", { files }, { version })).sort()).toEqual([
    "api.sc.runAsUser",
    "global.everywhere.runAsUser",
    "web.sc.runAsUser",
  ]);
});

test("an umbrella of ten takes no more renders than one of its charts, and each is reported", async () => {
  const aliases = [..."abcdefghij"].map((alias) => ({ name: "app", version: "1.0.0", alias }));
  const app = {
    name: "app",
    spec: block("volumes", ".Values.volumes", 2),
    container: context(".Values.securityContext"),
  };
  const reported = [];
  const umbrella = {
    ...chartFiles({ metadata: `dependencies: ${JSON.stringify(aliases)}` }),
    ...chartFiles(app, "charts/app/"),
  };
  const all = await opened(umbrella, {}, (chart) => findKeys(chart, ({ renders }) => reported.push(renders)));
  const one = await opened(chartFiles(app), {}, findKeys);
  expect([all.keys.length, all.renders]).toEqual([one.keys.length * 10, one.renders]);
  expect(reported.at(-1)).toBe(all.renders);
});
