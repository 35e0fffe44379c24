import type { V1PodSpec } from "@kubernetes/client-node";
import { isRecord } from "../json.ts";
import type { Policy } from "../policy/policy.ts";
import { type Context, ENFORCE_SECRETS, type PodLike, type ServiceAccount } from "./context.ts";
import { accountOf, items, type Pod } from "./pod.ts";
import { referencesOf } from "./references.ts";
import { policiesFor } from "./settings.ts";

export function findAccount({ serviceAccounts }: Context, name: string): ServiceAccount | undefined {
  return serviceAccounts ? serviceAccounts.find(({ metadata }) => metadata?.name === name) : {};
}

export function pullSecretsOf(holder: Pick<ServiceAccount, "imagePullSecrets"> | undefined): string[] {
  return items(holder?.imagePullSecrets).map(({ name }) => name ?? "");
}

/** The only accounts that `applyDefaults` will look for: the pod's own, and the one that a policy moves it to. */
export function accountsNeeded(pod: PodLike, context: Context): string[] {
  if (!isRecord(pod.spec)) return [];
  const own = accountOf((pod as Pod).spec);
  const moves = ({ spec }: Policy): boolean => spec.serviceAccount?.name !== undefined;
  if (own !== "default" || !context.policies?.some(moves)) return [own];
  const target = policiesFor(pod as Pod, context).find(moves)?.spec.serviceAccount?.name ?? own;
  return target === own ? [own] : [own, target];
}

/** Why the API server would refuse these parts of a pod under an account that limits its pods' Secrets. */
export function unlistedSecret(parts: Partial<V1PodSpec>, name: string, context: Context): string | undefined {
  const account = findAccount(context, name);
  if (!/^(1|t|true)$/i.test(account?.metadata?.annotations?.[ENFORCE_SECRETS] ?? "")) return undefined;
  // The API server does not look into projected volumes.
  const mounted = referencesOf(parts as V1PodSpec).flatMap(({ kind, through, name }) =>
    kind === "Secret" && (through === "volume" || through === "env") ? [name] : [],
  );
  const unlisted =
    mounted.find((secret) => secret && !items(account?.secrets).some((listed) => listed.name === secret)) ??
    pullSecretsOf(parts).find((secret) => !pullSecretsOf(account).includes(secret));
  return unlisted && `account ${name} admits only the Secrets that it lists, and not ${unlisted}`;
}
