import type { V1Container, V1Service } from "@kubernetes/client-node";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { holds } from "../../shared/kube/conditions.ts";
import { isKind, type KubeObject, labelOf, refOf, type Typed } from "../../shared/kube/objects.ts";
import { selectsPods } from "../../shared/kube/selector.ts";
import { pickWorkloads } from "../app/address.ts";
import { isBeforeJob } from "../app/app.ts";
import { didYouMean, Failure, InputError } from "../app/errors.ts";
import { isRolling, type PodTemplate, templateOf } from "../app/templates.ts";
import { hasHealth } from "../health/assess.ts";
import type { LivePod } from "../health/health.ts";
import { observeApp } from "../health/observation.ts";
import { createdAt, isActive, podsOf } from "../health/snapshot.ts";
import { type Watched, watchObjects } from "../health/watch.ts";
import { requireApp } from "../inventory/apps.ts";
import type { Owner } from "../inventory/owner.ts";
import type { Entry } from "../inventory/state.ts";

// Which workload, pod, container or Service a NAME[/WORKLOAD] means.

export type Service = Typed<V1Service>;

interface LiveApp {
  name: string;
  workloads: Watched[];
  services: Service[];
  secrets: KubeObject[];
}

export async function fetchLiveApp(cluster: Cluster, owner: Owner): Promise<LiveApp> {
  const stored = await requireApp(cluster.client, owner);
  const isWanted = (entry: Entry): boolean => !entry.dropped && (hasHealth(entry) || isKind(entry, "Secret"));
  const { watchable, secrets } = await observeApp(cluster, stored, isWanted);
  return {
    name: owner.name,
    secrets,
    workloads: watchable.filter(({ object }) => templateOf(object) && !isBeforeJob(object)),
    services: watchable.map(({ object }) => object).filter((object) => isKind(object, "Service")),
  };
}

function onlyOne<T extends KubeObject>(candidates: T[], app: string): T {
  const [first] = candidates;
  if (!first) throw new Failure(`${app} has no workload`);
  if (candidates.length === 1) return first;
  const names = candidates.map(({ metadata }) => metadata.name);
  const addresses = candidates.map((object, index) => {
    const isUnique = names.indexOf(names[index]) === names.lastIndexOf(names[index]);
    return `${app}/${isUnique ? names[index] : labelOf(refOf(object), object.metadata.namespace)}`;
  });
  throw new InputError(`say which one: ${addresses.join(", ")}`);
}

/** The workload of that name. Without a name, the app's only one, not counting Jobs beside a server. */
export function chooseWorkload(app: LiveApp, name: string | undefined): Watched {
  const all = app.workloads.map(({ object }) => object);
  const candidates = name === undefined && all.some(isRolling) ? all.filter(isRolling) : all;
  const chosen = onlyOne(pickWorkloads(candidates, app.name, name), app.name);
  return app.workloads[all.indexOf(chosen)] as Watched;
}

/** The Service of that name, or in front of the workload of that name. Without a name, the app's only one. */
export function chooseService(app: LiveApp, name: string | undefined): Service | undefined {
  const named = app.services.find(({ metadata }) => metadata.name === name);
  if (named) return named;
  const workloads = name === undefined ? app.workloads : [chooseWorkload(app, name)];
  const serving = app.services.filter(({ spec }) =>
    workloads.some(({ object }) => selectsPods(spec?.selector, templateOf(object)?.metadata?.labels)),
  );
  const withAddress = serving.filter(({ spec }) => spec?.clusterIP !== "None");
  return serving.length > 0 ? onlyOne(withAddress.length > 0 ? withAddress : serving, app.name) : undefined;
}

/** The container of that name, or the one that kubectl would take. */
export function chooseContainer({ metadata, spec }: Partial<PodTemplate>, name?: string): V1Container {
  const containers = spec?.containers ?? [];
  const wanted = name ?? metadata?.annotations?.["kubectl.kubernetes.io/default-container"];
  const found = containers.find((container) => container.name === wanted) ?? (name ? undefined : containers[0]);
  if (found) return found;
  const names = containers.map((container) => container.name);
  const fix = didYouMean(name ?? "", names) || `; use ${names.join(" or ")}`;
  throw new InputError(`there is no container ${name}${fix}`);
}

/** The workload's running pods: the ready ones first, and of those the newest. */
export async function fetchRunningPods({ client }: Cluster, workload: Watched): Promise<LivePod[]> {
  const done = new AbortController();
  const watch = await watchObjects(client, [workload], done.signal).finally(() => done.abort());
  if (watch.forbidden().includes("pods")) throw new Failure("you may not list pods");
  return podsOf(workload.object, watch.snapshot())
    .filter((pod) => isActive(pod) && pod.status?.phase === "Running")
    .sort((a, b) => Number(holds(b, "Ready")) - Number(holds(a, "Ready")) || createdAt(b) - createdAt(a));
}

/** A ready pod or, failing that, a running one, since an unready pod is often the one to look into. */
export async function findPod(
  cluster: Cluster,
  app: LiveApp,
  name: string | undefined,
  warn: (text: string) => void,
): Promise<LivePod> {
  const workload = chooseWorkload(app, name);
  const [pod] = await fetchRunningPods(cluster, workload);
  const label = labelOf(refOf(workload.object), cluster.namespace);
  if (!pod)
    throw new Failure(`${label} has no running pod; see kubectl app status ${app.name} -n ${cluster.namespace}`);
  if (!holds(pod, "Ready")) warn(`no pod of ${label} is ready; using ${pod.metadata.name}`);
  return pod;
}
