import { isDeepStrictEqual } from "node:util";
import { isRecord, type Path, valueAt } from "../../shared/json.ts";
import { groupKind } from "../../shared/kube/objects.ts";
import { didYouMean, InputError } from "../app/errors.ts";
import type { Document } from "./document.ts";
import { type IdentityOf, merge, podLists } from "./merge.ts";

const OVERLAY = "kubectl-app.dev/overlay";

const namedLists: IdentityOf = (field, items) => {
  if (items.every((item) => isRecord(item) && item.name) && field !== "volumeMounts") return (item) => item.name;
  if (field === "ports") return (item) => `${item.containerPort ?? item.port}/${item.protocol ?? "TCP"}`;
  return podLists(field, items);
};

/** Workloads need no annotation: they have overlays of their own. */
function isOverlay({ object }: Document): boolean {
  return object.metadata.annotations?.[OVERLAY] === "true" && groupKind(object) !== "Workload.kubectl-app.dev";
}

/** An overlay need not repeat the namespace, and may give one to an object that has none. */
function baseOf({ object, locate }: Document, earlier: Document[]): Document {
  const { name = "", namespace } = object.metadata;
  const ofKind = earlier.filter((other) => groupKind(other.object) === groupKind(object));
  const named = ofKind.filter((other) => other.object.metadata.name === name);
  const exact = named.filter((other) => other.object.metadata.namespace === namespace);
  const [base, second] =
    exact.length > 0 ? exact : named.filter((other) => !namespace || !other.object.metadata.namespace);
  if (base && !second) return base;
  const overlay = `${locate(["metadata", "name"])}: the overlay of ${object.kind} ${name}`;
  if (second) throw new InputError(`${overlay} matches several objects; give its metadata.namespace`);
  if (named.length > 0) throw new InputError(`${overlay} names namespace ${namespace}, and that object is in another`);
  const names = ofKind.map((other) => other.object.metadata.name ?? "");
  throw new InputError(`${overlay} matches no earlier object${didYouMean(name, names) || "; give it after its base"}`);
}

function overlaid(base: Document, overlay: Document): Document {
  const { [OVERLAY]: _, ...annotations } = overlay.object.metadata.annotations ?? {};
  const metadata = {
    ...overlay.object.metadata,
    annotations: Object.keys(annotations).length > 0 ? annotations : undefined,
  };
  const object = merge(base.object, { ...overlay.object, metadata }, namedLists);
  const writerOf = (path: Path): Document => {
    const written = valueAt(overlay.object, path);
    const isFromOverlay = written !== undefined && isDeepStrictEqual(written, valueAt(object, path));
    return isFromOverlay && !isDeepStrictEqual(written, valueAt(base.object, path)) ? overlay : base;
  };
  return {
    ...base,
    object,
    locate: (path = []) => writerOf(path).locate(path),
    position: (path) => writerOf(path).position(path),
  };
}

/** Merges each plain manifest that is annotated as an overlay into the earlier one of its kind and name. */
export function applyOverlays(documents: Document[]): Document[] {
  const merged: Document[] = [];
  for (const document of documents) {
    const base = isOverlay(document) ? baseOf(document, merged) : undefined;
    if (base) merged[merged.indexOf(base)] = overlaid(base, document);
    else merged.push(document);
  }
  return merged;
}
