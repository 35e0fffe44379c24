import * as z from "zod";
import { NEED_FIELDS } from "../../../shared/policy/need-fields.ts";
import { isNeed, needsSchema } from "../../../shared/policy/needs-schema.ts";
import { PROFILES } from "../../../shared/policy/policy.ts";
import { absolutePath, annotations, dnsName, fields, filled, oneOf, optional, text } from "./parts.ts";

const list = z.array(filled).min(1, "must not be empty");
const rule = {
  resources: optional(
    list,
    "As kubectl names them: `pods`, `pods/log`, `deployments`, `certificates.cert-manager.io`.",
  ),
  verbs: optional(list, "Such as get, list, watch, create, update, patch and delete."),
  apiGroups: optional(z.array(z.string()), "Default: from each resource's name."),
  resourceNames: optional(list, "Only the objects with these names."),
  clusterRole: optional(filled, "In place of a rule: a ClusterRole that exists, such as view."),
};

const permission = fields({ ...rule, role: optional(filled, "In place of a rule: a Role that exists.") }).check(
  oneOf(["resources", "role", "clusterRole"]),
);
const clusterPermission = fields({ ...rule, nonResourceURLs: optional(list, "Paths such as /metrics.") }).check(
  oneOf(["resources", "nonResourceURLs", "clusterRole"]),
);

export const permissions = optional(
  z.array(permission),
  "What its account may do in its namespace. With any, its pods get an API token.",
);

export const clusterPermissions = optional(
  z.array(clusterPermission),
  "What its account may do in the whole cluster. The ClusterRole is named `kubectl-app:NAMESPACE:NAME`.",
);

export const serviceAccount = optional(
  fields({
    name: optional(dnsName, "Use this account, which exists, and make none."),
    token: optional(
      z.boolean(),
      "Whether pods get an API token. Default: only with permissions, or for Vault's agent or a mesh's sidecar that logs in with it.",
    ),
    annotations: optional(annotations, "For the account alone, such as a cloud identity."),
  }).check(oneOf(["name", "annotations"], { orNone: true })),
  "The Workload's account. It has one of its own, of its name, unless it names another or extends a Workload.",
);

const profile = z.enum(PROFILES);
const needs = fields({
  ...needsSchema.shape,
  // Redefined so that they accept the same forms as a Workload's other paths and variables.
  writable: optional(z.array(absolutePath), NEED_FIELDS.writable.description),
  env: optional(z.record(z.string(), text).check(isNeed("env")), NEED_FIELDS.env.description),
});

export const security = optional(
  z.union([profile, needs]),
  "The security profile, alone or with what the image needs to run under it; `kubectl app harden` finds that out. `profile`, `runAsUser`, `runAsGroup`, `fsGroup` and `writable` are for the whole pod, `tighten` and `proof` for the main container, and the rest for the containers that run the Workload's image.",
);

export const containerSecurity = optional(
  z.union([profile, needs]),
  "The same fields as the Workload's `security`, for this one alone.",
);

export type Security = z.output<typeof needs>;
export type Permission = z.output<typeof permission> & z.output<typeof clusterPermission>;
