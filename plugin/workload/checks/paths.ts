import { posix } from "node:path";
import type { Path } from "../../../shared/json.ts";
import { claimsOf, securityOf } from "../expand/volumes.ts";
import type { Spec } from "../schema/workload.ts";
import { type Draft, report } from "../validate.ts";
import { containersOf } from "../workload.ts";

function mountPoints(spec: Spec): [string, Path][] {
  const byKey = (["storage", "mounts", "files"] as const).flatMap((field) =>
    Object.keys(spec[field] ?? {}).map((path): [string, Path] => [path, [field, path]]),
  );
  const writable = (securityOf(spec).writable ?? []).map((path, i): [string, Path] => [
    path,
    ["security", "writable", i],
  ]);
  const certificate: [string, Path][] = spec.certificate ? [[spec.certificate.path, ["certificate", "path"]]] : [];
  return [...byKey, ...certificate, ...writable];
}

export function checkPaths(draft: Draft): void {
  for (const [at, container] of containersOf(draft.spec)) {
    const taken = new Map<string, Path>();
    for (const [path, field] of mountPoints(container)) {
      const other = taken.get(posix.resolve(path));
      if (other) report(draft, [...at, ...field], `is a path that ${other[0]} already mounts`);
      taken.set(posix.resolve(path), field);
    }
  }
  const claims = new Set<string>();
  for (const { path, name } of claimsOf(draft.spec)) {
    if (claims.has(name))
      report(draft, ["storage", path], `would share the claim "${name}"; give it a name of its own`);
    claims.add(name);
  }
}
