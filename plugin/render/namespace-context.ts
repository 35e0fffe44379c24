import {
  type LimitRange,
  type Namespace,
  type ServiceAccount,
  slimLimitRange,
  slimNamespace,
  slimServiceAccount,
} from "../../shared/defaults/context.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import type { Policy } from "../../shared/policy/policy.ts";
import type { Session } from "../app/session.ts";

/** What is known of one namespace. */
interface NamespaceContext {
  namespace?: Namespace;
  /** Whether the cluster says that there is no such namespace. */
  isMissing?: boolean;
  accounts: Map<string, ServiceAccount>;
  /** Whether an account that is not in `accounts` does not exist. */
  hasAllAccounts: boolean;
  limitRanges: Map<string, LimitRange>;
}

/** All that the defaults depend on, gathered from the cluster and from files. What is added later wins. */
export class NamespaceContexts {
  readonly policies = new Map<string, Policy>();
  private readonly byName = new Map<string, NamespaceContext>();

  of(name: string): NamespaceContext {
    const known = this.byName.get(name) ?? { accounts: new Map(), hasAllAccounts: false, limitRanges: new Map() };
    this.byName.set(name, known);
    return known;
  }

  /** A shallow copy. It can share the objects, since `add` replaces them and never changes one. */
  copy(): NamespaceContexts {
    const copy = new NamespaceContexts();
    for (const [name, policy] of this.policies) copy.policies.set(name, policy);
    for (const [name, known] of this.byName) {
      copy.byName.set(name, { ...known, accounts: new Map(known.accounts), limitRanges: new Map(known.limitRanges) });
    }
    return copy;
  }

  /** Merges an object into the known one of that name, as applying it would. Other kinds are ignored. */
  add(object: KubeObject, fallbackNamespace: string): void {
    const { name = "", namespace = fallbackNamespace } = object.metadata;
    if (isKind(object, "Namespace")) {
      const known = this.of(name);
      const live = known.namespace?.metadata;
      const labels = { ...live?.labels, ...object.metadata.labels, ...nameLabel(name) };
      const annotations = { ...live?.annotations, ...object.metadata.annotations };
      known.namespace = slimNamespace({ metadata: { name, labels, annotations } });
    } else if (isKind(object, "ServiceAccount")) {
      const { accounts } = this.of(namespace);
      accounts.set(name, slimServiceAccount({ ...accounts.get(name), ...object }));
    } else if (isKind(object, "LimitRange")) {
      this.of(namespace).limitRanges.set(name, slimLimitRange(object as LimitRange));
    }
  }

  async addPolicies(objects: KubeObject[], session: Session): Promise<void> {
    if (objects.length === 0) return;
    const { parsePolicy } = await import("../../shared/policy/parse.ts");
    for (const object of objects) {
      const { policy, problems } = parsePolicy(object);
      if (policy) this.policies.set(policy.metadata.name, policy);
      else session.warn(`policy ${object.metadata.name} cannot be used and is skipped: ${problems[0]?.message}`);
    }
  }
}

/** Whether `add` takes its kind. */
export function isContextKind(object: KubeObject): boolean {
  return isKind(object, "Namespace", "ServiceAccount", "LimitRange");
}

export const NAMESPACE_NAME = "kubernetes.io/metadata.name";

/** The API server gives every namespace this label. */
export function nameLabel(name: string): Record<string, string> {
  return { [NAMESPACE_NAME]: name };
}
