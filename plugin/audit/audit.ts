import { isDeepStrictEqual } from "node:util";
import pLimit from "p-limit";
import type { Cluster } from "../../shared/kube/cluster.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { pathOf, type Resource } from "../../shared/kube/resources.ts";
import type { Policy } from "../../shared/policy/policy.ts";
import { NEVER_SERVED } from "../../shared/system/names.ts";
import { templatesIn } from "../app/custom-templates.ts";
import { Failure } from "../app/errors.ts";
import type { Session } from "../app/session.ts";
import type { HelmRelease } from "../input/helm-release.ts";
import { type DefaultsArgs, readContexts } from "../render/contexts.ts";
import { type Scope, unlessForbidden } from "../render/from-cluster.ts";
import { clusterLookups } from "./account-risks.ts";
import { readAdmission } from "./admission.ts";
import { changesUnder } from "./changes.ts";
import { type Audit, idleAmong, summarize } from "./finding.ts";
import { auditSubjectOf, auditWorkload } from "./findings.ts";
import { claimReader } from "./live-claims.ts";
import { finishReport, type Pending, pendingOf } from "./live-findings.ts";
import { SeenPods } from "./pods.ts";
import { isLiveFormOf, workloadsOfRelease } from "./release.ts";
import { customResources, isMadeByWorkload, WORKLOAD_RESOURCES } from "./workloads.ts";

interface AuditOptions extends Omit<DefaultsArgs, "fromCluster"> {
  /** Also report what `policy` and `profile` would change, compared with the cluster's own policies. */
  changes?: boolean;
  /** Judge the namespaces as they will be once the webhook serves them. */
  asIfServed?: boolean;
  /** Report on this Helm release alone. Its workloads that do not exist now are judged as it recorded them. */
  helm?: { release: string; workloads: readonly KubeObject[] };
  /** Also look for denials in the pods' logs. */
  logs?: boolean;
}

/** Past this many, one request for the whole cluster is quicker than one for each. */
const MANY_NAMESPACES = 20;

/** Objects come a page at a time and are not kept. `undefined` among the namespaces stands for all of them. */
async function forEachWorkloadAndPod(
  cluster: Cluster,
  namespaces: readonly (string | undefined)[],
  session: Session,
  visit: (object: KubeObject) => Promise<void>,
): Promise<void> {
  async function read(resource: Resource, namespace?: string): Promise<void> {
    for await (const { items } of cluster.client.pages(pathOf(resource, namespace))) {
      for (const object of items) await visit(object);
    }
  }
  const readCustom = (resource: Resource, namespace?: string): Promise<void> =>
    read(resource, namespace).catch(unlessForbidden(session, `${resource.kind}s`, "they and their pods go unreported"));
  const custom = await customResources(cluster);
  const limit = pLimit(16);
  await Promise.all(
    namespaces.flatMap((namespace) => [
      ...WORKLOAD_RESOURCES.map((resource) => limit(read, resource, namespace)),
      ...custom.map((resource) => limit(readCustom, resource, namespace)),
    ]),
  );
}

/** A report on each workload in the scope, for the cluster as it is. It writes nothing. */
export async function auditCluster(
  cluster: Cluster,
  scope: Scope,
  options: AuditOptions,
  session: Session,
): Promise<Audit> {
  const spansAll = scope === "all" || scope.length > MANY_NAMESPACES;
  const namespaces = spansAll ? [undefined] : scope;
  const where = { scope: spansAll ? ("all" as const) : scope, input: [], namespace: cluster.namespace };
  const isTrial = options.changes || options.policy.length > 0;
  const asked = { ...options, fromCluster: true };
  const [first, live] = await Promise.all([
    readContexts(where, isTrial ? { ...asked, policy: [], profile: undefined } : asked, session),
    readAdmission(cluster.client, namespaces, session),
  ]);
  const untried = isTrial ? first : undefined;
  const contexts = untried ? await readContexts({ ...where, live: untried.namespaces }, asked, session) : first;
  for (const name of scope === "all" ? [] : scope) {
    if (contexts.namespaces.of(name).isMissing) throw new Failure(`there is no namespace ${name}`);
  }
  const admission = options.asIfServed ? { ...live, whyUnserved: (): undefined => undefined } : live;
  const lookups = clusterLookups(cluster.client, session, { spansAll });
  const isInScope = (name = ""): boolean => (scope === "all" ? !NEVER_SERVED.includes(name) : scope.includes(name));

  const pods = new SeenPods();
  const found: Pending[] = [];
  const { helm } = options;
  async function judge(object: KubeObject): Promise<void> {
    for (const at of templatesIn(object)) {
      const subject = auditSubjectOf(object, contexts.of(object, at), at);
      if (helm) subject.harden = `kubectl app harden --release ${helm.release} -n ${cluster.namespace}`;
      const report = await auditWorkload(subject, { lookups, admission });
      if (untried && options.changes) Object.assign(report, changesUnder(subject, untried.of(object, at)));
      const isServed = !admission.whyUnserved(subject.context.namespace);
      found.push(pendingOf(subject, report, { isServed, logs: options.logs }));
    }
  }
  const unseen = new Set(helm?.workloads);
  await forEachWorkloadAndPod(cluster, namespaces, session, async (object) => {
    if (!isInScope(object.metadata.namespace)) return;
    pods.add(object, contexts);
    const recorded = helm?.workloads.find((each) => isLiveFormOf(each, object));
    if (recorded) unseen.delete(recorded);
    if (helm ? recorded : !isMadeByWorkload(object)) await judge(object);
  });
  for (const recorded of unseen) await judge(recorded);

  const policies = [...contexts.namespaces.policies.values()];
  // A policy that selects nothing in one namespace may be meant for another, so only a new or changed one must match.
  const isTried = (policy: Policy): boolean =>
    untried !== undefined &&
    !isDeepStrictEqual(policy.spec, untried.namespaces.policies.get(policy.metadata.name)?.spec);
  const { client } = cluster;
  const surroundings = {
    client,
    readClaims: claimReader(client, pods, session),
    idle: idleAmong(policies, found),
    isTried,
  };
  const podsOf = pods.byWorkload();
  await Promise.all(found.map((pending) => finishReport(pending, podsOf.get(pending.uid) ?? [], surroundings)));
  const summary = summarize(found, policies, scope === "all" ? policies : policies.filter(isTried));
  return { cluster: { server: cluster.server, version: admission.kubernetes }, ...summary };
}

/** A report on each workload of a Helm release, with its hooks and tests. */
export function auditRelease(
  cluster: Cluster,
  { name, objects }: HelmRelease,
  options: AuditOptions,
  session: Session,
): Promise<Audit> {
  const workloads = workloadsOfRelease(objects, cluster.namespace);
  const scope = new Set([cluster.namespace, ...workloads.flatMap(({ metadata }) => metadata.namespace ?? [])]);
  return auditCluster(cluster, [...scope], { ...options, helm: { release: name, workloads } }, session);
}
