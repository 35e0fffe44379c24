import type { IncomingMessage } from "node:http";
import http from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { fromJson, isRecord, toJson } from "../json.ts";
import { VERSION } from "../version.ts";
import type { Connection } from "./connection.ts";
import { ApiError, ConnectionError, messageOf, type StatusDetails } from "./errors.ts";

export type Query = Record<string, string | number | boolean | undefined>;

export interface Request {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Query;
  body?: unknown;
  contentType?: string;
  accept?: string;
  signal?: AbortSignal;
  /** How long to keep trying a server that is busy or away, in milliseconds. */
  patience?: number;
}

export interface TransportOptions {
  /** Gets each `Warning:` header's text. */
  onWarning?: (text: string) => void;
  patience?: number;
}

/** Resolves with a 2xx response whose body is still to be read; anything else is thrown. */
export type Send = (request: Request) => Promise<IncomingMessage>;

const BUSY = new Set([429, 502, 503, 504]);

export async function readText(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  for await (const chunk of response) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

function urlOf(server: URL, { path, query = {} }: Request): URL {
  const url = new URL(server);
  url.pathname = server.pathname.replace(/\/$/, "") + path;
  for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
  return url;
}

async function sendOnce(connection: Connection, request: Request): Promise<IncomingMessage> {
  const { agent, headers: login } = await connection.credentials();
  const body = request.body === undefined ? undefined : Buffer.from(toJson(request.body));
  const headers = {
    ...login,
    accept: request.accept ?? "application/json, */*",
    "user-agent": `kubectl-app/${VERSION}`,
    ...(body && { "content-type": request.contentType ?? "application/json", "content-length": body.length }),
  };
  const { server } = connection;
  return new Promise((resolve, reject) => {
    (server.protocol === "http:" ? http : https)
      .request(urlOf(server, request), { method: request.method, agent, headers, signal: request.signal }, resolve)
      .on("error", (cause) =>
        reject(new ConnectionError(`cannot reach ${server.origin}: ${messageOf(cause)}`, { cause })),
      )
      .end(body);
  });
}

async function refusal(response: IncomingMessage): Promise<ApiError> {
  const status = response.statusCode ?? 0;
  const text = await readText(response).catch(() => "");
  const body = response.headers["content-type"]?.includes("json") && text ? fromJson(text) : undefined;
  if (!isRecord(body)) return new ApiError(text.trim().slice(0, 500) || `HTTP ${status}`, status);
  return new ApiError(String(body.message), status, String(body.reason ?? ""), body.details as StatusDetails);
}

function warningsOf(response: IncomingMessage): string[] {
  return (response.headersDistinct.warning ?? []).flatMap(
    (header) => /^299 \S+ "(.*)"/.exec(header)?.[1]?.replace(/\\(.)/g, "$1") ?? [],
  );
}

/** Sends requests, and rides out a server that is throttling or restarting. A 500 is final: it answers a bad apply. */
export function createTransport(connection: Connection, options: TransportOptions): Send {
  // Until the server has answered once, silence means a wrong address, which waiting does not mend.
  let reached = false;
  return async (request): Promise<IncomingMessage> => {
    const deadline = Date.now() + (request.patience ?? options.patience ?? 60_000);
    for (let pause = 100; ; pause = Math.min(pause * 2, 1000)) {
      let failure: unknown;
      let retryAfter = 0;
      try {
        const response = await sendOnce(connection, request);
        reached = true;
        for (const warning of warningsOf(response)) options.onWarning?.(warning);
        if ((response.statusCode ?? 0) < 300) return response;
        retryAfter = Number(response.headers["retry-after"] ?? 0) * 1000;
        failure = await refusal(response);
      } catch (error) {
        failure = error;
      }
      request.signal?.throwIfAborted();
      const passing =
        failure instanceof ApiError ? BUSY.has(failure.status) : failure instanceof ConnectionError && reached;
      const wait = Math.max(pause, retryAfter || 0);
      if (!passing || Date.now() + wait > deadline) throw failure;
      await sleep(wait, undefined, { signal: request.signal });
    }
  };
}
