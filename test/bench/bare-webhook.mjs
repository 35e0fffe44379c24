// bare-webhook.mjs PORT [PATCH]: the least that a webhook on Node can do. It reads a review and allows it, unchanged
// or with that one patch, in base64.
import { createServer } from "node:https";

const [port, patch] = process.argv.slice(2);
const answer = patch ? { allowed: true, patchType: "JSONPatch", patch } : { allowed: true };

const server = createServer({ cert: process.env.CERT, key: process.env.KEY, keepAliveTimeout: 120_000 });
server.on("request", (request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const { apiVersion, kind, request: review } = JSON.parse(Buffer.concat(chunks));
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: review.uid, ...answer } }));
  });
});
server.listen(Number(port), "127.0.0.1", () => console.log("listening"));
