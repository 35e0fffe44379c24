import { isRecord, type Path, valueAt } from "../../shared/json.ts";
import type { Document } from "../input/document.ts";

/** A path in a Workload's document, made relative to the container or job that it is in. */
function withinContainer(path: Path): Path {
  let rest = path.slice(1);
  while (rest.length > 2 && ["init", "sidecars", "before"].includes(String(rest[0]))) rest = rest.slice(2);
  return rest;
}

/**
 * Whether the path is inside raw Kubernetes fields. There a `null` is kept, so that it can delete what expansion
 * writes.
 */
function isRaw(path: Path): boolean {
  const [field, ...rest] = withinContainer(path);
  return ((field === "container" || field === "pod") && rest.length > 0) || (field === "patches" && rest.length > 1);
}

const TEXT_FIELDS = [
  ...["command.*", "args.*", "env.*", "files.*", "files.*.text", "registry.username", "security.env.*", "config.*.*"],
  ...["health.exec.*", "health.headers.*", "health.live.exec.*", "health.live.headers.*"],
  ...["labels.*", "annotations.*", "podLabels.*", "podAnnotations.*"],
  ...["service.annotations.*", "expose.annotations.*", "serviceAccount.annotations.*"],
].map((pattern) => pattern.split("."));

function isText(path: Path): boolean {
  const rest = withinContainer(path);
  return TEXT_FIELDS.some(
    (pattern) => pattern.length === rest.length && pattern.every((step, i) => step === "*" || step === rest[i]),
  );
}

/** Where text is meant, undoes YAML's reading of `1.10`, `010` and `no` as numbers and booleans. */
export function asTyped(value: unknown, sourceText: (path: Path) => string | undefined, path: Path = []): unknown {
  if (Array.isArray(value)) return value.map((item, i) => asTyped(item, sourceText, [...path, i]));
  if (isRecord(value)) {
    const entries = Object.entries(value);
    return Object.fromEntries(entries.map(([key, item]) => [key, asTyped(item, sourceText, [...path, key])]));
  }
  return value === null || typeof value === "string" || !isText(path) ? value : (sourceText(path) ?? String(value));
}

/** Maps merge, lists replace, `null` deletes. */
export function overlay(base: unknown, over: unknown, path: Path = []): unknown {
  if (!isRecord(over)) return over;
  const merged = new Map(Object.entries(isRecord(base) ? base : {}));
  for (const [key, value] of Object.entries(over)) {
    if (value === null && !isRaw([...path, key])) merged.delete(key);
    else merged.set(key, overlay(merged.get(key), value, [...path, key]));
  }
  return Object.fromEntries(merged);
}

/** A document or a `--set` that went into a Workload. */
interface Layer extends Pick<Document, "directory" | "isRemote" | "locate"> {
  value: unknown;
}

/** A Workload as it was written: its layers in order, and what they come to. */
export interface WorkloadSource {
  name: string;
  value: unknown;
  layers: [Layer, ...Layer[]];
}

export function sourcesOf(documents: Document[]): Map<string, WorkloadSource> {
  const sources = new Map<string, WorkloadSource>();
  for (const document of documents) {
    const name = String(document.object.metadata.name ?? "");
    const value = asTyped(document.object, document.sourceText);
    const layer: Layer = { ...document, value };
    const earlier = sources.get(name);
    const layers: WorkloadSource["layers"] = earlier ? [...earlier.layers, layer] : [layer];
    sources.set(name, { name, value: overlay(earlier?.value, value), layers });
  }
  return sources;
}

function depthWritten(value: unknown, [step, ...rest]: Path): number {
  const child = step === undefined ? undefined : valueAt(value, [step]);
  return child === undefined ? 0 : 1 + depthWritten(child, rest);
}

/** The last layer that wrote `path`. If none did, the first layer that wrote the longest part of it. */
export function layerAt({ layers }: WorkloadSource, path: Path): Layer {
  return layers.reduce((best, layer) => {
    const depth = depthWritten(layer.value, path);
    return depth === path.length || depth > depthWritten(best.value, path) ? layer : best;
  });
}
