import { valueAt } from "../json.ts";
import type { KubeObject } from "./objects.ts";

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  observedGeneration?: number;
}

export function conditionOf(object: KubeObject, type: string): Condition | undefined {
  const conditions = valueAt(object, ["status", "conditions"]);
  return Array.isArray(conditions) ? conditions.find((condition) => condition?.type === type) : undefined;
}

export function holds(object: KubeObject, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

/** Whether the status still describes an earlier spec. */
export function isBehind(object: KubeObject, observed = valueAt(object, ["status", "observedGeneration"])): boolean {
  return Number(observed ?? 0) < (object.metadata.generation ?? 0);
}
