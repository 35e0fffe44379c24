import { fromJson, toJson } from "../../../shared/json.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { WORKLOAD } from "../../app/app.ts";
import { merge } from "../../input/merge.ts";
import { lineage, resolveExtends } from "../inherit.ts";
import { type ExpandContext, entriesOf, selectorLabelsOf, type Workload } from "../workload.ts";
import { accessOf } from "./account.ts";
import { beforeJobsOf, expandController } from "./controller.ts";
import { servicesOf } from "./network.ts";
import { autoscalerOf, budgetOf, withStrategyForClaims } from "./rollout.ts";
import { certificateOf, configOf, registryLoginOf, secretsOf } from "./secrets.ts";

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
    labels: { ...spec.labels, ...selectorLabelsOf(name, app) },
    annotations: { ...spec.annotations, ...object.metadata.annotations, [WORKLOAD]: name },
  };
  return { ...object, metadata };
}

/** The objects of one Workload of `all`. Pure: the same input gives the same objects. */
export function expand(written: Workload, all: ReadonlyMap<string, Workload>, context: ExpandContext): KubeObject[] {
  const workload = withStrategyForClaims({ ...resolveExtends(written, all), ...context });
  const blocked = [...all.values()].filter((other) => lineage(other, all).includes(written)).map(({ name }) => name);
  const parts = [
    ...accessOf(workload),
    ...configOf(workload),
    ...secretsOf(workload),
    ...registryLoginOf(workload),
    ...certificateOf(workload),
    ...beforeJobsOf(workload, blocked.sort()),
    ...expandController(workload),
    ...servicesOf(workload),
    ...budgetOf(workload),
    ...autoscalerOf(workload),
  ];
  // Drops the ConfigMap that a job and its Workload both give. The trip through JSON also drops `undefined` and shared
  // parts.
  const distinct = new Set(parts.map((part) => toJson(withMetadata(part, workload, workload.app))));
  const objects = [...distinct].map((json) => fromJson(json) as KubeObject);
  return objects.map((object) =>
    entriesOf(workload.spec.patches)
      .filter(([key]) => patchTargets(key, workload.name, objects).includes(object))
      .reduce((patched, [, patch]) => merge(patched, structuredClone(patch)), object),
  );
}
