// What an install asks of the cluster before it writes anything.
import { UID_RANGE } from "../../shared/defaults/context.ts";
import type { Client } from "../../shared/kube/client.ts";
import { hasStatus, ignoring } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { CLUSTER_ROLE_BINDINGS, NAMESPACES, pathOf } from "../../shared/kube/resources.ts";
import { SERVICE_HOST, SYSTEM_NAMESPACE, secretPath } from "../../shared/system/names.ts";
import { readMaterial, type Secret, whyUnusable } from "../../shared/system/tls-secret.ts";
import { Failure } from "../app/errors.ts";
import type { Session } from "../app/session.ts";
import { viewerBinding } from "./app.ts";
import type { InstallOptions } from "./options.ts";

const DRY_RUN = { query: { dryRun: "All" } };

/** Fails early on an unusable Secret. The replicas, and so the install, would otherwise wait for ever. */
export async function checkSuppliedSecret(client: Client, name: string): Promise<void> {
  const secret = await client.get<Secret>(secretPath(name));
  const problem = secret ? whyUnusable(readMaterial(secret), SERVICE_HOST, Date.now()) : "it does not exist";
  if (problem) throw new Failure(`cannot serve the Secret ${name} in ${SYSTEM_NAMESPACE}: ${problem}`);
}

/** On OpenShift, a UID of the namespace's own range. A namespace that is not there yet is asked for by a dry run. */
async function assignedUser(client: Client): Promise<number | undefined> {
  const blank = { apiVersion: "v1", kind: "Namespace", metadata: { name: SYSTEM_NAMESPACE } };
  const namespace =
    (await client.get(pathOf(NAMESPACES, undefined, SYSTEM_NAMESPACE))) ??
    (await client.create<KubeObject>(pathOf(NAMESPACES), blank, DRY_RUN));
  return Number.parseInt(namespace.metadata.annotations?.[UID_RANGE] ?? "", 10) || undefined;
}

async function admitsViewerBinding(client: Client, options: InstallOptions): Promise<boolean> {
  // 409 counts as admitted: the API server finds that the binding exists only after admission has passed it.
  return client.create(pathOf(CLUSTER_ROLE_BINDINGS), viewerBinding(options), DRY_RUN).then(
    () => true,
    (error: unknown) => ignoring(400, 403, 409, 422)(error) ?? hasStatus(error, 409),
  );
}

/** Fills in the options that were not given, where this cluster would refuse the default. */
export async function fitToCluster(client: Client, options: InstallOptions, session: Session): Promise<InstallOptions> {
  const fitted = { ...options, runAsUser: options.runAsUser ?? (await assignedUser(client)) };
  // GKE refuses a binding to system:authenticated, which there means every Google account.
  if (options.policyReaders || (await admitsViewerBinding(client, options))) return fitted;
  const narrowed = { ...fitted, policyReaders: ["system:serviceaccounts"] };
  if (!(await admitsViewerBinding(client, narrowed))) return fitted;
  session.warn(
    "this cluster refuses to let every user read policies, so service accounts may; name the groups of people who run kubectl app apply with --policy-readers",
  );
  return narrowed;
}
