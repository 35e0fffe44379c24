import type { Cluster } from "../../shared/kube/cluster.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import type { App } from "../app/app.ts";
import { recipeOf } from "../app/generated.ts";
import { fetchClaimDirectories } from "./claim-directories.ts";
import { fillSecrets, type GeneratedValue, withGeneratedValue } from "./generated-secrets.ts";
import { inputHasher, nameBeforeJobs, stamped } from "./hashes.ts";

interface ResolveOptions {
  salt: string;
  /** Maps a hash of inputs to the earlier hash to use in its place, because `refresh` has rolled the pods already. */
  sameInputs?: Record<string, string>;
  rotated?: GeneratedValue;
  /** Replaces the certificates that are due. */
  renewCertificates: boolean;
  /** The objects are those of an earlier revision, whose pod templates must come back exactly. */
  isRollback?: boolean;
}

interface Resolved {
  /** What gets written. */
  objects: KubeObject[];
  /** The same without generated values, for the revision. Resolving these again changes nothing. */
  stored: KubeObject[];
}

/** Adds what depends on the cluster: generated values, hashes, names and claims' layout. Only reads. */
export async function resolveClusterValues(
  cluster: Cluster,
  app: App,
  { salt, sameInputs, rotated, renewCertificates, isRollback }: ResolveOptions,
): Promise<Resolved> {
  const [filled, useClaimDirectories] = await Promise.all([
    fillSecrets(cluster, app, renewCertificates),
    isRollback ? undefined : fetchClaimDirectories(cluster.client, app),
  ]);
  let objects = rotated ? withGeneratedValue(filled, app.namespace, rotated) : filled;
  // Skipped for a rollback, whose pod templates have to come back exactly as they were.
  if (useClaimDirectories) {
    const hashOf = inputHasher({ ...app, objects }, salt, sameInputs);
    objects = nameBeforeJobs(
      objects.map((object) => stamped(useClaimDirectories(object), hashOf)),
      hashOf,
    );
  }
  return { objects, stored: objects.map((object, i) => (recipeOf(object) ? (app.objects[i] ?? object) : object)) };
}
