import { Agent } from "node:http";
import { type AgentOptions, Agent as TlsAgent } from "node:https";
import { isIP } from "node:net";
import { checkServerIdentity, createSecureContext } from "node:tls";
import { ConnectionError, messageOf } from "../errors.ts";

interface Tls {
  ca?: string;
  cert?: string;
  key?: string;
  insecure?: boolean;
  /** The name to expect in the server's certificate, in place of its address. */
  serverName?: string;
}

function tlsOptions({ ca, cert, key, insecure, serverName }: Tls): AgentOptions {
  if (ca !== undefined && !ca.includes("-----BEGIN CERTIFICATE-----")) {
    throw new ConnectionError("the certificate authority is not a PEM certificate");
  }
  if (cert && !key) throw new ConnectionError("the client certificate comes without its key");
  try {
    return {
      // Made once, not for each connection. Like Go, trust a CA that is itself an intermediate.
      secureContext: createSecureContext({ ca, cert, key, allowPartialTrustChain: true }),
      rejectUnauthorized: !insecure,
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

/** Keeps connections to `server` alive. */
export async function createAgent(server: URL, tls: Tls, proxy?: URL): Promise<Agent> {
  const secure = server.protocol === "https:";
  const options = { keepAlive: true, ...(secure && tlsOptions(tls)) };
  if (proxy) return (await import("./tunnel.ts")).tunnelAgent(proxy, secure, options);
  return secure ? new TlsAgent(options) : new Agent(options);
}
