import type { V1VolumeMount } from "@kubernetes/client-node";
import { items } from "../../../shared/defaults/pod.ts";
import type { PodTemplate } from "../../app/templates.ts";
import type { Values } from "./chart.ts";
import { type Key, withChartValue, write } from "./key.ts";
import { fieldOf, nodeOf } from "./pods.ts";

export interface Write {
  key: Key;
  /** For a list, the items to add. */
  value: unknown;
  /** What the items become once the chart has evaluated them, if they hold a template. */
  rendered?: unknown;
}

export function valuesOf(writes: readonly Write[], current: Values, start: Values = {}): Values {
  return writes.reduce((values, { key, value }) => write(values, current, key, value), start);
}

/** The form that an item takes in this list. One key may make both a volume and a mount of each item. */
function itemIn(list: string, item: V1VolumeMount): object {
  const { name, mountPath, subPath } = item;
  if (list === "volumes") return { name, emptyDir: {} };
  return list === "volumeMounts" ? { name, mountPath, subPath } : item;
}

/** Changes the pods as the write is expected to. */
export function foresee(pods: readonly PodTemplate[], { key, value, rendered = value }: Write): void {
  for (const slot of key.reach) {
    const node = nodeOf(pods[slot.pod], slot.container) as Values;
    const listed = (): object[] => [
      ...items(fieldOf(pods[slot.pod], slot) as object[]),
      ...(rendered as V1VolumeMount[]).map((item) => itemIn(slot.field, item)),
    ];
    const next = slot.fixed ?? (key.shape === "value" ? rendered : listed());
    Object.assign(node, withChartValue(node, node, slot.field.split("."), next));
  }
}
