import { dirname, resolve } from "node:path";
// Not the package's KubeConfig class: it brings every API model and login library along, and is slow to load.
import { type Cluster, newClusters, newUsers, type User } from "@kubernetes/client-node/dist/config_types.js";
import { ConnectionError } from "../errors.ts";
import type { ConnectionFlags } from "./flags.ts";
import { inCluster } from "./in-cluster.ts";
import { type Entry, type Kubeconfig, loadKubeconfig, type Section } from "./kubeconfig.ts";

export interface ClusterSettings extends Cluster {
  extensions?: { name: string; extension: unknown }[];
}

export interface UserSettings extends User {
  /** The kubeconfig that defines this user. */
  file: string;
  tokenFile?: string;
  impersonateUid?: string;
  impersonateGroups?: string[];
  impersonateExtra?: Record<string, string[]>;
}

export interface Context {
  cluster: ClusterSettings;
  user: UserSettings;
  namespace: string;
}

const NOTHING: Entry = { name: "", file: ".", fields: {} };

function required(config: Kubeconfig, section: Section, name: string): Entry {
  const entry = config[section].get(name);
  if (entry) return entry;
  const known = [...config[section].keys()];
  const hint = known.length > 0 && known.length <= 10 ? `; it has ${known.join(", ")}` : "";
  throw new ConnectionError(`the kubeconfig has no ${section} "${name}"${hint}`);
}

function pathIn({ file }: Entry, path: unknown): string | undefined {
  return path ? resolve(dirname(file), `${path}`) : undefined;
}

function clusterOf(entry: Entry, flags: ConnectionFlags): ClusterSettings {
  const fields = { ...entry.fields, server: `${flags.server || entry.fields.server}` };
  const [cluster] = newClusters([{ name: entry.name || "--server", cluster: fields }]) as [Cluster];
  // A flag about trust replaces all that the file says about it.
  const trust =
    flags.certificateAuthority || flags.insecureSkipTlsVerify
      ? { caFile: flags.certificateAuthority, caData: undefined, skipTLSVerify: !!flags.insecureSkipTlsVerify }
      : { caFile: pathIn(entry, cluster.caFile) };
  const tlsServerName = flags.tlsServerName || (flags.server ? undefined : cluster.tlsServerName);
  return { ...cluster, ...trust, tlsServerName, extensions: entry.fields.extensions as ClusterSettings["extensions"] };
}

function userOf(entry: Entry, flags: ConnectionFlags): UserSettings {
  const { name, file, fields } = entry;
  const [user] = newUsers([{ name: name || "anonymous", user: fields }]) as [User];
  return {
    ...user,
    name,
    file,
    certFile: pathIn(entry, user.certFile),
    keyFile: pathIn(entry, user.keyFile),
    tokenFile: pathIn(entry, fields.tokenFile),
    ...(flags.token && { token: flags.token, tokenFile: undefined }),
    ...(flags.clientCertificate && { certFile: flags.clientCertificate, certData: undefined }),
    ...(flags.clientKey && { keyFile: flags.clientKey, keyData: undefined }),
    impersonateUser: flags.as || user.impersonateUser,
    impersonateUid: flags.asUid || (fields["as-uid"] as string | undefined),
    impersonateGroups: flags.asGroup?.length ? flags.asGroup : (fields["as-groups"] as string[] | undefined),
    impersonateExtra: fields["as-user-extra"] as UserSettings["impersonateExtra"],
  };
}

/** The cluster, user and namespace that kubectl would use. It reads kubeconfigs, and runs and dials nothing. */
export function chooseContext(flags: ConnectionFlags, env: NodeJS.ProcessEnv): Context {
  const config = loadKubeconfig(flags.kubeconfig, env);
  const contextName = flags.context || config.currentContext;
  const { fields: context } = contextName ? required(config, "context", contextName) : NOTHING;
  const pick = (section: "cluster" | "user"): Entry =>
    flags[section]
      ? required(config, section, flags[section])
      : (config[section].get(`${context[section]}`) ?? NOTHING);
  const configured = { cluster: pick("cluster"), user: pick("user") };
  const pod = inCluster(env);
  // A context that is broken must not quietly mean the cluster that we happen to run in.
  const fallback = context.cluster ? undefined : pod;
  const chosen = flags.server || configured.cluster.fields.server ? configured : fallback;
  if (!chosen) {
    if (contextName) throw new ConnectionError(`context "${contextName}" names no cluster that has a server`);
    throw new ConnectionError(
      config.context.size > 0
        ? "no cluster is chosen: pass --context, or run `kubectl config use-context NAME`"
        : "no cluster is configured: set KUBECONFIG, pass --kubeconfig, or log in to one with its provider's tool",
    );
  }
  return {
    cluster: clusterOf(chosen.cluster, flags),
    user: userOf(chosen.user, flags),
    namespace: `${context.namespace || pod?.namespace || "default"}`,
  };
}
