import { realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { bufferFromFileOrString } from "@kubernetes/client-node";
import { dump } from "js-yaml";
import { parseRecord } from "../../json.ts";
import { createAgent, proxyFor } from "../agent.ts";
import { ConnectionError, messageOf } from "../errors.ts";
import { exchange, readText } from "../exchange.ts";
import type { KubeContext } from "./context.ts";
import { readDocument, sectionEntries } from "./kubeconfig.ts";
import type { Credential } from "./login.ts";

// Unlike kubectl, the client library ignores the client's secret and the issuer's CA, and saves no renewed token.

type Config = Record<string, string | undefined>;

const RENEW_EARLY = 10_000;

/** In milliseconds since 1970; `undefined` unless the token is a JWT that expires. */
export function tokenExpiry(token = ""): number | undefined {
  const { exp } = parseRecord(Buffer.from(token.split(".")[1] ?? "", "base64url").toString()) ?? {};
  return typeof exp === "number" ? exp * 1000 : undefined;
}

/** Trades the refresh token for new tokens, and resolves with the provider's answer. */
async function refresh(config: Config, env: NodeJS.ProcessEnv): Promise<Config> {
  const { "idp-issuer-url": issuer, "client-id": id = "", "client-secret": secret = "" } = config;
  if (!issuer || !config["refresh-token"]) throw new Error("there is no refresh token or no issuer");
  const ca = bufferFromFileOrString(config["idp-certificate-authority"], config["idp-certificate-authority-data"]);

  async function ask(url: URL, form?: Record<string, string>, authorization?: string): Promise<Config> {
    const agent = createAgent(url, { ca: ca ?? undefined }, proxyFor(url, env));
    const headers = { "content-type": "application/x-www-form-urlencoded", ...(authorization && { authorization }) };
    const post = form && { method: "POST", headers, body: Buffer.from(new URLSearchParams(form).toString()) };
    const response = await exchange(url, { agent, ...post });
    return (parseRecord(await readText(response)) as Config) ?? { error: `HTTP ${response.statusCode}` };
  }

  const discovery = await ask(new URL(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`));
  if (!discovery.token_endpoint) throw new Error(`${issuer} names no token endpoint`);
  const endpoint = new URL(discovery.token_endpoint);
  const grant = { grant_type: "refresh_token", refresh_token: config["refresh-token"] };
  // Providers differ in where they want the client's name and secret.
  const basic = `Basic ${btoa(`${encodeURIComponent(id)}:${encodeURIComponent(secret)}`)}`;
  let reply = await ask(endpoint, grant, basic);
  if (reply.error) reply = await ask(endpoint, { ...grant, client_id: id, ...(secret && { client_secret: secret }) });
  if (!reply.id_token) throw new Error(`${issuer} said ${reply.error_description ?? reply.error ?? "nothing of use"}`);
  return reply;
}

function readProvider({ file, name }: KubeContext["user"]): { document: object; config: Config } {
  const document = readDocument(file);
  const entry = sectionEntries(document, "user", file).find((user) => user.name === name);
  return { document, config: (entry?.fields["auth-provider"] as { config?: Config } | undefined)?.config ?? {} };
}

/** A refresh token may be good only once, so the new one has to reach the file that kubectl reads too. */
function saveTokens(user: KubeContext["user"], reply: Config): void {
  const { document, config } = readProvider(user);
  config["id-token"] = reply.id_token;
  config["refresh-token"] = reply.refresh_token ?? config["refresh-token"];
  const file = realpathSync(user.file);
  const draft = `${file}.${process.pid}.tmp`;
  writeFileSync(draft, dump(document, { lineWidth: -1 }), { mode: statSync(file).mode });
  renameSync(draft, file);
}

/** The `oidc` auth-provider. The file is read again, since another command may have renewed the tokens. */
export async function fetchOidcToken(user: KubeContext["user"], env: NodeJS.ProcessEnv): Promise<Credential> {
  const { config } = readProvider(user);
  let token = config["id-token"];
  if ((tokenExpiry(token) ?? 0) - RENEW_EARLY < Date.now()) {
    try {
      const reply = await refresh(config, env);
      token = reply.id_token;
      saveTokens(user, reply);
    } catch (error) {
      const reason = messageOf(error);
      throw new ConnectionError(
        `the login of "${user.name}" has expired and was not renewed (${reason}); log in again`,
      );
    }
  }
  return { token, renewAt: (tokenExpiry(token) ?? 0) - RENEW_EARLY };
}
