import { isRecord } from "../../shared/json.ts";
import { accountSettingsOf } from "./expand/account.ts";
import { pullSecretOf } from "./expand/secrets.ts";
import { inheritedSecurity } from "./expand/security.ts";
import type { Spec } from "./schema/workload.ts";
import type { Workload } from "./workload.ts";

/** `spec` on top of the image, env, mounts and account of `parent`. The parent's Secrets and account are shared. */
export function inherit(parent: Workload, { name, namespace, spec }: Workload): Workload {
  const from = parent.spec;
  const paths = [spec.files, spec.mounts, spec.storage].flatMap((map) => Object.keys(map ?? {}));
  const unshadowed = <Value>(map: Record<string, Value> = {}): Record<string, Value> =>
    Object.fromEntries(Object.entries(map).filter(([path]) => !paths.includes(path)));
  const ownAccount = spec.serviceAccount || spec.permissions?.length || spec.clusterPermissions?.length;
  const inherited: Spec = {
    ...spec,
    image: spec.image ?? from.image,
    env: { ...from.env, ...spec.env },
    envFrom: [...(from.envFrom ?? []), ...(spec.envFrom ?? [])],
    files: { ...unshadowed(from.files), ...spec.files },
    mounts: { ...unshadowed(from.mounts), ...spec.mounts },
    certificate: spec.certificate ?? from.certificate,
    registry: spec.registry ?? pullSecretOf(parent),
    security: inheritedSecurity(from, spec),
    serviceAccount: ownAccount ? spec.serviceAccount : accountSettingsOf(parent),
  };
  const certificateOf = spec.certificate ? undefined : (parent.certificateOf ?? parent.name);
  return { name, namespace, spec: inherited, certificateOf };
}

/** A Workload and those that it extends, nearest first. It stops at a missing one, or at a cycle. */
export function lineage<Item extends Workload>(workload: Item, all: ReadonlyMap<string, Item>): Item[] {
  const line: Item[] = [];
  let next: Item | undefined = workload;
  while (next && !line.includes(next)) {
    line.push(next);
    next = all.get(next.spec.extends ?? "");
  }
  return line;
}

export function resolveExtends(workload: Workload, all: ReadonlyMap<string, Workload>): Workload {
  return lineage(workload, all).reduceRight((parent, child) => inherit(parent, child));
}

const NOT_FOR_JOB_PODS = [
  "containers",
  "initContainers",
  "readinessGates",
  "topologySpreadConstraints",
  "restartPolicy",
];
const FOR_JOB_CONTAINERS = ["env", "envFrom", "volumeMounts", "securityContext", "imagePullPolicy"];

/** The part of `pod` and `container` that a Workload's jobs need too: where they may run, and what they see there. */
export function rawForJobs({ pod = {}, container = {} }: Spec): Required<Pick<Spec, "pod" | "container">> {
  // Anti-affinity to the Workload's pods could leave a job no node to run on.
  const affinity = isRecord(pod.affinity) ? { nodeAffinity: pod.affinity.nodeAffinity } : undefined;
  return {
    pod: Object.fromEntries(Object.entries({ ...pod, affinity }).filter(([key]) => !NOT_FOR_JOB_PODS.includes(key))),
    container: Object.fromEntries(Object.entries(container).filter(([key]) => FOR_JOB_CONTAINERS.includes(key))),
  };
}
