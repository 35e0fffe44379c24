import { isRecord, type Path } from "../../shared/json.ts";
import { groupOf, type KubeObject } from "../../shared/kube/objects.ts";
import { didYouMean } from "../app/errors.ts";

interface Found {
  object: KubeObject;
  /** Where it is in its document: at the top, or among a List's items. */
  path: Path;
}

type Problem = [Path, string];
type Fields = Record<string, unknown>;

const OWN_GROUP = "kubectl-app.dev";
const OWN_KINDS = ["Workload", "WorkloadDefaults"];
const COMMON_KINDS = (
  "ConfigMap CronJob DaemonSet Deployment HorizontalPodAutoscaler Ingress Job List Namespace NetworkPolicy Pod " +
  "PersistentVolumeClaim PodDisruptionBudget ReplicaSet Role RoleBinding ClusterRole ClusterRoleBinding " +
  "Secret Service ServiceAccount StatefulSet"
).split(" ");

function missingType(fields: Fields, name: "apiVersion" | "kind"): Problem[] {
  if (typeof fields[name] === "string" && fields[name] !== "") return [];
  if (name in fields) return [[[name], `${name} must be a name, such as ${name === "kind" ? "Service" : "apps/v1"}`]];
  const misspelled = Object.keys(fields).find((key) => key.length > 3 && didYouMean(key, [name]));
  if (misspelled) return [[[misspelled], `unknown field "${misspelled}"; did you mean "${name}"?`]];
  return [[[], `${name} is missing; each document needs apiVersion, kind and metadata`]];
}

function typeProblems(fields: Fields): Problem[] {
  const missing = [...missingType(fields, "apiVersion"), ...missingType(fields, "kind")];
  if (missing.length > 0) return missing;
  const { apiVersion, kind } = fields as KubeObject;
  const group = groupOf(apiVersion);
  if (group === "kustomize.config.k8s.io") return [[["kind"], "this is a kustomization; read its directory with -k"]];
  // Custom resources' groups have a dot, and their kinds may be spelled in any way.
  const builtIn = !group.includes(".") || group.endsWith(".k8s.io");
  const meantAsOurs = !group.includes(".") || didYouMean(group, [OWN_GROUP]) !== "";
  if (OWN_KINDS.includes(kind) && meantAsOurs && apiVersion !== `${OWN_GROUP}/v1`) {
    return [[["apiVersion"], `a ${kind} has apiVersion ${OWN_GROUP}/v1`]];
  }
  const miscased = COMMON_KINDS.some((known) => known !== kind && known.toLowerCase() === kind.toLowerCase());
  const plausible = builtIn ? /^[A-Z][A-Za-z\d]*$/.test(kind) && !miscased : /^[a-z][a-z\d-]*$/i.test(kind);
  if (group === OWN_GROUP ? OWN_KINDS.includes(kind) : plausible) return [];
  const known = group === OWN_GROUP ? OWN_KINDS : [...COMMON_KINDS, ...OWN_KINDS];
  return [[["kind"], `unknown kind "${kind}" in ${apiVersion}${didYouMean(kind.normalize("NFKC"), known)}`]];
}

function metadataProblems(metadata: unknown): Problem[] {
  if (!isRecord(metadata)) return [[["metadata"], "metadata must be a map, with the object's name"]];
  const problems: Problem[] = [];
  const expectText = (path: Path, value: unknown): void => {
    if (value == null || typeof value === "string") return;
    problems.push([["metadata", ...path], `metadata.${path.join(".")} must be text; put it in quotes`]);
  };
  for (const field of ["name", "generateName", "namespace"]) expectText([field], metadata[field]);
  for (const field of ["labels", "annotations"]) {
    const map = metadata[field];
    if (isRecord(map)) for (const key of Object.keys(map)) expectText([field, key], map[key]);
    else if (map != null) problems.push([["metadata", field], `metadata.${field} must be a map of "key: value" lines`]);
  }
  return problems;
}

const ASSIGNED = new Set([
  "uid",
  "resourceVersion",
  "generation",
  "creationTimestamp",
  "deletionTimestamp",
  "deletionGracePeriodSeconds",
  "managedFields",
  "selfLink",
]);
/**
 * Annotations that tools add to a live object. The first holds a copy of the whole object, a Secret's values included.
 */
const ASSIGNED_ANNOTATIONS = ["kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision"];

/** Turns an object that was exported from a cluster back into what its author wrote. */
export function dropAssigned(object: KubeObject): void {
  delete object.status;
  object.metadata = Object.fromEntries(
    Object.entries(object.metadata).filter(([field, value]) => value !== null && !ASSIGNED.has(field)),
  );
  const { annotations } = object.metadata;
  if (!annotations || !ASSIGNED_ANNOTATIONS.some((key) => key in annotations)) return;
  for (const key of ASSIGNED_ANNOTATIONS) delete annotations[key];
  if (Object.keys(annotations).length === 0) delete object.metadata.annotations;
}

/** A `List` holds anything. The items of a typed one, such as a `PodList`, may leave their type out. */
function itemsOf({ apiVersion, kind, items }: Fields): unknown[] | undefined {
  if (typeof kind !== "string" || !kind.endsWith("List")) return undefined;
  if (items === null || (items === undefined && kind === "List")) return [];
  if (!Array.isArray(items)) return undefined;
  const type = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -4) };
  return items.map((item) => (isRecord(item) ? { ...type, ...item } : item));
}

/** The objects in one document's value. */
export function objectsIn(value: unknown, path: Path, report: (...problem: Problem) => void): Found[] {
  if (value === null) return [];
  if (!isRecord(value)) {
    const fix = Array.isArray(value)
      ? 'separate objects with "---", or put them in a List'
      : "text that is no YAML needs a # before it";
    report(path, `expected an object with apiVersion and kind; ${fix}`);
    return [];
  }
  const items = itemsOf(value);
  if (items) return items.flatMap((item, index) => objectsIn(item, [...path, "items", index], report));
  value.metadata ??= {};
  const problems = [...typeProblems(value), ...metadataProblems(value.metadata)];
  for (const [within, problem] of problems) report([...path, ...within], problem);
  if (problems.length > 0) return [];
  const object = value as KubeObject;
  dropAssigned(object);
  return [{ object, path }];
}
