import { fromJson, toJson } from "../../../shared/json.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { WORKLOAD } from "../../app/app.ts";
import { lineage, resolveExtends } from "../inherit.ts";
import { merge } from "../merge.ts";
import { entriesOf, type Surroundings, type Workload } from "../workload.ts";
import { accessOf } from "./account.ts";
import { gatesOf } from "./before.ts";
import { certificateOf } from "./certificate.ts";
import { controllerOf } from "./controller.ts";
import { selectorOf } from "./object.ts";
import { autoscalerOf, budgetOf } from "./scaling.ts";
import { registryLoginOf, secretsOf } from "./secrets.ts";
import { servicesOf } from "./service.ts";

/** The objects that a key of `patches` means. */
export function patchTargets(key: string, workload: string, objects: KubeObject[]): KubeObject[] {
  const [kind, name] = key.split("/");
  const ofKind = objects.filter((object) => object.kind === kind);
  const named = ofKind.filter(({ metadata }) => metadata.name === (name ?? workload));
  return named.length > 0 || name !== undefined ? named : ofKind;
}

function withMetadata(object: KubeObject, { name, namespace, spec }: Workload, app: string): KubeObject {
  const metadata = {
    name: object.metadata.name,
    namespace: object.kind.startsWith("Cluster") ? undefined : namespace,
    labels: { ...spec.labels, ...selectorOf(name, app) },
    annotations: { ...spec.annotations, ...object.metadata.annotations, [WORKLOAD]: name },
  };
  return { ...object, metadata };
}

/** The objects of one Workload of `all`. Pure: the same input gives the same objects. */
export function expand(
  written: Workload,
  all: ReadonlyMap<string, Workload>,
  surroundings: Surroundings,
): KubeObject[] {
  const workload = resolveExtends(written, all);
  const gated = [...all.values()].filter((other) => lineage(other, all).includes(written)).map(({ name }) => name);
  const parts = [
    ...accessOf(workload, surroundings),
    ...secretsOf(workload, surroundings),
    ...registryLoginOf(workload, surroundings),
    ...certificateOf(workload, surroundings),
    ...gatesOf(workload, gated.sort(), surroundings),
    ...controllerOf(workload, surroundings),
    ...servicesOf(workload, surroundings),
    ...budgetOf(workload, surroundings),
    ...autoscalerOf(workload),
  ];
  // A job and its Workload give the same ConfigMap. As JSON, objects also lose `undefined` and share no part.
  const distinct = new Set(parts.map((part) => toJson(withMetadata(part, workload, surroundings.app))));
  const objects = [...distinct].map((json) => fromJson(json) as KubeObject);
  return objects.map((object) =>
    entriesOf(workload.spec.patches)
      .filter(([key]) => patchTargets(key, workload.name, objects).includes(object))
      .reduce((patched, [, patch]) => merge(patched, structuredClone(patch)), object),
  );
}
