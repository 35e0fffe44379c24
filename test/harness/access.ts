import { toJson } from "../../shared/json.ts";
import { type Client, createClient } from "../../shared/kube/client.ts";
import { connect } from "../../shared/kube/connection.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { pathOf, type Resource } from "../../shared/kube/resources.ts";
import { type Commands, commandsFor } from "./commands.ts";
import { type Login, writeKubeconfig } from "./kubeconfig.ts";
import { ok } from "./processes.ts";

/** One user's way to one API server. Without a namespace in the login, `list` spans them all. */
export interface Access extends Commands {
  login: Login;
  kubeconfig: string;
  client: Client;
  get<T = KubeObject>(resource: Resource, name: string): Promise<T | undefined>;
  list<T = KubeObject>(resource: Resource, labelSelector?: string): Promise<T[]>;
  /** `kubectl apply --server-side` of YAML text or of objects, which has to succeed. */
  apply(...manifests: (string | object)[]): Promise<void>;
}

export async function accessFor(login: Login): Promise<Access> {
  const kubeconfig = writeKubeconfig(login);
  const client = createClient(await connect({ kubeconfig }, {}));
  const commands = commandsFor(kubeconfig);
  return {
    ...commands,
    login,
    kubeconfig,
    client,
    get: (resource, name) => client.get(pathOf(resource, login.namespace, name)),
    list: (resource, labelSelector) => client.list(pathOf(resource, login.namespace), { query: { labelSelector } }),
    async apply(...manifests) {
      const stdin = manifests.map((each) => `---\n${typeof each === "string" ? each : toJson(each)}\n`).join("");
      await ok(commands.kubectl("apply --server-side --force-conflicts -f -", { stdin }));
    },
  };
}
