import { posix } from "node:path";
import { isRecord, type Path, parseRecord } from "../../../shared/json.ts";
import { mistakeInNeeds } from "../../../shared/policy/need-fields.ts";
import { NEEDS } from "../../../shared/policy/needs.ts";
import { APP_INIT } from "../../../shared/policy/policy.ts";
import { didYouMean } from "../../app/errors.ts";
import { INSTANCE_LABEL, NAME_LABEL } from "../../app/names.ts";
import { isZero, strategyOf } from "../expand/rollout.ts";
import { securityOf } from "../expand/security.ts";
import { storageClaimsOf } from "../expand/volumes.ts";
import type { Spec } from "../schema/workload.ts";
import type { ParsedWorkload } from "../validate.ts";
import { containerSpecsOf, entriesOf, typeOf, type WorkloadType } from "../workload.ts";

const TYPE = ["type", "storage", "schedule"];

const ONLY_FOR: [keyof Spec, WorkloadType[]][] = [
  ["storage", ["StatefulSet"]],
  ["schedule", ["CronJob"]],
  ["timeZone", ["CronJob"]],
  ["replicas", ["Deployment", "StatefulSet"]],
  ["autoscale", ["Deployment", "StatefulSet"]],
  ["strategy", ["Deployment", "StatefulSet", "DaemonSet"]],
];

const STRATEGIES: Partial<Record<WorkloadType, { types: string[]; limits: string[] }>> = {
  Deployment: { types: ["RollingUpdate", "Recreate"], limits: ["maxSurge", "maxUnavailable"] },
  StatefulSet: { types: ["RollingUpdate", "OnDelete"], limits: ["partition"] },
  DaemonSet: { types: ["RollingUpdate", "OnDelete"], limits: ["maxSurge", "maxUnavailable"] },
};

function checkType({ name, report, reportName, spec }: ParsedWorkload): void {
  const type = typeOf(spec);
  for (const [field, types] of ONLY_FOR) {
    if (spec[field] === undefined || types.includes(type)) continue;
    const fix = field === "storage" ? "; to share one claim among its pods, name the claim in mounts" : "";
    report([field], `is for a ${types.join(" or ")}, and this is a ${type}${fix}`, TYPE);
  }
  if (type === "CronJob" && !spec.schedule) report(["schedule"], "is missing: a CronJob needs one", TYPE);
  if ((type === "StatefulSet" || type === "CronJob") && name.length > 52) {
    reportName(`must be at most 52 characters for a ${type}`);
  }
}

function checkStrategy({ report, spec }: ParsedWorkload): void {
  const kind = typeOf(spec);
  const allowed = STRATEGIES[kind];
  if (!allowed) return;
  const { type, ...limits } = strategyOf(spec);
  if (!allowed.types.includes(type)) {
    report(["strategy"], `cannot be ${type} for a ${kind}; use ${allowed.types.join(" or ")}`, TYPE);
  }
  for (const limit of Object.keys(limits)) {
    const at = ["strategy", limit];
    if (!allowed.limits.includes(limit)) {
      report(at, `is not for a ${kind}, which takes ${allowed.limits.join(" and ")}`, TYPE);
    } else if (type !== "RollingUpdate") report(at, `is for RollingUpdate, not ${type}`);
  }
  if (isZero(limits.maxSurge) && isZero(limits.maxUnavailable)) {
    report(["strategy"], "could never replace a pod: maxSurge and maxUnavailable are both 0");
  }
}

function checkScaling({ report, spec }: ParsedWorkload): void {
  const { replicas, autoscale } = spec;
  if (!autoscale) return;
  if (replicas !== undefined) {
    report(["autoscale"], "takes the place of replicas; remove that (in an overlay, with replicas: null)");
  }
  if ((autoscale.min ?? 1) > autoscale.max) report(["autoscale", "min"], "must not be more than max");
}

function checkLabels({ report, spec }: ParsedWorkload): void {
  for (const field of ["labels", "podLabels"] as const) {
    for (const label of [NAME_LABEL, INSTANCE_LABEL].filter((key) => spec[field]?.[key] !== undefined)) {
      report([field, label], "is set from the Workload's and the app's names, which select its pods; remove it");
    }
  }
}

