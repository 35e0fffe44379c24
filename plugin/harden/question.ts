import type { V1Container, V1PodSpec } from "@kubernetes/client-node";
import { uidRangeOf } from "../../shared/defaults/openshift.ts";
import { containersOf, isSet, items } from "../../shared/defaults/pod.ts";
import { addedCapabilities } from "../../shared/defaults/privileges.ts";
import { enforcesRestricted } from "../../shared/defaults/settings.ts";
import { realPath } from "../../shared/defaults/volumes.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import type { Profile } from "../../shared/policy/policy.ts";
import { mayTakeGroup, readData } from "./claims.ts";
import { type LiveNamespace, mergeFindings, readLiveFindings } from "./live.ts";
import { lockedDown } from "./locked-down.ts";
import type { TrialPlan } from "./plan.ts";
import type { Authored, ContainerFacts } from "./search/container.ts";
import { BIND } from "./search/need.ts";
import type { Question } from "./search/search.ts";
import { containerNames, mainContainer, type Subject, testOf } from "./subject.ts";
import type { TrialRun } from "./trials/run.ts";

// Gathers the search's input: all that is known of a workload before any trial.

function authoredIn(container: V1Container, { securityContext: pod }: V1PodSpec, profile: Profile): Authored {
  const own = container.securityContext;
  const uid = own?.runAsUser ?? pod?.runAsUser ?? undefined;
  const nonRoot = own?.runAsNonRoot ?? pod?.runAsNonRoot;
  const capabilities = addedCapabilities(container);
  const isRoot = [own, pod].some((each) => each?.runAsUser === 0 || each?.runAsNonRoot === false);
  const hasPrivilege = own?.allowPrivilegeEscalation === true || capabilities.some((name) => name !== BIND.value);
  return {
    uid,
    gid: own?.runAsGroup ?? pod?.runAsGroup ?? undefined,
    isNonRoot: nonRoot === true,
    isReadOnly: own?.readOnlyRootFilesystem === true,
    allowsEscalation: own?.allowPrivilegeEscalation ?? undefined,
    capabilities,
    isLoose: isRoot || hasPrivilege || (own?.readOnlyRootFilesystem === false && profile === "hardened"),
  };
}

/** What the spec says of each container. `others` are the objects of the namespace and of the input. */
export function describe(
  subject: Subject,
  profile: Profile,
  others: readonly KubeObject[],
): Omit<ContainerFacts, "data" | "live">[] {
  const { template, context } = subject;
  const { spec } = template;
  const bare = containerNames(subject).map((name) => [name, { profile: "restricted", tighten: true }] as const);
  const defaulted = lockedDown(subject, Object.fromEntries(bare)).spec;
  const { fsGroup, supplementalGroups } = spec.securityContext ?? {};
  const assigned = uidRangeOf(context);
  const freeGroup = mayTakeGroup(subject, others) ? "allowed" : "forbidden";
  return containersOf(spec).map((container) => {
    const { name, image = "", env, ports, volumeMounts } = container;
    const { securityContext } = containersOf(defaulted).find((other) => other.name === name) ?? {};
    return {
      name,
      image,
      test: testOf(subject, name),
      authored: authoredIn(container, spec, profile),
      defaultUid: securityContext?.runAsUser ?? defaulted.securityContext?.runAsUser ?? assigned?.first,
      assigned,
      groups: [...(supplementalGroups ?? []), ...(isSet(fsGroup) ? [fsGroup] : [])],
      variables: items(env).map((variable) => variable.name),
      declaredPorts: items(ports).map(({ containerPort }) => containerPort),
      mounts: items(volumeMounts).map(({ mountPath }) => realPath(mountPath)),
      fsGroup: isSet(fsGroup) || assigned ? "authored" : freeGroup,
      losesToken: defaulted.automountServiceAccountToken === false && spec.automountServiceAccountToken !== false,
      inForce: subject.inForce.get(name),
      unavailable: subject.unavailable?.get(name) ?? [],
    };
  });
}

/** Adds what the live pods and the claims show. The pods of all workloads that share these trials are read. */
export async function readQuestion(
  { subject, alike }: TrialPlan,
  profile: Profile,
  others: readonly KubeObject[],
  live: LiveNamespace,
  run: TrialRun,
): Promise<Question> {
  const containers = describe(subject, profile, others).map(async (described, index): Promise<ContainerFacts> => {
    const own = (each: Subject): V1Container => containersOf(each.template.spec)[index] as V1Container;
    const [data, ...findings] = await Promise.all([
      readData(items(own(subject).volumeMounts), subject, live, run),
      ...[subject, ...alike].map((each) => readLiveFindings(own(each), each, live)),
    ]);
    const { observations, denials, unread } = mergeFindings(findings);
    const renamed = <Item>(item: Item): Item => ({ ...item, container: described.name });
    return { ...described, data, live: { observations, denials: denials.map(renamed), unread: unread.map(renamed) } };
  });
  const isEnforced = enforcesRestricted(subject.context);
  return {
    containers: await Promise.all(containers),
    main: mainContainer(subject.template),
    profile,
    isEnforced,
    isRendered: subject.rendered !== undefined,
  };
}
