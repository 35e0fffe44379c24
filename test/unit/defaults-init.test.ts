import { expect, test } from "vitest";
import { defaulted, OPENSHIFT } from "../defaults/examples.ts";

const waiting = (targets = "db:5432") => ({ "kubectl-app.dev/wait-for": targets });
const tools = { name: "tools", image: "tools:1" };
const sharing = { initContainers: [{ ...tools, share: { path: "/opt/tools", env: { TOOLS: "/opt/tools" } } }] };
const sidecar = (name) => ({ name, image: "x", restartPolicy: "Always" });
const names = ({ spec }) => spec.initContainers?.map(({ name }) => name);
const limited = (...limits) => ({ limitRanges: [{ spec: { limits } }] });
const both = (amounts) => ({ requests: amounts, limits: amounts });

test("app-init goes ahead of all but leading sidecars", () => {
  const initContainers = [sidecar("mesh"), { name: "setup" }, sidecar("logs")];
  expect(names(defaulted({ annotations: waiting(), spec: { initContainers } }))).toEqual([
    "mesh",
    "app-init",
    "setup",
    "logs",
  ]);
});

test("targets are arguments that neither the shell nor the kubelet expands", () => {
  const [init] = defaulted({ annotations: waiting("db:5432, [::1]:80,http://api/$(HOME);id") }).spec.initContainers;
  expect(init.args).toEqual(["db:5432", "[::1]:80", "http://api/$$(HOME);id"]);
  expect(init.command.join()).not.toContain("5432");
  expect(init.image).toMatch(/^busybox:\d+\.\d+\.\d+$/);
});

test.each(["db", "db:0", "db:65536", "-e:1", "ftp://db:21", "db:1;id"])(
  "the target %s is refused with a warning",
  (target) => {
    const result = defaulted({ annotations: waiting(`ok:1, ${target}`) });
    expect(names(result)).toBeUndefined();
    expect(result.warnings).toEqual([expect.stringContaining(target)]);
  },
);

test("a policy's containers go last or first in their order, and only a sidecar gets ahead of app-init", () => {
  const first = { image: "x", position: "first" };
  const policy = {
    initContainers: [tools, { ...first, name: "a" }, { ...first, name: "b" }, { ...sidecar("mesh"), ...first }],
  };
  const spec = { initContainers: [{ name: "setup" }] };
  expect(names(defaulted({ policy, spec }))).toEqual(["a", "b", "mesh", "setup", "tools"]);
  expect(names(defaulted({ policy, spec, annotations: waiting() }))).toEqual([
    "mesh",
    "app-init",
    "a",
    "b",
    "setup",
    "tools",
  ]);
});

test("an injected container is restricted, with a UID of its own and requests equal to limits, under profile none too", () => {
  const { spec } = defaulted({ profile: "none", policy: sharing, spec: { securityContext: { runAsUser: 0 } } });
  expect(spec.initContainers).toEqual([
    {
      ...tools,
      volumeMounts: [{ name: "kubectl-app-share-tools", mountPath: "/opt/tools" }],
      resources: both({ cpu: "100m", memory: "128Mi" }),
      securityContext: {
        runAsUser: 65532,
        runAsGroup: 65532,
        runAsNonRoot: true,
        allowPrivilegeEscalation: false,
        seccompProfile: { type: "RuntimeDefault" },
        capabilities: { drop: ["ALL"] },
      },
    },
  ]);
});

test("on OpenShift an injected container has the first UID of the range, since anyuid assigns none", () => {
  const [{ securityContext }] = defaulted({ annotations: waiting(), namespace: OPENSHIFT }).spec.initContainers;
  expect([securityContext.runAsNonRoot, securityContext.runAsUser]).toEqual([true, 1000680000]);
});

