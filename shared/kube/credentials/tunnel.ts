import type { Agent } from "node:http";
import type { AgentOptions } from "node:https";
import { HttpProxyAgent, HttpsProxyAgent } from "hpagent";
import { SocksProxyAgent } from "socks-proxy-agent";

/** An agent whose connections go through the proxy. TLS is still from us to the server. */
export function tunnelAgent(proxy: URL, secure: boolean, options: AgentOptions): Agent {
  // The "h" leaves names to the proxy to resolve, as kubectl does.
  if (proxy.protocol.startsWith("socks"))
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, "socks5h:"), options);
  return secure ? new HttpsProxyAgent({ ...options, proxy }) : new HttpProxyAgent({ ...options, proxy });
}
