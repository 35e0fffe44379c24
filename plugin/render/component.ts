import jsonPatch, { type Operation as PatchOperation } from "fast-json-patch";
import { toPatch } from "../../shared/defaults/patch.ts";
import { items } from "../../shared/defaults/pod.ts";
import { toJson } from "../../shared/json.ts";
import { groupOf, type KubeObject } from "../../shared/kube/objects.ts";
import { requireDistinctNames, WORKLOAD } from "../app/app.ts";
import { InputError } from "../app/errors.ts";
import type { DefaultedTemplate } from "./defaults.ts";
import type { Rendered } from "./render-app.ts";

interface Operation {
  op: "test" | "add" | "remove";
  path: string;
  value?: unknown;
}

/** kustomize lets a test for null pass where the field is absent. */
const test = (path: string, value: unknown): Operation => ({ op: "test", path, value: value ?? null });

/** JSON Patch tests for what the defaults depended on: the list of containers, and the pod's `securityContext`. */
function guardsOf({ template: { spec } }: DefaultedTemplate): Operation[] {
  const containers = (["containers", "initContainers"] as const).flatMap((list) => {
    const names = items(spec[list]).map(({ name }) => name);
    if (names.length === 0) return [test(`/spec/${list}`, spec[list])];
    // kustomize counts a negative index from the end, which is the only way to notice an appended container.
    return [...names.entries(), [-1, names.at(-1)]].map(([index, name]) => test(`/spec/${list}/${index}/name`, name));
  });
  return [...containers, test("/spec/securityContext", spec.securityContext)];
}

/**
 * The JSON Patch with a `test` before each operation, so that it fails rather than overwrite what the author has set
 * since.
 */
function guardedPatchOf(defaulted: DefaultedTemplate): Operation[] {
  const { template, result, path: base } = defaulted;
  // While it builds, kustomize keeps annotations of its own on every object, and a bare Pod is its own template.
  const metadata = base.length === 0 ? { annotations: {}, ...template.metadata } : template.metadata;
  const pod = structuredClone({ ...template, metadata });
  const operations = toPatch(pod, result.decisions).flatMap((operation) => {
    const insertsItem = operation.op === "add" && /\/\d+$/.test(operation.path);
    const guard = insertsItem ? [] : [test(operation.path, jsonPatch.getValueByPointer(pod, operation.path))];
    jsonPatch.applyOperation(pod, structuredClone(operation) as PatchOperation);
    return [...guard, operation];
  });
  if (operations.length === 0) return [];
  const prefix = base.map((field) => `/${field}`).join("");
  return [...guardsOf(defaulted), ...operations].map((operation) => ({ ...operation, path: prefix + operation.path }));
}

/** kustomize reads each field as a regular expression, and takes an object without a namespace to be in `default`. */
function targetOf({ apiVersion, kind, metadata: { name = "", namespace } }: KubeObject): object {
  const literal = (text: string): string => text.replaceAll(".", "\\.");
  const group = literal(groupOf(apiVersion));
  return { group: group || undefined, kind, name: literal(name), namespace: namespace || "default" };
}

/** A kustomize Component that gives the same plain manifests their defaults, and fails once they have changed. */
export function componentOf({ sources, workloads, namespace }: Rendered): object {
  const expanded = sources.find(({ object }) => object.metadata.annotations?.[WORKLOAD]);
  if (expanded) {
    throw new InputError(
      `${expanded.locate()}: -o kustomize patches plain manifests and cannot expand a Workload; commit what "kubectl app render" prints instead`,
    );
  }
  requireDistinctNames(sources, namespace);
  const patches = workloads.flatMap(({ written, templates }) => {
    const lines = templates.flatMap(guardedPatchOf).map((operation) => `- ${toJson(operation)}\n`);
    return lines.length > 0 ? { target: targetOf(written), patch: lines.join("") } : [];
  });
  return { apiVersion: "kustomize.config.k8s.io/v1alpha1", kind: "Component", patches };
}
