import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { listen } from "../../harness/index.ts";

// Both proxies lead to one loopback port, whatever host they are asked for, and note what they were asked.

const join = (client, port) => pipeline(client, connect(port, "127.0.0.1"), client, () => {});

export async function httpProxy(port) {
  const asked = [];
  const server = createHttpServer().on("connect", (request, client) => {
    asked.push({ target: request.url, login: atob(request.headers["proxy-authorization"]?.slice(6) ?? "") });
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    join(client, port);
  });
  return { asked, address: `127.0.0.1:${await listen(server)}` };
}

export async function socksProxy(port) {
  const asked = [];
  const server = createServer((client) => {
    client.once("data", () => {
      client.write(Buffer.from([5, 0]));
      client.once("data", (request) => {
        asked.push(request.subarray(5, -2).toString());
        client.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        join(client, port);
      });
    });
  });
  return { asked, address: `127.0.0.1:${await listen(server)}` };
}
