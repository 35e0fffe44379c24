import type { V1Volume } from "@kubernetes/client-node";
import { API_TOKEN_PATH, API_TOKEN_VOLUMES } from "../../policy/policy.ts";
import { findAccount } from "../accounts.ts";
import type { Draft, Rule, Why } from "../draft.ts";
import { tokenReader } from "../meshes.ts";
import { accountOf, containersOf, isSet, items } from "../pod.ts";

const FIELD = ["spec", "automountServiceAccountToken"];

/** A token volume that is also mounted at another path counts as written by the author. */
function isStandardToken(pod: Draft, { name, projected }: V1Volume): boolean {
  if (typeof name !== "string" || !name.startsWith(API_TOKEN_VOLUMES)) return false;
  if (!items(projected?.sources).some(({ serviceAccountToken: token }) => token && !token.audience)) return false;
  return containersOf(pod.spec).every(({ volumeMounts }) =>
    items(volumeMounts).every((mount) => mount.name !== name || mount.mountPath === API_TOKEN_PATH),
  );
}

/**
 * Removes the token's volume. The API server adds it before it calls a webhook, and keeps it even if automounting is
 * then off.
 */
export function removeApiToken(pod: Draft, why: Why): void {
  for (const volume of items(pod.spec.volumes).filter((candidate) => isStandardToken(pod, candidate))) {
    const isIt = ({ name }: { name: string }): boolean => name === volume.name;
    for (const container of pod.containers) container.removeWhere(["volumeMounts"], isIt, why);
    pod.removeWhere(["spec", "volumes"], isIt, why);
  }
}

/** Withholds the API token from a pod on the account `default`, which is taken not to need the API. */
export const apiToken: Rule = (pod, { merged }, context) => {
  if (accountOf(pod.spec) !== "default" || isSet(pod.spec.automountServiceAccountToken)) return;
  const { value: isAsked, policy } = merged.automountToken ?? {};
  if (isAsked) return pod.skip(FIELD, { reason: "the policy asks for a token", policy });
  if (findAccount(context, "default")?.automountServiceAccountToken) {
    return pod.skip(FIELD, { reason: "the account default asks for a token" });
  }
  const reader = tokenReader(pod.node, context);
  if (reader) return pod.skip(FIELD, { reason: `${reader} logs in with the token` });
  const why = { reason: "a pod on the account default gets no API token", policy };
  pod.fill(FIELD, false, why);
  removeApiToken(pod, why);
};
