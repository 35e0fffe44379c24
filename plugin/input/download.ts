import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { createAgent, proxyFor } from "../../shared/kube/agent.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { pollUntil } from "../../shared/poll.ts";
import { VERSION } from "../../shared/version.ts";
import { InputError } from "../app/errors.ts";
import { withoutCredentials } from "./credentials.ts";
import { readBytes } from "./limits.ts";

const ATTEMPTS = 3;
const MAX_REDIRECTS = 10;
const TIMEOUT = 60_000;

/** A user and password in the URL go to that URL alone, never to one that it redirects to. */
async function get(url: URL, env: NodeJS.ProcessEnv, signal: AbortSignal, redirects = 0): Promise<IncomingMessage> {
  const agent = createAgent(url, {}, proxyFor(url, env));
  const options = { agent, signal, headers: { "user-agent": `kubectl-app/${VERSION}` } };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    (url.protocol === "https:" ? https : http).get(url, options, resolve).on("error", reject);
  });
  const { statusCode = 0, headers } = response;
  if (statusCode < 300 || statusCode >= 400 || !headers.location || redirects === MAX_REDIRECTS) return response;
  response.destroy();
  return get(new URL(headers.location, url), env, signal, redirects + 1);
}

/** Fetches as kubectl does: through the environment's proxy, following redirects, and again if the server fails. */
export async function download(address: string, env: NodeJS.ProcessEnv): Promise<{ file: string; bytes: Buffer }> {
  if (!URL.canParse(address)) throw new InputError("-f starts like a URL, and is not a valid one");
  const url = new URL(address);
  const file = withoutCredentials(address).replace(/[?#].*/s, "");
  const signal = AbortSignal.timeout(TIMEOUT);
  let attempts = 0;
  async function attempt(): Promise<Buffer | undefined> {
    let reason: string;
    let status = 500;
    try {
      const response = await get(url, env, signal);
      if (response.statusCode === 200) return await readBytes(response, file);
      response.destroy();
      status = response.statusCode ?? status;
      reason = `the server answered ${status}`;
    } catch (error) {
      if (error instanceof InputError) throw error;
      reason = signal.aborted ? "it took more than a minute" : messageOf(error);
    }
    if (status < 500 || ++attempts === ATTEMPTS || signal.aborted)
      throw new InputError(`${file} cannot be read: ${reason}`);
    return undefined;
  }
  return { file, bytes: await pollUntil(attempt, { every: (tries) => 250 * tries }) };
}
