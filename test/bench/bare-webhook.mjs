// bare-webhook.mjs PORT: the least that a webhook on Node can do. It reads a review and allows it, unchanged.
import { createServer } from "node:https";

const server = createServer({ cert: process.env.CERT, key: process.env.KEY, keepAliveTimeout: 120_000 });
server.on("request", (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const { apiVersion, kind, request: review } = JSON.parse(Buffer.concat(chunks));
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, allowed: true } }));
  });
});
server.listen(Number(process.argv[2]), "127.0.0.1", () => console.log("listening"));
