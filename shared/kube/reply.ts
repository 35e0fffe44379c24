import type { IncomingMessage } from "node:http";
import { fromJson, isRecord, parseRecord } from "../json.ts";
import { ApiError, GatewayError, type StatusDetails } from "./errors.ts";
import { parseRejection } from "./messages.ts";

// A gateway, a load balancer or a login proxy may answer in the API server's place, with any status and any body.

function isPage(response: IncomingMessage): boolean {
  return response.headers["content-type"]?.includes("text/html") ?? false;
}

/** Whether the status and content type are those of a successful reply from the API server. */
export function isSuccess(response: IncomingMessage): boolean {
  return (response.statusCode ?? 0) < 300 && !isPage(response);
}

function fromGateway(response: IncomingMessage, text: string, details?: StatusDetails): GatewayError {
  const status = response.statusCode ?? 0;
  const excerpt = text.replace(/\s+/g, " ").trim().slice(0, 200);
  const isHtml = isPage(response) || excerpt.startsWith("<");
  // Only an error's body is quoted: a truncated successful reply may hold part of a Secret.
  const quote = status >= 400 && excerpt && !isHtml ? `: ${excerpt}` : "";
  const advice = status < 400 ? "; if that is a login page, log in again" : "";
  const message = `something in front of the API server answered in its place (HTTP ${status}${quote})${advice}`;
  return new GatewayError(message, status, details);
}

/** The error that a reply stands for. Only a `Status` counts as the API server's word. */
export function errorOf(response: IncomingMessage, text: string): ApiError | GatewayError {
  const status = response.statusCode ?? 0;
  const retryAfterSeconds = Number(response.headers["retry-after"]) || undefined;
  const body = parseRecord(text);
  if (body?.kind === "Status") {
    const details = { retryAfterSeconds, ...(body.details as StatusDetails) };
    return new ApiError(String(body.message ?? `HTTP ${status}`), status, String(body.reason ?? ""), details);
  }
  // The API server's own plain answers: to an unknown API group, and when it throttles.
  const isOwn = status === 429 || (status === 404 && parseRejection(text).type === "not-served");
  if (isOwn) return new ApiError(text.trim().slice(0, 200) || `HTTP ${status}`, status, "", { retryAfterSeconds });
  return fromGateway(response, text, { retryAfterSeconds });
}

/** The object in a successful reply. All that is served under /api and /apis has a kind. */
export function objectOf(response: IncomingMessage, text: string, path: string): unknown {
  let body: unknown;
  try {
    body = fromJson(text);
  } catch {
    throw fromGateway(response, text);
  }
  if (isRecord(body) && (body.kind || !path.startsWith("/api"))) return body;
  throw fromGateway(response, text);
}

export function warningsOf(response: IncomingMessage): string[] {
  return (response.headersDistinct.warning ?? []).flatMap(
    (header) => /^299 \S+ "(.*)"/.exec(header)?.[1]?.replace(/\\(.)/g, "$1") ?? [],
  );
}
