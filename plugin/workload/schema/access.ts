import * as z from "zod";
import { PROFILES } from "../../../shared/policy/policy.ts";
import { absolutePath, annotations, count, fields, filled, objectName, oneOf, optional } from "./parts.ts";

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
    name: optional(objectName, "Use this account, which exists, and make none."),
    token: optional(z.boolean(), "Whether pods get an API token. Default: only with permissions."),
    annotations: optional(annotations, "For the account alone, such as a cloud identity."),
  }).check(oneOf(["name", "annotations"], { orNone: true })),
  "The Workload's account. It has one of its own, of its name, unless it names another or extends a Workload.",
);

const profile = z.enum(PROFILES);

export const security = optional(
  z.union([
    profile,
    fields({
      profile: optional(profile, "Default: the policies', else auto."),
      runAsUser: optional(count, "The UID of its containers."),
      runAsGroup: optional(count, "Their GID. Default: `runAsUser`."),
      writable: optional(z.array(absolutePath), "Paths that get an emptyDir, for a read-only root file system."),
    }),
  ]),
  "The security profile, alone or with a user and writable paths.",
);

export type Permission = z.output<typeof permission> & z.output<typeof clusterPermission>;
