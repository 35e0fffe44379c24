import { isRecord } from "../json.ts";
import type { Context, PodLike, ServiceAccount } from "./context.ts";
import { accountOf, items, type Pod } from "./pod.ts";
import { policiesFor } from "./settings.ts";

export function findAccount({ serviceAccounts }: Context, name: string): ServiceAccount | undefined {
  return serviceAccounts ? serviceAccounts.find(({ metadata }) => metadata?.name === name) : {};
}

export function pullSecretsOf(holder: Pick<ServiceAccount, "imagePullSecrets"> | undefined): string[] {
  return items(holder?.imagePullSecrets).map(({ name }) => name ?? "");
}

/** The only accounts that `applyDefaults` will look for: the pod's own, and the one that a policy moves it to. */
export function accountsNeeded(pod: PodLike, { policies = [], namespace }: Context): string[] {
  if (!isRecord(pod.spec)) return [];
  const own = accountOf((pod as Pod).spec);
  if (own !== "default") return [own];
  const movers = policies.filter(({ spec }) => spec.serviceAccount?.name !== undefined);
  const target = policiesFor(pod as Pod, { policies: movers, namespace })[0]?.spec.serviceAccount?.name ?? own;
  return target === own ? [own] : [own, target];
}
