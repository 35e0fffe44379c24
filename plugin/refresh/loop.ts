// `refresh --watch`: watches a namespace, and refreshes an app whenever something that it depends on has changed.
import { once } from "node:events";
import pLimit from "p-limit";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { hasStatus } from "../../shared/kube/errors.ts";
import { type Informer, startInformer } from "../../shared/kube/informer.ts";
import { type KubeObject, keyOf, refOf } from "../../shared/kube/objects.ts";
import { CONFIG_MAPS, pathOf, type Resource, SECRETS } from "../../shared/kube/resources.ts";
import type { WaitResult } from "../health/wait.ts";
import { appOfState, markedOwner, type Owner, ownerOf } from "../inventory/owner.ts";
import { sourceOf } from "../inventory/sources.ts";
import { lockHolder } from "../inventory/state.ts";
import { readState } from "../inventory/state-secret.ts";
import { WORKLOADS, watchPhases } from "./phases.ts";
import { type Refreshed, refreshApp, waitForRolls } from "./refresh.ts";

export type LoopEvent =
  | { type: "watching"; apps: number }
  | { type: "refreshed"; refreshed: Refreshed }
  | { type: "rollout-ended"; refreshed: Refreshed; result: WaitResult }
  | { type: "phase"; owner: Owner; from: string; to: string }
  | { type: "error"; owner?: Owner; error: unknown };

export interface LoopOptions {
  /** The one app to look after, or all of them. */
  name?: string;
  /** For each rollout, in milliseconds. */
  timeout: number;
  signal: AbortSignal;
  emit(event: LoopEvent): void;
}

/** A refresh starts once nothing has changed for this long, or after `LONGEST_BURST` if the changes never stop. */
const QUIET = 3000;
const LONGEST_BURST = 60_000;
const RETRY = 5000;
/** Timers do not run while a machine sleeps, and cannot be set weeks ahead. */
const LONGEST_SLEEP = 3_600_000;

/** Calls `onChange` for each object that is added, changed or deleted, also while the watch was down. It keeps no values. */
function watchVersions(
  cluster: Cluster,
  resource: Resource,
  options: LoopOptions,
  onChange: (name: string, app?: string) => void,
): Informer<unknown> {
  const seen = new Map<string, { version?: string; app?: string }>();
  const informer = startInformer(cluster.client, pathOf(resource, cluster.namespace), {
    signal: options.signal,
    metadataOnly: true,
    keep: (object: KubeObject) => ({ version: object.metadata.resourceVersion, app: markedOwner(object)?.name }),
    onChange(key?: string): void {
      for (const each of key ? [key] : new Set([...seen.keys(), ...informer.items.keys()])) {
        const [old, now] = [seen.get(each), informer.items.get(each)];
        if (old?.version !== now?.version) onChange(each.slice(each.indexOf("/") + 1), (now ?? old)?.app);
        if (now) seen.set(each, now);
        else seen.delete(each);
      }
    },
    onError: (error) => options.emit({ type: "error", error }),
  });
  return informer;
}

interface Schedule {
  timer?: NodeJS.Timeout;
  burstSince?: number;
  dependsOn: string[];
  /** The sources that changed during a refresh. Whether they matter is known only when it ends. */
  changedMeanwhile?: Set<string>;
  /** Refreshes of one app run one after another. */
  running: Promise<void>;
}

