import type { V1CustomResourceDefinition, V1EnvVar } from "@kubernetes/client-node";
import { containersOf, items } from "../../shared/defaults/pod.ts";
import { isRecord } from "../../shared/json.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import {
  groupKind,
  groupOf,
  isCustom,
  isKind,
  type KubeObject,
  keyOf,
  labelOf,
  type Ref,
  refOf,
  type Typed,
} from "../../shared/kube/objects.ts";
import { CRDS, pathOf, type Resource } from "../../shared/kube/resources.ts";
import { toBase64 } from "../../shared/kube/secret-data.ts";
import type { App } from "../app/app.ts";
import { didYouMean, Failure, InputError } from "../app/errors.ts";
import { type PodTemplate, templateOf } from "../app/templates.ts";
import { resourceOf } from "../inventory/live.ts";
import { markOwned, type Owner, ownerOf, stateName } from "../inventory/owner.ts";
import type { PlanOptions, Target } from "./step.ts";

/** The groups in which to look for a kind whose manifest names another, such as the removed `extensions`. */
const USUAL_GROUPS = ["", "apps", "batch", "networking.k8s.io", "policy", "autoscaling", "rbac.authorization.k8s.io"];

/** Why the cluster has no such kind at that version, and what to write instead. */
async function whyUnserved({ discovery }: Cluster, type: { apiVersion: string; kind: string }): Promise<string> {
  const { apiVersion, kind } = type;
  const problem = `this cluster does not serve ${kind} in ${apiVersion}`;
  if (kind === "PodSecurityPolicy") return `${problem}; Pod Security Admission replaced it in Kubernetes 1.25`;
  const own = await discovery.resourcesIn(groupOf(apiVersion));
  const isThirdParty = apiVersion.includes(".") && !apiVersion.includes(".k8s.io/");
  const others = isThirdParty ? [] : await Promise.all(USUAL_GROUPS.map(discovery.resourcesIn));
  const served = [...own, ...others.flat()].find((resource) => resource.kind === kind);
  if (served) return `${problem}; use apiVersion: ${served.apiVersion}`;
  const kinds = own.map((resource) => resource.kind);
  return problem + (didYouMean(kind, kinds) || "; install its CustomResourceDefinition first, or add that to the app");
}

const BASE64 = /^[A-Za-z0-9+/\r\n]*=?=?[\r\n]*$/;

/** The kinds that the app's own CRDs will serve, by "APIVERSION KIND". */
function definedResources(objects: KubeObject[]): Map<string, Resource> {
  const defined = new Map<string, Resource>();
  for (const object of objects.filter((candidate) => isKind(candidate, groupKind(CRDS)))) {
    const { spec } = object as Partial<Typed<V1CustomResourceDefinition>>;
    if (!spec?.names) continue;
    const { kind, plural } = spec.names;
    for (const version of items(spec.versions).filter(({ served }) => served)) {
      const apiVersion = `${spec.group}/${version.name}`;
      defined.set(`${apiVersion} ${kind}`, { apiVersion, kind, plural, namespaced: spec.scope !== "Cluster" });
    }
  }
  return defined;
}

/**
 * Moves `stringData` into `data`, from which an apply can later remove a key. Values are checked here, since the
 * server's error would quote them.
 */
function withPlainData({ stringData, ...secret }: KubeObject, label: string): KubeObject {
  const entries = (field: string, map: unknown): [string, string][] => {
    if (map !== undefined && map !== null && !isRecord(map)) throw new InputError(`${label}: ${field} must be a map`);
    return Object.entries(map ?? {}).map(([key, value]) => {
      if (value === null || typeof value === "string") return [key, value ?? ""];
      throw new InputError(`${label}: ${field}.${key} must be a string; put it in quotes`);
    });
  };
  const encoded = entries("data", secret.data);
  const bad = encoded.find(([, value]) => !BASE64.test(value) || value.replace(/[\r\n]/g, "").length % 4 !== 0);
  if (bad) throw new InputError(`${label}: data.${bad[0]} is not base64; encode it, or move it to stringData`);
  const plain = entries("stringData", stringData).map(([key, value]) => [key, toBase64(value)]);
  return encoded.length + plain.length > 0 ? { ...secret, data: Object.fromEntries([...encoded, ...plain]) } : secret;
}

