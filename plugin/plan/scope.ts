// A quick change alters only the fields that it is for. What others have changed meanwhile stays until the next apply.
import { type Path, valueAt, withValueAt } from "../../shared/json.ts";
import { authored, type KubeObject, keyOf } from "../../shared/kube/objects.ts";
import { identityOf } from "../app/app.ts";
import { differingPaths } from "../inventory/edits.ts";
import { dryRun } from "./dry-run.ts";
import { asApplied } from "./managed-fields.ts";
import type { PlanContext, Step, Target } from "./step.ts";

/** The paths of an object that the plan may change; `undefined` if it may change all. */
export function scopeOf(object: KubeObject, { scope, owner }: PlanContext): Path[] | undefined {
  const key = identityOf(object, owner.namespace);
  return scope?.filter((field) => field.key === key).map(({ path }) => path);
}

/**
 * The same for an object of the app. With no fingerprint, an unfinished revision has yet to write it, so all may
 * change.
 */
export function scopeOfTarget({ ref, object }: Target, context: PlanContext): Path[] | undefined {
  const entry = context.inventory.get(keyOf(ref));
  return entry && !entry.fingerprint ? undefined : scopeOf(object, context);
}

function overlaps(one: Path, other: Path): boolean {
  return one.slice(0, other.length).every((key, index) => key === other[index]);
}

/**
 * Limits an update to these paths. If it would change more, it applies the live object with only these paths changed.
 */
export async function limitToScope(step: Step, live: KubeObject, paths: Path[], context: PlanContext): Promise<Step> {
  const changed = step.preview && !step.displaced ? differingPaths(authored(live), authored(step.preview)) : undefined;
  const isInScope = (path: Path): boolean => paths.some((one) => overlaps(one, path));
  if (paths.some(({ length }) => length === 0) || changed?.every(isInScope)) return step;
  const object = paths.reduce(
    (partial, path) => withValueAt(partial, path, valueAt(step.object, path)),
    asApplied(live, context.owner),
  );
  const { preview, refusal, displaced, ...unchecked } = step;
  const partial: Step = { ...unchecked, object, digest: "", isPartial: true };
  return { ...partial, ...(await dryRun(partial, context)) };
}
