import { bareHost } from "../../shared/host.ts";
import { conditionOf } from "../../shared/kube/conditions.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { selectsPods } from "../../shared/kube/selector.ts";
import { isTrusted, lifetimeOf } from "../../shared/pki/read.ts";
import { caBundleOf, hasPause, isWebhookPaused, webhookOf } from "../../shared/system/configuration.ts";
import { SERVICE_HOST, SYSTEM_NAME, SYSTEM_NAMESPACE, TLS_SECRET } from "../../shared/system/names.ts";
import { type Material, readMaterial, whyUnusable } from "../../shared/system/tls-secret.ts";
import { listed } from "../app/names.ts";
import { PART_OF } from "../inventory/owner.ts";
import type { Installation } from "./installation.ts";
import { PROBE_FIXES } from "./probe.ts";
import { skewOf } from "./skew.ts";

interface Verdict {
  state: "ok" | "warning" | "broken";
  detail: string;
  fix?: string;
}

/**
 * Checks one part of the path from a pod to its defaults. `undefined` if it does not apply, or an earlier part is
 * missing.
 */
type Link = (installation: Installation, now: number) => Verdict | undefined;

const INSTALL = "kubectl app webhook install";
const APP_REPLICAS = `kubectl app status ${SYSTEM_NAME} -n ${SYSTEM_NAMESPACE} shows why; ${INSTALL} restores what is missing`;
/** The advice for an install from manifests, which is not an app and so has no `kubectl app status`. */
const PLAIN_REPLICAS = `kubectl describe pods -n ${SYSTEM_NAMESPACE} shows why`;
const LOGS = `kubectl logs -n ${SYSTEM_NAMESPACE} deployment/${SYSTEM_NAME}`;
/** The share of its lifetime below which a certificate should long have been renewed. */
const SOON = 0.2;

const ok = (detail: string): Verdict => ({ state: "ok", detail });
const warning = (detail: string, fix: string): Verdict => ({ state: "warning", detail, fix });
const broken = (detail: string, fix: string): Verdict => ({ state: "broken", detail, fix });

function urlOf({ configuration }: Installation): string | undefined {
  return webhookOf(configuration)?.clientConfig.url;
}

function materialOf({ secret }: Installation): Material | undefined {
  return secret && secret !== "forbidden" ? readMaterial(secret) : undefined;
}

const configuration: Link = (installation) => {
  const webhook = webhookOf(installation.configuration);
  if (!webhook) return broken(`there is no MutatingWebhookConfiguration ${SYSTEM_NAME}`, INSTALL);
  if (isWebhookPaused(installation.configuration)) {
    const when = installation.probe.problem === undefined ? "" : "only once the other links hold, ";
    return broken("paused: pods get no defaults", `${when}kubectl app webhook resume`);
  }
  if (installation.configuration?.webhooks?.some(hasPause)) {
    return warning(
      "kubectl debug is still paused: an earlier plugin resumed only new pods",
      "kubectl app webhook resume",
    );
  }
  return ok(`calls ${urlOf(installation) ?? SERVICE_HOST}, failure policy ${webhook.failurePolicy}`);
};

const service: Link = (installation) => {
  if (urlOf(installation)) return undefined;
  if (!installation.service) return broken(`there is no Service ${SYSTEM_NAME}`, INSTALL);

  const labels = installation.deployment?.spec?.template.metadata?.labels;
  if (labels && !selectsPods(installation.service.spec?.selector, labels)) {
    return broken("the Service does not select the replicas", INSTALL);
  }
  return ok(`at ${installation.service.spec?.clusterIP}`);
};

const replicas: Link = (installation) => {
  const { deployment, pods } = installation;
  if (urlOf(installation)) return undefined;
  if (!deployment) return broken(`there is no Deployment ${SYSTEM_NAME}`, INSTALL);
  const wanted = deployment.spec?.replicas ?? 1;
  if (wanted === 0) return broken("the Deployment is scaled to no replicas", INSTALL);
  const ready = deployment.status?.readyReplicas ?? 0;
  const waiting = pods.flatMap(({ status }) => status?.containerStatuses?.[0]?.state?.waiting?.reason ?? []);
  const detail = `${ready} of ${wanted} replicas ready${waiting.length > 0 ? ` (${[...new Set(waiting)].join(", ")})` : ""}`;
  const fix = deployment.metadata.labels?.[PART_OF] ? APP_REPLICAS : PLAIN_REPLICAS;
  return ready >= wanted ? ok(detail) : (ready > 0 ? warning : broken)(detail, fix);
};

