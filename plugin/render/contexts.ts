import { accountsNeeded } from "../../shared/defaults/accounts.ts";
import type { Context } from "../../shared/defaults/context.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { POLICIES } from "../../shared/kube/resources.ts";
import { selects } from "../../shared/policy/match.ts";
import { type Policy, PROFILES } from "../../shared/policy/policy.ts";
import { hasTemplates, type TemplateAt, templatesIn } from "../app/custom-templates.ts";
import { InputError } from "../app/errors.ts";
import type { Session } from "../app/session.ts";
import { isPolicy } from "../input/policies.ts";
import { readDocuments } from "../input/read.ts";
import { readCluster, type Scope } from "./from-cluster.ts";
import { isContextKind, NAMESPACE_NAME, NamespaceContexts, nameLabel } from "./namespace-context.ts";

export interface DefaultsArgs extends Pick<Context, "imageFor" | "toolsImage"> {
  policy: string[];
  /** Policies that are in memory already. They count as if `--policy` named them. */
  policyObjects?: KubeObject[];
  profile?: string;
  fromCluster: boolean;
}

export interface Contexts {
  namespaces: NamespaceContexts;
  /** The context of the defaults for one of an object's pod templates; by default, its first. */
  of(object: KubeObject, at?: TemplateAt): Context;
}

interface Subject {
  /** What is about to be applied. */
  input: readonly KubeObject[];
  /** For the objects that name none. */
  namespace: string;
  /** The namespaces to read from the cluster; by default, those in which the input has a pod template. */
  scope?: Scope;
  /** What has been read of the cluster already. It is left as it is. */
  live?: NamespaceContexts;
}

export async function readPolicyFiles(files: string[], session: Session): Promise<KubeObject[]> {
  const documents = files.length > 0 ? await readDocuments({ filename: files, recursive: false }, session) : [];
  const objects = documents.map(({ object }) => object);
  const [first] = documents;
  if (!first || objects.some((object) => isPolicy(object) || isContextKind(object))) return objects;
  const { apiVersion, kind } = first.object;
  throw new InputError(
    `${first.locate()}: --policy takes ${POLICIES.apiVersion} ${POLICIES.kind}; this is ${apiVersion} ${kind}`,
  );
}

/** Offline, only a namespace's name is known. A policy's terms on other labels are assumed to match, with a warning. */
function assumingLabels(policies: Policy[], namespace: string, session: Session): Policy[] {
  return policies.map((policy) => {
    const { matchLabels = {}, matchExpressions = [] } = policy.spec.namespaceSelector ?? {};
    const name = matchLabels[NAMESPACE_NAME];
    const byName = {
      matchLabels: name === undefined ? {} : nameLabel(name),
      matchExpressions: matchExpressions.filter(({ key }) => key === NAMESPACE_NAME),
    };
    const labels = nameLabel(namespace);
    if (selects(byName, labels) && !selects(policy.spec.namespaceSelector, labels)) {
      session.warn(
        `policy ${policy.metadata.name} is taken to select namespace ${namespace}, whose labels are not known; add the Namespace to a --policy file, or use --from-cluster`,
      );
    }
    return { ...policy, spec: { ...policy.spec, namespaceSelector: byName } };
  });
}

/** Gathers what the defaults depend on. `--policy` files override the cluster, and the input overrides both. */
export async function readContexts(subject: Subject, args: DefaultsArgs, session: Session): Promise<Contexts> {
  const { input, namespace } = subject;
  const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace ?? namespace;
  const scope = subject.scope ?? [...new Set(input.filter(hasTemplates).map(namespaceOf))];
  const fromFiles = [...(await readPolicyFiles(args.policy, session)), ...(args.policyObjects ?? []), ...input];
  const namespaces = subject.live?.copy() ?? new NamespaceContexts();
  if (args.fromCluster && !subject.live && scope.length > 0) await readCluster(scope, namespaces, session);
  for (const object of fromFiles) namespaces.add(object, namespace);
  await namespaces.addPolicies(fromFiles.filter(isPolicy), session);

  const policies = [...namespaces.policies.values()];
  const assumed = new Map<string, Policy[]>();

  function of(object: KubeObject, at = templatesIn(object)[0]): Context {
    const name = namespaceOf(object);
    const known = namespaces.of(name);
    if (!known.namespace && !args.fromCluster && !assumed.has(name))
      assumed.set(name, assumingLabels(policies, name, session));
    const context: Context = {
      policies: assumed.get(name) ?? policies,
      namespace: known.namespace ?? { metadata: { name, labels: nameLabel(name) } },
      limitRanges: [...known.limitRanges.values()],
      claimTemplates: at?.claims,
      profile: PROFILES.find((profile) => profile === args.profile),
      imageFor: args.imageFor,
      toolsImage: args.toolsImage,
    };
    context.serviceAccounts = accountsNeeded(at?.template ?? {}, context).flatMap(
      (account) => known.accounts.get(account) ?? (known.hasAllAccounts ? [] : { metadata: { name: account } }),
    );
    return context;
  }

  return { namespaces, of };
}
