import type { TestCluster } from "../harness/index.ts";
import { POD_CREATION, selecting } from "./bare-peer.ts";

// The profile `baseline`, the withheld token and the annotations, as a MutatingAdmissionPolicy.

export const CEL_FLAGS = [
  "--feature-gates=MutatingAdmissionPolicy=true",
  "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
];

const add = (path: string, value: string): string => `JSONPatch{op: "add", path: ${path}, value: ${value}}`;
const remove = (path: string): string => `JSONPatch{op: "remove", path: ${path}}`;
const inContainer = (rest: string): string => `"/spec/containers/" + string(i) + "/${rest}"`;
const each = (list: string, when: string, patch: string): string =>
  `object.spec.${list}.transformList(i, item, ${when}, ${patch})`;
const fill = (field: string, value: string): string =>
  each("containers", `!item.?${field}.hasValue()`, add(inContainer(field.replaceAll(".", "/")), value));

const TOKEN_MOUNT = 'item.volumeMounts.map(m, m.mountPath).indexOf("/var/run/secrets/kubernetes.io/serviceaccount")';
const WITHHOLD_TOKEN = `(object.spec.serviceAccountName != "default" || has(object.spec.automountServiceAccountToken) ? [] :
  [${add('"/spec/automountServiceAccountToken"', "false")}]
  + ${each("volumes", 'item.name.startsWith("kube-api-access-")', remove('"/spec/volumes/" + string(i)'))}
  + ${each("containers", `${TOKEN_MOUNT} >= 0`, remove(`${inContainer("volumeMounts/")} + string(${TOKEN_MOUNT})`))})`;
const DROP_NET_RAW = fill("securityContext.capabilities", '{"drop": ["NET_RAW"]}');

function patch(...lists: string[]): object {
  return { patchType: "JSONPatch", jsonPatch: { expression: lists.join("\n+ ") } };
}

function annotations(stamp: string): [string, string][] {
  return [
    ["kubectl.kubernetes.io/default-container", "object.spec.containers[0].name"],
    ["kubectl-app.dev/defaults", JSON.stringify(stamp)],
  ];
}

/** An apply configuration for all that one can express, and a patch for atomic lists and removals. */
export function mergeThenPatch(stamp: string): object[] {
  const context = "Object.spec.containers.securityContext";
  const expression = `Object{
    metadata: Object.metadata{annotations: {${annotations(stamp).map(([key, value]) => `"${key}": string(${value})`)}}},
    spec: Object.spec{containers: object.spec.containers.map(c, Object.spec.containers{
      name: c.name,
      securityContext: ${context}{
        allowPrivilegeEscalation: c.?securityContext.allowPrivilegeEscalation.orValue(false),
        seccompProfile: ${context}.seccompProfile{type: c.?securityContext.seccompProfile.type.orValue("RuntimeDefault")}
      }
    })}
  }`;
  return [{ patchType: "ApplyConfiguration", applyConfiguration: { expression } }, patch(DROP_NET_RAW, WITHHOLD_TOKEN)];
}

/** The fastest form that we know: the API server converts the pod once for each mutation, and merges nothing. */
export function onePatch(stamp: string): object[] {
  const annotate = ([key, value]: [string, string]): string =>
    add(`"/metadata/annotations/${key.replace("/", "~1")}"`, value);
  return [
    patch(
      fill("securityContext", "{}"),
      fill("securityContext.seccompProfile", '{"type": "RuntimeDefault"}'),
      fill("securityContext.allowPrivilegeEscalation", "false"),
      DROP_NET_RAW,
      WITHHOLD_TOKEN,
      `(has(object.metadata.annotations) ? [] : [${add('"/metadata/annotations"', "{}")}])`,
      `[${annotations(stamp).map(annotate)}]`,
    ),
  ];
}

export async function applyCelPolicy(cluster: TestCluster, namespace: string, mutations: object[]): Promise<void> {
  const common = { apiVersion: "admissionregistration.k8s.io/v1beta1", metadata: { name: namespace } };
  const matchConstraints = { resourceRules: POD_CREATION, namespaceSelector: selecting(namespace) };
  await cluster.apply(
    {
      ...common,
      kind: "MutatingAdmissionPolicy",
      spec: { matchConstraints, reinvocationPolicy: "IfNeeded", mutations },
    },
    { ...common, kind: "MutatingAdmissionPolicyBinding", spec: { policyName: namespace } },
  );
}
