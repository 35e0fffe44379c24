import { realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dump } from "js-yaml";
import { ConnectionError, messageOf } from "../errors.ts";
import { exchange, readText } from "../exchange.ts";
import { createAgent } from "./agent.ts";
import type { UserSettings } from "./context.ts";
import { type Credential, tokenExpiry } from "./credential.ts";
import { entriesOf, readDocument, readPem } from "./kubeconfig.ts";
import { proxyFor } from "./proxy.ts";

type Config = Record<string, string | undefined>;

const MARGIN = 10_000;

/** Trades the refresh token for new tokens, and resolves with the provider's answer. */
async function refresh(config: Config, env: NodeJS.ProcessEnv): Promise<Config> {
  const { "idp-issuer-url": issuer, "client-id": id = "", "client-secret": secret = "" } = config;
  if (!issuer || !config["refresh-token"]) throw new Error("there is no refresh token or no issuer");
  const ca = readPem("issuer's CA", config["idp-certificate-authority-data"], config["idp-certificate-authority"]);

  async function ask(url: URL, form?: Record<string, string>, authorization?: string): Promise<Config> {
    const agent = await createAgent(url, { ca }, proxyFor(url, env));
    const headers = { "content-type": "application/x-www-form-urlencoded", ...(authorization && { authorization }) };
    const post = form && { method: "POST", headers, body: Buffer.from(new URLSearchParams(form).toString()) };
    try {
      const response = await exchange(url, { agent, ...post });
      const text = await readText(response);
      return text.trimStart().startsWith("{") ? JSON.parse(text) : { error: `HTTP ${response.statusCode}` };
    } finally {
      agent.destroy();
    }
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

function stored({ file, name }: UserSettings): { document: object; config: Config } {
  const document = readDocument(file);
  const entry = entriesOf(document, "user", file).find((user) => user.name === name);
  return { document, config: (entry?.fields["auth-provider"] as { config?: Config } | undefined)?.config ?? {} };
}

/** A refresh token may be good only once, so its successor has to reach the file that kubectl reads too. */
function save(user: UserSettings, tokens: Config): void {
  const { document, config } = stored(user);
  Object.assign(config, tokens);
  const file = realpathSync(user.file);
  const draft = `${file}.${process.pid}.tmp`;
  writeFileSync(draft, dump(document, { lineWidth: -1 }), { mode: statSync(file).mode });
  renameSync(draft, file);
}

/** The `oidc` auth-provider. The file is read anew, since another command may have refreshed the tokens. */
export async function oidcCredential(user: UserSettings, env: NodeJS.ProcessEnv): Promise<Credential> {
  const { config } = stored(user);
  let token = config["id-token"];
  if ((tokenExpiry(token) ?? 0) - MARGIN < Date.now()) {
    try {
      const reply = await refresh(config, env);
      token = reply.id_token;
      save(user, { "id-token": token, "refresh-token": reply.refresh_token ?? config["refresh-token"] });
    } catch (error) {
      const reason = messageOf(error);
      throw new ConnectionError(
        `the login of "${user.name}" has expired and was not renewed (${reason}); log in again`,
      );
    }
  }
  return { token, renewAt: (tokenExpiry(token) ?? 0) - MARGIN };
}
