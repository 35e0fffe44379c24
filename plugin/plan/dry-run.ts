import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ApiError, hasStatus, ignoring } from "../../shared/kube/errors.ts";
import { parseRejection } from "../../shared/kube/messages.ts";
import { groupOf, type KubeObject, keyOf, withSpec } from "../../shared/kube/objects.ts";
import { CRDS, pathOf } from "../../shared/kube/resources.ts";
import type { Owner } from "../inventory/owner.ts";
import { serverSideApply } from "../inventory/server-side-apply.ts";
import { findDisplacedFields } from "./displaced-fields.ts";
import { abandonedStrategy, predecessorsOf, withoutPredecessorsFields } from "./managed-fields.ts";
import { explainRefusal } from "./refusal.ts";
import type { PlanContext, Step, Target } from "./step.ts";
import { webhooksOf } from "./waves.ts";

export const AS_DRY_RUN = { query: { dryRun: "All" } };

/** Resolves with the API server's refusal of a request, if it refuses. */
export async function apiErrorOf(request: Promise<unknown>): Promise<ApiError | undefined> {
  try {
    await request;
    return undefined;
  } catch (error) {
    if (error instanceof ApiError) return error;
    throw error;
  }
}

/** It has neither `preview` nor `refusal` if the object cannot be checked until others of the app exist. */
type DryRun = Pick<Step, "preview" | "refusal" | "displaced">;

/** Whether the dry run failed only for want of something that the app itself creates or repairs. */
function isSolvedByApp(error: ApiError, { ref }: Target, context: PlanContext): boolean {
  const objects = [...context.targets.values()].map(({ object }) => object);
  const has = (kind?: string, name?: string): boolean =>
    objects.some((object) => object.kind === kind && object.metadata.name === name);
  const { type, kind, name } = parseRejection(error.message);
  if (type === "missing-account") return name === "default" || has("ServiceAccount", name);
  if (type === "missing-class") return has(kind, name);
  if (type === "webhook-failed") return objects.flatMap(webhooksOf).some((webhook) => webhook.name === name);
  const lacksRole = error.status === 404 && ref.kind.endsWith("RoleBinding");
  return lacksRole && (has("Role", error.details.name) || has("ClusterRole", error.details.name));
}

/** While the app changes the CRD of the target's kind, a dry run would use the old schema. */
function isBeingRedefined({ ref, resource }: Target, { changingRules }: PlanContext): boolean {
  const crd = `${resource.plural}.${groupOf(ref.apiVersion)}`;
  return changingRules.some(({ kind, name }) => kind === CRDS.kind && name === crd);
}

/** A namespace that does not exist yet cannot check its objects, but "default" can say whether they are valid. */
async function dryRunInDefault(target: Target, context: PlanContext): Promise<DryRun> {
  const body = { ...target.object, metadata: { ...target.object.metadata, namespace: "default" } };
  const error = await apiErrorOf(context.cluster.client.create(pathOf(target.resource, "default"), body, AS_DRY_RUN));
  return error?.reason === "Invalid" ? { refusal: await explainRefusal(error, target, context) } : {};
}

async function interpret(error: unknown, target: Target, context: PlanContext): Promise<DryRun> {
  if (!(error instanceof ApiError) || error.status === 401) throw error;
  if (error.status === 404 && error.details.kind === "namespaces") {
    const name = target.ref.namespace ?? "";
    const promised = context.targets.has(keyOf({ apiVersion: "v1", kind: "Namespace", name }));
    if (promised || (context.createNamespace && name === context.owner.namespace))
      return dryRunInDefault(target, context);
    return { refusal: { message: `namespace ${name} does not exist; create it, or add it to the app` } };
  }
  return isSolvedByApp(error, target, context) ? {} : { refusal: await explainRefusal(error, target, context) };
}

export async function dryRun(target: Target, context: PlanContext): Promise<DryRun> {
  if (isBeingRedefined(target, context)) return {};
  return serverSideApply(context.cluster.client, context.owner, target, { dryRun: "All", force: true }).then(
    (preview) => ({ preview }),
    (error: unknown) => interpret(error, target, context),
  );
}

/**
 * The preview without the fields that only an earlier tool set, but with any defaults that the server then puts back.
 */
async function previewTakeover(client: Client, owner: Owner, path: string, preview: KubeObject): Promise<KubeObject> {
  if (predecessorsOf(preview, owner).length === 0) return preview;
  const taken = withoutPredecessorsFields(preview, owner);
  // A controller may have written the object meanwhile, which is no reason to fail a plan.
  return (await client.replace(path, taken, AS_DRY_RUN).catch(ignoring(403, 409, 422))) ?? taken;
}

/**
 * Dry-runs an update. A real one first rewrites `managedFields`, which a dry run cannot, so that effect is simulated.
 */
export async function dryRunUpdate(step: Step, live: KubeObject, context: PlanContext): Promise<DryRun> {
  if (isBeingRedefined(step, context)) return {};
  const strategy = abandonedStrategy(step.object, live);
  const standing = [...(strategy ? [strategy] : []), ...(step.autoscaled ? ["replicas"] : [])];
  const asLive = Object.fromEntries(standing.map((field) => [field, valueAt(live, ["spec", field])]));
  const object = standing.length > 0 ? withSpec(step.object, asLive) : step.object;
  const { client } = context.cluster;
  try {
    const preview = await serverSideApply(client, context.owner, { ...step, object }, { dryRun: "All", force: true });
    const intended = strategy ? withSpec(preview, { [strategy]: valueAt(step.object, ["spec", strategy]) }) : preview;
    return { preview: await previewTakeover(client, context.owner, step.path, intended) };
  } catch (error) {
    // An admission policy answers 422 too, but its objection to someone else's field is no reason to remove that field.
    const isTakeover = predecessorsOf(live, context.owner).length > 0;
    const isInvalid = hasStatus(error, 422) && (isTakeover || parseRejection(error.message).type === "other");
    const wanted = step.autoscaled ? withSpec(step.object, { replicas: asLive.replicas }) : step.object;
    const found = isInvalid
      ? await findDisplacedFields(client, context.owner, { ...step, object: wanted }, live)
      : undefined;
    return found ?? interpret(error, step, context);
  }
}

/** For an object that will be deleted and made again: tries it under a name that is free. */
export function dryRunAsNew({ ref, resource, object }: Target, context: PlanContext): Promise<DryRun> {
  const name = `${ref.name.slice(0, 40)}0-trial`;
  const renamed = { ...object, metadata: { ...object.metadata, name } };
  return dryRun({ ref, resource, path: pathOf(resource, ref.namespace, name), object: renamed }, context);
}
