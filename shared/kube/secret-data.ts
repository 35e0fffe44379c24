import { isRecord } from "../json.ts";
import type { KubeObject } from "./objects.ts";

/** Its values as they are stored, in base64. */
export function dataOf(secret: KubeObject | undefined): Map<string, string> {
  return new Map(isRecord(secret?.data) ? (Object.entries(secret.data) as [string, string][]) : []);
}

export function textOf(secret: KubeObject | undefined, key: string): string {
  return Buffer.from(dataOf(secret).get(key) ?? "", "base64").toString();
}

export function toBase64(text: string): string {
  return Buffer.from(text).toString("base64");
}
