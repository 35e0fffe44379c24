import { ownerOf } from "../../../plugin/inventory/owner.ts";
import { readState } from "../../../plugin/inventory/state-secret.ts";
import type { Verdict } from "../../harness/proxy.ts";

const status = (code: number, message: string, details?: object) => ({
  status: code,
  body: JSON.stringify({ kind: "Status", code, message, details }),
});
const html = { "content-type": "text/html" };

/** What gateways, webhooks, quotas and networks do to a request. */
export const FAULTS = {
  "a bare 500": { status: 500, body: "Internal Server Error", headers: { "content-type": "text/plain" } },
  "a 500 with no known cause": status(500, "Internal Server Error"),
  "a failed webhook call": status(500, 'Internal error occurred: failed calling webhook "a.example.com": EOF'),
  "a 502 with text labelled as JSON": { status: 502, body: "upstream connect error" },
  "a 504 after the server has acted": { status: 504, body: "<h1>Gateway Timeout</h1>", headers: html, late: true },
  "a 404 with JSON that is no Status": { status: 404, body: '{"message": "no route"}' },
  "a 200 with JSON that is no object of ours": { status: 200, body: '{"login": "required"}' },
  "a login page with 200": { status: 200, body: "<html>Sign in</html>", headers: html },
  "a redirect to a login page": { status: 302, body: "", headers: { location: "/login" } },
  "a 429 with Retry-After": { ...status(429, "too many requests"), headers: { "retry-after": "1" } },
  "a quota's 409": status(409, 'Operation cannot be fulfilled on resourcequotas "q"', { kind: "resourcequotas" }),
  "a dropped connection": "drop",
  "a lost reply": "drop-reply",
  "a cut reply": "cut-reply",
} satisfies Record<string, Verdict>;

/** For `intercept`: the request is never answered. */
export const SILENCE = new Promise<never>(() => {});

export async function stateOf({ client, name }) {
  return (await readState(client, ownerOf({ name: "shop", namespace: name })))?.state;
}
