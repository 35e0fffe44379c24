import { setTimeout as sleep } from "node:timers/promises";
import { type Client, within } from "../../shared/kube/client.ts";
import { hasStatus, messageOf } from "../../shared/kube/errors.ts";
import { startInformer } from "../../shared/kube/informer.ts";
import { MUTATING_WEBHOOKS, pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { type Certificate, isTrusted, toPem } from "../../shared/pki/read.ts";
import { type Configuration, caBundleOf } from "../../shared/system/configuration.ts";
import {
  CONFIGURATION_PATH,
  SYSTEM_NAME,
  SYSTEM_NAMESPACE,
  secretPath,
  TLS_SECRET,
} from "../../shared/system/names.ts";
import {
  hasLaterFormat,
  type Material,
  readMaterial,
  requestedRotation,
  type Secret,
  toSecret,
} from "../../shared/system/tls-secret.ts";
import type { Reporter } from "../reporter.ts";
import { nextOwnStep } from "./own.ts";
import { createSpareKeys, type FreshKeys, type Reissue, reissue } from "./reissue.ts";
import type { RotationSettings, RotationStep } from "./step.ts";
import { nextSuppliedStep } from "./supplied.ts";

interface RotatorOptions extends RotationSettings {
  /** The name of a Secret that someone else manages. */
  tlsSecret?: string;
  signal: AbortSignal;
  reporter: Reporter;
  isDraining: () => boolean;
  onServe: (material: Material) => void;
}

/** What the rotator last read. It is kept while the API server is unreachable. */
export interface CertificateStatus {
  served?: Material;
  configuration?: Configuration;
}

type Write = Reissue | Extract<RotationStep, { material: Material }>;

const REQUEST_TIMEOUT = 5000;
const POLL = 60_000;
const LONGEST_PAUSE = 2000;
const SECRETS_PATH = pathOf(SECRETS, SYSTEM_NAMESPACE);

const EVENTS: Record<Write["action"], [reason: string, message: string]> = {
  create: ["CACreated", "made a CA and a serving certificate"],
  turnOver: ["CARotated", "made a new CA, cross-signed by the old one"],
  renew: ["CertificateRenewed", "renewed the serving certificate"],
  restore: ["SecretRestored", `restored the Secret ${TLS_SECRET}, which was missing or corrupt`],
  inherit: ["CAInherited", "keeping a supplied CA in the bundle while its replicas are replaced"],
  prune: ["CARetired", "dropped an earlier CA from the bundle"],
};

/** Why the API server would not accept what is served. Without a configuration there is no bundle to check. */
export function whyUntrusted({ served, configuration }: CertificateStatus, now: number): string | undefined {
  if (!served) return "there is no certificate yet";
  const bundle = configuration ? caBundleOf(configuration) : served.chain;
  return isTrusted(served.chain, bundle, now) ? undefined : "the caBundle does not trust the certificate";
}

/**
 * Whether the webhooks' `caBundle`s differ. The steps read only the first, and a webhook that an upgrade adds has none
 * yet.
 */
function hasUnevenBundles({ webhooks = [] }: Configuration): boolean {
  return new Set(webhooks.map(({ clientConfig }) => clientConfig.caBundle)).size > 1;
}

/** Carries out next steps until `signal` ends it. Watches only wake it: each step starts from a fresh read. */
export function startRotator(client: Client, certificates: CertificateStatus, options: RotatorOptions): void {
  const { tlsSecret, signal, reporter, onServe } = options;
  const secretName = tlsSecret ?? TLS_SECRET;
  let changed = new AbortController();
  const wake = (): void => changed.abort();
  const spareKeys = createSpareKeys(wake);
  let trusted: { chain: string; since: number } | undefined;

  async function store({ action }: Write, material: Material, secret: Secret | undefined): Promise<void> {
    const next = toSecret(material, secret, action === "create" || action === "turnOver");
    // Of replicas that try at once, the API server lets one win; the others read its result.
    if (secret) await client.replace(secretPath(secretName), next, within(REQUEST_TIMEOUT));
    else await client.create(SECRETS_PATH, next, within(REQUEST_TIMEOUT));
    reporter.event(...EVENTS[action]);
  }

  async function issue(step: Reissue, keys: FreshKeys, secret: Secret | undefined): Promise<void> {
    const material = await reissue(step, readMaterial(secret), options, Date.now(), keys);
    const spend = (): void => spareKeys.spend(step.action === "renew" ? ["leaf"] : ["authority", "leaf"]);
    await store(step, material, secret).then(spend, (error) => {
      // Discard the keys, since the write may have gone through. Only a 409 shows that it did not.
      if (!hasStatus(error, 409)) spend();
      throw error;
    });
  }

  async function publish(bundle: Certificate[], { metadata, webhooks = [] }: Configuration): Promise<void> {
    const value = Buffer.from(toPem(bundle)).toString("base64");
    const patch = [
      { op: "replace", path: "/metadata/resourceVersion", value: metadata.resourceVersion },
      ...webhooks.map((_, index) => ({ op: "add", path: `/webhooks/${index}/clientConfig/caBundle`, value })),
    ];
    await client.patch(CONFIGURATION_PATH, patch, within(REQUEST_TIMEOUT));
    trusted = undefined;
    reporter.event("CABundleUpdated", `set the caBundle to ${bundle.length} CA certificate(s)`);
  }

  /** Resolves with the time of the next step. */
  async function takeStep(): Promise<number> {
    // Reading the configuration first, and patching it conditionally, keeps a slow replica from restoring an older
    // bundle.
    const configuration = await client.get<Configuration>(CONFIGURATION_PATH, within(REQUEST_TIMEOUT));
    certificates.configuration = configuration;
    const secret = await client.get<Secret>(secretPath(secretName), within(REQUEST_TIMEOUT));
    const now = Date.now();
    const stored = readMaterial(secret);
    const caBundle = configuration?.webhooks?.length ? caBundleOf(configuration) : undefined;
    const chain = toPem(stored.chain);
    if (!isTrusted(stored.chain, caBundle ?? [], now)) trusted = undefined;
    else if (trusted?.chain !== chain) trusted = { chain, since: now };

    const rotation = requestedRotation(secret);
    const state = { stored, served: certificates.served, caBundle, trustedSince: trusted?.since, rotation };
    // A Secret in a later release's format is left to that release, unless its certificate has expired.
    const isOurs = !tlsSecret && !(hasLaterFormat(secret) && isTrusted(stored.chain, stored.bundle, now));
    const step = isOurs ? nextOwnStep(state, options, now) : nextSuppliedStep(state, options, now);
    if (step.action === "wait") {
      if (configuration && caBundle && hasUnevenBundles(configuration) && !options.isDraining()) {
        await publish(caBundle, configuration);
      }
      const problem = step.problem && (secret ? step.problem : "it does not exist");
      if (problem) reporter.trouble("CertificateUnusable", `Secret ${secretName}: ${problem}`);
      return step.until;
    }
    // A terminating replica writes nothing: its replacements may have other settings.
    if (step.action !== "serve" && options.isDraining()) return Infinity;
    if (step.action === "serve") {
      onServe(stored);
      certificates.served = stored;
    } else if (step.action === "publish") {
      if (configuration) await publish(step.caBundle, configuration);
    } else if ("material" in step) await store(step, step.material, secret);
    else {
      const keys = spareKeys.peek();
      // Do not wait for the keys here: meanwhile this replica has to be able to serve what another one writes.
      if (!keys) return Infinity;
      await issue(step, keys, secret);
    }
    return now;
  }

  /** Waits for a change or the timeout. It ends at once if something changed since the last wait. */
  async function waitForChange(timeout: number): Promise<void> {
    await sleep(Math.max(0, timeout), undefined, { signal: changed.signal }).catch(() => undefined);
    changed = new AbortController();
  }

  async function run(): Promise<void> {
    for (let pause = 50; !signal.aborted; ) {
      try {
        await waitForChange(Math.min((await takeStep()) - Date.now(), POLL));
        pause = 50;
      } catch (error) {
        if (!hasStatus(error, 409)) reporter.trouble("CertificateUpkeepFailed", messageOf(error));
        await waitForChange(pause);
        pause = Math.min(pause * 2, LONGEST_PAUSE);
      }
    }
  }

  for (const [path, name] of [
    [SECRETS_PATH, secretName],
    [pathOf(MUTATING_WEBHOOKS), SYSTEM_NAME],
  ] as const) {
    const query = { fieldSelector: `metadata.name=${name}` };
    startInformer(client, path, { signal, query, keep: () => true, onChange: wake });
  }
  signal.addEventListener("abort", wake);
  void run();
}