/** Runs until the signal aborts. */
export async function refreshContinuously(cluster: Cluster, options: LoopOptions): Promise<void> {
  const { client, namespace } = cluster;
  const { signal, emit } = options;
  const apps = new Map<string, Schedule>();
  /** The latest wait for each workload. If one is rolled again before it is ready, only the later wait reports. */
  const latestWaits = new Map<string, symbol>();
  const [limitRefreshes, limitWaits] = [pLimit(4), pLimit(8)];
  const phases = watchPhases(cluster, options);
  const quietly = { signal, timeout: 0, emit: (): void => {} };

  function wakeAt(name: string, time: number): Schedule {
    const app = apps.get(name) ?? { dependsOn: [], running: Promise.resolve() };
    apps.set(name, app);
    clearTimeout(app.timer);
    const wake = (): void => {
      Object.assign(app, { timer: undefined, burstSince: undefined });
      app.running = app.running.then(() => limitRefreshes(() => refreshOne(name, app)));
    };
    app.timer = setTimeout(wake, Math.min(time - Date.now(), LONGEST_SLEEP));
    return app;
  }

  function afterBurst(name: string): void {
    const since = apps.get(name)?.burstSince ?? Date.now();
    const app = wakeAt(name, Math.min(Date.now() + QUIET, since + LONGEST_BURST));
    app.burstSince = since;
  }

  async function followRollout(refreshed: Refreshed): Promise<void> {
    const wait = Symbol();
    for (const { object } of refreshed.rolled) latestWaits.set(keyOf(refOf(object)), wait);
    const result = await limitWaits(() => waitForRolls(cluster, refreshed, { ...quietly, timeout: options.timeout }));
    const unready = result.unready.filter(({ ref }) => latestWaits.get(keyOf(ref)) === wait);
    emit({ type: "rollout-ended", refreshed, result: { ...result, unready } });
  }

  async function refreshOne(name: string, app: Schedule): Promise<void> {
    const owner = ownerOf({ name, namespace });
    const report = (error: unknown): void => void (signal.aborted || emit({ type: "error", owner, error }));
    const changed = new Set<string>();
    app.changedMeanwhile = changed;
    let next = Date.now() + RETRY;
    try {
      const stored = await readState(client, owner, { signal });
      if (stored?.state.current === undefined) return void (app.timer || apps.delete(name));
      if (!lockHolder(stored)) {
        const refreshed = await refreshApp(cluster, owner, quietly);
        app.dependsOn = refreshed.due?.dependsOn ?? [];
        next = Math.max(refreshed.due?.nextRenewal ?? Infinity, Date.now() + 1000);
        if (refreshed.renewed.length + refreshed.rolled.length > 0) emit({ type: "refreshed", refreshed });
        if (refreshed.rolled.length > 0) followRollout(refreshed).catch(report);
      }
    } catch (error) {
      report(error);
    }
    app.changedMeanwhile = undefined;
    if (signal.aborted) return;
    if (app.dependsOn.some((source) => changed.has(source))) afterBurst(name);
    else if (!app.timer) wakeAt(name, next);
  }

  function onSourceChange(kind: string, name: string): void {
    const stateOf = kind === "Secret" ? appOfState(name) : undefined;
    if (stateOf && (options.name ?? stateOf) === stateOf) {
      phases.recheck(stateOf);
      if (!apps.get(stateOf)?.burstSince) wakeAt(stateOf, Date.now());
    }
    const source = sourceOf({ kind, name });
    for (const [app, { dependsOn, changedMeanwhile }] of apps) {
      changedMeanwhile?.add(source);
      if (dependsOn.includes(source)) afterBurst(app);
    }
  }

  const informers = [
    ...[SECRETS, CONFIG_MAPS].map((resource) =>
      watchVersions(cluster, resource, options, (name) => onSourceChange(resource.kind, name)),
    ),
    ...WORKLOADS.map((resource) =>
      watchVersions(cluster, resource, options, (_name, app) => void (app && apps.has(app) && phases.recheck(app))),
    ),
  ];
  const errors = await Promise.all(informers.map(({ attempted }) => attempted));
  const refusal = errors.find((error) => hasStatus(error, 401, 403));
  if (refusal) throw refusal;
  emit({ type: "watching", apps: apps.size });
  if (!signal.aborted) await once(signal, "abort");
  for (const app of apps.values()) clearTimeout(app.timer);
  await Promise.all([...apps.values()].map(({ running }) => running));
}
