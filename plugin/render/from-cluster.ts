import { hasStatus } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import {
  LIMIT_RANGES,
  NAMESPACES,
  POLICIES,
  pathOf,
  type Resource,
  SERVICE_ACCOUNTS,
} from "../../shared/kube/resources.ts";
import type { Session } from "../app/session.ts";
import type { NamespaceContexts } from "./namespace-context.ts";

/** Some namespaces, or every one. */
export type Scope = readonly string[] | "all";

/** For `.catch`: turns a 403 into a warning that names its consequence. */
export function unlessForbidden(session: Session, what: string, consequence: string): (error: unknown) => undefined {
  return (error): undefined => {
    if (!hasStatus(error, 403)) throw error;
    session.warn(`you may not read ${what}, so ${consequence}`);
  };
}

/** In one round trip: every request goes out at once. */
export async function readCluster(scope: Scope, into: NamespaceContexts, session: Session): Promise<void> {
  const { client, discovery } = await session.cluster();

  async function readPolicies(): Promise<void> {
    const objects = await client.list(pathOf(POLICIES)).catch(async (error: unknown) => {
      // Authorization comes first, so without the CRD and its role the answer is 403 too. Discovery is open to all.
      if (hasStatus(error, 404) || (hasStatus(error, 403) && !(await discovery.resolve(POLICIES)))) return undefined;
      return unlessForbidden(session, "the cluster's policies", "the built-in defaults apply")(error);
    });
    await into.addPolicies(objects ?? [], session);
  }

  async function getNamespace(name: string): Promise<KubeObject | undefined> {
    const namespace = await client.get(pathOf(NAMESPACES, undefined, name));
    into.of(name).isMissing = !namespace;
    return namespace;
  }

  /** Without a name, every namespace. */
  async function readNamespace(name?: string): Promise<void> {
    const where = name ? `namespace ${name}` : "all namespaces";
    const list = (resource: Resource, consequence: string): Promise<KubeObject[] | undefined> =>
      client
        .list(pathOf(resource, name))
        .catch(unlessForbidden(session, `the ${resource.kind}s of ${where}`, consequence));
    const [namespaces = [], accounts, limitRanges = []] = await Promise.all([
      (name ? getNamespace(name) : client.list(pathOf(NAMESPACES))).catch(
        unlessForbidden(session, where, "policies and Pod Security levels that go by namespace labels are not seen"),
      ),
      list(SERVICE_ACCOUNTS, "each account is taken to exist, with no pull secrets"),
      list(LIMIT_RANGES, "added init containers may not fit them"),
    ]);
    for (const object of [namespaces, accounts ?? [], limitRanges].flat()) into.add(object, "");
    if (!accounts) return;
    const listed = name ? [name] : accounts.map(({ metadata }) => metadata.namespace ?? "");
    for (const each of listed) into.of(each).hasAllAccounts = true;
  }

  const names = scope === "all" ? [undefined] : scope;
  await Promise.all([readPolicies(), ...names.map(readNamespace)]);
}
