import { isDeepStrictEqual } from "node:util";
import { isRecord, type Path, valueAt } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { type App, identityOf, RESTARTED_AT } from "../app/app.ts";
import { withPodAnnotation } from "../app/templates.ts";
import { digestOf, type Edit, type Field, type Revision } from "./state.ts";

function byIdentity({ objects, namespace }: App): Map<string, KubeObject> {
  return new Map(objects.map((object) => [identityOf(object, namespace), object]));
}

/** The paths at which two values differ. A list counts as one value. */
export function differingPaths(before: unknown, after: unknown, path: Path = []): Path[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isRecord(before) || !isRecord(after)) return [path];
  return Object.keys({ ...before, ...after }).flatMap((key) => differingPaths(before[key], after[key], [...path, key]));
}

function digestAt(object: KubeObject | undefined, path: Path): string {
  return digestOf(path.length === 0 ? object !== undefined : (valueAt(object, path) ?? null));
}

export function changedFields(before: App, after: App): Field[] {
  const [old, changed] = [byIdentity(before), byIdentity(after)];
  return [...new Set([...old.keys(), ...changed.keys()])].flatMap((key) =>
    differingPaths(old.get(key), changed.get(key)).map((path) => ({ key, path })),
  );
}

/** Records what a quick change altered, so that a later apply can tell whether it undoes the change. */
export function editOf(description: string, before: App, after: App): Edit[] {
  const changed = byIdentity(after);
  const marks = changedFields(before, after).map(({ key, path }) => ({
    key,
    path,
    digest: digestAt(changed.get(key), path),
  }));
  return marks.length > 0 ? [{ description, marks }] : [];
}

export function editsInForce(edits: Edit[], app: App): Edit[] {
  if (edits.length === 0) return edits;
  const objects = byIdentity(app);
  return edits.filter(({ marks }) =>
    marks.every(({ key, path, digest }) => digestAt(objects.get(key), path) === digest),
  );
}

export function withRestarts(app: App, restarts: Revision["restarts"]): App {
  const objects = app.objects.map((object) => {
    const time = restarts[identityOf(object, app.namespace)];
    return time === undefined ? object : withPodAnnotation(object, RESTARTED_AT, time);
  });
  return { ...app, objects };
}