test("every app container gets the shared directory and its variables, but keeps its own", () => {
  const containers = [{ name: "a" }, { name: "b", env: [{ name: "TOOLS", value: "/mine" }] }];
  const { spec } = defaulted({ policy: sharing, spec: { containers } });
  expect(
    spec.containers.map(({ env, volumeMounts }) => [volumeMounts[0].mountPath, ...env.map(({ value }) => value)]),
  ).toEqual([
    ["/opt/tools", "/opt/tools"],
    ["/opt/tools", "/mine"],
  ]);
});

test.each([
  [{ name: "own", mountPath: "/opt/tools/" }, "volume own is there"],
  [{ name: "own", mountPath: "/opt", readOnly: true }, "read-only volume own"],
])("nothing is shared where the author mounts %j", (mount, cause) => {
  const { web, warnings } = defaulted({ policy: sharing, container: { volumeMounts: [mount] } });
  expect([web.volumeMounts, web.env]).toEqual([[mount], undefined]);
  expect(warnings).toEqual([expect.stringContaining(cause)]);
});

test.each([
  ["its name is an app container's", { policy: sharing, container: { name: "tools" } }, "another container"],
  [
    "its name is an init container's",
    { annotations: waiting(), spec: { initContainers: [{ name: "app-init" }] } },
    "another container",
  ],
  [
    "the pod lacks a volume that it mounts",
    { policy: { initContainers: [{ ...tools, volumeMounts: [{ name: "logs", mountPath: "/l" }] }] } },
    "no volume logs",
  ],
  [
    "a LimitRange refuses what the policy gives it",
    {
      policy: { initContainers: [{ ...tools, resources: { limits: { cpu: 2 } } }] },
      ...limited({ type: "Container", max: { cpu: "1" } }),
    },
    "at most 1",
  ],
  [
    "as a sidecar it would take the pod past a LimitRange, counting the defaults that the pod is yet to get",
    {
      policy: { initContainers: [sidecar("mesh")] },
      ...limited({ type: "Container", default: { memory: "200Mi" } }, { type: "Pod", max: { memory: "300Mi" } }),
    },
    "at most 300Mi",
  ],
])("a container is left out with a warning when %s", (_, options, cause) => {
  const { spec, original, warnings } = defaulted({ ...options, profile: "none" });
  expect([spec.initContainers, spec.volumes]).toEqual([original.spec.initContainers, undefined]);
  expect(warnings).toEqual([expect.stringContaining(cause)]);
});

test("an injected container grows to a LimitRange's minimum and shrinks to its maximum", () => {
  const { spec } = defaulted({
    annotations: waiting(),
    ...limited({ type: "Container", min: { cpu: "0.2" }, max: { memory: "24Mi" } }),
  });
  expect(spec.initContainers[0].resources).toEqual(both({ cpu: "0.2", memory: "24Mi" }));
});

test("a policy's request stands for its limit, and its limit for its request", () => {
  const policy = { initContainers: [{ ...tools, resources: { requests: { cpu: "1" }, limits: { memory: "1Gi" } } }] };
  expect(defaulted({ policy }).spec.initContainers[0].resources).toEqual(both({ cpu: "1", memory: "1Gi" }));
});

test("in a pod with resources of its own an injected container draws on those", () => {
  const { spec } = defaulted({ annotations: waiting(), spec: { resources: { limits: { memory: "16Mi" } } } });
  expect(spec.initContainers[0].resources).toEqual({});
});

test("once a pod has no room for one container no other is added, or a second pass could find room", () => {
  const mesh = { ...sidecar("mesh"), resources: both({ memory: "24Mi" }) };
  const spec = { initContainers: [mesh], resources: { requests: { memory: "48Mi" } } };
  const policy = { initContainers: [{ ...tools, position: "first" }] };
  const result = defaulted({
    annotations: waiting(),
    policy,
    spec,
    container: { resources: mesh.resources },
    ...limited({ type: "Container", max: { memory: "48Mi" } }),
  });
  expect(names(result)).toEqual(["mesh"]);
  expect(result.warnings).toHaveLength(2);
});
