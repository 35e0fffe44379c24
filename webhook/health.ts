import { createServer, type Server } from "node:http";
import express from "express";
import type { Registry } from "prom-client";

const TEXT = { "content-type": "text/plain" };

/** The plain-HTTP side, for the kubelet and Prometheus. */
export function createHealthServer(registry: Registry, whyUnready: () => string | undefined): Server {
  const app = express().disable("x-powered-by");
  // Alive is not ready: a restart mends neither an absent API server nor a missing certificate, and loses the caches.
  app.get("/healthz", (_, response) => response.writeHead(200, TEXT).end("ok\n"));
  app.get("/readyz", (_, response) => {
    const reason = whyUnready();
    response.writeHead(reason ? 503 : 200, TEXT).end(`${reason ?? "ok"}\n`);
  });
  app.get("/metrics", async (_, response) =>
    response.setHeader("content-type", registry.contentType).end(await registry.metrics()),
  );
  return createServer(app);
}
