import type { Agent } from "node:http";
import { createAgent, proxyFor } from "./agent.ts";
import { type ConnectionFlags, chooseContext, type KubeContext } from "./credentials/context.ts";
import { fetchCredential, loginHeaders, tlsOptions, whyRefused } from "./credentials/login.ts";
import { ConnectionError } from "./errors.ts";

/** What a request is sent with. */
export interface Login {
  agent: Agent;
  headers: Record<string, string[]>;
  /** In milliseconds since 1970. */
  renewAt: number;
  /** Until then, a 401 is no reason to log in again: a new login would be refused too. Success resets it to 0. */
  backoffUntil: number;
  whyRefused(): string;
}

/** How to reach one API server. */
export interface Connection {
  server: URL;
  proxy?: URL;
  /** The context's namespace, or "default". */
  namespace: string;
  /** How long to wait for an answer, in milliseconds. */
  timeout?: number;
  /** One login for all requests, until its `renewAt`. The first call may run a login plugin. */
  credentials(): Promise<Login>;
}

/** After a login that failed or never worked, how long to wait before trying another. */
const LOGIN_BACKOFF = 10_000;

/** A bare `host:port` is HTTPS if anything about TLS is configured. */
function serverOf({ cluster, user }: KubeContext): URL {
  const secure = cluster.caData || cluster.caFile || cluster.skipTLSVerify || user.certData || user.certFile;
  const text = cluster.server.includes("://") ? cluster.server : `${secure ? "https" : "http"}://${cluster.server}`;
  if (URL.canParse(text) && /^https?:/i.test(text)) return new URL(text);
  throw new ConnectionError(`the server "${cluster.server}" is not an address such as https://host:6443`);
}

/** Reads the configuration as kubectl does. Nothing is run or dialled until the first request. */
export async function connect(flags: ConnectionFlags, env: NodeJS.ProcessEnv): Promise<Connection> {
  const context = chooseContext(flags, env);
  const { cluster, user } = context;
  const server = serverOf(context);
  const proxy = proxyFor(server, env, cluster.proxyUrl);
  let current: Promise<Login> | undefined;
  let latest: { renewAt: number } = { renewAt: 0 };
  let pool: { certificates: string; agent: Agent } | undefined;

  async function logIn(): Promise<Login> {
    // Credentials never travel in the clear.
    const credential = server.protocol === "https:" ? await fetchCredential(context, env) : {};
    // Certificates are exchanged when a connection opens, so new ones need new connections.
    const certificates = `${credential.ca}${credential.cert}`;
    if (pool?.certificates !== certificates) {
      pool = { certificates, agent: createAgent(server, tlsOptions(credential, cluster.tlsServerName), proxy) };
    }
    const { renewAt = 0 } = credential;
    return {
      agent: pool.agent,
      headers: loginHeaders(credential, user),
      // If it seems to have expired already, the clocks differ: let the server decide.
      renewAt: renewAt > Date.now() ? renewAt : Infinity,
      backoffUntil: Date.now() + LOGIN_BACKOFF,
      whyRefused: () => whyRefused(credential),
    };
  }

  function credentials(): Promise<Login> {
    if (current && Date.now() < latest.renewAt) return current;
    latest = { renewAt: Infinity };
    current = logIn();
    current.then(
      (login) => (latest = login),
      () => (latest = { renewAt: Date.now() + LOGIN_BACKOFF }),
    );
    return current;
  }

  const namespace = context.namespace || "default";
  return { server, proxy, namespace, timeout: flags.requestTimeout || undefined, credentials };
}
