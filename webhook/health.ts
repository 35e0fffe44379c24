import { createServer, type Server } from "node:http";
import express from "express";
import type { Registry } from "prom-client";

/** The plain-HTTP side, for the kubelet and Prometheus. */
export function createHealthServer(registry: Registry, whyUnready: () => string | undefined): Server {
  const app = express().disable("x-powered-by");
  // Alive is not ready: a restart mends neither an absent API server nor a missing certificate, and loses the caches.
  app.get("/healthz", (_, response) => response.type("text").end("ok\n"));
  app.get("/readyz", (_, response) => {
    const reason = whyUnready();
    response
      .status(reason ? 503 : 200)
      .type("text")
      .end(`${reason ?? "ok"}\n`);
  });
  app.get("/metrics", async (_, response) => response.type(registry.contentType).end(await registry.metrics()));
  return createServer(app);
}