function checkNeedsAnnotation({ report, spec }: ParsedWorkload): void {
  const needs = parseRecord(spec.podAnnotations?.[NEEDS] ?? "{}");
  if (needs && Object.values(needs).every(isRecord)) return;
  report(["podAnnotations", NEEDS], 'must be JSON by container name, such as {"web": {"lowPorts": true}}');
}

/**
 * Checks the needs of sidecars and init containers now: in the pod's annotation, a faulty entry would be ignored whole.
 */
function checkContainerNeeds({ report, spec }: ParsedWorkload): void {
  for (const field of ["sidecars", "init"] as const) {
    for (const [name, own] of entriesOf(spec[field])) {
      const mistake = mistakeInNeeds(securityOf(own));
      if (mistake) report([field, name, "security", ...mistake.path], mistake.text);
    }
  }
}

function checkContainerNames({ name: main, report, spec }: ParsedWorkload): void {
  const names = new Set([main, APP_INIT]);
  for (const field of ["sidecars", "init"] as const) {
    for (const [name] of entriesOf(spec[field])) {
      if (names.has(name)) report([field, name], "has the name of another container of the pod");
      names.add(name);
    }
  }
}

function checkResources({ report, spec }: ParsedWorkload): void {
  const known = ["cpu", "memory", "ephemeral-storage", "requests", "limits"];
  for (const [at, { resources }] of containerSpecsOf(spec)) {
    for (const name of Object.keys(resources ?? {})) {
      if (known.includes(name) || /\/|^hugepages-/.test(name)) continue;
      const fix = didYouMean(name, known) || "; an extended one has a domain, as in nvidia.com/gpu";
      report([...at, "resources", name], `is not a resource${fix}`);
    }
  }
}

function checkPermissions({ report, spec }: ParsedWorkload): void {
  for (const field of ["permissions", "clusterPermissions"] as const) {
    for (const [index, { clusterRole, ...rule }] of (spec[field] ?? []).entries()) {
      const namesRole = clusterRole !== undefined || "role" in rule;
      if (!namesRole && !rule.verbs) report([field, index], "needs verbs, such as [get, list]");
      if (namesRole && (rule.verbs || rule.resourceNames || rule.apiGroups)) {
        report([field, index], "grants a whole role, which verbs, apiGroups and resourceNames cannot narrow");
      }
    }
  }
}

function mountPoints(spec: Spec): [string, Path][] {
  const byKey = (["storage", "mounts", "files"] as const).flatMap((field) =>
    Object.keys(spec[field] ?? {}).map((path): [string, Path] => [path, [field, path]]),
  );
  const writable = (["writable", "writableCopy"] as const).flatMap((field) =>
    (securityOf(spec)[field] ?? []).map((path, i): [string, Path] => [path, ["security", field, i]]),
  );
  const certificate: [string, Path][] = spec.certificate ? [[spec.certificate.path, ["certificate", "path"]]] : [];
  return [...byKey, ...certificate, ...writable];
}

function checkPaths({ report, spec }: ParsedWorkload): void {
  for (const [at, container] of containerSpecsOf(spec)) {
    const taken = new Map<string, Path>();
    for (const [path, field] of mountPoints(container)) {
      const other = taken.get(posix.resolve(path));
      if (other) report([...at, ...field], `is a path that ${other[0]} already mounts`);
      taken.set(posix.resolve(path), field);
    }
  }
  const claims = new Set<string>();
  for (const { path, name } of storageClaimsOf(spec)) {
    if (claims.has(name)) report(["storage", path], `would share the claim "${name}"; give it a name of its own`);
    claims.add(name);
  }
}

/** Reports fields that are each valid, but do not go together. */
export function checkFields(workload: ParsedWorkload): void {
  checkType(workload);
  checkStrategy(workload);
  checkScaling(workload);
  checkLabels(workload);
  checkNeedsAnnotation(workload);
  checkContainerNeeds(workload);
  checkContainerNames(workload);
  checkResources(workload);
  checkPermissions(workload);
  checkPaths(workload);
}
