import { expect, test } from "vitest";
import { applyDefaults } from "../../shared/defaults/apply-defaults.ts";
import { defaulted, OPENSHIFT } from "../defaults/examples.ts";

const WAITING = { "kubectl-app.dev/wait-for": "db:5432" };
const inNamespace = (labels, annotations = {}) => ({ namespace: { metadata: { labels, annotations } } });
const ISTIO = { "istio-injection": "enabled" };
const RESTRICTED = { "pod-security.kubernetes.io/enforce": "restricted" };
const beside = (container) => ({ spec: { containers: [{ name: "web", image: "web:1" }, container] } });

test("Istio's placeholder gets nothing from a profile or a policy", () => {
  const placeholder = { name: "istio-proxy", image: "auto" };
  const policy = {
    env: { A: "b" },
    resources: { limits: { cpu: 1 } },
    serviceAccount: { tokens: [{ audience: "a", path: "/a/token" }] },
    initContainers: [{ name: "tools", image: "tools", share: { path: "/tools" } }],
  };
  expect(defaulted({ profile: "hardened", policy, ...beside(placeholder) }).spec.containers[1]).toEqual(placeholder);
});

test("an override of Istio's proxy with an image of its own gets no UID", () => {
  const { spec } = defaulted({ profile: "restricted", ...beside({ name: "istio-proxy", image: "proxy:1" }) });
  expect(spec.containers.map(({ securityContext }) => securityContext.runAsUser)).toEqual([65532, undefined]);
});

test.each([
  ["the namespace asks for Istio", inNamespace(ISTIO), 1337],
  ["the namespace names a revision", inNamespace({ "istio.io/rev": "stable" }), 1337],
  ["the proxy has another UID", beside({ name: "istio-proxy", securityContext: { runAsUser: 7 } }), 7],
  ["OpenShift gives the proxy the range's last UID", inNamespace(ISTIO, OPENSHIFT.metadata.annotations), 1000689999],
  [
    "the pod opts out",
    { ...inNamespace(ISTIO), annotations: { ...WAITING, "sidecar.istio.io/inject": "false" } },
    65532,
  ],
  ["the pod is on the host's network", { ...inNamespace(ISTIO), spec: { hostNetwork: true } }, 65532],
])("app-init has the right UID when %s", (_, options, id) => {
  expect(defaulted({ annotations: WAITING, ...options }).spec.initContainers[0].securityContext.runAsUser).toBe(id);
});

test("a pod's own label wins over its namespace's, for the token that Kuma needs", () => {
  const context = inNamespace({ "kuma.io/sidecar-injection": "enabled" });
  const tokenUnder = (labels) =>
    applyDefaults({ metadata: { labels }, spec: { containers: [] } }, context).pod.spec.automountServiceAccountToken;
  expect([{}, { "kuma.io/sidecar-injection": "disabled" }].map(tokenUnder)).toEqual([undefined, false]);
});

test.each([
  ["baseline", {}, {}, false],
  ["restricted", { runAsUser: 999 }, {}, false],
  ["restricted", { runAsUser: 1000680001 }, {}, true],
  ["restricted", {}, {}, true],
  ["baseline", {}, RESTRICTED, true],
])(
  "on OpenShift, under %s with %j in a namespace labelled %j, seccomp is set: %s",
  (profile, securityContext, labels, isSet) => {
    const { security } = defaulted({
      profile,
      container: { securityContext },
      ...inNamespace(labels, OPENSHIFT.metadata.annotations),
    });
    expect("seccompProfile" in security).toBe(isSet);
  },
);

test("root in a user namespace drops ALL where restricted is enforced, which admits it from 1.35", () => {
  const dropUnder = (hostUsers) =>
    defaulted({ spec: { hostUsers, securityContext: { runAsUser: 0 } }, ...inNamespace(RESTRICTED) }).security
      .capabilities.drop;
  expect([false, true].map(dropUnder)).toEqual([["ALL"], ["NET_RAW"]]);
});
