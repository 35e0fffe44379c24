import { createHash } from "node:crypto";
import type { Policy } from "./policy.ts";

/**
 * "NAME@HASH" of each policy that selected a pod. The plugin puts it on a workload, outside the template so that it
 * restarts nothing; the webhook puts it on the pod.
 */
export const RENDERED_UNDER = "kubectl-app.dev/rendered-under";

const versions = new WeakMap<Policy, string>();

/** "NAME@HASH". Empty for a policy that only accepts risks: it changes no pod, so no pod can be out of date with it. */
function versionOf({ metadata, spec }: Policy): string {
  // Selectors are not hashed: a change to them shows in whether the policy is listed at all.
  const { namespaceSelector: _namespaces, podSelector: _pods, acceptedRisks, ...effect } = spec;
  if (acceptedRisks && Object.keys(effect).every((key) => key === "priority" || key === "containerSelector")) return "";
  // A proof changes no pod either.
  if (effect.images) effect.images = effect.images.map(({ proof: _proof, ...needs }) => needs);
  return `${metadata.name}@${createHash("sha256").update(JSON.stringify(effect)).digest("hex").slice(0, 8)}`;
}

/** The entries of that annotation for the policies with these names. */
export function policyVersions(
  names: readonly string[],
  { policies = [] }: { policies?: readonly Policy[] },
): string[] {
  const selected = policies.filter(({ metadata }) => names.includes(metadata.name));
  for (const policy of selected) if (!versions.has(policy)) versions.set(policy, versionOf(policy));
  return selected.flatMap((policy) => versions.get(policy) || []).sort();
}
