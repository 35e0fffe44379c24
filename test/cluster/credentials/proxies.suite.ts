import { describe, expect, test } from "vitest";
import { admin, failure, port, using, whoami } from "./logins.ts";
import { httpProxy, socksProxy } from "./tunnels.ts";

describe.concurrent("proxies", () => {
  // Only the proxy can make sense of this name.
  const remote = { server: "https://api.invalid:6443", "tls-server-name": "kubernetes" };

  test("HTTPS_PROXY is used, with its password", async () => {
    const proxy = await httpProxy(port);
    const env = {
      ...using(admin, remote),
      HTTPS_PROXY: `http://me:p%40ss@${proxy.address}`,
      NO_PROXY: "other.invalid",
    };
    expect(await whoami(env)).toBe("admin");
    expect(proxy.asked).toEqual(proxy.asked.map(() => ({ target: "api.invalid:6443", login: "me:p@ss" })));
  });

  test("proxy-url wins over the environment, and may be SOCKS", async () => {
    const [unused, socks] = [await httpProxy(port), await socksProxy(port)];
    const env = {
      ...using(admin, { ...remote, "proxy-url": `socks5://${socks.address}` }),
      https_proxy: unused.address,
    };
    expect(await whoami(env)).toBe("admin");
    expect([unused.asked, new Set(socks.asked)]).toEqual([[], new Set(["api.invalid"])]);
  });

  test.each(["http", "socks5"])("the server's certificate is still checked through %s", async (scheme) => {
    const proxy = await (scheme === "http" ? httpProxy : socksProxy)(port);
    const env = using(admin, { server: remote.server, "proxy-url": `${scheme}://${proxy.address}` });
    expect(await failure(env)).toContain(`through the proxy ${proxy.address}: its certificate is for another name`);
  });

  test("a server on loopback is reached directly", async () => {
    const proxy = await httpProxy(port);
    expect(await whoami({ ...using(admin), HTTPS_PROXY: proxy.address })).toBe("admin");
    expect(proxy.asked).toEqual([]);
  });
});
