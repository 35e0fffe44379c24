import { groupOf, type KubeObject } from "../kube/objects.ts";
import { ADMISSION_POLICIES, ADMISSION_POLICY_BINDINGS, CRDS, POLICIES, type Resource } from "../kube/resources.ts";
import { SYSTEM_NAME } from "./names.ts";

export const POLICY_CRD = `${POLICIES.plural}.${groupOf(POLICIES.apiVersion)}`;

const metadata = { name: `${SYSTEM_NAME}-policy-fields` };

/** 0.2 is the first release with `proof`, and the first that checks by itself what its CRD would drop. */
const IS_RECENT = `object.spec.versions.all(v, dyn(v.schema.openAPIV3Schema).properties.spec.properties.?images.items.properties.?proof.hasValue())`;

const POLICY: KubeObject = {
  apiVersion: ADMISSION_POLICIES.apiVersion,
  kind: ADMISSION_POLICIES.kind,
  metadata,
  spec: {
    matchConstraints: {
      resourceRules: [
        {
          apiGroups: [groupOf(CRDS.apiVersion)],
          apiVersions: ["v1"],
          operations: ["UPDATE"],
          resources: [CRDS.plural],
          resourceNames: [POLICY_CRD],
        },
      ],
    },
    // Only schema changes are checked, since deleting a CRD also updates it.
    matchConditions: [{ name: "changes-schema", expression: "object.spec.versions != oldObject.spec.versions" }],
    validations: [
      {
        expression: IS_RECENT,
        message: "this is the CRD of kubectl-app 0.1, which would drop fields from stored policies; upgrade the plugin",
      },
    ],
  },
};

const BINDING: KubeObject = {
  apiVersion: ADMISSION_POLICY_BINDINGS.apiVersion,
  kind: ADMISSION_POLICY_BINDINGS.kind,
  metadata,
  spec: { policyName: metadata.name, validationActions: ["Deny"] },
};

/**
 * Has the API server refuse the CRD of release 0.1. That release refuses newer install options by itself, but it sees
 * none under `--reset-options`, after an uninstall, or when its manifests are applied.
 */
export const CRD_GUARD: readonly [Resource, KubeObject][] = [
  [ADMISSION_POLICIES, POLICY],
  [ADMISSION_POLICY_BINDINGS, BINDING],
];
