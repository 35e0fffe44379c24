// An object as text for a person to read or compare, with no Secret's value in it.

import { isRecord, sortKeys } from "../../shared/json.ts";
import { authored, isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { valuesIn } from "../render/hashes.ts";
import { toYaml } from "./yaml.ts";

/** This annotation holds a copy of the whole object, a Secret's values included. */
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";

function masked(secret: KubeObject, other: KubeObject | undefined, side: string): KubeObject {
  const others = other ? valuesIn(other) : {};
  const data = Object.entries(valuesIn(secret)).map(([key, value]) => [
    key,
    Object.hasOwn(others, key) && others[key] !== value ? `*** (${side})` : "***",
  ]);
  // Other tools, such as kapp, keep their copies in annotations too.
  const annotations = Object.entries(secret.metadata.annotations ?? {}).map(([key, text]) => [
    key,
    /"(data|stringData)":/.test(text) ? "***" : text,
  ]);
  return {
    ...secret,
    stringData: undefined,
    metadata: { ...secret.metadata, annotations: Object.fromEntries(annotations) },
    data: data.length > 0 ? Object.fromEntries(data) : undefined,
  };
}

/**
 * An object without the fields that the cluster assigns. A Secret's values are masked; one that differs from `other`'s
 * is marked with `side`.
 */
export function reviewable(object: KubeObject, other?: KubeObject, side = ""): KubeObject {
  const { metadata, ...rest } = authored(isKind(object, "Secret") ? masked(object, other, side) : object);
  const { [LAST_APPLIED]: _copy, ...annotations } = metadata.annotations ?? {};
  return {
    ...rest,
    metadata: { ...metadata, annotations: Object.keys(annotations).length > 0 ? annotations : undefined },
  } as KubeObject;
}

/** YAML puts a file with tabs, CRs or trailing spaces on one quoted line. Here each of its lines stays a line. */
function entryText(key: string, value: unknown): string {
  if (typeof value !== "string" || !value.includes("\n")) return toYaml({ [key]: value });
  return `${key}: ${value.endsWith("\n") ? "|" : "|-"}\n${indented(value.endsWith("\n") ? value : `${value}\n`)}`;
}

function indented(text: string): string {
  const lines = text.split("\n").slice(0, -1);
  return lines.map((line) => `  ${line}\n`).join("");
}

export function objectText(object: KubeObject | undefined, other: KubeObject | undefined, side: string): string {
  if (!object) return "";
  const sorted = sortKeys(reviewable(object, other, side)) as KubeObject;
  const { apiVersion, data, ...rest } = sorted;
  if (!isKind(object, "ConfigMap") || !isRecord(data)) return toYaml(sorted);
  const entries = Object.entries(data).map(([key, value]) => entryText(key, value));
  return `${toYaml({ apiVersion })}data:\n${indented(entries.join(""))}${toYaml(rest)}`;
}
