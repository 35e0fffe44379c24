import { expect, test } from "vitest";
import { defaulted, OPENSHIFT } from "../defaults/examples.ts";

const seccompProfile = { type: "RuntimeDefault" };
const BASELINE = { seccompProfile, allowPrivilegeEscalation: false, capabilities: { drop: ["NET_RAW"] } };
const ANY_USER = { ...BASELINE, capabilities: { drop: ["ALL"] } };
const IMAGE_USER = { ...ANY_USER, runAsNonRoot: true };
const RESTRICTED = { ...IMAGE_USER, runAsUser: 65532, runAsGroup: 65532 };

const restricted = (options) => defaulted({ profile: "restricted", ...options });
const secured = (securityContext) => ({ container: { securityContext } });
const data = { volumeMounts: [{ name: "data", mountPath: "/data" }] };
const claim = { volumes: [{ name: "data", persistentVolumeClaim: { claimName: "data" } }] };

test.each([
  ["none", undefined],
  ["auto", BASELINE],
  ["baseline", BASELINE],
  ["restricted", RESTRICTED],
  ["hardened", { ...RESTRICTED, readOnlyRootFilesystem: true }],
])("profile %s fills in its fields on the container, and none on the pod", (profile, expected) => {
  const { security, spec } = defaulted({ profile });
  expect(security).toEqual(expected);
  expect(spec.securityContext).toBeUndefined();
});

test("auto is restricted where the namespace enforces it, and not where it only warns", () => {
  const under = (mode) =>
    defaulted({ namespace: { metadata: { labels: { [`pod-security.kubernetes.io/${mode}`]: "restricted" } } } });
  expect([under("enforce").profile, under("warn").profile]).toEqual(["restricted", "baseline"]);
});

test("the pod's annotation picks the profile over the command line, and that over a policy", () => {
  const policy = { security: { profile: "hardened" } };
  const annotations = { "kubectl-app.dev/security-profile": "none" };
  const choices = [{ policy }, { policy, profile: "baseline" }, { policy, profile: "baseline", annotations }];
  expect(choices.map((choice) => defaulted(choice).profile)).toEqual(["hardened", "baseline", "none"]);
});

test("a misspelled annotation is ignored with a warning", () => {
  const { security, warnings } = defaulted({
    annotations: { "kubectl-app.dev/security-profile": "non", "kubectl-app.dev/skip": "secuirty" },
  });
  expect(security).toEqual(BASELINE);
  expect(warnings).toEqual([expect.stringContaining('"secuirty"'), expect.stringContaining('"non"')]);
});

test.each([{ privileged: true }, { capabilities: { add: ["NET_BIND_SERVICE"] } }])(
  "baseline leaves %j alone",
  (written) => {
    expect(defaulted(secured(written)).security).toEqual(written);
  },
);

test.each([["NET_RAW"], ["all"]])("restricted appends ALL to a drop list of %s", (written) => {
  expect(restricted(secured({ capabilities: { drop: [written] } })).security.capabilities.drop).toEqual([
    written,
    "ALL",
  ]);
});

test.each(["SYS_ADMIN", "CAP_SYS_ADMIN", "ALL"])(
  "a container that adds %s may still escalate, and stay root",
  (name) => {
    const capabilities = { add: [name], drop: name === "ALL" ? undefined : ["ALL"] };
    expect(restricted(secured({ capabilities: { add: [name] } })).security).toEqual({ seccompProfile, capabilities });
  },
);

test("no profile touches a privileged container, and its neighbour gets everything", () => {
  const containers = [{ name: "driver", securityContext: { privileged: true } }, { name: "web" }];
  const [driver, web] = defaulted({ profile: "hardened", spec: { containers } }).spec.containers;
  expect(driver).toEqual(containers[0]);
  expect(web.securityContext).toMatchObject(RESTRICTED);
});

test("a container whose author set UID 0, at either level, stays root and can still chown", () => {
  expect(restricted(secured({ runAsUser: 0 })).security).toEqual({ ...BASELINE, runAsUser: 0 });
  expect(restricted({ spec: { securityContext: { runAsUser: 0 } } }).security).toEqual(BASELINE);
  expect(restricted(secured({ runAsNonRoot: false })).security).toEqual({ ...BASELINE, runAsNonRoot: false });
  expect(restricted(secured({ runAsNonRoot: false, runAsUser: 7 })).security).toMatchObject(ANY_USER);
  const overridden = restricted({ ...secured({ runAsUser: 7 }), spec: { securityContext: { runAsUser: 0 } } });
  expect(overridden.security).toEqual({ ...IMAGE_USER, runAsUser: 7 });
});

test.each([
  ["the author set runAsNonRoot", secured({ runAsNonRoot: true }), 0],
  ["the author set the pod's UID", { spec: { securityContext: { runAsUser: 7 } } }, 0],
  ["the namespace assigns UIDs", { namespace: OPENSHIFT }, 0],
  ["the policy says so", { policy: { security: { runAsUser: "image" } } }, 0],
  ["the container mounts a claim", { container: data, spec: claim }, 1],
  ["the claim has another group", { container: data, spec: { ...claim, securityContext: { fsGroup: 999 } } }, 1],
  ["a mount has no volume, as in a StatefulSet", { container: data }, 1],
  [
    "a claim template displaces the volume",
    { container: data, spec: { volumes: [{ name: "data" }] }, claimTemplates: ["data"] },
    1,
  ],
])("the UID is left to the image when %s", (_, options, warningCount) => {
  const { security, warnings } = restricted(options);
  expect(security).toEqual(IMAGE_USER);
  expect(warnings).toHaveLength(warningCount);
});

