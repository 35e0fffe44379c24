import { parseArgs } from "node:util";
import { parseDuration } from "../shared/duration.ts";
import { bareHost } from "../shared/host.ts";
import {
  DEFAULT_CA_LIFETIME,
  DEFAULT_CERT_LIFETIME,
  LIFETIME_RULE,
  parseLifetime,
} from "../shared/system/lifetimes.ts";
import { ADMISSION_PORT, METRICS_PORT, SERVICE_HOST } from "../shared/system/names.ts";
import type { RotationSettings } from "./certs/step.ts";

export const USAGE = `Gives new pods their defaults. In a cluster, "kubectl app webhook install" runs it.

Usage: kubectl-app-webhook [flags]

  --url URL             Run outside the cluster, and have the API server call this https address
  --kubeconfig FILE     With --url: the kubeconfig to use
  --context NAME        With --url: the context to use
  --port N              Where to serve POST /mutate (the port of --url, else ${ADMISSION_PORT})
  --metrics-port N      Where to serve /healthz, /readyz and /metrics (${METRICS_PORT})
  --ca-lifetime D       How long each CA lasts (${DEFAULT_CA_LIFETIME})
  --cert-lifetime D     How long each serving certificate lasts (${DEFAULT_CERT_LIFETIME})
  --tls-secret NAME     Serve a TLS Secret that someone else keeps
  --drain D             How long to serve on after SIGTERM (5s)
  --log-level LEVEL     error, warn, info or debug, which has a line for each review (info)
  --version, --help
`;

export interface Options extends RotationSettings {
  url?: string;
  kubeconfig?: string;
  context?: string;
  /** Every interface, unless the URL names this machine's loopback. */
  address?: string;
  port: number;
  metricsPort: number;
  tlsSecret?: string;
  drain: number;
  logLevel: string;
}

const TEXT = { type: "string" } as const;
const FLAGS = {
  url: TEXT,
  kubeconfig: TEXT,
  context: TEXT,
  port: TEXT,
  "metrics-port": TEXT,
  "ca-lifetime": TEXT,
  "cert-lifetime": TEXT,
  "tls-secret": TEXT,
  drain: TEXT,
  "log-level": TEXT,
  version: { type: "boolean" },
  help: { type: "boolean", short: "h" },
} as const;

function parsePort(text: string): number | undefined {
  return /^\d+$/.test(text) && Number(text) < 65536 ? Number(text) : undefined;
}

function parseUrl(text: string): URL | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "https:" || url.search || url.hash || url.username) return undefined;
  if (url.pathname === "/") url.pathname = "/mutate";
  return url;
}

function parseLevel(text: string): string | undefined {
  return ["error", "warn", "info", "debug"].find((level) => level === text);
}

/** Throws on a command line that is wrong. */
export function parseOptions(args: string[]): Options | "help" | "version" {
  const { values } = parseArgs({ args, options: FLAGS });
  if (values.help) return "help";
  if (values.version) return "version";

  function value<T>(
    flag: keyof typeof FLAGS,
    fallback: string,
    parse: (text: string) => T | undefined,
    rule: string,
  ): T {
    const text = String(values[flag] ?? fallback);
    const parsed = parse(text);
    if (parsed === undefined) throw new Error(`--${flag} takes ${rule}, not "${text}"`);
    return parsed;
  }

  // Without this, a start by mistake would act on whatever cluster the kubeconfig names.
  if (values.url === undefined && !process.env.KUBERNETES_SERVICE_HOST)
    throw new Error("outside a cluster, give --url");
  const url = values.url === undefined ? undefined : value("url", "", parseUrl, "an address like https://HOST:PORT");
  const host = url ? bareHost(url) : SERVICE_HOST;
  return {
    url: url?.href,
    kubeconfig: values.kubeconfig,
    context: values.context,
    host,
    address: /^(127\.[\d.]+|::1|localhost)$/.test(host) ? host : undefined,
    port: value("port", url?.port || String(ADMISSION_PORT), parsePort, "a port number"),
    metricsPort: value("metrics-port", String(METRICS_PORT), parsePort, "a port number"),
    caLifetime: value("ca-lifetime", DEFAULT_CA_LIFETIME, parseLifetime, LIFETIME_RULE),
    certLifetime: value("cert-lifetime", DEFAULT_CERT_LIFETIME, parseLifetime, LIFETIME_RULE),
    tlsSecret: values["tls-secret"],
    drain: value("drain", "5s", parseDuration, "a duration such as 5s"),
    logLevel: value("log-level", "info", parseLevel, "error, warn, info or debug"),
  };
}
