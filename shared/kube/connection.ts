import type { Agent } from "node:http";
import { createAgent } from "./credentials/agent.ts";
import { type Context, chooseContext } from "./credentials/context.ts";
import type { Credential } from "./credentials/credential.ts";
import type { ConnectionFlags } from "./credentials/flags.ts";
import { impersonation } from "./credentials/headers.ts";
import { readPem } from "./credentials/kubeconfig.ts";
import { type Login, sharedLogin } from "./credentials/login.ts";
import { proxyFor } from "./credentials/proxy.ts";
import { obtainCredential } from "./credentials/sources.ts";
import { ConnectionError } from "./errors.ts";

export type { ConnectionFlags };

/** How to reach one API server. */
export interface Connection {
  server: URL;
  proxy?: URL;
  /** The context's namespace, or "default". */
  namespace: string;
  /** How long to wait for an answer, in milliseconds. */
  timeout?: number;
  /** What a request needs now. The first call may run a login plugin. */
  credentials(): Promise<Login>;
}

/** A bare `host:port` is HTTPS if anything about TLS is configured. */
function serverOf({ cluster, user }: Context): URL {
  const secure = cluster.caData || cluster.caFile || cluster.skipTLSVerify || user.certData || user.certFile;
  const text = cluster.server.includes("://") ? cluster.server : `${secure ? "https" : "http"}://${cluster.server}`;
  if (URL.canParse(text) && /^https?:/i.test(text)) return new URL(text);
  throw new ConnectionError(`the server "${cluster.server}" is not an address such as https://host:6443`);
}

/** Reads the configuration as kubectl does. Nothing is run or dialled until the first request. */
export async function connect(flags: ConnectionFlags, env: NodeJS.ProcessEnv): Promise<Connection> {
  const context = chooseContext(flags, env);
  const { cluster, user, namespace } = context;
  const server = serverOf(context);
  const proxy = proxyFor(server, env, cluster.proxyUrl);
  const ca = readPem("certificate authority", cluster.caData, cluster.caFile);
  if (ca !== undefined && cluster.skipTLSVerify) {
    throw new ConnectionError("a certificate authority and insecure-skip-tls-verify exclude each other: drop one");
  }
  const tls = { ca, insecure: cluster.skipTLSVerify, serverName: cluster.tlsServerName };
  // Credentials never travel in the clear.
  const obtain = async (): Promise<Credential> => (server.protocol === "https:" ? obtainCredential(context, env) : {});
  const agentFor = ({ cert, key }: Credential): Promise<Agent> => createAgent(server, { ...tls, cert, key }, proxy);
  const credentials = sharedLogin(obtain, agentFor, impersonation(user));
  return { server, proxy, namespace, timeout: flags.requestTimeout || undefined, credentials };
}
