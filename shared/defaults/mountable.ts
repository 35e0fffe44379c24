import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { findAccount, pullSecretsOf } from "./accounts.ts";
import { type Context, ENFORCE_SECRETS } from "./context.ts";
import { containersOf, items } from "./pod.ts";

function secretsInEnv({ env, envFrom }: V1Container): (string | undefined)[] {
  return [
    ...items(env).map(({ valueFrom }) => valueFrom?.secretKeyRef?.name),
    ...items(envFrom).map(({ secretRef }) => secretRef?.name),
  ];
}

/** Why the API server would refuse these parts of a pod under an account that limits its pods' Secrets. */
export function unlistedSecret(parts: Partial<V1PodSpec>, name: string, context: Context): string | undefined {
  const account = findAccount(context, name);
  if (!/^(1|t|true)$/i.test(account?.metadata?.annotations?.[ENFORCE_SECRETS] ?? "")) return undefined;
  const mounted = [
    ...items(parts.volumes).map(({ secret }) => secret?.secretName),
    ...containersOf(parts as V1PodSpec).flatMap(secretsInEnv),
  ];
  const unlisted =
    mounted.find((secret) => secret && !items(account?.secrets).some((listed) => listed.name === secret)) ??
    pullSecretsOf(parts).find((secret) => !pullSecretsOf(account).includes(secret));
  return unlisted && `account ${name} admits only the Secrets that it lists, and not ${unlisted}`;
}
