// An apply leaves the fields that only others have set, and some cannot stand beside ours: a variable's `value` beside
// its `valueFrom`, a probe's second handler, a second port of one name. Only the API server knows which, so it is asked.
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import type { Owner } from "../inventory/owner.ts";
import { addFields, type FieldPath, pathsMissingFrom, withoutField } from "./field-sets.ts";
import { othersFields, predecessorsOf } from "./managed-fields.ts";
import type { Step } from "./step.ts";

/** A JSON Patch that gives the live object this content. Unlike a replace, it needs no resource version. */
function contentPatch(live: KubeObject, wanted: KubeObject): object[] {
  const { apiVersion, kind, metadata, status, ...content } = { ...live, ...wanted } as KubeObject;
  return [
    ...Object.keys(content).map((name) => ({ op: "add", path: `/${name}`, value: wanted[name] ?? null })),
    { op: "add", path: "/metadata/labels", value: metadata.labels ?? {} },
    { op: "add", path: "/metadata/annotations", value: metadata.annotations ?? {} },
  ];
}

/**
 * For an update that is invalid as it stands: the fewest of others' fields that have to go, and the object that then
 * results. `undefined` if their fields are not the cause.
 */
export async function findDisplacedFields(
  client: Client,
  owner: Owner,
  { path, object }: Step,
  live: KubeObject,
): Promise<Required<Pick<Step, "displaced" | "preview">> | undefined> {
  const theirs = withoutField(othersFields(live, owner), ["f:status"]);
  function dryRunWithout(paths: FieldPath[]): Promise<KubeObject | undefined> {
    const wanted = addFields(object, live, paths.reduce(withoutField, theirs)) as KubeObject;
    return client.patch(path, contentPatch(live, wanted), { query: { dryRun: "All" } }).catch(ignoring(400, 403, 422));
  }

  let displaced = pathsMissingFrom(object, theirs);
  const first = await dryRunWithout(displaced);
  if (!first) return undefined;
  let preview = first;
  async function spare(some: FieldPath[]): Promise<void> {
    const rest = displaced.filter((one) => !some.includes(one));
    const result = await dryRunWithout(rest);
    if (result) [displaced, preview] = [rest, result];
    if (result || some.length === 1) return;
    await spare(some.slice(0, some.length >> 1));
    await spare(some.slice(some.length >> 1));
  }
  // A mount can be kept only after its volume has been, so this repeats until no more fields can be kept.
  for (let count = Number.POSITIVE_INFINITY; displaced.length > 0 && displaced.length < count; ) {
    count = displaced.length;
    await spare(displaced);
  }
  // The fields of an earlier tool go in any case, and were left out of each try.
  return displaced.length > 0 || predecessorsOf(live, owner).length > 0 ? { displaced, preview } : undefined;
}
