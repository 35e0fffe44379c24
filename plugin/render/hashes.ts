import { createHmac } from "node:crypto";
import type { V1PodSpec } from "@kubernetes/client-node";
import { isRecord } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { toBase64 } from "../../shared/kube/secret-data.ts";
import { type App, identityOf, isBeforeJob, WORKLOAD } from "../app/app.ts";
import { canonical, shortHash, withSuffix } from "../app/names.ts";
import { templateOf, usedBy, withPodAnnotation } from "../app/templates.ts";

/** On a Workload's pod template: a salted hash of what it reads from the app's Secrets and ConfigMaps. */
export const INPUTS = "kubectl-app.dev/inputs";

export function valuesIn({ data, binaryData, stringData }: KubeObject, keys?: string[]): Record<string, unknown> {
  const entries = (map: unknown): [string, unknown][] => (isRecord(map) ? Object.entries(map) : []);
  const encoded = entries(stringData).map(([key, text]) => [key, toBase64(String(text))] as const);
  const all = [...entries(data), ...entries(binaryData), ...encoded];
  return Object.fromEntries(all.filter(([key]) => keys?.includes(key) ?? true));
}

type Hasher = (object: KubeObject) => string | undefined;

/**
 * Gives a function that hashes the values which an object's pods read from the app's own Secrets and ConfigMaps, or
 * `undefined` if they read none. Without the salt, whoever may see a pod could test guesses of a password.
 */
export function inputHasher({ objects, namespace }: App, salt: string, sameInputs?: Record<string, string>): Hasher {
  const byIdentity = new Map(objects.map((object) => [identityOf(object, namespace), object]));
  return (object) => {
    const values = usedBy(object).flatMap(({ kind, name, keys }) => {
      const metadata = { name, namespace: object.metadata.namespace };
      const source = byIdentity.get(identityOf({ apiVersion: "v1", kind, metadata }, namespace));
      return source ? [valuesIn(source, keys)] : [];
    });
    if (values.length === 0) return undefined;
    const hash = createHmac("sha256", salt).update(canonical(values)).digest("hex").slice(0, 20);
    return sameInputs?.[hash] ?? hash;
  };
}

/**
 * Adds the hash of its inputs to a Workload's Deployment, StatefulSet or DaemonSet. A Job reads them anew at each run.
 */
export function stamped(object: KubeObject, hashOf: Hasher): KubeObject {
  const rolls = object.apiVersion === "apps/v1" && object.metadata.annotations?.[WORKLOAD] !== undefined;
  const hash = rolls ? hashOf(object) : undefined;
  return hash === undefined ? object : withPodAnnotation(object, INPUTS, hash);
}

/** On a `before` Job that has its final name: the name without the hash. */
const UNHASHED_NAME = "kubectl-app.dev/before";

/**
 * Leaves out the spread, which depends on the number of replicas, so that scaling does not run a `before` Job again.
 */
function withoutSpread({ topologySpreadConstraints: _spread, affinity, ...spec }: V1PodSpec): V1PodSpec {
  const { podAntiAffinity: _apart, ...others } = affinity ?? {};
  return Object.keys(others).length > 0 ? { ...spec, affinity: others } : spec;
}

/**
 * Adds to each `before` Job's name a hash of itself and its Workload's pods, so that it runs again when either changes.
 * A Job is named only once, so a later restart or renewed certificate runs no Job.
 */
export function nameBeforeJobs(objects: KubeObject[], hashOf?: Hasher): KubeObject[] {
  return objects.map((job) => {
    const { name = "", annotations = {} } = job.metadata;
    if (!isBeforeJob(job) || annotations[UNHASHED_NAME]) return job;
    const pods = objects
      .filter((other) => !isBeforeJob(other) && other.metadata.annotations?.[WORKLOAD] === annotations[WORKLOAD])
      .flatMap((other) => templateOf(other) ?? [])
      .map(({ metadata, spec }) => ({ metadata, spec: withoutSpread(spec) }));
    const hash = shortHash([name, job.spec, hashOf?.(job), pods]);
    const metadata = {
      ...job.metadata,
      name: withSuffix(name, hash),
      annotations: { ...annotations, [UNHASHED_NAME]: name },
    };
    return { ...job, metadata };
  });
}
