import { isDeepStrictEqual } from "node:util";
import { items } from "../../../shared/defaults/pod.ts";
import { isRecord, sortKeys, valueAt } from "../../../shared/json.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { NEEDS } from "../../../shared/policy/needs.ts";
import { PATCHED } from "../../app/app.ts";
import { templatesIn } from "../../app/custom-templates.ts";
import { templatePath } from "../../app/templates.ts";
import { securityAlone } from "../locked-down.ts";
import type { Result } from "../result.ts";
import { inOrder } from "./entries.ts";
import { patchRecord } from "./unpatched.ts";

type Item = Record<string, unknown>;
type MergeKeys = ReadonlyMap<string, string>;

/** The lists that a strategic merge patch merges, each with the field that names an item. Others are replaced whole. */
const MERGE_KEYS: MergeKeys = new Map([
  ["containers", "name"],
  ["initContainers", "name"],
  ["env", "name"],
  ["volumes", "name"],
  ["volumeMounts", "mountPath"],
]);

/** The API server fills these in on the init container of `writableCopy`, so they do not count as a difference. */
const DEFAULTED = ["imagePullPolicy", "terminationMessagePath"];

function listPatch(bases: readonly unknown[], after: readonly Item[], field: string, key: string): Item[] | undefined {
  const lists = bases.map((base) => items(base as Item[]));
  const changes = after.map((item) => {
    // A list may hold one name twice.
    const namesakes = lists.map(
      (list) => list.find((it) => isDeepStrictEqual(it, item)) ?? list.find((it) => it[key] === item[key]),
    );
    return { [key]: item[key], ...(patchFrom(namesakes, item, MERGE_KEYS) as Item | undefined) };
  });
  const changed = changes.filter((change) => Object.keys(change).length > 1);
  const gone = new Set(lists.flat().map((item) => item[key]));
  for (const item of after) gone.delete(item[key]);
  if (changed.length + gone.size === 0) return undefined;
  // Each container is listed, if only by name: the patch's order becomes the pod's, and copies have to be made first.
  const listed = field === "containers" || field === "initContainers" ? changes : changed;
  return [...listed, ...[...gone].map((name) => ({ [key]: name, $patch: "delete" }))];
}

/** What turns each of the `bases` into `after`; `undefined` if that takes nothing. */
function patchFrom(bases: readonly unknown[], after: unknown, mergeKeys: MergeKeys, field = ""): unknown {
  if (bases.every((base) => isDeepStrictEqual(base ?? null, after ?? null))) return undefined;
  const key = mergeKeys.get(field);
  if (key) return listPatch(bases, items(after as Item[]), field, key);
  const maps = bases.filter(isRecord);
  if (maps.length === 0 || !isRecord(after ?? {})) return after ?? null;
  const names = new Set([after ?? {}, ...maps].flatMap(Object.keys));
  const fields = [...names].flatMap((name) => {
    const value = valueAt(after, [name]);
    if (value === undefined && DEFAULTED.includes(name)) return [];
    const below = bases.map((base) => valueAt(base, [name]));
    const change = patchFrom(below, value, mergeKeys, name);
    return change === undefined ? [] : [[name, change]];
  });
  const isNewMap = after !== undefined && maps.length < bases.length;
  return fields.length > 0 || isNewMap ? Object.fromEntries(fields) : undefined;
}

/**
 * A patch with its kind and name, so that both kustomize and `kubectl patch` take it. It gives the same pod whether it
 * is applied after an earlier patch or instead of it.
 */
export function patchOf({ subject, containers }: Result): KubeObject {
  const { object, template } = subject;
  const [at] = templatesIn(object);
  const settings = Object.fromEntries(containers.map(({ name, needs }) => [name, inOrder(needs)]));
  const { spec } = securityAlone(subject, settings).pod;
  // A custom resource takes only a merge patch, which replaces lists.
  const mergeKeys = templatePath(object) ? MERGE_KEYS : new Map();
  const change = sortKeys(patchFrom([template.spec, at?.template.spec], spec, mergeKeys));
  const annotations = { [NEEDS]: JSON.stringify(settings), [PATCHED]: patchRecord(template.spec, spec) };
  const nested = (at?.path ?? []).reduceRight<Item>((value, key) => ({ [key]: value }), {
    metadata: { annotations },
    spec: change,
  });
  const metadata = { name: object.metadata.name, ...(nested.metadata as Item | undefined) };
  return { apiVersion: object.apiVersion, kind: object.kind, metadata, spec: nested.spec };
}
