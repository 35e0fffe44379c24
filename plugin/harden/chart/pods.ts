import type { V1Container } from "@kubernetes/client-node";
import { containersOf } from "../../../shared/defaults/pod.ts";
import { isRecord, type Path, valueAt } from "../../../shared/json.ts";
import { groupKind, type KubeObject, keyOf, labelOf, refOf } from "../../../shared/kube/objects.ts";
import { templatesIn } from "../../app/custom-templates.ts";
import type { PodTemplate } from "../../app/templates.ts";
import type { ChartObject } from "./chart.ts";

/** A pod template in a rendering. It is identified by its index in `chartPodsOf`, since two hooks may share a name. */
export interface ChartPod {
  /** The index of its object in the rendering. */
  index: number;
  path: Path;
  /** "deployment/web" */
  name: string;
  source: string;
  template: PodTemplate;
}

/** A pod, or one of its containers. */
export interface PodOrContainer {
  pod: number;
  container?: string;
}

/** A field that values can reach: "securityContext.runAsUser", "volumeMounts". */
export interface Slot extends PodOrContainer {
  field: string;
}

export function chartPodsOf(rendering: readonly ChartObject[]): ChartPod[] {
  return rendering.flatMap(({ object, source }, index) =>
    templatesIn(object).map(({ path, template }) => ({ index, path, name: labelOf(refOf(object)), source, template })),
  );
}

/** Each pod, followed by its containers. */
export function holdersOf(pods: readonly ChartPod[]): PodOrContainer[] {
  return pods.flatMap(({ template }, pod) => [
    { pod },
    ...containersOf(template.spec).map(({ name }) => ({ pod, container: name })),
  ]);
}

export function isSameHolder(a: PodOrContainer, b: PodOrContainer): boolean {
  return a.pod === b.pod && a.container === b.container;
}

export function isSameSlot(a: Slot, b: Slot): boolean {
  return isSameHolder(a, b) && a.field === b.field;
}

/** The container of that name, or with no name the pod's spec. */
export function nodeOf(template: PodTemplate | undefined, container?: string): object | V1Container | undefined {
  if (!template || container === undefined) return template?.spec;
  return containersOf(template.spec).find(({ name }) => name === container);
}

export function fieldOf(template: PodTemplate | undefined, { container, field }: Omit<Slot, "pod">): unknown {
  return valueAt(nodeOf(template, container), field.split(".")) ?? undefined;
}

/**
 * For each object of `base`, the matching one in `other`. A name may hold something random, a revision or a hash of the
 * values, so an object whose name is not found is matched by its template and its kind.
 */
export function counterparts(base: readonly ChartObject[], other: readonly ChartObject[]): (ChartObject | undefined)[] {
  const kindIn = ({ object, source }: ChartObject): string => `${source} ${groupKind(object)}`;
  const nameIn = (each: ChartObject): string => `${kindIn(each)} ${keyOf(refOf(each.object))}`;
  const free = new Set(other);
  function take(wanted: ChartObject, identity: (each: ChartObject) => string): ChartObject | undefined {
    const id = identity(wanted);
    const found = [...free].find((each) => each.source === wanted.source && identity(each) === id);
    if (found) free.delete(found);
    return found;
  }
  const byName = base.map((each) => take(each, nameIn));
  return base.map((each, index) => byName[index] ?? take(each, kindIn));
}

function templateAt(object: KubeObject | undefined, path: Path): PodTemplate | undefined {
  const template = valueAt(object, path);
  return isRecord(template) && isRecord(template.spec) ? (template as unknown as PodTemplate) : undefined;
}

/** The pods of `base` as they are in `other`; `undefined` if one of them, or one of their containers, is gone. */
export function podsAgain(base: readonly ChartObject[], other: readonly ChartObject[]): PodTemplate[] | undefined {
  const [pods, objects] = [chartPodsOf(base), counterparts(base, other)];
  const templates = pods.map(({ index, path }) => templateAt(objects[index]?.object, path));
  const isWhole = holdersOf(pods).every(({ pod, container }) => nodeOf(templates[pod], container));
  return isWhole ? (templates as PodTemplate[]) : undefined;
}
