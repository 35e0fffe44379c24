import type { V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { valueAt, withValueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { parseRejection } from "../../shared/kube/messages.ts";
import { claimSize, type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { CLAIMS, pathOf } from "../../shared/kube/resources.ts";
import { matchLabelsOf, selectorText } from "../../shared/kube/selector.ts";
import { inParallel } from "../../shared/parallel.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { claimTemplatesOf } from "../app/templates.ts";
import { PART_OF } from "../inventory/owner.ts";
import { AS_DRY_RUN, apiErrorOf } from "./dry-run.ts";
import { isWrite, type PlanContext, type Resize, type Step, type Target } from "./step.ts";

function isLarger(size: string, than: string): boolean {
  return parseQuantity(size) > parseQuantity(than);
}

function templateFor(claim: KubeObject, statefulSet: KubeObject): V1PersistentVolumeClaim | undefined {
  const stem = claim.metadata.name?.replace(/-\d+$/, "");
  return claimTemplatesOf(statefulSet).find(
    (template) => `${template.metadata?.name}-${statefulSet.metadata.name}` === stem,
  );
}

/** The claims that a StatefulSet's controller made. One that an app lists itself is that app's. */
export async function listClaims(client: Client, statefulSet: KubeObject): Promise<KubeObject[]> {
  if (claimTemplatesOf(statefulSet).length === 0) return [];
  const labelSelector = [selectorText(matchLabelsOf(statefulSet)), `!${PART_OF}`].filter(Boolean).join(",");
  const claims = await client.list(pathOf(CLAIMS, statefulSet.metadata.namespace), { query: { labelSelector } });
  return claims.filter((claim) => templateFor(claim, statefulSet));
}

/** Claim templates are immutable. One that asks for more keeps its live size, and the claims themselves grow. */
export function withLiveClaimSizes(object: KubeObject, live: KubeObject): KubeObject {
  if (claimTemplatesOf(object).length === 0) return object;
  const copy = structuredClone(object);
  for (const template of claimTemplatesOf(copy)) {
    const existing = claimTemplatesOf(live).find(({ metadata }) => metadata?.name === template?.metadata?.name);
    const requests = template?.spec?.resources?.requests;
    if (existing && requests && isLarger(claimSize(template), claimSize(existing)))
      requests.storage = claimSize(existing);
  }
  return copy;
}

export function resizePatch(size: string): object {
  return { spec: { resources: { requests: { storage: size } } } };
}

async function planResize(client: Client, claim: KubeObject, size: string): Promise<Resize> {
  const ref = refOf(claim);
  const resize = { ref, path: pathOf(CLAIMS, ref.namespace, ref.name), live: claim, size };
  const error = await apiErrorOf(client.patch(resize.path, resizePatch(size), AS_DRY_RUN));
  if (!error) return resize;
  const why = error.status === 422 ? "only a bound claim can grow" : parseRejection(error.message).detail;
  return { ...resize, refusal: { message: `cannot grow from ${claimSize(claim)} to ${size}: ${why}` } };
}

/**
 * The existing claims of a StatefulSet that are too small. Even a new one may have claims: those that `delete` kept.
 */
async function resizesFor(client: Client, { object }: Target): Promise<Resize[]> {
  const wanted = (claim: KubeObject): string => claimSize(templateFor(claim, object));
  const small = ((await listClaims(client, object).catch(ignoring(403))) ?? []).filter((claim) => {
    const capacity = valueAt(claim, ["status", "capacity", "storage"]) ?? 0;
    return isLarger(wanted(claim), claimSize(claim)) && isLarger(wanted(claim), String(capacity));
  });
  return inParallel(small, (claim) => planResize(client, claim, wanted(claim)));
}

/** The claims that have to grow. The wanted sizes come from the targets, since the steps keep the live sizes. */
export async function planResizes(steps: Step[], { cluster, targets }: PlanContext): Promise<Resize[]> {
  const accepted = steps.filter(({ action, refusal }) => action !== "leave" && !refusal);
  const wanted = accepted.flatMap(({ ref }) => targets.get(keyOf(ref)) ?? []);
  return (await inParallel(wanted, (target) => resizesFor(cluster.client, target))).flat();
}

/** The claims that a StatefulSet's controller would make for the replicas that an update adds. */
function claimsToCome({ ref, live, preview }: Step): KubeObject[] {
  if (!live || !preview) return [];
  const numberAt = (set: KubeObject, ...path: string[]): number => Number(valueAt(set, ["spec", ...path]) ?? 0);
  const first = numberAt(preview, "ordinals", "start") + numberAt(live, "replicas");
  const length = numberAt(preview, "replicas") - numberAt(live, "replicas");
  return claimTemplatesOf(live).flatMap(({ metadata, spec }) =>
    Array.from({ length }, (_, index) => {
      const name = `${metadata?.name}-${ref.name}-${first + index}`;
      const labels = { ...metadata?.labels, ...matchLabelsOf(live) };
      const own = { name, namespace: ref.namespace, labels, annotations: metadata?.annotations };
      return { apiVersion: CLAIMS.apiVersion, kind: CLAIMS.kind, metadata: own, spec };
    }),
  );
}

export function sizedClaim({ live, size }: Resize): KubeObject {
  return withValueAt(live, ["spec", "resources", "requests", "storage"], size);
}

/**
 * The claims to create for new replicas. A claim template cannot be resized, so the controller would make them too
 * small.
 */
export async function planNewClaims(steps: Step[], { cluster: { client }, targets }: PlanContext): Promise<Resize[]> {
  const small = steps.filter(isWrite).flatMap((step) =>
    claimsToCome(step).flatMap((claim): Resize[] => {
      const template = templateFor(claim, targets.get(keyOf(step.ref))?.object ?? step.object);
      const [ref, size] = [refOf(claim), claimSize(template ?? claim)];
      const path = pathOf(CLAIMS, ref.namespace, ref.name);
      return isLarger(size, claimSize(claim)) ? [{ ref, path, live: claim, size, isNew: true }] : [];
    }),
  );
  const checked = await inParallel(small, async (resize): Promise<Resize[]> => {
    if (await client.get(resize.path)) return [];
    const error = await apiErrorOf(client.create(pathOf(CLAIMS, resize.ref.namespace), sizedClaim(resize), AS_DRY_RUN));
    return [{ ...resize, refusal: error && { message: parseRejection(error.message).detail } }];
  });
  return checked.flat();
}
