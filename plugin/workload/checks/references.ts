import { distance } from "fastest-levenshtein";
import { groupBy } from "../../../shared/group-by.ts";
import { isRecord, type Path, valueAt } from "../../../shared/json.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { didYouMean } from "../../app/errors.ts";
import { derivedName } from "../../app/names.ts";
import { certificateName } from "../expand/secrets.ts";
import { lineage } from "../inherit.ts";
import type { ParsedWorkload } from "../validate.ts";
import { type Contents, containerSpecsOf, type ExpandContext, entriesOf, isEnabled } from "../workload.ts";

type Workloads = ReadonlyMap<string, ParsedWorkload>;

interface Reference {
  secret?: string;
  configMap?: string;
  optional?: boolean;
  existing?: boolean;
}

/** A Secret or ConfigMap of the app. */
interface KeyHolder {
  kind: string;
  namespace: string;
  name: string;
  keys: string[];
}

function keysOf(value: unknown): string[] {
  return isRecord(value) ? Object.keys(value) : [];
}

function plainHolders({ apiVersion, kind, metadata, ...body }: KubeObject, appNamespace: string): KeyHolder[] {
  const { name, namespace = appNamespace } = metadata;
  if (apiVersion !== "v1" || !name) return [];
  return [{ kind, namespace, name, keys: [body.data, body.stringData, body.binaryData].flatMap(keysOf) }];
}

const KIND_OF_FIELD = [
  ["config", "ConfigMap"],
  ["secrets", "Secret"],
] as const;

function workloadHolders(workload: ParsedWorkload, appNamespace: string, contents: Contents): KeyHolder[] {
  const { namespace = appNamespace, spec, source } = workload;
  const holders: KeyHolder[] = KIND_OF_FIELD.flatMap(([field, kind]) =>
    // Takes the keys as written, not as validated, so that a faulty key is not reported again at each use.
    keysOf(valueAt(source.value, ["spec", field])).map((name) => {
      const written = keysOf(valueAt(source.value, ["spec", field, name]));
      const own = written.filter((key) => key !== "fromEnvFile");
      const variables = contents.get(spec[field]?.[name] ?? {})?.map(({ path = "" }) => path) ?? [];
      const isEnvFileUnread = written.includes("fromEnvFile") && variables.length === 0;
      return { kind, namespace, name, keys: isEnvFileUnread ? [] : [...variables, ...own] };
    }),
  );
  const certificate = { kind: "Secret", namespace, name: certificateName(workload.name) };
  return spec.certificate ? [...holders, { ...certificate, keys: ["tls.crt", "tls.key", "ca.crt"] }] : holders;
}

/** One wrong letter, or two swapped. Names further apart, such as db-auth and web-auth, are often both meant. */
function isTypo(name: string, meant: string): boolean {
  const letters = (word: string): string => [...word].sort().join();
  return distance(name, meant) <= (letters(name) === letters(meant) ? 2 : 1);
}

/** A name that the app does not have is taken to exist in the cluster, unless it is close to one that it has. */
function checkReference({ report }: ParsedWorkload, at: Path, reference: Reference, known: KeyHolder[]): void {
  const { secret, configMap, optional, existing } = reference;
  const [name, key] = (secret ?? configMap)?.split("/") ?? [];
  if (name === undefined) return;
  const [field, kind] = secret ? (["secret", "Secret"] as const) : (["configMap", "ConfigMap"] as const);
  const ofKind = known.filter((holder) => holder.kind === kind);
  const keys = ofKind.findLast((holder) => holder.name === name)?.keys;
  if (!keys) {
    const typos = ofKind.map((holder) => holder.name).filter((own) => isTypo(name, own));
    const near = existing ? "" : didYouMean(name, typos);
    const fix = `${near} If it is made elsewhere, add existing: true`;
    if (near) report([...at, field], `names no ${kind} of the app: "${name}"${fix}`);
  } else if (key && !optional && keys.length > 0 && !keys.includes(key)) {
    // Keys are not checked against an object that has none: something else is meant to fill it.
    const fix = didYouMean(key, keys) || `; it has ${keys.join(", ")}`;
    report([...at, field], `names no key of ${kind} ${name}: "${key}"${fix}`);
  }
}

function checkKeys(workload: ParsedWorkload, known: KeyHolder[]): void {
  for (const [at, { env, envFrom = [], mounts }] of containerSpecsOf(workload.spec)) {
    for (const [name, value] of entriesOf(env)) {
      if (typeof value === "object") checkReference(workload, [...at, "env", name], value, known);
    }
    for (const [index, source] of envFrom.entries()) checkReference(workload, [...at, "envFrom", index], source, known);
    for (const [path, mount] of entriesOf(mounts)) checkReference(workload, [...at, "mounts", path], mount, known);
  }
}

function checkJobNames({ name, report, spec }: ParsedWorkload, all: Workloads): void {
  for (const [job] of entriesOf(spec.before)) {
    const other = derivedName(name, job);
    if (all.has(other)) report(["before", job], `would have the labels of Workload ${other}; rename one of them`);
  }
}

function checkExtends(workload: ParsedWorkload, all: Workloads, appNamespace: string): void {
  const { name, namespace = appNamespace, report, spec } = workload;
  const others = [...all.keys()].filter((other) => other !== name);
  if (spec.extends === undefined) {
    if (spec.image) return;
    const base = didYouMean(name, others).replace("; ", ". For an overlay, ");
    report(["image"], `is missing; give one, or extends${base}`, ["image", "extends"]);
    return;
  }
  const parent = all.get(spec.extends);
  const line = lineage(workload, all);
  if (!parent) {
    const known = `; the input has ${others.slice(0, 20).join(", ") || "no other"}${others.length > 20 ? " and more" : ""}`;
    report(["extends"], `names no Workload: "${spec.extends}"${didYouMean(spec.extends, others) || known}`);
  } else if (!isEnabled(parent)) {
    const fix = "enable that, or disable this one too";
    report(["extends"], `names Workload ${parent.name}, which is not enabled and so has no account; ${fix}`);
  } else if (line.at(-1)?.spec.extends === name) {
    const circle = [...line, workload].map((each) => each.name).join(" -> ");
    report(["extends"], `makes a cycle: ${circle}; remove one of these links`);
  } else if ((parent.namespace ?? appNamespace) !== namespace) {
    report(["extends"], "names a Workload in another namespace, whose account and Secrets it could not use");
  }
}

/** Reports references to Secrets, ConfigMaps and other Workloads that are likely mistakes. */
export function checkReferences(all: Workloads, plain: KubeObject[], { appNamespace, contents }: ExpandContext): void {
  const enabled = [...all.values()].filter(isEnabled);
  const holders = [
    ...plain.flatMap((object) => plainHolders(object, appNamespace)),
    ...enabled.flatMap((workload) => workloadHolders(workload, appNamespace, contents)),
  ];
  const byNamespace = groupBy(holders, ({ namespace }) => namespace);
  for (const workload of enabled) {
    checkKeys(workload, byNamespace.get(workload.namespace ?? appNamespace) ?? []);
    checkJobNames(workload, all);
    checkExtends(workload, all, appNamespace);
  }
}
