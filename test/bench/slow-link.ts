import { connect, createServer, type Socket } from "node:net";
import { type Login, listen } from "../harness/index.ts";

function relay(from: Socket, to: Socket, delay: number): void {
  from.on("data", (chunk) => setTimeout(() => to.write(chunk), delay));
  from.on("error", () => {});
  from.on("close", () => setTimeout(() => to.destroy(), delay));
}

/** The same API server, a round trip of so many milliseconds away. It delays bytes, so handshakes pay too. */
export async function slowLink(cluster: Login["cluster"], roundTrip: number): Promise<Login["cluster"]> {
  const port = Number(new URL(cluster.server).port);
  const server = createServer({ noDelay: true }, (client) => {
    client.on("error", () => {});
    // TCP's own handshake takes one round trip.
    setTimeout(() => {
      const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
      relay(client, upstream, roundTrip / 2);
      relay(upstream, client, roundTrip / 2);
    }, roundTrip);
  });
  return { ...cluster, server: `https://127.0.0.1:${await listen(server)}` };
}
