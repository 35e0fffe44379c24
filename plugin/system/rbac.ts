import type { V1PolicyRule } from "@kubernetes/client-node";
import { groupBy } from "../../shared/group-by.ts";
import { groupOf, type KubeObject, type Metadata } from "../../shared/kube/objects.ts";
import type { Resource } from "../../shared/kube/resources.ts";

export const RBAC = "rbac.authorization.k8s.io";
export const READ = ["get", "list", "watch"];

/** A rule for each API group, on all objects of these kinds or only on those named. */
export function allow(verbs: string[], resources: Resource[], resourceNames?: string[]): V1PolicyRule[] {
  return [...groupBy(resources, ({ apiVersion }) => groupOf(apiVersion))].map(([group, some]) => ({
    apiGroups: [group],
    resources: some.map(({ plural }) => plural),
    ...(resourceNames && { resourceNames }),
    verbs,
  }));
}

export function role(kind: "Role" | "ClusterRole", metadata: Metadata, rules: V1PolicyRule[]): KubeObject {
  return { apiVersion: `${RBAC}/v1`, kind, metadata, rules };
}

export function bindingOf({ apiVersion, kind, metadata }: KubeObject, subjects: object[]): KubeObject {
  const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
  return { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects };
}
