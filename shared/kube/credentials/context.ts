import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { type Cluster, KubeConfig, type User } from "@kubernetes/client-node";
import { ConnectionError } from "../errors.ts";
import { type Kubeconfig, type KubeconfigEntry, loadKubeconfig, type Section } from "./kubeconfig.ts";

/** kubectl's global flags that choose a cluster and a login. */
export interface ConnectionFlags {
  kubeconfig?: string;
  context?: string;
  cluster?: string;
  user?: string;
  server?: string;
  token?: string;
  as?: string;
  asGroup?: string[];
  asUid?: string;
  certificateAuthority?: string;
  clientCertificate?: string;
  clientKey?: string;
  insecureSkipTlsVerify?: boolean;
  tlsServerName?: string;
  /** In milliseconds. */
  requestTimeout?: number;
}

/** The client library's cluster and user, with the kubeconfig fields that it drops. */
export interface KubeContext {
  cluster: Cluster & { extensions?: { name: string; extension: unknown }[] };
  /** `file` is the kubeconfig that defines the user. */
  user: User & {
    file: string;
    tokenFile?: string;
    "as-uid"?: string;
    "as-groups"?: string[];
    "as-user-extra"?: object;
  };
  namespace?: string;
}

const NO_ENTRY: KubeconfigEntry = { name: "", file: ".", fields: {} };

function required(config: Kubeconfig, section: Section, name: string): KubeconfigEntry {
  const entry = config[section].get(name);
  if (entry) return entry;
  const known = [...config[section].keys()];
  const hint = known.length > 0 && known.length <= 10 ? `; it has ${known.join(", ")}` : "";
  throw new ConnectionError(`the kubeconfig has no ${section} "${name}"${hint}`);
}

function parseEntry(section: Section, { name, file }: KubeconfigEntry, fields: object): KubeConfig {
  const config = new KubeConfig();
  config.loadFromString(JSON.stringify({ [`${section}s`]: [{ name: name || "unnamed", [section]: fields }] }));
  config.makePathsAbsolute(dirname(file));
  return config;
}

function fromEntries(cluster: KubeconfigEntry, user: KubeconfigEntry, server: string): KubeContext {
  const [parsedCluster] = parseEntry("cluster", cluster, { ...cluster.fields, server }).clusters as [Cluster];
  const [parsedUser] = parseEntry("user", user, user.fields).users as [User];
  const tokenFile = user.fields.tokenFile ? resolve(dirname(user.file), `${user.fields.tokenFile}`) : undefined;
  return {
    cluster: { ...cluster.fields, ...parsedCluster },
    user: { ...user.fields, ...parsedUser, file: user.file, tokenFile },
  };
}

/** A pod's own service account; `undefined` outside a pod, and in one without a token. */
function inCluster(env: NodeJS.ProcessEnv): KubeContext | undefined {
  if (!env.KUBERNETES_SERVICE_HOST || !env.KUBERNETES_SERVICE_PORT) return undefined;
  const config = new KubeConfig();
  config.loadFromCluster();
  const [[cluster], [user]] = [config.clusters as [Cluster], config.users as [User]];
  const { tokenFile } = user.authProvider.config;
  const namespace = env.POD_NAMESPACE || config.contexts[0]?.namespace?.trim();
  return existsSync(tokenFile) ? { cluster, user: { ...user, file: tokenFile, tokenFile }, namespace } : undefined;
}

function withFlags({ cluster, user }: KubeContext, flags: ConnectionFlags): KubeContext {
  const { certificateAuthority: caFile, insecureSkipTlsVerify: skipTLSVerify = false } = flags;
  return {
    cluster: {
      ...cluster,
      // A flag about trust replaces all that the file says about it.
      ...((caFile || skipTLSVerify) && { caFile, caData: undefined, skipTLSVerify }),
      tlsServerName: flags.tlsServerName || (flags.server ? undefined : cluster.tlsServerName),
    },
    user: {
      ...user,
      ...(flags.token && { token: flags.token, tokenFile: undefined }),
      certFile: flags.clientCertificate || user.certFile,
      keyFile: flags.clientKey || user.keyFile,
      impersonateUser: flags.as || user.impersonateUser,
      "as-uid": flags.asUid || user["as-uid"],
      "as-groups": flags.asGroup?.length ? flags.asGroup : user["as-groups"],
    },
  };
}

/** The cluster, user and namespace that kubectl would use. It reads kubeconfigs, and runs and dials nothing. */
export function chooseContext(flags: ConnectionFlags, env: NodeJS.ProcessEnv): KubeContext {
  const config = loadKubeconfig(flags.kubeconfig, env);
  const contextName = flags.context || config.currentContext;
  const { fields: context } = contextName ? required(config, "context", contextName) : NO_ENTRY;
  const pick = (section: "cluster" | "user"): KubeconfigEntry =>
    flags[section]
      ? required(config, section, flags[section])
      : (config[section].get(`${context[section]}`) ?? NO_ENTRY);
  const [cluster, user] = [pick("cluster"), pick("user")];
  const server = flags.server || cluster.fields.server;
  const pod = inCluster(env);
  const namespace = `${context.namespace || pod?.namespace || ""}`;
  if (server) return { ...withFlags(fromEntries(cluster, user, `${server}`), flags), namespace };
  // A broken context must not quietly mean the cluster that we happen to run in.
  if (pod && !context.cluster) return { ...withFlags(pod, flags), namespace };
  if (contextName) throw new ConnectionError(`context "${contextName}" names no cluster that has a server`);
  throw new ConnectionError(
    config.context.size > 0
      ? "no cluster is chosen: pass --context, or run `kubectl config use-context NAME`"
      : "no cluster is configured: set KUBECONFIG, pass --kubeconfig, or log in to one with its provider's tool",
  );
}
