import { readFileSync } from "node:fs";
import { load } from "js-yaml";
import { tempFile } from "./files.ts";

/** One context of a kubeconfig, in that file's own field names. */
export interface Login {
  cluster: { server: string; [field: string]: unknown };
  user: Record<string, unknown>;
  namespace?: string;
}

export function kubeconfigText({ cluster, user, namespace }: Login): string {
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "test",
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace } }],
  });
}

export function writeKubeconfig(login: Login): string {
  return tempFile(kubeconfigText(login), "kubeconfig");
}

/** Of a file with one cluster and one user, as the harness and kind write them. */
export function readLogin(path: string): Login {
  const { clusters, users } = load(readFileSync(path, "utf8")) as { clusters: Login[]; users: Login[] };
  const [cluster, user] = [clusters[0]?.cluster, users[0]?.user];
  if (!cluster || !user || clusters.length > 1) throw new Error(`${path} must name exactly one cluster, and a user`);
  return { cluster, user };
}
