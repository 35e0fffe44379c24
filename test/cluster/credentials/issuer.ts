import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { listen } from "../../harness/index.ts";

/** An OpenID provider whose refresh tokens are good once: "refresh-1" buys `idToken` and "refresh-2". */
export async function startIssuer({ certificate, key }, idToken) {
  const issuer = { url: "", refreshes: 0 };
  const server = createServer({ cert: certificate, key }, async (request, response) => {
    const reply = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (request.method === "GET") return reply(200, { token_endpoint: `${issuer.url}/token` });
    const form = new URLSearchParams(await text(request));
    if (form.get("client_id") !== "cli" || form.get("client_secret") !== "s3") {
      return reply(401, { error: "invalid_client" });
    }
    if (form.get("refresh_token") !== `refresh-${issuer.refreshes + 1}`) return reply(400, { error: "invalid_grant" });
    issuer.refreshes += 1;
    reply(200, { access_token: "unused", id_token: idToken, refresh_token: `refresh-${issuer.refreshes + 1}` });
  });
  issuer.url = `https://127.0.0.1:${await listen(server)}`;
  return issuer;
}
