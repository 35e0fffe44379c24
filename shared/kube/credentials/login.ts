import type { Agent } from "node:http";
import { type Credential, whyRefused } from "./credential.ts";
import { authorization, type Headers } from "./headers.ts";

/** What one request is sent with, and the way to tell how that went. */
export interface Login {
  agent: Agent;
  headers: Headers;
  accepted(): void;
  /** After a 401: whether the next login may be a different one. */
  refused(): boolean;
  whyRefused(): string;
}

/** How long a credential that never worked, or a failure to get one, stands before we ask again. */
const PAUSE = 10_000;

/** Obtains a credential once for all requests, and again when it ends or stops being accepted. */
export function sharedLogin(
  obtain: () => Promise<Credential>,
  agentFor: (credential: Credential) => Promise<Agent>,
  extraHeaders: Headers,
): () => Promise<Login> {
  let current: { login: Promise<Login>; renewAt: number } | undefined;
  let connections: { cert?: string; agent: Agent } | undefined;

  async function logIn(term: { renewAt: number }): Promise<Login> {
    const credential = await obtain();
    const obtainedAt = Date.now();
    let hasWorked = false;
    // A certificate is shown when a connection opens, so a new one needs new connections.
    if (!connections || connections.cert !== credential.cert) {
      connections = { cert: credential.cert, agent: await agentFor(credential) };
    }
    // One that seems to have ended already means that clocks differ: leave it to the server to say.
    if (credential.renewAt && credential.renewAt > obtainedAt) term.renewAt = credential.renewAt;
    return {
      agent: connections.agent,
      headers: { ...extraHeaders, ...authorization(credential) },
      accepted(): void {
        hasWorked = true;
      },
      refused(): boolean {
        if (hasWorked || Date.now() > obtainedAt + PAUSE) term.renewAt = 0;
        return term.renewAt <= Date.now();
      },
      whyRefused: () => whyRefused(credential),
    };
  }

  return (): Promise<Login> => {
    if (!current || current.renewAt <= Date.now()) {
      const term = { renewAt: Infinity };
      const login = logIn(term);
      login.catch(() => (term.renewAt = Date.now() + PAUSE));
      current = Object.assign(term, { login });
    }
    return current.login;
  };
}
