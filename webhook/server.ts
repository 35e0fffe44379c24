import { createServer as createHttpServer, IncomingMessage, ServerResponse, STATUS_CODES } from "node:http";
import { createServer, type Server } from "node:https";
import type { Server as NetServer, Socket } from "node:net";
import express from "express";
import type { Registry } from "prom-client";
import { BadRequest, createBodyReader } from "./admission/body.ts";

interface ServerOptions {
  /** A review's text in, the answer's text out. */
  review: (text: string) => Promise<string>;
  onFailure: (error: unknown) => void;
  isDraining: () => boolean;
}

/** Longer than the API server's 90 s: if we closed an idle connection first, a review could be on its way. */
const KEEP_ALIVE = 120_000;
const SLOW_SENDER = 4000;

function dropClient(error: NodeJS.ErrnoException, socket: Socket): void {
  const timedOut = error.code === "ERR_HTTP_REQUEST_TIMEOUT";
  // The API server dials spare connections and keeps them. One that has said nothing is idle, not slow.
  if (timedOut && socket.bytesRead === 0) return void socket.setTimeout(KEEP_ALIVE);
  const status = timedOut ? 408 : 400;
  if (socket.writable) socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
  socket.destroy();
}

/** The TLS side, which knows nothing of what a review means. It has no certificate until one is set. */
export function createAdmissionServer({ review, onFailure, isDraining }: ServerOptions): Server {
  const readBody = createBodyReader();

  function send(response: ServerResponse, status: number, type: string, body: string): void {
    // This moves the API server's connections to other replicas, with no request caught on a closing one.
    if (isDraining()) response.setHeader("connection", "close");
    if (status === 429) response.setHeader("retry-after", "1");
    response.writeHead(status, { "content-type": type, "content-length": Buffer.byteLength(body) }).end(body);
  }

  const app = express().disable("x-powered-by");
  app.post("/mutate", async (request, response) => {
    try {
      send(response, 200, "application/json", await review(await readBody(request)));
    } catch (error) {
      onFailure(error);
      const { status, message } = error instanceof BadRequest ? error : { status: 500, message: "internal error" };
      send(response, status, "text/plain", `${message}\n`);
    }
  });
  app.all("/mutate", (_, response) => send(response.setHeader("allow", "POST"), 405, "text/plain", "use POST\n"));
  app.use((_, response) => send(response, 404, "text/plain", "reviews go to POST /mutate\n"));

  // express swaps the prototype of each request and response, which more than doubles the cost of a review,
  // unless they are created with the one that it wants.
  class Request extends IncomingMessage {}
  class Response<Incoming extends IncomingMessage> extends ServerResponse<Incoming> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request);
  app.response = Object.setPrototypeOf(Response.prototype, app.response);

  const server = createServer(
    {
      IncomingMessage: Request,
      ServerResponse: Response,
      keepAliveTimeout: KEEP_ALIVE,
      handshakeTimeout: SLOW_SENDER,
      headersTimeout: SLOW_SENDER,
      requestTimeout: SLOW_SENDER,
      connectionsCheckingInterval: 500,
    },
    app,
  );
  return server.on("clientError", (error, socket) => dropClient(error, socket as Socket));
}

const TEXT = { "content-type": "text/plain" };

/** The plain-HTTP side, for the kubelet and Prometheus. */
export function createHealthServer(registry: Registry, whyUnready: () => string | undefined): NetServer {
  const app = express().disable("x-powered-by");
  // Liveness checks nothing: a restart would not fix an unreachable API server or a missing certificate.
  app.get("/healthz", (_, response) => response.writeHead(200, TEXT).end("ok\n"));
  app.get("/readyz", (_, response) => {
    const reason = whyUnready();
    response.writeHead(reason ? 503 : 200, TEXT).end(`${reason ?? "ok"}\n`);
  });
  app.get("/metrics", async (_, response) =>
    response.setHeader("content-type", registry.contentType).end(await registry.metrics()),
  );
  return createHttpServer(app);
}
