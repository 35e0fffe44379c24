import { spawn } from "node:child_process";
import { once } from "node:events";
import { basename, dirname, resolve } from "node:path";
import { isatty } from "node:tty";
import { bufferFromFileOrString } from "@kubernetes/client-node";
import { parseRecord } from "../../json.ts";
import { ConnectionError, messageOf } from "../errors.ts";
import type { KubeContext } from "./context.ts";
import type { Credential } from "./login.ts";

interface ExecConfig {
  apiVersion?: string;
  command?: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  installHint?: string;
  interactiveMode?: "Never" | "IfAvailable" | "Always";
  provideClusterInfo?: boolean;
}

interface ExecCredential {
  apiVersion?: string;
  status?: { token?: string; clientCertificateData?: string; clientKeyData?: string; expirationTimestamp?: string };
}

const GROUP = "client.authentication.k8s.io";

function clusterInfo(cluster: KubeContext["cluster"]): object {
  return {
    server: cluster.server,
    "tls-server-name": cluster.tlsServerName,
    "insecure-skip-tls-verify": cluster.skipTLSVerify || undefined,
    "certificate-authority-data": bufferFromFileOrString(cluster.caFile, cluster.caData)?.toString("base64"),
    "proxy-url": cluster.proxyUrl,
    config: cluster.extensions?.find(({ name }) => name === `${GROUP}/exec`)?.extension ?? null,
  };
}

/**
 * Runs a credential plugin, as EKS, GKE, AKS and kubelogin configure one. Unlike kubectl, the client library gives a
 * plugin no KUBERNETES_EXEC_INFO and no terminal to prompt on, and does not find one beside its kubeconfig.
 */
export async function runLoginPlugin({ cluster, user }: KubeContext, env: NodeJS.ProcessEnv): Promise<Credential> {
  const { apiVersion, command = "", args, interactiveMode, ...exec }: ExecConfig = user.exec;
  const failure = (what: string): Error => new ConnectionError(`the login plugin "${command}" ${what}`);
  if (!command) throw new ConnectionError(`${user.file}: "exec" of user "${user.name}" has no command`);
  if (apiVersion !== `${GROUP}/v1` && apiVersion !== `${GROUP}/v1beta1`) {
    throw failure(`needs apiVersion ${GROUP}/v1 or v1beta1 in ${user.file}; write it again with its provider's tool`);
  }
  const interactive = interactiveMode !== "Never" && isatty(0);
  if (interactiveMode === "Always" && !interactive) throw failure("has to prompt, and stdin is not a terminal");

  const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(cluster) : undefined };
  const child = spawn(basename(command) === command ? command : resolve(dirname(user.file), command), args ?? [], {
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
    env: {
      ...env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: "ExecCredential", apiVersion, spec }),
    },
  });
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
  const [code, signal] = await once(child, "close").catch((error) => {
    if (error.code !== "ENOENT") throw failure(`cannot be run: ${messageOf(error)}`);
    throw failure(`is not installed${exec.installHint ? `: ${exec.installHint.trim()}` : ", or not on PATH"}`);
  });
  if (code !== 0) throw failure(`failed with ${signal ?? `exit code ${code}`}; log in again with its provider's tool`);

  const reply: ExecCredential = parseRecord(output) ?? {};
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp = "" } = reply.status ?? {};
  if (!token && !cert) throw failure("printed no ExecCredential with a token or a certificate");
  if (reply.apiVersion !== apiVersion) throw failure(`answered in ${reply.apiVersion}, not in ${apiVersion}`);
  return { token, cert, key, renewAt: Date.parse(expirationTimestamp) || undefined };
}
