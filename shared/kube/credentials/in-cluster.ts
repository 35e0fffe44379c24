import { existsSync, readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import type { Entry } from "./kubeconfig.ts";

const ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

interface InCluster {
  cluster: Entry;
  user: Entry;
  namespace?: string;
}

/** What a pod's surroundings offer in place of a kubeconfig; nothing outside a pod, or in one without a token. */
export function inCluster(env: NodeJS.ProcessEnv): InCluster | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  const [file, namespaceFile] = [`${ACCOUNT}/token`, `${ACCOUNT}/namespace`];
  if (!host || !port || !existsSync(file)) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  return {
    cluster: { name: "in-cluster", file, fields: { server, "certificate-authority": "ca.crt" } },
    user: { name: "in-cluster", file, fields: { tokenFile: file } },
    namespace:
      env.POD_NAMESPACE || (existsSync(namespaceFile) ? readFileSync(namespaceFile, "utf8").trim() : undefined),
  };
}
