import type { V1PolicyRule } from "@kubernetes/client-node";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { clusterScopedName } from "../../app/names.ts";
import type { Permission } from "../schema/access.ts";
import { object, type ResolvedWorkload, type Workload } from "../workload.ts";

const RBAC = "rbac.authorization.k8s.io";

/** The API group of each well-known resource. RBAC accepts a rule with the wrong group, which then allows nothing. */
const GROUPS = new Map(
  Object.entries({
    apps: "deployments statefulsets daemonsets replicasets controllerrevisions",
    batch: "jobs cronjobs",
    autoscaling: "horizontalpodautoscalers",
    policy: "poddisruptionbudgets",
    "networking.k8s.io": "ingresses ingressclasses networkpolicies",
    "coordination.k8s.io": "leases",
    "discovery.k8s.io": "endpointslices",
    "storage.k8s.io": "storageclasses volumeattachments csidrivers csinodes",
    "apiextensions.k8s.io": "customresourcedefinitions",
    "admissionregistration.k8s.io": "mutatingwebhookconfigurations validatingwebhookconfigurations",
    "authentication.k8s.io": "tokenreviews",
    "authorization.k8s.io": "subjectaccessreviews",
    "certificates.k8s.io": "certificatesigningrequests",
    "scheduling.k8s.io": "priorityclasses",
    [RBAC]: "roles rolebindings clusterroles clusterrolebindings",
  }).flatMap(([group, resources]) => resources.split(" ").map((resource) => [resource, group] as const)),
);

function rulesOf({ resources, apiGroups, resourceNames, nonResourceURLs, verbs = [] }: Permission): V1PolicyRule[] {
  if (nonResourceURLs) return [{ nonResourceURLs, verbs }];
  if (resources && apiGroups) return [{ apiGroups, resources, resourceNames, verbs }];
  const byGroup = new Map<string, string[]>();
  for (const written of resources ?? []) {
    const [, plural = "", named, subresource = ""] = /^([^./]*)(?:\.([^/]*))?(\/.*)?$/s.exec(written) ?? [];
    const group = named ?? GROUPS.get(plural) ?? "";
    byGroup.set(group, [...(byGroup.get(group) ?? []), plural + subresource]);
  }
  return [...byGroup].map(([group, resources]) => ({ apiGroups: [group], resources, resourceNames, verbs }));
}

function grants(kind: "Role" | "ClusterRole", name: string, permissions: Permission[], subject: object): KubeObject[] {
  const binding = (bindingName: string, roleKind: string, roleName: string): KubeObject =>
    object(`${RBAC}/v1`, `${kind}Binding`, bindingName, {
      roleRef: { apiGroup: RBAC, kind: roleKind, name: roleName },
      subjects: [subject],
    });
  const rules = permissions.flatMap(rulesOf);
  // A binding's role is immutable, so it is part of the binding's name.
  const toExisting = permissions.flatMap(({ role, clusterRole }) => {
    if (role) return [binding(`${name}:role:${role}`, "Role", role)];
    return clusterRole ? [binding(`${name}:clusterrole:${clusterRole}`, "ClusterRole", clusterRole)] : [];
  });
  const own = rules.length > 0 ? [object(`${RBAC}/v1`, kind, name, { rules }), binding(name, kind, name)] : [];
  return [...own, ...toExisting];
}

/**
 * The account that its pods use, and whether they get its token. For an existing account, that is left to the account.
 */
export function accountSettingsOf({ name, spec }: Workload): { name: string; token?: boolean } {
  const { serviceAccount, permissions = [], clusterPermissions = [] } = spec;
  const permitted = permissions.length + clusterPermissions.length > 0;
  const token = serviceAccount?.token ?? (permitted || (serviceAccount?.name ? undefined : false));
  return { name: serviceAccount?.name ?? name, token };
}

export function accessOf(workload: ResolvedWorkload): KubeObject[] {
  const { name, spec, namespace = workload.appNamespace } = workload;
  const account = accountSettingsOf(workload);
  const subject = { kind: "ServiceAccount", name: account.name };
  const { serviceAccount = {}, permissions = [], clusterPermissions = [] } = spec;
  const body = { automountServiceAccountToken: account.token };
  return [
    ...(serviceAccount.name ? [] : [object("v1", "ServiceAccount", name, body, serviceAccount.annotations)]),
    ...grants("Role", name, permissions, subject),
    ...grants("ClusterRole", clusterScopedName(namespace, name), clusterPermissions, { ...subject, namespace }),
  ];
}
