import type { V1PersistentVolumeClaim } from "@kubernetes/client-node";
import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ApiError } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { refOf } from "../../shared/kube/objects.ts";
import { CLAIMS, pathOf } from "../../shared/kube/resources.ts";
import { parseQuantity } from "../../shared/quantity.ts";
import { claimTemplatesOf } from "../app/templates.ts";
import { inParallel } from "../parallel.ts";
import { matchLabelsOf, selectorText } from "../selector.ts";
import { PART_OF } from "./owner.ts";
import type { Growth, Target } from "./step.ts";

export function sizeOf(claim: unknown): string {
  return String(valueAt(claim, ["spec", "resources", "requests", "storage"]));
}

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
export async function claimsOf(client: Client, statefulSet: KubeObject): Promise<KubeObject[]> {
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
    if (existing && requests && isLarger(sizeOf(template), sizeOf(existing))) requests.storage = sizeOf(existing);
  }
  return copy;
}

export function growthPatch(size: string): object {
  return { spec: { resources: { requests: { storage: size } } } };
}

export async function growthsOf(client: Client, { object }: Target, live: KubeObject): Promise<Growth[]> {
  if (claimTemplatesOf(object).length === 0) return [];
  const small = (await claimsOf(client, live)).filter((claim) =>
    isLarger(sizeOf(templateFor(claim, object)), sizeOf(claim)),
  );
  return inParallel(small, async (claim): Promise<Growth> => {
    const ref = refOf(claim);
    const growth = {
      ref,
      path: pathOf(CLAIMS, ref.namespace, ref.name),
      live: claim,
      size: sizeOf(templateFor(claim, object)),
    };
    try {
      await client.patch(growth.path, growthPatch(growth.size), { query: { dryRun: "All" } });
      return growth;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const why =
        error.status === 422 ? "only a bound claim can grow" : error.message.replace(/^.*? is forbidden: /, "");
      return { ...growth, refusal: { message: `cannot grow from ${sizeOf(claim)} to ${growth.size}: ${why}` } };
    }
  });
}
