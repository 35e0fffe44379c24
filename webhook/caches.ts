import { accountsNeeded } from "../shared/defaults/accounts.ts";
import {
  type Context,
  type LimitRange,
  type Namespace,
  type PodLike,
  type ServiceAccount,
  slimLimitRange,
  slimNamespace,
  slimServiceAccount,
} from "../shared/defaults/context.ts";
import { groupBy } from "../shared/group-by.ts";
import { type Client, type RequestOptions, within } from "../shared/kube/client.ts";
import { hasStatus, messageOf } from "../shared/kube/errors.ts";
import { type Informer, informerKey, startInformer } from "../shared/kube/informer.ts";
import type { KubeObject, Typed } from "../shared/kube/objects.ts";
import {
  LIMIT_RANGES,
  NAMESPACES,
  POLICIES,
  pathOf,
  type Resource,
  SERVICE_ACCOUNTS,
} from "../shared/kube/resources.ts";
import { selects } from "../shared/policy/match.ts";
import type { Policy } from "../shared/policy/policy.ts";
import { SERVED, SERVED_LABEL } from "../shared/system/names.ts";
import { createPolicyLoader, type LoadedPolicy } from "./policies.ts";
import { createStatusWriter } from "./policy-status.ts";
import type { Reporter } from "./reporter.ts";

export interface Caches {
  /** By the resource's plural. */
  informers: Record<string, Informer<unknown>>;
  /** By name. */
  policies: ReadonlyMap<string, LoadedPolicy>;
  misses: Record<string, number>;
  /** Names a cache that has never been filled. */
  whyUnsynced(): string | undefined;
  contextFor(pod: PodLike, namespace: string): Promise<Context>;
}

/** The context of a pod could not be read. The message is fit for a log. */
export class Unavailable extends Error {}

/** Three reads in a row still end within the API server's five seconds. */
const READ_TIMEOUT = 1500;
/** A page is in memory whole, and one policy may be over a megabyte. */
const FEW_AT_A_TIME = { limit: 5 };

export function createCaches(client: Client, reporter: Reporter, signal: AbortSignal): Caches {
  const informers: Caches["informers"] = {};
  const misses = { namespaces: 0, serviceaccounts: 0 };
  // Both are derived from an informer, and dropped when it changes.
  let policiesIn = new WeakMap<Namespace, Policy[]>();
  let limitRangesIn: Map<string, [key: string, LimitRange][]> | undefined;

  function watch<Source extends KubeObject, Kept>(
    resource: Resource,
    keep: (object: Source) => Kept,
    onChange?: () => void,
    query?: RequestOptions["query"],
  ): Informer<Kept> {
    const onError = (error: unknown): void => {
      if (!hasStatus(error, 404)) reporter.trouble("WatchFailed", `${resource.plural}: ${messageOf(error)}`);
    };
    const cache = startInformer(client, pathOf(resource), { signal, keep, onChange, onError, query });
    informers[resource.plural] = cache;
    return cache;
  }

  const namespaces = watch(NAMESPACES, slimNamespace);
  const accounts = watch<Typed<ServiceAccount>, ServiceAccount>(SERVICE_ACCOUNTS, slimServiceAccount);
  const limitRanges = watch<Typed<LimitRange>, LimitRange>(LIMIT_RANGES, slimLimitRange, () => {
    limitRangesIn = undefined;
  });
  const loader = createPolicyLoader(createStatusWriter(client, reporter));
  const allPolicies = watch(POLICIES, loader.load, settlePolicies, FEW_AT_A_TIME);

  function settlePolicies(): void {
    policiesIn = new WeakMap();
    if (loader.settle(allPolicies.items)) void allPolicies.refresh();
  }

  function policiesFor(namespace: Namespace): Policy[] {
    // A 404 means that there is no CRD.
    if (hasStatus(allPolicies.error, 404)) return [];
    const selected =
      policiesIn.get(namespace) ??
      [...allPolicies.items.values()].flatMap(({ policy }) =>
        policy && selects(policy.spec.namespaceSelector, namespace.metadata?.labels) ? policy : [],
      );
    policiesIn.set(namespace, selected);
    return selected;
  }

  function limitRangesFor(name: string): LimitRange[] {
    limitRangesIn ??= groupBy(limitRanges.items, ([key]) => key.slice(0, key.indexOf("/")));
    return (limitRangesIn.get(name) ?? []).map(([, range]) => range);
  }

  async function readNamespace(name: string, cached: Namespace | undefined): Promise<Namespace> {
    misses.namespaces++;
    try {
      const namespace = await client.get<Namespace>(pathOf(NAMESPACES, undefined, name), within(READ_TIMEOUT));
      return slimNamespace(namespace ?? { metadata: { name } });
    } catch (error) {
      if (cached) return cached;
      throw new Unavailable(`cannot read the namespace ${name}: ${messageOf(error)}`);
    }
  }

  /** If the API server is unreachable, the cache is believed: there is no such account. */
  function readAccount(namespace: string, name: string): Promise<ServiceAccount | undefined> {
    misses.serviceaccounts++;
    return client
      .get<ServiceAccount>(pathOf(SERVICE_ACCOUNTS, namespace, name), within(READ_TIMEOUT))
      .catch(() => undefined);
  }

  return {
    informers,
    get policies(): Caches["policies"] {
      return allPolicies.items;
    },
    misses,
    whyUnsynced(): string | undefined {
      const unsynced = Object.entries(informers).find(([, { heardAt, error }]) => !heardAt && !hasStatus(error, 404));
      return unsynced && `the cache of ${unsynced[0]} is not filled yet`;
    },
    async contextFor(pod, name): Promise<Context> {
      const cached = namespaces.items.get(name);
      // The API server calls only for a namespace with this label, so a cached copy without it is stale.
      const namespace =
        cached?.metadata?.labels?.[SERVED_LABEL] === SERVED ? cached : await readNamespace(name, cached);
      const policies = policiesFor(namespace);
      const serviceAccounts: ServiceAccount[] = [];
      for (const needed of accountsNeeded(pod, { namespace, policies })) {
        const account =
          accounts.items.get(informerKey({ namespace: name, name: needed })) ?? (await readAccount(name, needed));
        if (account) serviceAccounts.push(account);
      }
      return { namespace, policies, limitRanges: limitRangesFor(name), serviceAccounts };
    },
  };
}
