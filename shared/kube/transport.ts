import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { toJson } from "../json.ts";
import { VERSION } from "../version.ts";
import type { Connection, Login } from "./connection.ts";
import { ApiError, type GatewayError, hasStatus, retryAfter, UnreachableError } from "./errors.ts";
import { exchange, readText, type Timeouts } from "./exchange.ts";
import { errorOf, isSuccess, objectOf, warningsOf } from "./reply.ts";
import { type Retry, retryOf } from "./retry.ts";
import { noteRanOut, retryUntil, type Timing, timeLeft } from "./timing.ts";

export interface Request {
  method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  contentType?: string;
  accept?: string;
  signal?: AbortSignal;
  /** How long to keep trying a server that is busy or away, in milliseconds. */
  retryFor?: number;
  /** How often to repeat a failure that may well be lasting, such as a failed call of a webhook. */
  briefRetries?: number;
  /** How long one try waits for its answer, in milliseconds. */
  timeout?: number;
  /** Awaited before each try. If it throws, the request ends. */
  beforeTry?: () => void | Promise<void>;
}

export interface TransportOptions {
  /** Gets each `Warning:` header's text. */
  onWarning?: (text: string) => void;
  /** Gets each failure that is about to be tried again. */
  onRetry?: (error: unknown) => void;
  /** Gives the signal that aborts a request which starts now. */
  cutoff?: () => AbortSignal;
  deadline?: number;
}

export interface Transport {
  /** Resolves with the reply's JSON, and the time by the server's clock. */
  send(request: Request): Promise<{ body: unknown; date: number }>;
  /** For bodies that are read as they come: watches and logs. Only a successful reply is returned. */
  stream(request: Request): Promise<IncomingMessage>;
  timing: Timing;
}

const LONG_RETRY = 60_000;
const BRIEF_RETRIES = 4;
/** An API server that has just started refuses everybody until it has read the accounts and roles. */
const WARM_UP = 5000;

type Read<T> = (response: IncomingMessage, timeouts: Timeouts) => T | Promise<T>;

function urlOf(server: URL, { path, query = {} }: Request): URL {
  const url = new URL(server);
  url.pathname = server.pathname.replace(/\/$/, "") + path;
  for (const [key, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(key, String(value));
  return url;
}

function headersOf(request: Request, login: Login, body?: Buffer): Record<string, string | string[] | number> {
  return {
    ...login.headers,
    accept: request.accept ?? "application/json, */*",
    "user-agent": `kubectl-app/${VERSION}`,
    ...(body && { "content-type": request.contentType ?? "application/json", "content-length": body.length }),
  };
}

function codeOf(error: unknown): string | undefined {
  return error instanceof UnreachableError ? (error.cause as NodeJS.ErrnoException | undefined)?.code : undefined;
}

/** Creates that race to be counted by a quota get a 409 about the quota. To its sender, that is a busy server. */
function unlessQuotaConflict(error: ApiError | GatewayError, { path }: Request): ApiError | GatewayError {
  const isQuotas = hasStatus(error, 409) && error.details.kind === "resourcequotas";
  return isQuotas && !path.includes("/resourcequotas") ? new ApiError(error.message, 429) : error;
}

/** Sends requests, and repeats those that fail for a reason that may pass. */
export function createTransport(connection: Connection, options: TransportOptions): Transport {
  const { server, proxy } = connection;
  const timing: Timing = { deadline: options.deadline ?? Infinity, writeLatency: 0 };
  let hasAnswered = false;
  let isDown = false;
  let warmAt = 0;

  async function tryOnce<T>(request: Request, read: Read<T>, cutoff?: AbortSignal, mayRenew = true): Promise<T> {
    const login = await connection.credentials();
    const { method, signal } = request;
    const body = request.body === undefined ? undefined : Buffer.from(toJson(request.body));
    const sentAt = Date.now();
    const timeouts = { timeout: connection.timeout ?? request.timeout, timeLeft: timeLeft(timing, sentAt) };
    const details = { method, agent: login.agent, headers: headersOf(request, login, body), body, proxy };
    const response = await exchange(urlOf(server, request), { ...details, ...timeouts, signal, cutoff });
    if (isDown) warmAt = Date.now() + WARM_UP;
    [hasAnswered, isDown] = [true, false];
    for (const warning of warningsOf(response)) options.onWarning?.(warning);

    if (response.statusCode === 401) {
      response.resume();
      if (Date.now() > login.backoffUntil) login.renewAt = 0;
      if (login.renewAt <= Date.now() && mayRenew) return tryOnce(request, read, cutoff, false);
      throw new ApiError(`${server.origin} refused your login: ${login.whyRefused()}`, 401, "Unauthorized");
    }
    login.backoffUntil = 0;
    if (!isSuccess(response)) throw unlessQuotaConflict(errorOf(response, await readText(response, timeouts)), request);
    if (body) timing.writeLatency = Date.now() - sentAt;
    const result = await read(response, timeouts);
    timing.ranOutAt = undefined;
    return result;
  }

  /** The retry policy, adjusted for a server that has just started or has never answered. */
  function retryNow(error: unknown): Retry {
    if (hasStatus(error, 401, 403) && Date.now() < warmAt) return "long";
    // Until the server has answered once, silence or a refused connection means a wrong address.
    if (!hasAnswered) return codeOf(error) === "ECONNRESET" ? "brief" : "never";
    return retryOf(error);
  }

  async function withRetries<T>(request: Request, read: Read<T>): Promise<T> {
    const cutoff = options.cutoff?.();
    const signals = [request.signal, cutoff].filter((signal) => signal !== undefined);
    const started = Date.now();
    // Whoever passes --request-timeout does not want to wait longer than that.
    const retryFor = request.retryFor ?? connection.timeout ?? LONG_RETRY;
    let briefRetries = request.briefRetries ?? BRIEF_RETRIES;
    let mayHaveSucceeded = false;
    for (let pause = 100; ; pause = Math.min(pause * 2, 1000)) {
      await request.beforeTry?.();
      try {
        return await tryOnce(request, read, cutoff);
      } catch (error) {
        for (const signal of signals) signal.throwIfAborted();
        if (error instanceof ApiError) error.followsLostReply = mayHaveSucceeded;
        mayHaveSucceeded ||= !hasStatus(error, 429);
        isDown ||= codeOf(error) === "ECONNREFUSED";
        const retry = retryNow(error);
        const wait = Math.max(pause, retryAfter(error));
        if (retry === "never" || (retry === "brief" && briefRetries-- === 0)) throw error;
        const nextTry = Date.now() + wait;
        const isLate = nextTry > retryUntil(timing, started);
        if (isLate) noteRanOut(timing, Date.now());
        if (isLate || nextTry > started + retryFor) throw error;
        options.onRetry?.(error);
        await sleep(wait, undefined, { signal: AbortSignal.any(signals) });
      }
    }
  }

  return {
    timing,
    stream: (request) => withRetries(request, (response) => response),
    send: (request) =>
      withRetries(request, async (response, timeouts) => ({
        body: objectOf(response, await readText(response, timeouts), request.path),
        date: Date.parse(response.headers.date ?? "") || Date.now(),
      })),
  };
}