const certificate: Link = (installation, now) => {
  const { secret, secretName } = installation;
  const isSupplied = secretName !== TLS_SECRET;
  if (secret === "forbidden") return warning(`you may not read the Secret ${secretName}`, "ask as an administrator");
  const fix = isSupplied ? `have its issuer renew the Secret ${secretName}` : `a running replica reissues it: ${LOGS}`;
  const material = materialOf(installation);
  if (!material) return broken(`there is no Secret ${secretName}`, fix);
  const url = urlOf(installation);
  const problem = whyUnusable(material, url ? bareHost(new URL(url)) : SERVICE_HOST, now);
  const [leaf] = material.chain;
  if (problem || !leaf) return broken(`Secret ${secretName}: ${problem}`, fix);
  const [authority] = material.bundle;
  const until = (time: number): string => new Date(time).toISOString().replace(".000", "");
  const detail = `expires ${until(leaf.notAfter)}${authority ? `, its CA ${until(authority.notAfter)}` : ""}`;
  const lifetime = isSupplied ? leaf.notAfter - leaf.notBefore : lifetimeOf(leaf);
  return leaf.notAfter - now < lifetime * SOON ? warning(`${detail}, and is overdue`, fix) : ok(detail);
};

const caBundle: Link = (installation, now) => {
  if (!installation.configuration) return undefined;
  const bundle = caBundleOf(installation.configuration);
  const fix = `a running replica restores it; have GitOps ignore this field: ${LOGS}`;
  if (bundle.length === 0) return broken("the caBundle is empty", fix);
  const chain = materialOf(installation)?.chain ?? [];
  if (chain.length === 0) return undefined;
  return isTrusted(chain, bundle, now) ? ok("trusts the certificate") : broken("does not trust the certificate", fix);
};

const patch: Link = ({ probe, configuration, deployment }) => {
  if (!configuration) return undefined;
  if (probe.problem !== undefined) return broken(probe.problem.message, PROBE_FIXES[probe.problem.type]);
  const detail = `a trial pod came back mutated, by version ${probe.version}`;
  const skew = skewOf(probe.version, deployment);
  return skew ? warning(`${detail}, ${skew.relation}`, skew.fix) : ok(detail);
};

/**
 * Why a policy is not known to be in use. It goes by the status that the webhook wrote, whose version may differ from
 * ours.
 */
function whyUnused(policy: KubeObject): string | undefined {
  const ready = conditionOf(policy, "Ready");
  if (ready?.observedGeneration !== policy.metadata.generation) return "has not been read by the webhook";
  return ready?.status === "True" ? undefined : `is ${ready?.message}`;
}

const policies: Link = ({ policies: stored, probe, deployment }) => {
  if (!stored) return warning("there is no CRD, so only the built-in defaults apply", INSTALL);
  const unused = stored.flatMap((policy) => {
    const why = whyUnused(policy);
    return why ? `${policy.metadata.name} ${why}` : [];
  });
  if (unused.length === 0)
    return ok(stored.length > 0 ? `${stored.length} in use` : "none; the built-in defaults apply");
  const fix = probe.problem
    ? "fix the links before this one"
    : (skewOf(probe.version, deployment)?.fix ?? "kubectl edit workloaddefaults NAME");
  const more = unused.length > 5 ? `; and ${unused.length - 5} more` : "";
  return warning(
    `${stored.length - unused.length} of ${stored.length} in use; ${unused.slice(0, 5).join("; ")}${more}`,
    fix,
  );
};

const namespaces: Link = ({ namespaces: names }) => {
  if (names.length === 0) return warning("none is enabled", "kubectl app webhook enable NAMESPACE");
  return ok(listed(names, 8));
};

export interface WebhookStatus {
  /** In the order in which a pod meets them, so that the first broken one is the cause. */
  checks: ({ name: string } & Verdict)[];
  healthy: boolean;
  paused: boolean;
  isRefusingPods: boolean;
  namespaces: string[];
  certificateExpires?: Date;
  caExpires?: Date;
}

export function checkInstallation(installation: Installation, now: number): WebhookStatus {
  const links = { configuration, service, replicas, certificate, caBundle, patch, policies, namespaces };
  const checks = Object.entries(links).flatMap(([name, link]) => {
    const verdict = link(installation, now);
    return verdict ? { name, ...verdict } : [];
  });
  const paused = isWebhookPaused(installation.configuration);
  const problem = installation.probe.problem?.type;
  const { chain: [leaf] = [], bundle: [authority] = [] } = materialOf(installation) ?? {};
  return {
    checks,
    healthy: checks.every(({ state }) => state !== "broken"),
    paused,
    isRefusingPods: !paused && (problem === "unreachable" || problem === "untrusted"),
    namespaces: installation.namespaces,
    certificateExpires: leaf && new Date(leaf.notAfter),
    caExpires: authority && new Date(authority.notAfter),
  };
}
