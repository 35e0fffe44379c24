import { randomBytes } from "node:crypto";
import type { Labels } from "../../shared/kube/objects.ts";
import { NAMESPACES, pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import { type Access, accessFor } from "./access.ts";
import { accountToken, type Grants } from "./accounts.ts";
import { onCleanUp } from "./clean-up.ts";
import { binary } from "./commands.ts";
import { type Login, readLogin } from "./kubeconfig.ts";
import { until } from "./until.ts";

/** The administrator's access, with this namespace as the context's. */
export interface TestNamespace extends Access {
  name: string;
  /** Access as a service account of this namespace, which is made if need be and given the grants. */
  user(grants?: Grants & { name?: string }): Promise<Access>;
}

export interface TestCluster extends Access {
  /** A new namespace, once its default account exists. Given a name, it takes one that may exist already. */
  namespace(options?: { labels?: Labels; annotations?: Labels; name?: string }): Promise<TestNamespace>;
}

/** The labels of a namespace that enforces this Pod Security level. */
export function enforcing(level: "baseline" | "restricted"): Labels {
  return { "pod-security.kubernetes.io/enforce": level };
}

export function uniqueName(prefix = "test"): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}

export async function clusterFor(login: Login): Promise<TestCluster> {
  const admin = await accessFor(login);
  const { client } = admin;
  return {
    ...admin,
    async namespace({ name = uniqueName(), ...metadata } = {}) {
      const path = pathOf(NAMESPACES, undefined, name);
      const body = { apiVersion: "v1", kind: "Namespace", metadata: { name, ...metadata } };
      const contentType = "application/apply-patch+yaml";
      await client.request({ method: "PATCH", path, body, contentType, query: { fieldManager: "test", force: true } });
      // Deleting a namespace is much work, and only worth it where pods run.
      if (process.env.TEST_PODS_RUN) onCleanUp(() => client.remove(path, { retryFor: 0 }).catch(() => {}));
      await until(() => client.get(pathOf(SERVICE_ACCOUNTS, name, "default")), { interval: 25 });
      return {
        ...(await accessFor({ ...login, namespace: name })),
        name,
        async user({ name: account = uniqueName("user"), ...grants } = {}) {
          const token = await accountToken(client, name, account, grants);
          return accessFor({ cluster: login.cluster, user: { token }, namespace: name });
        },
      };
    },
  };
}

/** The cluster that all the test files of this tier use at once. */
export async function sharedCluster(): Promise<TestCluster> {
  if (!process.env.TEST_KUBECONFIG) throw new Error("there is a cluster only for tests in test/cluster and test/node");
  await binary("kubectl");
  return clusterFor(readLogin(process.env.TEST_KUBECONFIG));
}
