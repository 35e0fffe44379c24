import { isRecord, type Path, valueAt } from "../../shared/json.ts";
import { didYouMean } from "../app/errors.ts";
import { type Complaint, complaintsOf } from "./issues.ts";
import { specSchema, workloadSchema } from "./schema/workload.ts";
import { layerAt, type WorkloadSource } from "./source.ts";
import type { Workload } from "./workload.ts";

/** A Workload with the fields that passed the schema, so that the other checks can run on those at once. */
export interface ParsedWorkload extends Workload {
  source: WorkloadSource;
  problems: string[];
  /** Records a problem at a path in the spec, unless a field in `dependsOn` has a problem that may be its cause. */
  report(path: Path, text: string, dependsOn?: string[]): void;
  reportName(text: string): void;
  /** A problem at a path in the spec in words, with its place. */
  describe(path: Path, text: string): string;
}

/** Kubernetes' and Compose's words for fields of ours. */
const SYNONYMS = new Map([
  ["environment", "env"],
  ["configMaps", "config"],
  ["volumes", "mounts"],
  ["volumeMounts", "mounts"],
  ["ingress", "expose"],
  ["initContainers", "init"],
  ["containers", "sidecars"],
  ["readinessProbe", "health"],
  ["livenessProbe", "health"],
  ["securityContext", "security"],
  ["serviceAccountName", "serviceAccount"],
  ["imagePullSecrets", "registry"],
  ["nodeSelector", "pod.nodeSelector"],
  ["tolerations", "pod.tolerations"],
  ["affinity", "pod.affinity"],
  ["imagePullPolicy", "container.imagePullPolicy"],
  ["workingDir", "container.workingDir"],
]);

function fieldName(path: Path): string {
  const steps = path[0] === "spec" && path.length > 1 ? path.slice(1) : path;
  return steps.map((step, i) => (typeof step === "number" ? `[${step}]` : i ? `.${step}` : step)).join("");
}

/** "app.yaml:9:3: replicas in Workload web must not be negative". */
function problemAt(source: WorkloadSource, path: Path, text: string): string {
  const workload = source.name ? `Workload ${source.name}` : "this Workload";
  return `${layerAt(source, path).locate(path)}: ${fieldName(path)} in ${workload} ${text}`;
}

function suggestion({ path, known = [] }: Complaint): string {
  const field = String(path.at(-1));
  if (path.length === 1 && Object.hasOwn(specSchema.shape, field)) return `; did you mean "spec.${field}"?`;
  const synonym = SYNONYMS.get(field) ?? "";
  return known.includes(synonym.replace(/\..*/, "")) ? `; did you mean "${synonym}"?` : didYouMean(field, known);
}

function describeComplaint(source: WorkloadSource, complaint: Complaint): string {
  const { path, text, known } = complaint;
  if (!known) return problemAt(source, path, text);
  const parent = path.length > 2 || path[0] === "metadata" ? `${fieldName(path.slice(0, -1))} of ` : "";
  const fix = suggestion(complaint) || (known.length <= 12 ? `; it takes ${known.join(", ")}` : "");
  return `${layerAt(source, path).locate(path)}: unknown field "${path.at(-1)}" in ${parent}Workload ${source.name}${fix}`;
}

/** A complaint for each key named `__proto__`, which the schema would drop silently. */
function prototypeKeys(value: unknown, path: Path = []): Complaint[] {
  if (path.at(-1) === "__proto__") return [{ path, text: "has a name that cannot be used" }];
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => prototypeKeys(item, [...path, key]));
}

function brokenFields(complaint: Complaint): string[] {
  const { path, known } = complaint;
  if (path[0] === "metadata") return [];
  if (path.length === 1) return path[0] === "spec" ? Object.keys(specSchema.shape) : [String(path[0])];
  const meant = path.length === 2 ? known?.filter((field) => suggestion(complaint).includes(`"${field}"`)) : [];
  return [String(path[1]), ...(meant ?? [])];
}

/** A field without its invalid entries, or nothing if it is invalid even then. */
function validPartOf(field: string, value: unknown, complaints: Complaint[]): object {
  const refused = complaints.filter(({ path }) => path[1] === field).map(({ path }) => path[2]);
  const kept = isRecord(value) ? Object.entries(value).filter(([key]) => !refused.includes(key)) : undefined;
  return specSchema.safeParse({ [field]: kept ? Object.fromEntries(kept) : value }).data ?? {};
}

export function validate(source: WorkloadSource): ParsedWorkload {
  const { data, error } = workloadSchema.safeParse(source.value, { reportInput: true, jitless: true });
  const complaints = [...prototypeKeys(source.value), ...(error?.issues ?? []).flatMap((issue) => complaintsOf(issue))];
  const broken = new Set(complaints.flatMap(brokenFields));
  const problems = complaints.map((complaint) => describeComplaint(source, complaint));
  const describe = (path: Path, text: string): string => problemAt(source, ["spec", ...path], text);
  function report(path: Path, text: string, dependsOn: string[] = []): void {
    if (!dependsOn.some((field) => broken.has(field))) problems.push(describe(path, text));
  }
  const reportName = (text: string): void => void problems.push(problemAt(source, ["metadata", "name"], text));
  const workload = { name: source.name, source, problems, report, reportName, describe };
  if (data) {
    const { metadata, spec } = data;
    const labels = { ...metadata.labels, ...spec?.labels };
    const annotations = { ...metadata.annotations, ...spec?.annotations };
    return { ...workload, namespace: metadata.namespace, spec: { ...spec, labels, annotations } };
  }
  const written = valueAt(source.value, ["spec"]);
  const fields = Object.entries(isRecord(written) ? written : {});
  const validParts = fields.map(([field, value]) => validPartOf(field, value, complaints));
  return { ...workload, spec: Object.assign({}, ...validParts) };
}
