import { isDeepStrictEqual } from "node:util";
import { isRecord, type Path, valueAt } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { type App, identityOf, RESTARTED_AT } from "../app/app.ts";
import { withPodAnnotation } from "../app/templates.ts";
import { digestOf, type Edit, type Revision } from "./state.ts";

function byIdentity({ objects, namespace }: App): Map<string, KubeObject> {
  return new Map(objects.map((object) => [identityOf(object, namespace), object]));
}

function differences(before: unknown, after: unknown, path: Path): Path[] {
  if (isDeepStrictEqual(before, after)) return [];
  if (!isRecord(before) || !isRecord(after)) return [path];
  return Object.keys({ ...before, ...after }).flatMap((key) => differences(before[key], after[key], [...path, key]));
}

function digestAt(object: KubeObject | undefined, path: Path): string {
  return digestOf(path.length === 0 ? object !== undefined : (valueAt(object, path) ?? null));
}

/** Notes what a quick change altered, so that a later apply can tell whether it undoes that. */
export function editOf(description: string, before: App, after: App): Edit[] {
  const [old, changed] = [byIdentity(before), byIdentity(after)];
  const marks = [...new Set([...old.keys(), ...changed.keys()])].flatMap((key) => {
    const paths = differences(old.get(key), changed.get(key), []);
    return paths.map((path) => ({ key, path, digest: digestAt(changed.get(key), path) }));
  });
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
