import { valueAt } from "../../shared/json.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { holds } from "../../shared/kube/conditions.ts";
import { groupKind, isKind, type KubeObject, type Metadata } from "../../shared/kube/objects.ts";
import {
  CRON_JOBS,
  DAEMON_SETS,
  DEPLOYMENTS,
  JOBS,
  PODS,
  pathOf,
  REPLICA_SETS,
  REPLICATION_CONTROLLERS,
  type Resource,
  STATEFUL_SETS,
} from "../../shared/kube/resources.ts";
import { CUSTOM_KINDS } from "../app/custom-templates.ts";
import { didYouMean, Failure, InputError } from "../app/errors.ts";

/** The kinds with a pod template, and kubectl's short name for each. */
const SHORT_NAMES = new Map<Resource, string>([
  [DEPLOYMENTS, "deploy"],
  [STATEFUL_SETS, "sts"],
  [DAEMON_SETS, "ds"],
  [CRON_JOBS, "cj"],
  [JOBS, "job"],
  [REPLICA_SETS, "rs"],
  [REPLICATION_CONTROLLERS, "rc"],
  [PODS, "po"],
]);

export const WORKLOAD_RESOURCES = [...SHORT_NAMES.keys()];

const WORKLOAD_KINDS = new Set([...WORKLOAD_RESOURCES.map(groupKind), ...CUSTOM_KINDS.map((kind) => kind.groupKind)]);

function groupOfKind({ groupKind }: { groupKind: string }): string {
  return groupKind.slice(groupKind.indexOf(".") + 1);
}

/** Those of the custom kinds with a pod template that this cluster serves, each at its preferred version. */
export async function customResources({ discovery }: Cluster): Promise<Resource[]> {
  const groups = [...new Set(CUSTOM_KINDS.map(groupOfKind))];
  const served = (await Promise.all(groups.map((group) => discovery.resourcesIn(group)))).flat();
  return CUSTOM_KINDS.flatMap((kind) => served.find((resource) => groupKind(resource) === kind.groupKind) ?? []);
}

export function controllerOf({ metadata }: KubeObject): NonNullable<Metadata["ownerReferences"]>[number] | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

export function hasEnded(pod: KubeObject): boolean {
  const phase = valueAt(pod, ["status", "phase"]);
  return phase === "Succeeded" || phase === "Failed";
}

/** A finished Job or Pod makes no more pods, and neither does a ReplicaSet that its owner has emptied. */
export function isFinished(object: KubeObject): boolean {
  if (isKind(object, "Pod")) return hasEnded(object);
  if (isKind(object, "ReplicaSet.apps")) return !!controllerOf(object) && valueAt(object, ["spec", "replicas"]) === 0;
  return isKind(object, "Job.batch") && ["Complete", "Failed"].some((type) => holds(object, type));
}

/** A Deployment is reported in place of its ReplicaSets and their pods. What an operator makes is reported itself. */
export function isMadeByWorkload(object: KubeObject): boolean {
  const owner = controllerOf(object);
  return owner !== undefined && WORKLOAD_KINDS.has(groupKind(owner));
}

interface Reference {
  /** "Deployment.apps" */
  groupKind: string;
  name: string;
}

/** Takes "deployment/web" in any of kubectl's spellings. */
export function parseReference(reference: string): Reference {
  const [, typed, group, name] = /^([^./]+)(?:\.(?:v1\.)?([^/]+))?\/([^/]+)$/.exec(reference) ?? [];
  if (!typed || !name) throw new InputError(`"${reference}" is not KIND/NAME, such as deployment/web`);
  const word = typed.toLowerCase();
  const builtIn = [...SHORT_NAMES].map(([resource, short]) => ({ ...resource, groupKind: groupKind(resource), short }));
  const known = [...builtIn, ...CUSTOM_KINDS.map((kind) => ({ ...kind, short: kind.plural }))];
  const found = known.find((each) => {
    const isInGroup = group === undefined || groupOfKind(each) === group;
    return isInGroup && [each.groupKind.split(".")[0]?.toLowerCase(), each.plural, each.short].includes(word);
  });
  if (found) return { groupKind: found.groupKind, name };
  const kinds = WORKLOAD_RESOURCES.map(({ kind }) => kind.toLowerCase());
  const fix = (!group && didYouMean(word, kinds)) || `; use one of ${kinds.join(", ")}`;
  throw new InputError(`"${reference.split("/")[0]}" is not a kind with a pod template${fix}`);
}

/** As in kubectl, `deployment web api` is `deployment/web deployment/api`. */
export function parseReferences(words: readonly string[]): Reference[] {
  const [kind = "", ...names] = words;
  const isKindFirst = names.length > 0 && !kind.includes("/");
  return (isKindFirst ? names.map((name) => `${kind}/${name}`) : words).map(parseReference);
}

/** From the cluster's current namespace. */
export function getWorkloads(cluster: Cluster, references: readonly Reference[]): Promise<KubeObject[]> {
  const { client, namespace } = cluster;
  const workloads = references.map(async (reference) => {
    const isMeant = (resource: Resource): boolean => groupKind(resource) === reference.groupKind;
    const resource = WORKLOAD_RESOURCES.find(isMeant) ?? (await customResources(cluster)).find(isMeant);
    if (!resource) throw new Failure(`this cluster does not serve ${reference.groupKind}`);
    const object = await client.get(pathOf(resource, namespace, reference.name));
    if (!object) throw new Failure(`there is no ${resource.kind} ${reference.name} in namespace ${namespace}`);
    return object;
  });
  return Promise.all(workloads);
}
