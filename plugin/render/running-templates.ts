// An upgrade of the plugin must not restart pods. See shared/defaults/template-version.ts.
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { type App, identityOf } from "../app/app.ts";
import { templatesIn } from "../app/custom-templates.ts";
import { canonical } from "../app/names.ts";
import { unhashedName } from "./hashes.ts";

/** An app that was rendered from its input just now, as against one that was read from a revision. */
export interface RenderedApp extends App {
  /** Its objects, in the same order, as each earlier template version has them. */
  earlierVersions?(): KubeObject[][];
  /** The objects of its current revision, if it has one. */
  readApplied?(): Promise<KubeObject[]>;
}

/** What may not change if the object's pods are to stay. A bare Pod's labels may. */
function podsOf(object: KubeObject): string {
  return canonical(isKind(object, "Pod") ? object.spec : templatesIn(object).map(({ template }) => template));
}

/**
 * The app's objects, each as an earlier template version renders it where that gives the templates that are applied
 * now. `complete` adds to them what the applied ones have had added.
 */
export async function keepRunningTemplates(
  { objects, namespace, earlierVersions, readApplied }: RenderedApp,
  complete: (object: KubeObject) => KubeObject,
): Promise<KubeObject[]> {
  const latest = objects.map(complete);
  if (!earlierVersions || !readApplied) return latest;
  const earlier = earlierVersions().map((version) => version.map(complete));
  const candidates = latest.map((object, index) =>
    earlier.flatMap((version) => version[index] ?? []).filter((other) => podsOf(other) !== podsOf(object)),
  );
  if (candidates.every(({ length }) => length === 0)) return latest;
  const keyOf = (object: KubeObject): string =>
    identityOf({ ...object, metadata: { ...object.metadata, name: unhashedName(object) } }, namespace);
  const applied = new Map((await readApplied()).map((object) => [keyOf(object), podsOf(object)]));
  return latest.map(
    (object, index) => candidates[index]?.find((other) => podsOf(other) === applied.get(keyOf(object))) ?? object,
  );
}
