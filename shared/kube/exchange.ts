import http, { type IncomingMessage, type RequestOptions } from "node:http";
import https from "node:https";
import { addAbortSignal } from "node:stream";
import { messageOf, UnreachableError } from "./errors.ts";

/** In milliseconds. */
export interface Timeouts {
  /** Replaces the default timeouts. */
  timeout?: number;
  /** An upper limit on each timeout. */
  timeLeft?: number;
}

interface Exchange extends Timeouts, Pick<RequestOptions, "method" | "agent" | "headers" | "signal"> {
  body?: Buffer;
  /** Aborts the request, as `signal` does. */
  cutoff?: AbortSignal;
  /** Used only in error messages. The agent is what connects through it. */
  proxy?: URL;
}

const CONNECT_TIMEOUT = 10_000;
/** The API server gives up on a request after a minute, and says so. */
const ANSWER_TIMEOUT = 65_000;

const CAUSES: [RegExp, string][] = [
  [/ECONNREFUSED/, "the connection was refused; is it running, and is this the right context?"],
  [/ENOTFOUND|EAI_AGAIN/, "its name does not resolve; check the address, and your network or VPN"],
  [/EHOSTUNREACH|ENETUNREACH|ETIMEDOUT/, "there is no route to it; check your network or VPN"],
  [/ECONNRESET|EPIPE/, "the connection was cut"],
  [/ALTNAME_INVALID/, "its certificate is for another name; correct the address, or set tls-server-name"],
  [/^CERT_(HAS_EXPIRED|NOT_YET_VALID)/, "its certificate is out of date, or this machine's clock is wrong"],
  [
    /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|^CERT_(UNTRUSTED|SIGNATURE)/,
    "its certificate is not signed by a CA that you trust; fetch the kubeconfig again, or pass --certificate-authority",
  ],
  [/EPROTO|WRONG_VERSION/, "it does not speak TLS as expected; check the scheme and the port"],
];

function inSeconds(milliseconds: number): string {
  return `${Math.round(milliseconds / 100) / 10} s`;
}

function causeOf(error: unknown): string {
  const { code = "" } = error as NodeJS.ErrnoException;
  return CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? messageOf(error);
}

/** One request. It resolves with the head of any answer, and fails if the connection or that head is long in coming. */
export function exchange(url: URL, details: Exchange): Promise<IncomingMessage> {
  const { body, proxy, timeout, cutoff, timeLeft = Infinity, ...options } = details;
  const secure = url.protocol === "https:";
  return new Promise((resolve, reject) => {
    const request = (secure ? https : http).request(url, options);
    if (cutoff) addAbortSignal(cutoff, request);
    let timer: NodeJS.Timeout | undefined;
    const fail = (cause: unknown): void => {
      clearTimeout(timer);
      const route = proxy ? ` through the proxy ${proxy.host}` : "";
      reject(new UnreachableError(`cannot reach ${url.origin}${route}: ${causeOf(cause)}`, { cause }));
      request.destroy();
    };
    const allow = (usual: number): void => {
      const time = Math.min(usual, timeLeft);
      clearTimeout(timer);
      timer = setTimeout(() => fail(new Error(`no answer in ${inSeconds(time)}; check your network or VPN`)), time);
    };
    const connected = (): void => allow(timeout ?? ANSWER_TIMEOUT);
    allow(timeout ?? CONNECT_TIMEOUT);
    request.on("socket", (socket) => {
      if (request.reusedSocket || !(secure || socket.connecting)) connected();
      else socket.once(secure ? "secureConnect" : "connect", connected);
    });
    request.on("response", (response) => {
      clearTimeout(timer);
      resolve(response);
    });
    request.on("error", fail).end(body);
  });
}

/** The whole body. It fails if the body is cut short, or stalls. */
export async function readText(response: IncomingMessage, timeouts: Timeouts = {}): Promise<string> {
  const timeout = Math.min(timeouts.timeout ?? ANSWER_TIMEOUT, timeouts.timeLeft ?? Infinity);
  const chunks: Buffer[] = [];
  const timer = setTimeout(() => response.destroy(new Error(`nothing came for ${inSeconds(timeout)}`)), timeout);
  try {
    for await (const chunk of response) {
      chunks.push(chunk);
      timer.refresh();
    }
  } catch (cause) {
    throw new UnreachableError(`the server's answer broke off: ${causeOf(cause)}`, { cause });
  } finally {
    clearTimeout(timer);
  }
  return Buffer.concat(chunks).toString();
}
