import { ConnectionError } from "../errors.ts";
import type { Context, UserSettings } from "./context.ts";
import type { Credential } from "./credential.ts";
import { readCredentialFile, readPem } from "./kubeconfig.ts";

/** The kubelet replaces a pod's token minutes before the old one ends. */
const REREAD_AFTER = 60_000;

const SUCCESSORS = new Map([
  ["gcp", "gke-gcloud-auth-plugin"],
  ["azure", "kubelogin"],
]);

function tokenOf({ token, tokenFile }: UserSettings): string | undefined {
  try {
    return tokenFile ? readCredentialFile("token file", tokenFile).toString().trim() : token;
  } catch (error) {
    if (!token) throw error;
    return token;
  }
}

/** Gets a credential from wherever the user's entry says. What is written out wins over a plugin, as in kubectl. */
export async function obtainCredential(context: Context, env: NodeJS.ProcessEnv): Promise<Credential> {
  const { user } = context;
  const written: Credential = {
    token: tokenOf(user),
    basic: user.username ? `${user.username}:${user.password ?? ""}` : undefined,
    cert: readPem("client certificate", user.certData, user.certFile),
    key: readPem("client key", user.keyData, user.keyFile),
    renewAt: Date.now() + REREAD_AFTER,
  };
  if (written.token || written.basic) return written;
  if (user.exec && !written.cert) return (await import("./exec.ts")).execCredential(context, env);
  if (!user.authProvider) return written;
  const { name } = user.authProvider;
  if (name === "oidc") return { ...written, ...(await (await import("./oidc.ts")).oidcCredential(user, env)) };
  const successor = SUCCESSORS.get(name) ?? "an exec plugin";
  throw new ConnectionError(`kubectl no longer has the auth-provider "${name}": log in through ${successor}`);
}
