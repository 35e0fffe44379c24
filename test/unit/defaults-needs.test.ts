import fc from "fast-check";
import { expect, test } from "vitest";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import { imageMatcher } from "../../shared/policy/image-pattern.ts";
import { needsSchema } from "../../shared/policy/needs-schema.ts";
import { defaulted, OPENSHIFT } from "../defaults/examples.ts";
import { policy } from "../defaults/policies.ts";

const stating = (needs, more = {}) => ({ "kubectl-app.dev/needs": JSON.stringify({ web: needs }), ...more });
const needing = (needs, options = {}) => defaulted({ profile: "hardened", annotations: stating(needs), ...options });
const enforcing = (level) => ({ namespace: { metadata: { labels: { "pod-security.kubernetes.io/enforce": level } } } });
const pathsOf = ({ volumeMounts = [] }) => volumeMounts.map(({ mountPath }) => mountPath);

test.each([
  ["nginx", "docker.io/library/nginx:1.29", true],
  ["docker.io/library/nginx", "nginx", true],
  ["index.docker.io/nginx:latest", "library/nginx", true],
  ["nginx", "nginx@sha256:ab", true],
  ["nginx:1.*", "nginx:1.29@sha256:ab", true],
  ["nginx:1.*", "nginx:2.1", false],
  ["nginx:latest", "nginx@sha256:ab", false],
  ["nginx", "nginx-exporter", false],
  ["nginx", "example.com/nginx", false],
  ["nginx", "team/nginx", false],
  ["localhost:5000/web", "localhost:5000/web:1", true],
  ["localhost", "localhost:5000/web", false],
  ["example.com/*/web", "example.com/a/b/web:1", true],
  ["example.com/*", "exampleXcom/web", false],
  ["a*a", "a", false],
  ["*", "anything:1", true],
])("the pattern %s matches %s: %s", (pattern, image, expected) => {
  expect(imageMatcher(image)(pattern)).toBe(expected);
});

test("for one field the annotation wins, then the stronger policy's first entry, and each decision names its source", () => {
  const policies = [
    policy(
      { images: [{ match: "other" }, { match: "web", runAsUser: 2, runAsGroup: 2 }, { match: "*", lowPorts: true }] },
      "a",
    ),
    policy({ images: [{ match: "web:1", runAsGroup: 3, env: { HOME: "/tmp" } }] }, "b"),
  ];
  const { decisions } = needing({ runAsUser: 1 }, { policies });
  expect(
    decisions.filter(({ need }) => need).map(({ need, value, policy, reason }) => [need, value, policy, reason]),
  ).toEqual([
    ["runAsUser", 1, undefined, "the pod states this need in kubectl-app.dev/needs"],
    ["runAsGroup", 2, "a", "image web needs it"],
    ["env", { name: "HOME", value: "/tmp" }, "b", "image web:1 needs it"],
  ]);
});

test("a container's profile replaces the pod's, but a policy's gives way to the pod's own annotation", () => {
  const options = { profile: "none", policy: { images: [{ match: "web", profile: "hardened" }] } };
  const picked = { "kubectl-app.dev/security-profile": "baseline" };
  const isReadOnly = (annotations) => defaulted({ ...options, annotations }).security.readOnlyRootFilesystem;
  expect([{}, picked, stating({ profile: "hardened" }, picked)].map(isReadOnly)).toEqual([true, undefined, true]);
});

test("UID 0 means root with the rest of the profile, and its capabilities back", () => {
  const { security, warnings } = needing({ runAsUser: 0, capabilities: ["CHOWN", "SETUID"] });
  expect([security, warnings]).toEqual([
    {
      runAsUser: 0,
      runAsGroup: 0,
      capabilities: { drop: ["ALL"], add: ["CHOWN", "SETUID"] },
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      seccompProfile: { type: "RuntimeDefault" },
    },
    [],
  ]);
});

const EVERYTHING = {
  runAsUser: 9,
  writable: ["/a"],
  writableCopy: ["/b"],
  capabilities: ["CHOWN"],
  lowPorts: true,
  env: { A: "b" },
};

test.each(["none", "baseline"])("under %s a container gets no need that is pointless there", (profile) => {
  expect(needing(EVERYTHING, { profile }).spec).toEqual(defaulted({ profile }).spec);
});

test("under baseline a container keeps sudo and raw sockets if it needs them", () => {
  expect(needing({ escalation: true, capabilities: ["NET_RAW"] }, { profile: "baseline" }).security).toEqual({
    seccompProfile: { type: "RuntimeDefault" },
  });
});

