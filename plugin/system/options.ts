import type { V1Toleration } from "@kubernetes/client-node";
import * as z from "zod";
import { parseRecord } from "../../shared/json.ts";
import type { KubeObject, Labels } from "../../shared/kube/objects.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { LIFETIME_RULE, parseLifetime } from "../../shared/system/lifetimes.ts";
import { ADMISSION_PORT, METRICS_PORT, TLS_SECRET } from "../../shared/system/names.ts";
import { Failure, InputError } from "../app/errors.ts";

/** The stored options: only those that were given, as typed, so that the rest follow the defaults of later releases. */
const installOptions = z.strictObject({
  replicas: z.number(),
  failurePolicy: z.enum(["Fail", "Ignore"]),
  image: z.string(),
  nodeImage: z.string(),
  imagePullSecret: z.array(z.string()),
  nodeSelector: z.array(z.string()),
  toleration: z.array(z.string()),
  caLifetime: z.string(),
  certLifetime: z.string(),
  tlsSecret: z.string(),
  hostNetwork: z.boolean(),
  port: z.number(),
  metricsPort: z.number(),
  requests: z.array(z.string()),
  limits: z.array(z.string()),
  runAsUser: z.number(),
  policyReaders: z.array(z.string()),
});

export type InstallOptions = Partial<z.infer<typeof installOptions>>;
type Resources = Record<"requests" | "limits", Labels>;

/** No CPU limit: throttling here would slow the start of every pod. */
export const DEFAULT_RESOURCES = { requests: { cpu: "100m", memory: "128Mi" }, limits: { memory: "384Mi" } };
/** Below this a replica does not survive its own start. */
const LEAST_MEMORY_LIMIT = "128Mi";

/** On the Deployment, so that the options roll back with it and come with an install made from manifests. */
const OPTIONS = "kubectl-app.dev/install-options";

/** Formats 1 and 2 hold the same fields. Release 0.1.0 refuses 2, which keeps it from installing its older CRD. */
const FORMAT = 2;

export function optionsAnnotation(options: InstallOptions): Labels {
  return { [OPTIONS]: JSON.stringify({ format: FORMAT, ...options }) };
}

export function earlierOptions(deployment: KubeObject | undefined): InstallOptions {
  const text = deployment?.metadata.annotations?.[OPTIONS];
  if (text === undefined) return {};
  const { format, ...stored } = parseRecord(text) ?? {};
  const { data } = installOptions.partial().safeParse(stored);
  if (data && (format === 1 || format === FORMAT)) return data;
  throw new Failure(
    `this release cannot read the annotation ${OPTIONS}; upgrade the plugin, or give all options again, with --reset-options`,
  );
}

/** A flag that is given replaces its earlier value; an empty one returns to the default. */
export function mergeOptions(earlier: InstallOptions, given: InstallOptions): InstallOptions {
  if (given.image && given.nodeImage) throw new InputError("give --image or --node-image, not both");
  const kept = { ...earlier, ...(given.image && { nodeImage: "" }), ...(given.nodeImage && { image: "" }) };
  const entries = installOptions.keyof().options.map((name) => {
    const isGiven = Array.isArray(given[name]) ? given[name].length > 0 : given[name] !== undefined;
    const value = isGiven ? given[name] : kept[name];
    return [name, Array.isArray(value) ? value.flatMap((item) => item.split(",")).filter(Boolean) : value] as const;
  });
  const options: InstallOptions = Object.fromEntries(
    entries.filter(([, value]) => value !== false && String(value ?? "") !== ""),
  );
  check(options);
  return options;
}

function checkPorts({ port = ADMISSION_PORT, metricsPort = METRICS_PORT }: InstallOptions): void {
  for (const [flag, value] of Object.entries({ "--port": port, "--metrics-port": metricsPort })) {
    if (value < 1024 || value > 65535) throw new InputError(`${flag} takes a port from 1024 to 65535, not ${value}`);
  }
  if (port === metricsPort) throw new InputError(`--port and --metrics-port are both ${port}; they have to differ`);
}

function check(options: InstallOptions): void {
  const { replicas, caLifetime, certLifetime, tlsSecret, runAsUser = 1 } = options;
  checkPorts(options);
  if (runAsUser < 1 || runAsUser >= 2 ** 31) throw new InputError("--run-as-user takes a UID from 1 to 2147483647");
  if (replicas === 0) throw new InputError('--replicas must be at least 1; to switch off, use "webhook pause"');
  if (tlsSecret === TLS_SECRET) throw new InputError(`${TLS_SECRET} is the webhook's own Secret: choose another name`);
  for (const [flag, text] of Object.entries({ "--ca-lifetime": caLifetime, "--cert-lifetime": certLifetime })) {
    if (text && !parseLifetime(text)) throw new InputError(`${flag} takes ${LIFETIME_RULE}, not "${text}"`);
  }
}

function parseAmounts(flag: string, texts: string[] = []): Record<string, string> {
  return Object.fromEntries(
    texts.map((text) => {
      const [, name, amount = ""] = /^(cpu|memory|ephemeral-storage)=(.+)$/.exec(text) ?? [];
      if (name && parseQuantity(amount) > 0) return [name, amount];
      throw new InputError(
        `${flag} takes cpu, memory or ephemeral-storage with an amount, as in memory=256Mi, not "${text}"`,
      );
    }),
  );
}

/** As `kubectl set resources` spells them, over the defaults. */
export function webhookResourcesOf(options: InstallOptions): Resources {
  const requests: Labels = { ...DEFAULT_RESOURCES.requests, ...parseAmounts("--requests", options.requests) };
  const limits: Labels = { ...DEFAULT_RESOURCES.limits, ...parseAmounts("--limits", options.limits) };
  if (parseQuantity(limits.memory) < parseQuantity(LEAST_MEMORY_LIMIT)) {
    throw new InputError(`--limits memory=${limits.memory} is too little: a replica needs ${LEAST_MEMORY_LIMIT}`);
  }
  for (const [name, limit] of Object.entries(limits)) {
    if (parseQuantity(requests[name]) > parseQuantity(limit)) {
      throw new InputError(
        `the ${name} request ${requests[name]} is above the limit ${limit}; see --requests and --limits`,
      );
    }
  }
  return { requests, limits };
}

export function parseNodeSelector(text: string): [string, string] {
  const [, key, value = ""] = /^([\w./-]+)=([\w.-]*)$/.exec(text) ?? [];
  if (!key) throw new InputError(`--node-selector takes KEY=VALUE, not "${text}"`);
  return [key, value];
}

/** As `kubectl taint` spells a taint; "*" is every key. */
export function parseToleration(text: string): V1Toleration {
  const [, key, value, effect] =
    /^(\*(?!=)|[\w./-]+)(?:=([\w.-]*))?(?::(NoSchedule|PreferNoSchedule|NoExecute))?$/.exec(text) ?? [];
  if (!key) {
    throw new InputError(`--toleration takes KEY[=VALUE][:NoSchedule|PreferNoSchedule|NoExecute], not "${text}"`);
  }
  return {
    ...(key !== "*" && { key }),
    ...(value === undefined ? { operator: "Exists" } : { operator: "Equal", value }),
    ...(effect && { effect }),
  };
}
