import { X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import type { AgentOptions, RequestOptions } from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext } from "node:tls";
import { KubeConfig } from "@kubernetes/client-node";
import { ConnectionError, messageOf } from "../errors.ts";
import type { KubeContext } from "./context.ts";
import { runLoginPlugin } from "./exec.ts";
import { cannotRead } from "./kubeconfig.ts";
import { fetchOidcToken, tokenExpiry } from "./oidc.ts";

export interface Credential extends Pick<RequestOptions, "ca" | "cert" | "key" | "auth" | "rejectUnauthorized"> {
  token?: string;
  /** When to get a new one, in milliseconds since 1970. */
  renewAt?: number;
}

/** The kubelet replaces a pod's token minutes before the old one expires. */
const REREAD_AFTER = 60_000;

const PLUGIN_FOR_PROVIDER = new Map([
  ["gcp", "gke-gcloud-auth-plugin"],
  ["azure", "kubelogin"],
]);

/** The certificates, token and password that the kubeconfig holds or points to. */
async function readStaticCredential({ cluster, user }: KubeContext): Promise<Credential> {
  // The client library reads a token file only as an auth-provider. In kubectl, a file that exists wins over a token.
  const { tokenFile } = user;
  const fromFile = tokenFile && (!user.token || existsSync(tokenFile));
  const login = fromFile ? { token: undefined, authProvider: { config: { tokenFile } } } : { authProvider: undefined };
  const config = new KubeConfig();
  // The library also makes an agent, which we do not use. These two fields keep it from failing over that.
  const direct = { ...cluster, server: "https://unused", proxyUrl: undefined };
  config.loadFromClusterAndUser(direct, { ...user, ...login, password: user.password ?? "", exec: undefined });
  const options: RequestOptions & { headers: { Authorization?: string } } = { headers: {} };
  await config.applyToHTTPSOptions(options).catch((error) => {
    throw cannotRead(`the certificate, key or token ${error.path ?? "file"}`, error);
  });
  const token = options.headers.Authorization?.slice("Bearer ".length).trim();
  return { ...options, token, renewAt: Date.now() + REREAD_AFTER };
}

/** As in kubectl, what is written in the kubeconfig wins over a plugin. */
export async function fetchCredential(context: KubeContext, env: NodeJS.ProcessEnv): Promise<Credential> {
  const { user } = context;
  const written = await readStaticCredential(context);
  if (written.token || written.auth) return written;
  if (user.exec && !written.cert) return { ...written, ...(await runLoginPlugin(context, env)) };
  if (!user.authProvider) return written;
  const { name } = user.authProvider;
  if (name === "oidc") return { ...written, ...(await fetchOidcToken(user, env)) };
  const plugin = PLUGIN_FOR_PROVIDER.get(name) ?? "an exec plugin";
  throw new ConnectionError(`kubectl no longer has the auth-provider "${name}": log in through ${plugin}`);
}

/** Checks the certificates first: Node would report these mistakes as a failed handshake. */
export function tlsOptions(
  { ca, cert, key, rejectUnauthorized = true }: Credential,
  serverName?: string,
): AgentOptions {
  if (ca && !rejectUnauthorized) {
    throw new ConnectionError("a certificate authority and insecure-skip-tls-verify exclude each other: drop one");
  }
  if (ca && !`${ca}`.includes("-----BEGIN CERTIFICATE-----")) {
    throw new ConnectionError("the certificate authority is not a PEM certificate");
  }
  if (cert && !key) throw new ConnectionError("the client certificate comes without its key");
  try {
    return {
      secureContext: createSecureContext({ ca, cert, key, allowPartialTrustChain: true }),
      rejectUnauthorized,
      // kubectl also takes an IP address as tls-server-name, which TLS may check but not send.
      ...(serverName && {
        servername: isIP(serverName) ? "" : serverName,
        checkServerIdentity: (_, certificate) => checkServerIdentity(serverName, certificate),
      }),
    };
  } catch (error) {
    const reason = (error as { reason?: string }).reason ?? messageOf(error);
    throw new ConnectionError(`the client certificate and key cannot be used: ${reason}`);
  }
}

/** Node writes each character of a header as one byte, and the API server reads those as UTF-8. */
function headerValue(what: string, text: string): string {
  if (/\p{Cc}/u.test(text)) throw new ConnectionError(`${what} has a line break or another control character`);
  return Buffer.from(text).toString("latin1");
}

/** Says who we are, and whom we impersonate. The client library impersonates no group, UID or extra. */
export function loginHeaders({ token, auth }: Credential, user: KubeContext["user"]): Record<string, string[]> {
  const headers: Record<string, string[]> = {};
  const extras = Object.entries(user["as-user-extra"] ?? {}).map(([key, is]) => [
    `extra-${encodeURIComponent(key)}`,
    is,
  ]);
  const names = { user: user.impersonateUser, uid: user["as-uid"], group: user["as-groups"] };
  for (const [name, given] of [...Object.entries(names), ...extras]) {
    const values = [given || []].flat().map((value) => headerValue(`the ${name} to impersonate`, `${value}`));
    if (values.length > 0) headers[`impersonate-${name}`] = values;
  }
  if (!user.impersonateUser && Object.keys(headers).length > 0) {
    throw new ConnectionError("to impersonate a group or a UID, also name a user with --as");
  }
  if (token) headers.authorization = [`Bearer ${headerValue("the token", `${token}`.trim())}`];
  else if (auth) headers.authorization = [`Basic ${Buffer.from(auth).toString("base64")}`];
  return headers;
}

/** The likeliest reason for a 401. */
export function whyRefused({ token, cert, auth }: Credential): string {
  if (!token && !cert && !auth) return "it wants a login, and the context has none";
  const expiry = tokenExpiry(token) ?? (cert ? Date.parse(new X509Certificate(`${cert}`).validTo) : Infinity);
  if (!(expiry < Date.now())) return "it has expired or been revoked, or is for another cluster; log in again";
  return `it expired at ${new Date(expiry).toISOString().replace(/\.\d+/, "")}; log in again`;
}
