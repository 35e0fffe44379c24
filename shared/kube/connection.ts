import { Agent } from "node:http";
import { Agent as TlsAgent } from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { ConnectionError } from "./errors.ts";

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

/** How to reach one API server. */
export interface Connection {
  server: URL;
  /** The context's namespace, or "default". */
  namespace: string;
  /** What a request needs now. The agent keeps connections alive. */
  credentials(): Promise<{ agent: Agent; headers: Record<string, string | string[]> }>;
}

export async function connect(flags: ConnectionFlags, env: NodeJS.ProcessEnv): Promise<Connection> {
  const config = new KubeConfig();
  const file = flags.kubeconfig ?? env.KUBECONFIG;
  if (file) config.loadFromFile(file);
  else config.loadFromDefault();
  if (flags.context) config.setCurrentContext(flags.context);
  const server = config.getCurrentCluster()?.server;
  if (!server) throw new ConnectionError("no cluster is configured");
  const options: { headers: Record<string, string>; ca?: Buffer; cert?: Buffer; key?: Buffer } = { headers: {} };
  const secure = !server.startsWith("http:");
  if (secure) await config.applyToHTTPSOptions(options);
  const { ca, cert, key } = options;
  const agent = secure ? new TlsAgent({ keepAlive: true, ca, cert, key }) : new Agent({ keepAlive: true });
  return {
    server: new URL(server),
    namespace: config.getContextObject(config.currentContext)?.namespace ?? "default",
    credentials: async () => ({ agent, headers: options.headers }),
  };
}