test.each([
  ["UID 0", { runAsUser: 0 }, enforcing("restricted")],
  ["privilege escalation", { escalation: true }, enforcing("restricted")],
  ["profile baseline", { profile: "baseline" }, enforcing("restricted")],
  ["CHOWN", { capabilities: ["CHOWN"] }, enforcing("restricted")],
  ["NET_RAW", { capabilities: ["NET_RAW"] }, enforcing("baseline")],
  ["UID 999", { runAsUser: 999 }, { namespace: OPENSHIFT }],
  ["low ports", { lowPorts: true }, { spec: { hostNetwork: true } }],
  ["UID 0", { runAsUser: 0 }, { container: { securityContext: { runAsNonRoot: true } } }],
])("a need for %s that would get the pod refused is skipped, with a warning", (what, needs, options) => {
  const { spec, warnings } = needing(needs, options);
  expect(spec).toEqual(defaulted({ profile: "hardened", ...options }).spec);
  expect(warnings).toEqual([expect.stringContaining(`needs ${what}, but`)]);
});

test("paths are mounted parents first and once each, and the author's mounts stay", () => {
  const needs = { writable: ["/a/b", "/a", "/var/run", "/run", "/data"], writableCopy: ["/tmp"] };
  const { web } = needing(needs, {
    container: { volumeMounts: [{ name: "own", mountPath: "/data/" }] },
    spec: { volumes: [{ name: "own", emptyDir: {} }] },
  });
  expect(pathsOf(web)).toEqual(["/data/", "/tmp", "/a", "/a/b", "/var/run"]);
  expect(web.volumeMounts[1].name).toBe("kubectl-app-copies");
});

test("the containers that copy pass restricted, and take no more than the container that they copy for", () => {
  const resources = { requests: { cpu: "10m", memory: "20Mi" }, limits: { cpu: "1", memory: "30Mi" } };
  const options = { container: { resources }, policy: { tools: { image: "mine:1" } } };
  const { pod, spec } = needing({ runAsUser: 999, writableCopy: ["/a"] }, options);
  expect(restrictedViolations(pod)).toEqual([]);
  expect(spec.initContainers).toMatchObject([
    { image: "mine:1", resources },
    { image: "web:1", resources, securityContext: { runAsUser: 999, runAsGroup: 999 } },
  ]);
  expect(needing({ writableCopy: ["/a"] }, { ...options, toolsImage: "flag:1" }).spec.initContainers[0].image).toBe(
    "flag:1",
  );
});

test("a path that an earlier pass did not copy is not hidden under an empty directory", () => {
  const { web, warnings } = needing({ writableCopy: ["/a", "/b"] }, { spec: needing({ writableCopy: ["/a"] }).spec });
  expect([pathsOf(web), warnings]).toEqual([["/a", "/tmp"], ["no copy of /b is made"]]);
});

test("containers with the longest names each get a copy", () => {
  const containers = ["a", "b"].map((last) => ({ name: "x".repeat(62) + last, image: "web:1" }));
  const { spec } = defaulted({
    profile: "hardened",
    spec: { containers },
    policy: { images: [{ match: "web", writableCopy: ["/a"] }] },
  });
  expect(spec.initContainers.map(({ name }) => name.length)).toEqual([17, 63, 63]);
});

test.each([
  ["{", "must be a JSON object"],
  ['{"wbe":{}}', "no such container"],
  ['{"web":{"writeable":[]}}', '"writeable" is unknown'],
  ['{"web":{"runAsUser":"1","lowPorts":true}}', "runAsUser must be a number"],
])("the annotation %s is ignored, with its mistake named", (text, mistake) => {
  const { spec, warnings } = defaulted({ profile: "hardened", annotations: { "kubectl-app.dev/needs": text } });
  expect([spec, warnings]).toEqual([defaulted({ profile: "hardened" }).spec, [expect.stringContaining(mistake)]]);
});

test("the annotation takes exactly the needs that the schema does", () => {
  const lists = [["/a/b"], ["/"], ["/a/../b"], ["a"], ["CHOWN"], ["ALL"], [1], [`/${"a".repeat(240)}`]];
  const values = fc.constantFrom(
    0,
    -1,
    1.5,
    2 ** 31,
    true,
    null,
    "hardened",
    "x",
    [],
    {},
    { A: "b" },
    { A: 1 },
    { "=": "" },
    ...lists,
  );
  const agree = (field, value) => {
    const isIgnored = needing({ [field]: value }).warnings.some((warning) => warning.includes("ignored"));
    expect(isIgnored).toBe(!needsSchema.safeParse({ [field]: value }).success);
  };
  fc.assert(fc.property(fc.constantFrom(...Object.keys(needsSchema.shape)), values, agree), { seed: 1, numRuns: 800 });
});
