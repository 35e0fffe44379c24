import type { V1PolicyRule } from "@kubernetes/client-node";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import { until } from "./until.ts";

export interface Grants {
  /** A ClusterRole such as "edit", bound in the account's namespace. */
  role?: string;
  rules?: V1PolicyRule[];
  clusterRules?: V1PolicyRule[];
}

const RBAC = "/apis/rbac.authorization.k8s.io/v1";

async function isAllowed(client: Client, user: string, rule: V1PolicyRule, namespace?: string): Promise<boolean> {
  const [resource, subresource] = rule.resources?.[0]?.split("/") ?? [];
  const [verb, group, name] = [rule.verbs[0], rule.apiGroups?.[0], rule.resourceNames?.[0]];
  const body = { spec: { user, resourceAttributes: { namespace, verb, group, resource, subresource, name } } };
  const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
  return (await client.request<{ status: { allowed: boolean } }>({ method: "POST", path, body })).status.allowed;
}

/** A token for a service account, which is made if need be. Resolves once the grants are in force. */
export async function accountToken(client: Client, namespace: string, name: string, grants: Grants): Promise<string> {
  await client.create(pathOf(SERVICE_ACCOUNTS, namespace), { metadata: { name } }).catch(ignoring(409));
  const metadata = { generateName: `${namespace}-${name}-` };

  async function bind(role: string, scope?: string): Promise<void> {
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role };
    const path = scope ? `${RBAC}/namespaces/${scope}/rolebindings` : `${RBAC}/clusterrolebindings`;
    await client.create(path, { metadata, roleRef, subjects: [{ kind: "ServiceAccount", namespace, name }] });
    await until(async () => {
      const rule = (await client.get<{ rules?: V1PolicyRule[] }>(`${RBAC}/clusterroles/${role}`))?.rules?.[0];
      return rule && isAllowed(client, `system:serviceaccount:${namespace}:${name}`, rule, scope);
    });
  }
  async function roleWith(rules: V1PolicyRule[]): Promise<string> {
    const body = { metadata, rules };
    const path = `${RBAC}/clusterroles`;
    return (await client.request<{ metadata: { name: string } }>({ method: "POST", path, body })).metadata.name;
  }

  if (grants.role) await bind(grants.role, namespace);
  if (grants.rules?.length) await bind(await roleWith(grants.rules), namespace);
  if (grants.clusterRules?.length) await bind(await roleWith(grants.clusterRules));
  const path = `${pathOf(SERVICE_ACCOUNTS, namespace, name)}/token`;
  return (await client.request<{ status: { token: string } }>({ method: "POST", path, body: {} })).status.token;
}
