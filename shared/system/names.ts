import { MUTATING_WEBHOOKS, pathOf, SECRETS } from "../kube/resources.ts";

/** The webhook's Deployment, Service, account and MutatingWebhookConfiguration, and the app that holds them. */
export const SYSTEM_NAME = "kubectl-app";
export const SYSTEM_NAMESPACE = "kubectl-app-system";
export const SERVICE_HOST = `${SYSTEM_NAME}.${SYSTEM_NAMESPACE}.svc`;
export const TLS_SECRET = "kubectl-app-tls";

export const ADMISSION_PORT = 8443;
export const METRICS_PORT = 8080;

/** The label, and its value, of the namespaces that are served. */
export const SERVED_LABEL = "kubectl-app.dev/defaults";
export const SERVED = "enabled";

/** Never served, whatever their labels: a failing webhook there would block its own replacement, or the cluster. */
export const NEVER_SERVED: readonly string[] = ["kube-system", SYSTEM_NAMESPACE];

/** An empty namespace that is always served, where `install` and `status` send a pod as a dry run. */
export const PROBE_NAMESPACE = "kubectl-app-probe";

/**
 * The webhook writes its version here on each pod of the probe namespace, so that a probe shows a change under any
 * policy.
 */
export const ANSWERED_BY = "kubectl-app.dev/answered-by";

export const CONFIGURATION_PATH = pathOf(MUTATING_WEBHOOKS, undefined, SYSTEM_NAME);

export function secretPath(name: string): string {
  return pathOf(SECRETS, SYSTEM_NAMESPACE, name);
}
