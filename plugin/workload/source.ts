import type { Path } from "../../shared/json.ts";
import { valueAt } from "../../shared/json.ts";
import type { Document } from "../input/document.ts";
import { asTyped, overlay } from "./overlay.ts";

/** A document or a `--set` that went into a Workload. */
interface Layer extends Pick<Document, "directory" | "locate"> {
  value: unknown;
}

/** A Workload as it was written: its layers in order, and what they come to. */
export interface Source {
  name: string;
  value: unknown;
  layers: [Layer, ...Layer[]];
}

export function sourcesOf(documents: Document[]): Map<string, Source> {
  const sources = new Map<string, Source>();
  for (const document of documents) {
    const name = String(document.object.metadata.name ?? "");
    const value = asTyped(document.object, (path) => document.sourceText(path));
    const layer: Layer = { value, directory: document.directory, locate: (path) => document.locate(path) };
    const earlier = sources.get(name);
    sources.set(name, {
      name,
      value: overlay(earlier?.value, value),
      layers: earlier ? [...earlier.layers, layer] : [layer],
    });
  }
  return sources;
}

function reach(value: unknown, [step, ...rest]: Path): number {
  const child = step === undefined ? undefined : valueAt(value, [step]);
  return child === undefined ? 0 : 1 + reach(child, rest);
}

/** The last layer that wrote `path`. For a path that none wrote, the first of those that come nearest. */
export function layerAt({ layers }: Source, path: Path): Layer {
  return layers.reduce((best, layer) => {
    const depth = reach(layer.value, path);
    return depth === path.length || depth > reach(best.value, path) ? layer : best;
  });
}
