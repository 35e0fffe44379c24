import { expect, test } from "vitest";
import { workload } from "../../harness/workloads.ts";
import { expansion, problems } from "./expansion.ts";

const BASE = workload("web", "image: web:1\nargs: [a, b]\nreplicas: 2\nenv: {A: a, B: b}\nports: {http: 80}");
const envOf = ({ env }) => Object.fromEntries(env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]));
const set = (...settings: string[]) => expansion(BASE, { set: settings });

test("in an overlay maps merge, lists replace and null deletes", () => {
  const overlay = workload("web", "args: [c]\nenv: {B: null, C: 1.10}\nreplicas: null\nautoscale: {max: 3}");
  const { container, names } = expansion([BASE, overlay]);
  expect(container()).toMatchObject({ image: "web:1", args: ["c"] });
  expect(envOf(container())).toEqual({ A: "a", C: "1.10" });
  expect(names).toContain("HorizontalPodAutoscaler/web");
});

test("a null among Kubernetes' own fields outlasts the overlays, and deletes what expansion wrote", () => {
  const overlays = workload("web", "container: {startupProbe: null}") + workload("web", "container: {workingDir: /a}");
  expect(expansion([BASE, overlays]).container()).not.toHaveProperty("startupProbe");
});

test("a problem is reported in the layer that wrote the field", () => {
  const overlay = workload("web", "env: {C: [c]}");
  expect(problems([BASE.replace("[a, b]", "a"), overlay], { set: ["web.replicas=many"] })).toEqual([
    "--set web.replicas: replicas in Workload web must be a number, not text",
    "app.yaml:6:3: args in Workload web must be a list, not text; write it as [one, two]",
    "overlay.yaml:5:9: env.C in Workload web must be text or a map, not a list",
  ]);
});

test("--set changes one field, and the last one wins", () => {
  expect(set("web.replicas=5", "web.replicas=3").get("Deployment").spec.replicas).toBe(3);
  expect(set("web.args[1]=x", "web.args[2]=010").container().args).toEqual(["a", "x", "010"]);
  expect(set("web.args=[1.0, no]").container().args).toEqual(["1.0", "no"]);
  expect(set("web.ports=null").names).not.toContain("Service/web");
  expect(set("web.podAnnotations.a\\.b/c=true").get("Deployment").spec.template.metadata.annotations).toEqual({
    "a.b/c": "true",
  });
});

test.each(["1.10", "no", "", "a: b", "a=b", "x #y", "*", "a,b", "two\nlines", "-", "...", ".inf", "1e999"])(
  "--set keeps the text %j",
  (text) => expect(envOf(set(`web.env.A=${text}`).container()).A).toBe(text),
);

test("--set reads a map or a quoted text as YAML", () => {
  const env = envOf(set("web.env.A={secret: a/b}", `web.env.B='{"a": 1}'`).container());
  expect(env).toEqual({ A: { secretKeyRef: { name: "a", key: "b" } }, B: '{"a": 1}' });
});

test.each([
  ["replicas=3", "expected WORKLOAD.FIELD=VALUE"],
  ["web.replicas", "expected WORKLOAD.FIELD=VALUE"],
  ["wbe.replicas=3", 'there is no Workload "wbe"; did you mean "web"?'],
  ["web.replica=3", 'unknown field "replica" in Workload web; did you mean "replicas"?'],
  ["web.args[5]=x", "there is no item [5]"],
  ["web.args.a=x", "is in a list"],
  ["web.args=[a", "put it in quotes"],
  ["web.env.__proto__=x", "has a name that cannot be used"],
])("--set %s is refused", (setting, message) => {
  expect(problems(BASE, { set: [setting] })).toEqual([expect.stringContaining(message)]);
});
