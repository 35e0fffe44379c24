// Argo CD starts a wave only when all of the one before is healthy, which `apply` mostly does not wait for. So objects
// that may need each other to become healthy share a wave, in which Argo CD orders them by kind.
import { containersOf, items, words } from "../../shared/defaults/pod.ts";
import { waitTargetsOf } from "../../shared/defaults/rules/wait-for.ts";
import { valueAt } from "../../shared/json.ts";
import { groupOf, isKind, type KubeObject, type Labels } from "../../shared/kube/objects.ts";
import { selectsPods } from "../../shared/kube/selector.ts";
import { isBeforeJob } from "../app/app.ts";
import { hasTemplates, templatesIn } from "../app/custom-templates.ts";
import { blockersOf, waveOf, webhooksOf } from "./waves.ts";

const SYNC_WAVE = "argocd.argoproj.io/sync-wave";
const HOOKS = ["argocd.argoproj.io/hook", "helm.sh/hook"];
const BEFORE_WORKLOADS = { definitions: -3, config: -2, bindings: -1 };

/** A host in a URL, or before a port. A bare word may as well be the name of a database or a user. */
const HOST = /(?<=\/\/|@)[a-z][\w.-]*|(?<![\w.-])[a-z][\w.-]*(?=:\d)/g;

function awaitedHostsOf(workload: KubeObject): string[] {
  const targets = templatesIn(workload).flatMap(({ template }) => waitTargetsOf(template));
  return targets.map((target) => target.replace(/^https?:\/\//, "").replace(/[:/].*/, ""));
}

/** The first label of each host that its variables, commands and arguments name. */
function namedHostsOf(workload: KubeObject): string[] {
  const containers = templatesIn(workload).flatMap(({ template }) => containersOf(template.spec));
  const texts = containers.flatMap(({ env, command, args }) => [
    ...items(env).map(({ value }) => String(value)),
    ...words(command),
    ...words(args),
  ]);
  return texts.flatMap((text) => text.match(HOST) ?? []).map((host) => host.replace(/\..*/, ""));
}

/** The workloads behind the Services that these hosts name. */
function workloadsAt(hosts: string[], objects: KubeObject[]): KubeObject[] {
  const hostParts = hosts.flatMap((host) => host.split("."));
  return objects
    .filter((object) => isKind(object, "Service") && hostParts.includes(object.metadata.name ?? ""))
    .map((service) => valueAt(service, ["spec", "selector"]) as Labels | undefined)
    .flatMap((selector) =>
      objects.filter((object) =>
        templatesIn(object).some(({ template }) => selectsPods(selector, template.metadata?.labels)),
      ),
    );
}

/**
 * Each workload's wave, from 0: after the `before` Jobs that block it, and no earlier than what it waits for or calls.
 */
function workloadWaves(objects: KubeObject[]): Map<KubeObject, number> {
  const jobs = objects.filter(isBeforeJob).map((object) => ({ object }));
  const jobHosts = jobs.flatMap(({ object }) => [...awaitedHostsOf(object), ...namedHostsOf(object)]);
  const neededByJobs = workloadsAt(jobHosts, objects);
  function neededBy(workload: KubeObject): KubeObject[] {
    // A `before` Job, and what it calls, is not delayed for a host that it merely mentions and may never use.
    const goesFirst = isBeforeJob(workload) || neededByJobs.includes(workload);
    return workloadsAt([...awaitedHostsOf(workload), ...(goesFirst ? [] : namedHostsOf(workload))], objects);
  }
  const waves = new Map<KubeObject, number>();
  function waveFor(workload: KubeObject): number {
    if (!waves.has(workload)) {
      // Set first, so that workloads which wait for each other end the recursion.
      waves.set(workload, 0);
      const afterJobs = blockersOf({ object: workload }, jobs).map(({ object }) => waveFor(object) + 1);
      waves.set(workload, Math.max(0, ...afterJobs, ...neededBy(workload).map(waveFor)));
    }
    return waves.get(workload) ?? 0;
  }
  for (const workload of objects.filter(hasTemplates)) waveFor(workload);
  return waves;
}

function mounts(workload: KubeObject, claim: KubeObject): boolean {
  const volumes = templatesIn(workload).flatMap(({ template }) => items(template.spec.volumes));
  return volumes.some(({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName === claim.metadata.name);
}

/** Gives each object the sync wave that keeps the order of `apply`. Hooks, and a wave that the author set, stay. */
export function withSyncWaves(objects: KubeObject[]): KubeObject[] {
  const workloads = workloadWaves(objects);
  const last = Math.max(0, ...workloads.values()) + 1;
  const interceptedGroups = objects
    .flatMap(webhooksOf)
    .flatMap(({ rules }) => items(rules).flatMap(({ apiGroups }) => apiGroups ?? []));

  function syncWaveOf(object: KubeObject): number {
    if (isKind(object, "PersistentVolumeClaim")) {
      // A claim may stay pending until a pod uses it, so it shares its first user's wave. A CronJob starts no pod in
      // time.
      const users = [...workloads].filter(
        ([workload]) => mounts(workload, object) && !isKind(workload, "CronJob.batch"),
      );
      return Math.min(last, ...users.map(([, wave]) => wave));
    }
    // The controller that gives a load balancer its address may be one of the app's workloads.
    if (isKind(object, "Service") && valueAt(object, ["spec", "type"]) === "LoadBalancer") return 0;
    const wave = waveOf(object);
    if (wave === "dependents") return last;
    if (wave === "custom" && [groupOf(object.apiVersion), "*"].some((group) => interceptedGroups.includes(group)))
      return last;
    if (wave === "definitions" || wave === "config" || wave === "bindings") return BEFORE_WORKLOADS[wave];
    return workloads.get(object) ?? 0;
  }

  return objects.map((object) => {
    const { annotations = {} } = object.metadata;
    if ([SYNC_WAVE, ...HOOKS].some((key) => key in annotations)) return object;
    const metadata = { ...object.metadata, annotations: { ...annotations, [SYNC_WAVE]: String(syncWaveOf(object)) } };
    return { ...object, metadata };
  });
}
