import type { V1RoleBinding } from "@kubernetes/client-node";
import { accountsNeeded, findAccount, pullSecretsOf } from "../../shared/defaults/accounts.ts";
import { accountOf } from "../../shared/defaults/pod.ts";
import type { Client } from "../../shared/kube/client.ts";
import { hasStatus } from "../../shared/kube/errors.ts";
import type { Typed } from "../../shared/kube/objects.ts";
import { CLUSTER_ROLE_BINDINGS, METADATA_LIST, pathOf, ROLE_BINDINGS, SECRETS } from "../../shared/kube/resources.ts";
import { memoize } from "../../shared/memoize.ts";
import { listed } from "../app/names.ts";
import type { Session } from "../app/session.ts";
import { unlessForbidden } from "../render/from-cluster.ts";
import type { AuditSubject, Finding } from "./finding.ts";

/** What the risks need to read from the cluster, beyond the defaults' context. Each is read once, on first use. */
export interface Lookups {
  /** The bindings that give roles to a namespace's account `default`. */
  bindingsOfDefault(namespace: string): Promise<string[]>;
  /** Whether the Secret is known to be missing. False if that cannot be told. */
  lacksSecret(namespace: string, name: string): Promise<boolean>;
}

type Binding = Typed<V1RoleBinding>;
type Index = Map<string, string[]>;

const EVERY_NAMESPACE = "";

function boundNamespaces({ metadata, subjects }: Binding): string[] {
  return (subjects ?? []).flatMap(({ kind, name, namespace = metadata.namespace }) => {
    if (kind === "ServiceAccount") return name === "default" && namespace ? namespace : [];
    if (kind === "User") return /^system:serviceaccount:(.+):default$/.exec(name)?.[1] ?? [];
    // Kubernetes itself lets every account read its OpenID configuration, which says nothing about a workload.
    if (name === "system:serviceaccounts") return metadata.name?.startsWith("system:") ? [] : EVERY_NAMESPACE;
    return /^system:serviceaccounts:(.+)$/.exec(name)?.[1] ?? [];
  });
}

async function indexBindings(client: Client, path: string): Promise<Index> {
  const index: Index = new Map();
  for await (const { items } of client.pages<Binding>(path)) {
    for (const binding of items) {
      const { namespace, name } = binding.metadata;
      for (const bound of new Set(boundNamespaces(binding))) {
        const names = index.get(bound) ?? [];
        index.set(bound, names);
        names.push(`${binding.kind} ${namespace && namespace !== bound ? `${namespace}/` : ""}${name}`);
      }
    }
  }
  return index;
}

async function secretNames(client: Client, path: string): Promise<Set<string>> {
  const names = new Set<string>();
  for await (const { items } of client.pages(path, { accept: METADATA_LIST })) {
    for (const { metadata } of items) names.add(`${metadata.namespace}/${metadata.name}`);
  }
  return names;
}

/** `input` lists, as "NAMESPACE/NAME", the Secrets that are about to be applied. */
export function clusterLookups(
  client: Client,
  session: Session,
  { spansAll = false, input = [] as string[] },
): Lookups {
  const unseen = "a token that is in use may go unreported";
  const bindings = memoize((path: string) => indexBindings(client, path));
  const secrets = memoize((path: string) => secretNames(client, path));
  const coming = new Set(input);

  async function roleBindings(namespace: string): Promise<Index> {
    // A binding in any namespace can name the account.
    return bindings(pathOf(ROLE_BINDINGS)).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      return bindings(pathOf(ROLE_BINDINGS, namespace));
    });
  }

  return {
    async bindingsOfDefault(namespace): Promise<string[]> {
      const indexes = await Promise.all([
        roleBindings(namespace).catch(unlessForbidden(session, "RoleBindings", unseen)),
        bindings(pathOf(CLUSTER_ROLE_BINDINGS)).catch(unlessForbidden(session, "ClusterRoleBindings", unseen)),
      ]);
      return indexes.flatMap((index) => [...(index?.get(namespace) ?? []), ...(index?.get(EVERY_NAMESPACE) ?? [])]);
    },
    async lacksSecret(namespace, name): Promise<boolean> {
      if (coming.has(`${namespace}/${name}`)) return false;
      const names = await secrets(pathOf(SECRETS, spansAll ? undefined : namespace)).catch(
        unlessForbidden(session, "Secrets", "a missing pull secret goes unreported"),
      );
      return names?.has(`${namespace}/${name}`) === false;
    },
  };
}

/** The risks to do with the pod's service account, which apply under any profile. */
export async function accountRisks(subject: AuditSubject, lookups: Lookups): Promise<Finding[]> {
  const { template: before, context, namespace } = subject;
  const { pod, decisions } = subject.defaulted;
  const risks: Finding[] = [];
  const name = accountOf(pod.spec);
  const account = findAccount(context, name);

  const hadToken =
    before.spec.automountServiceAccountToken ?? findAccount(context, "default")?.automountServiceAccountToken ?? true;
  const loss = decisions.find(({ rule, action }) => action === "add" && (rule === "api-token" || rule === "account"));
  const bindings = loss && hadToken ? await lookups.bindingsOfDefault(namespace) : [];
  if (bindings.length > 0) {
    const [what, fix] =
      name === "default"
        ? ["its API token is withheld", "give it an account of its own, or set automountServiceAccountToken: true"]
        : [`it moves to account ${name}`, `bind ${name} to the same roles`];
    const reason = `${what}, but the account default has roles through ${listed(bindings)}; if it calls the API, ${fix}`;
    risks.push({ type: "risk", rule: "token-in-use", reason, policy: loss?.policy });
  }

  const unmoved = decisions.find(({ rule, warning }) => rule === "account" && warning);
  const isMissing = (target: string): boolean => !findAccount(context, target);
  if (unmoved && accountsNeeded(before, context).slice(1).some(isMissing))
    risks.push({ type: "risk", rule: "missing-account", reason: unmoved.reason, policy: unmoved.policy });
  if (!account && name !== "default") {
    const reason = `service account ${name} does not exist, so its pods are refused`;
    risks.push({ type: "risk", rule: "missing-account", reason });
  }

  const own = pullSecretsOf(pod.spec);
  for (const secret of new Set(own.length > 0 ? own : pullSecretsOf(account))) {
    if (!secret || !(await lookups.lacksSecret(namespace, secret))) continue;
    const reason = `pull secret ${secret} does not exist in this namespace, so images that need it cannot be pulled`;
    risks.push({ type: "risk", rule: "missing-pull-secret", reason });
  }
  return risks;
}