/** Charts often set a variable twice. A pod takes the last value, but server-side apply refuses the list. */
function withoutOverriddenEnv(object: KubeObject): KubeObject {
  if (!templateOf(object)) return object;
  const copy = structuredClone(object);
  for (const container of containersOf((templateOf(copy) as PodTemplate).spec)) {
    const { env } = container;
    if (!Array.isArray(env)) continue;
    container.env = env.filter((variable, index) => {
      const next = env.findIndex((other, at) => at > index && other?.name === variable?.name);
      // An earlier value has to stay if a variable refers to it before it is overridden.
      const readsIt = (other: V1EnvVar): boolean => `${other?.value}`.includes(`$(${variable?.name})`);
      return next < 0 || env.slice(index + 1, next + 1).some(readsIt);
    });
  }
  return copy;
}

function sendable(object: KubeObject, ref: Ref, owner: Owner): KubeObject {
  if (isKind(object, "Secret") && ref.name.startsWith(stateName("")))
    throw new InputError(
      `${labelOf(ref)}: such names are kept for apps' state; remove it from the input, or rename it`,
    );
  const placed = markOwned({ ...object, metadata: { ...object.metadata, namespace: ref.namespace } }, owner);
  if (isKind(object, "Secret")) return withPlainData(placed, labelOf(ref));
  // A controller fills in an aggregated role's rules; applying the usual `rules: []` would empty them each time.
  if (isKind(object, "ClusterRole.rbac.authorization.k8s.io") && object.aggregationRule) delete placed.rules;
  return withoutOverriddenEnv(placed);
}

async function findResource(
  cluster: Cluster,
  object: KubeObject,
  defined: Map<string, Resource>,
  mode: PlanOptions["mode"],
): Promise<Resource | undefined> {
  const own = defined.get(`${object.apiVersion} ${object.kind}`);
  if (mode !== "rollback" || !isCustom(object)) return own ?? cluster.discovery.resolve(object);
  // A CRD is never rolled back, so it may no longer serve the stored version. The dry run tells if another will do.
  return (await resourceOf(cluster, refOf(object))) ?? own;
}

/** Finds the place in the cluster of each of these objects of the app. */
export async function resolveTargets(
  cluster: Cluster,
  app: App,
  objects: KubeObject[],
  mode: PlanOptions["mode"],
): Promise<Target[]> {
  const owner = ownerOf(app);
  const defined = definedResources(app.objects);
  const resources = await Promise.all(objects.map((object) => findResource(cluster, object, defined, mode)));
  const unserved = objects.filter((_, index) => !resources[index]);
  if (unserved.length > 0) {
    const reasons = unserved.map(async (object) => `${labelOf(refOf(object))}: ${await whyUnserved(cluster, object)}`);
    throw new Failure((await Promise.all(reasons)).join("\n"));
  }
  const seen = new Set<string>();
  return objects.map((object, index) => {
    const resource = resources[index] as Resource;
    const namespace = resource.namespaced ? object.metadata.namespace || owner.namespace : undefined;
    const { apiVersion } = resource;
    const ref = { ...refOf(object), apiVersion, namespace };
    if (seen.has(keyOf(ref))) throw new InputError(`${labelOf(ref, owner.namespace)} is in the input twice`);
    seen.add(keyOf(ref));
    const path = pathOf(resource, namespace, ref.name);
    const storedVersion = apiVersion === object.apiVersion ? undefined : object.apiVersion;
    return { ref, resource, path, object: sendable({ ...object, apiVersion }, ref, owner), storedVersion };
  });
}