test("a claim is no obstacle when fsGroup is that number, or to a container that does not mount it", () => {
  expect(restricted({ container: data, spec: { ...claim, securityContext: { fsGroup: 65532 } } }).security).toEqual(
    RESTRICTED,
  );
  expect(restricted({ spec: claim }).security).toEqual(RESTRICTED);
});

test("a policy's UID is also the GID, unless the author set one", () => {
  const policy = { security: { runAsUser: 1000 } };
  expect(restricted({ policy }).security).toEqual({ ...IMAGE_USER, runAsUser: 1000, runAsGroup: 1000 });
  expect(restricted({ policy, spec: { securityContext: { runAsGroup: 0 } } }).security).toEqual({
    ...IMAGE_USER,
    runAsUser: 1000,
  });
});

test.each([
  ["runtime/default", seccompProfile],
  ["docker/default", seccompProfile],
  ["localhost/a/b.json", { type: "Localhost", localhostProfile: "a/b.json" }],
  ["unconfined", undefined],
])("the legacy seccomp annotation %s keeps its meaning", (value, expected) => {
  const onPod = { "seccomp.security.alpha.kubernetes.io/pod": value };
  const onContainer = {
    "seccomp.security.alpha.kubernetes.io/pod": "localhost/other",
    "container.seccomp.security.alpha.kubernetes.io/web": value,
  };
  for (const annotations of [onPod, onContainer])
    expect(defaulted({ annotations }).security.seccompProfile).toEqual(expected);
});

test("a seccomp profile on the pod is not overridden on its containers", () => {
  const spec = { securityContext: { seccompProfile: { type: "Unconfined" } } };
  expect(defaulted({ spec }).security.seccompProfile).toBeUndefined();
});

test("AppArmor is set where a policy asks, and never against an annotation", () => {
  const policy = { security: { appArmor: true } };
  const annotations = { "container.apparmor.security.beta.kubernetes.io/web": "localhost/x" };
  expect(defaulted({ policy }).security).toEqual({ ...BASELINE, appArmorProfile: seccompProfile });
  expect(defaulted({ policy, annotations }).security).toEqual(BASELINE);
});

const requiring = (operator, value) => ({
  affinity: {
    nodeAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: {
        nodeSelectorTerms: [{ matchExpressions: [{ key: "kubernetes.io/os", operator, values: [value] }] }],
      },
    },
  },
});

test.each([
  [{ os: { name: "windows" } }, { runAsNonRoot: true }],
  [{ nodeSelector: { "kubernetes.io/os": "windows" } }, { runAsNonRoot: true }],
  [requiring("In", "windows"), { runAsNonRoot: true }],
  [requiring("NotIn", "linux"), { runAsNonRoot: true }],
  [{ securityContext: { windowsOptions: { hostProcess: true } } }, undefined],
])("a Windows pod gets no Linux field and no init container: %j", (spec, expected) => {
  const result = defaulted({ profile: "hardened", spec, annotations: { "kubectl-app.dev/wait-for": "db:1" } });
  expect(result.security).toEqual(expected);
  expect([result.spec.initContainers, result.spec.volumes]).toEqual([undefined, undefined]);
});

test("a pod that keeps off Windows is a Linux pod", () => {
  expect(defaulted({ spec: requiring("NotIn", "windows") }).security).toEqual(BASELINE);
});

test("hardened gives each container a /tmp of its own, which does not stop the autoscaler", () => {
  const { spec, annotations } = defaulted({
    profile: "hardened",
    spec: { containers: [{ name: "a" }, { name: "b" }] },
  });
  expect(spec.containers.map(({ volumeMounts }) => volumeMounts)).toEqual(
    ["a", "b"].map((subPath) => [{ name: "kubectl-app-tmp", mountPath: "/tmp", subPath }]),
  );
  expect(spec.volumes).toEqual([{ name: "kubectl-app-tmp", emptyDir: {} }]);
  expect(annotations).toEqual({
    "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes": "kubectl-app-tmp",
    "kubectl.kubernetes.io/default-container": "a",
  });
});

test.each([
  { volumeMounts: [{ name: "own", mountPath: "/tmp/" }] },
  { securityContext: { readOnlyRootFilesystem: false } },
])("hardened adds no /tmp to a container with %j", (container) => {
  const { web, spec } = defaulted({ profile: "hardened", container });
  expect([web.volumeMounts, spec.volumes]).toEqual([container.volumeMounts, undefined]);
});

test("a volume of ours takes another name when the author has its usual one", () => {
  const { web } = defaulted({ profile: "hardened", spec: { volumes: [{ name: "kubectl-app-tmp", secret: {} }] } });
  expect(web.volumeMounts[0].name).toBe("kubectl-app-tmp-2");
});
