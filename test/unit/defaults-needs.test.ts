import { describe, expect, test } from "vitest";
import { restrictedViolations } from "../../plugin/audit/pod-security.ts";
import { needsInForce } from "../../shared/defaults/needs-in-force.ts";
import { imageMatcher } from "../../shared/policy/image-pattern.ts";
import { policyVersions } from "../../shared/policy/versions.ts";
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

describe("a copy container that is in the template already", () => {
  const { spec } = needing({ writableCopy: ["/a"] });
  const changed = (fields) => ({ ...spec, containers: [{ ...spec.containers[0], ...fields }] });
  const copierIn = (result) => result.spec.initContainers.at(-1);

  test("also copies a path that is needed since", () => {
    const result = needing({ writableCopy: ["/a", "/b"] }, { spec });
    expect([pathsOf(result.web), result.warnings]).toEqual([["/a", "/tmp", "/b"], []]);
    expect(copierIn(result).args).toEqual(["/a", "web/a", "/b", "web/b"]);
  });

  test("follows its container's image, also where nothing states the need any more", () => {
    const result = defaulted({ spec: changed({ image: "other:2", imagePullPolicy: "Always" }) });
    expect(copierIn(result)).toEqual({ ...spec.initContainers.at(-1), image: "other:2", imagePullPolicy: "Always" });
  });

  test("follows its container's user", () => {
    const result = defaulted({ spec: changed({ securityContext: { runAsUser: 7 } }) });
    expect(copierIn(result).securityContext).toMatchObject({ runAsUser: 7, capabilities: { drop: ["ALL"] } });
  });
});

test.each([
  [{ runAsUser: 0 }, undefined],
  [{ runAsUser: 0, capabilities: ["NET_BIND_SERVICE"] }, undefined],
  [{ runAsUser: 0, capabilities: ["SETUID"] }, ["DAC_OVERRIDE"]],
  [{ capabilities: ["DAC_OVERRIDE"] }, ["DAC_OVERRIDE"]],
  [{ runAsUser: 999, capabilities: ["DAC_OVERRIDE"] }, undefined],
])("the copy container of one that needs %j adds %j", (needs, add) => {
  const { capabilities } = needing({ ...needs, writableCopy: ["/a"] }).spec.initContainers.at(-1).securityContext;
  expect(capabilities).toEqual({ drop: ["ALL"], add });
});

test("under OpenShift's anyuid our containers have a UID, no seccomp profile and no added capability", () => {
  const container = { securityContext: { runAsUser: 0 } };
  const { initContainers } = needing({ writableCopy: ["/a"] }, { container, namespace: OPENSHIFT }).spec;
  const all = initContainers.map(({ securityContext }) => securityContext);
  expect(all.map(({ runAsUser }) => runAsUser)).toEqual([1000680000, 0]);
  expect(all.flatMap(({ seccompProfile, capabilities }) => seccompProfile ?? capabilities.add ?? [])).toEqual([]);
  expect(all[1].capabilities.drop).toEqual(expect.arrayContaining(["CHOWN", "SETUID", "NET_RAW"]));
  expect(all[1].capabilities.drop).not.toContain("DAC_OVERRIDE");
});

test.each([
  [undefined, {}, undefined],
  [{ requests: { memory: "32Mi" } }, {}, undefined],
  [{ limits: { memory: "1Gi" } }, {}, "1Gi"],
  [undefined, { limitRanges: [{ spec: { limits: [{ type: "Container", max: { memory: "2Gi" } }] } }] }, "2Gi"],
])("the copy for a container with the resources %j in %j has the memory limit %s", (resources, context, limit) => {
  const { initContainers } = needing({ writableCopy: ["/a"] }, { container: { resources }, ...context }).spec;
  expect(initContainers.at(-1).resources.limits.memory).toBe(limit);
});

test("a long list of paths keeps its profile, and one past the limit says that it loses it", () => {
  const withPaths = (length) =>
    needing({ profile: "hardened", writable: Array.from({ length }, (_, at) => `/p${at}`) }, { profile: "baseline" });
  expect([withPaths(256).security.readOnlyRootFilesystem, withPaths(256).warnings]).toEqual([true, []]);
  expect(withPaths(257).warnings).toEqual([expect.stringMatching(/its profile with them: writable .* at most 256/)]);
});

describe("fsGroup", () => {
  const claim = {
    container: { volumeMounts: [{ name: "data", mountPath: "/data" }] },
    spec: { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] },
  };

  test("is set on a pod that has none, and lets a container with a claim have that UID", () => {
    const { spec, security } = needing({ fsGroup: 65532 }, claim);
    expect(spec.securityContext).toEqual({ fsGroup: 65532, fsGroupChangePolicy: "OnRootMismatch" });
    expect(security.runAsUser).toBe(65532);
  });

  test.each([
    ["the pod has another", { spec: { securityContext: { fsGroup: 1 } } }, { fsGroup: 1 }],
    ["outside the namespace's range", { namespace: OPENSHIFT }, undefined],
  ])("is left out, with a warning: %s", (cause, options, securityContext) => {
    const { spec, warnings } = needing({ fsGroup: 999 }, options);
    expect([spec.securityContext, warnings]).toEqual([securityContext, [expect.stringContaining(cause)]]);
  });

  test("is not set under baseline if it goes with a user that the container does not get there", () => {
    const groupOf = (needs) => needing(needs, { profile: "baseline" }).spec.securityContext?.fsGroup;
    expect([groupOf({ fsGroup: 999 }), groupOf({ fsGroup: 999, runAsUser: 999 })]).toEqual([999, undefined]);
  });
});

describe("the needs in force", () => {
  const proof = { by: "check", image: "web:1", digest: "sha256:ab" };
  const entry = { match: "web", profile: "hardened", runAsUser: 999, proof };
  const inForce = (own, ...lists) =>
    needsInForce(
      { metadata: { annotations: own && stating(own) }, spec: { containers: [{ name: "web", image: "web:1" }] } },
      "web",
      { policies: lists.map((images, index) => policy({ images }, `p${index}`)) },
    );

  test("are none where no entry names the container", () => {
    const others = [{ ...entry, container: "sidecar" }];
    expect(inForce(undefined, others)).toEqual({ needs: {}, profile: "baseline", isStated: false, sources: [] });
    expect(inForce(undefined, [...others, { match: "web", container: "web" }]).isStated).toBe(true);
  });

  test("take a proof whole from one entry", () => {
    const weaker = { match: "*", lowPorts: true, proof: { by: "none", image: "a", newVolume: "works" } };
    expect(inForce({ runAsUser: 999 }, [entry], [weaker])).toEqual({
      needs: { profile: "hardened", runAsUser: 999, lowPorts: true, proof },
      profile: "hardened",
      isStated: true,
      sources: [undefined, "p0", "p1"],
    });
  });

  test("have no proof where a stronger entry states something else", () => {
    expect(inForce({ runAsUser: 1000 }, [entry]).needs).toEqual({ profile: "hardened", runAsUser: 1000 });
  });

  test("a new proof leaves a policy's hash as it is, and a new need does not", () => {
    const [first, reproved, changed] = [{}, { proof: undefined }, { lowPorts: true }].map((more) =>
      policyVersions(["team"], { policies: [policy({ images: [{ ...entry, ...more }] })] }),
    );
    expect(reproved).toEqual(first);
    expect(changed).not.toEqual(first);
  });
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
