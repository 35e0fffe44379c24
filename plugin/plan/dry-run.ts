import { valueAt } from "../../shared/json.ts";
import { ApiError, hasStatus } from "../../shared/kube/errors.ts";
import { groupOf, type KubeObject, keyOf, withSpec } from "../../shared/kube/objects.ts";
import { pathOf } from "../../shared/kube/resources.ts";
import { abandonedStrategy, predecessorsOf } from "./fields.ts";
import { refusalOf } from "./refusal.ts";
import { type Scope, targetsOfKind } from "./scope.ts";
import { serverSideApply } from "./server-side.ts";
import type { Refusal, Step, Target } from "./step.ts";

/** Neither is set if the object cannot be judged until others of the app exist. */
interface Verdict {
  preview?: KubeObject;
  refusal?: Refusal;
}

/** Whether the app itself brings, or mends, what the API server misses. */
function awaitsTheApp(error: ApiError, { ref }: Target, scope: Scope): boolean {
  const has = (kind: string, name = ""): boolean =>
    targetsOfKind(scope, kind).some((target) => target.ref.name === name);
  const { message } = error;
  const account = /serviceaccount "(.+?)" not found/.exec(message)?.[1];
  if (account) return account === "default" || has("ServiceAccount", account);
  const [, kind, name] = /(\w+Class)(?: with name| ") ?([^\s"]+)/.exec(message) ?? [];
  if (kind && error.status === 403) return has(kind, name);
  if (error.status === 404 && ref.kind.endsWith("RoleBinding"))
    return has("Role", error.details.name) || has("ClusterRole", error.details.name);
  const webhook = /failed calling webhook "(.+?)"/.exec(message)?.[1];
  if (!webhook) return false;
  return targetsOfKind(scope, "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration").some(
    ({ object: { webhooks } }) =>
      Array.isArray(webhooks) && webhooks.some((hook) => valueAt(hook, ["name"]) === webhook),
  );
}

/** The `keyOf` of the CRD that would define this object. While the app changes that, its schema says nothing. */
export function definitionKey({ ref, resource }: Target): string {
  const name = `${resource.plural}.${groupOf(ref.apiVersion)}`;
  return keyOf({ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name });
}

/** A namespace that does not exist yet cannot judge its objects, but "default" can say whether they are valid. */
async function tryElsewhere(target: Target, scope: Scope): Promise<Verdict> {
  const body = { ...target.object, metadata: { ...target.object.metadata, namespace: "default" } };
  try {
    await scope.cluster.client.create(pathOf(target.resource, "default"), body, { query: { dryRun: "All" } });
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.reason === "Invalid") return { refusal: await refusalOf(error, target, scope) };
  }
  return {};
}

async function judge(error: unknown, target: Target, scope: Scope): Promise<Verdict> {
  if (!(error instanceof ApiError) || error.status === 401) throw error;
  if (error.status === 404 && error.details.kind === "namespaces") {
    const name = target.ref.namespace ?? "";
    const promised = scope.targets.has(keyOf({ apiVersion: "v1", kind: "Namespace", name }));
    if (promised || (scope.createNamespace && name === scope.owner.namespace)) return tryElsewhere(target, scope);
    return { refusal: { message: `namespace ${name} does not exist; create it, or add it to the app` } };
  }
  return awaitsTheApp(error, target, scope) ? {} : { refusal: await refusalOf(error, target, scope) };
}

export async function dryRun(target: Target, scope: Scope): Promise<Verdict> {
  return serverSideApply(scope.cluster.client, scope.owner, target, { dryRun: true, force: true }).then(
    (preview) => ({ preview }),
    (error: unknown) => judge(error, target, scope),
  );
}

/** The real write is preceded by a handover of fields, which a dry run cannot be. This makes up for it. */
export async function dryRunUpdate(step: Step, live: KubeObject, scope: Scope): Promise<Verdict> {
  const strategy = abandonedStrategy(step.object, live);
  const standing = [...(strategy ? [strategy] : []), ...(step.autoscaled ? ["replicas"] : [])];
  const asLive = Object.fromEntries(standing.map((field) => [field, valueAt(live, ["spec", field])]));
  const object = standing.length > 0 ? withSpec(step.object, asLive) : step.object;
  const { client } = scope.cluster;
  try {
    const preview = await serverSideApply(client, scope.owner, { ...step, object }, { dryRun: true, force: true });
    return {
      preview: strategy ? withSpec(preview, { [strategy]: valueAt(step.object, ["spec", strategy]) }) : preview,
    };
  } catch (error) {
    if (!hasStatus(error, 422) || predecessorsOf(live, scope.owner).length === 0) return judge(error, step, scope);
    // It may clash only with a field of the earlier tool that will be gone, such as a probe's other handler.
    return client.replace(step.path, step.object, { query: { dryRun: "All" } }).then(
      (preview) => ({ preview }),
      () => judge(error, step, scope),
    );
  }
}
