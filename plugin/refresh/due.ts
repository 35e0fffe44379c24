// Works out, by reads alone, what time and other people have made necessary for one app.

import { isDeepStrictEqual } from "node:util";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { isKind, type KubeObject, refOf } from "../../shared/kube/objects.ts";
import { textOf } from "../../shared/kube/secret-data.ts";
import { inParallel } from "../../shared/parallel.ts";
import { type App, isPaused } from "../app/app.ts";
import { holdsCertificate, nextRenewal } from "../app/certificates.ts";
import { recipeOf } from "../app/generated.ts";
import { usedBy } from "../app/templates.ts";
import { currentRevision } from "../inventory/history.ts";
import { type Live, readLive } from "../inventory/live.ts";
import { isOwned } from "../inventory/owner.ts";
import { openRevision } from "../inventory/revisions.ts";
import {
  changedSources,
  isRefreshed,
  readDigests,
  type SourceReader,
  sourceOf,
  sourceReader,
} from "../inventory/sources.ts";
import { digestOf, type State, type StoredApp } from "../inventory/state.ts";
import type { Target } from "../plan/step.ts";
import { resolveTargets } from "../plan/targets.ts";
import { fillSecrets } from "../render/generated-secrets.ts";
import { inputHasher } from "../render/hashes.ts";

/** A workload whose pods have to be replaced. */
export interface Roll extends Live {
  /** "Secret/NAME" or "ConfigMap/NAME". */
  changed: string[];
  /**
   * The annotation's value that rolls the pods. The same change gives the same value, so a repeated refresh rolls
   * nothing.
   */
  mark: string;
}

interface Renewal extends Pick<State, "sameInputs"> {
  /** With their new values, the CA first. */
  certificates: Target[];
}

export interface Due extends Renewal, Pick<State, "sources"> {
  rolls: Roll[];
  /** The digests of what the pods have read before the rolls. `sources` has those for afterwards. */
  sourcesBefore: State["sources"];
  /** What the workloads use, so that a report can mask the Secrets among it. */
  secrets: KubeObject[];
  /** The Secrets and ConfigMaps whose change would alter this result. It also goes stale at `nextRenewal`. */
  dependsOn: string[];
  nextRenewal: number;
}

/** An app whose last apply did not end well is left to whoever will fix it. */
export function isRefreshable({ state }: StoredApp): boolean {
  const isBroken = state.deleting || state.revisions.some(({ rollbackFailure }) => rollbackFailure);
  return !isBroken && currentRevision(state)?.status === "deployed";
}

export function isAnythingDue({ state }: StoredApp, { certificates, sources }: Due): boolean {
  return certificates.length > 0 || !isDeepStrictEqual(sources, state.sources);
}

/** The certificate Secrets that `refresh` may write. None without the CA; a missing Secret is not recreated. */
async function readCertificateSecrets({ owner, state }: StoredApp, read: SourceReader): Promise<KubeObject[]> {
  const entries = state.inventory.filter(
    (entry) => isKind(entry, "Secret") && entry.namespace === owner.namespace && !entry.dropped,
  );
  const writable = (await inParallel(entries.map(sourceOf), read))
    .filter((secret) => secret !== undefined)
    .filter((secret) => holdsCertificate(secret) && !isPaused(secret) && isOwned(secret, owner, undefined));
  return writable.some((secret) => recipeOf(secret)?.authority) ? writable : [];
}

/**
 * A renewal changes the hash of a pod's inputs. This maps it back to the old hash, so that the next apply rolls
 * nothing.
 */
function sameInputsAfter(before: App, after: App, { salt, sameInputs }: State): State["sameInputs"] {
  const [hashBefore, hashAfter] = [inputHasher(before, salt), inputHasher(after, salt)];
  const pairs = after.objects.flatMap((object) => {
    const [old, renewed] = [hashBefore(object), hashAfter(object)];
    if (!old || !renewed) return [];
    return [old, renewed]
      .map((hash) => [hash, sameInputs?.[old] ?? old])
      .filter(([hash, original]) => hash !== original);
  });
  return Object.fromEntries(pairs);
}

async function renew(cluster: Cluster, stored: StoredApp, live: KubeObject[]): Promise<Renewal> {
  const liveOf = (secret: KubeObject): KubeObject | undefined =>
    holdsCertificate(secret) ? live.find(({ metadata }) => metadata.name === secret.metadata.name) : undefined;
  const { app } = await openRevision(cluster.client, stored);
  const writable = app.objects.filter((object) => !holdsCertificate(object) || liveOf(object));
  const after = await fillSecrets(cluster, { ...app, objects: writable }, true);
  const before = after.map((object) => ({ ...object, data: liveOf(object)?.data ?? object.data }));
  const renewed = after.filter(
    (secret) => liveOf(secret) && textOf(secret, "tls.crt") !== textOf(liveOf(secret), "tls.crt"),
  );
  renewed.sort((a, b) => Number(!recipeOf(a)?.authority) - Number(!recipeOf(b)?.authority));
  return {
    certificates: await resolveTargets(cluster, app, renewed, "edit"),
    sameInputs: sameInputsAfter({ ...app, objects: before }, { ...app, objects: after }, stored.state),
  };
}

export async function readDue(cluster: Cluster, stored: StoredApp): Promise<Due> {
  const { owner, state } = stored;
  const read = sourceReader(cluster.client, owner.namespace);
  const entries = state.inventory.filter((entry) => isRefreshed(entry, owner) && !entry.dropped);
  const [live, certificateSecrets] = await Promise.all([
    readLive(cluster, owner, entries),
    readCertificateSecrets(stored, read),
  ]);
  const due = nextRenewal(certificateSecrets);
  const { certificates = [], sameInputs = state.sameInputs } =
    Date.now() >= due ? await renew(cluster, stored, certificateSecrets) : {};

  const renewed = new Map(certificates.map(({ ref, object }) => [sourceOf(ref), object]));
  const certificateSources = certificateSecrets.map((secret) => sourceOf(refOf(secret)));
  const workloads = [...live].filter(
    ([, { object }]) => isOwned(object, owner, undefined) && usedBy(object).length > 0,
  );
  const sources = { ...state.sources };
  const sourcesBefore = { ...state.sources };
  const rolls: Roll[] = [];
  for (const [key, workload] of workloads) {
    // A source with no stored digest counts as already read by the running pods, so a first refresh restarts nothing.
    const before = { ...(await readDigests(workload.object, state.salt, read)), ...sources[key] };
    const now = await readDigests(workload.object, state.salt, async (source) => renewed.get(source) ?? read(source));
    const changed = changedSources(workload.object, before, now, certificateSources);
    if (changed.length > 0) rolls.push({ ...workload, changed, mark: digestOf([state.current, before, now]) });
    sourcesBefore[key] = before;
    sources[key] = changed.length > 0 ? { ...before, ...now } : before;
  }

  const used = workloads.flatMap(([, { object }]) => usedBy(object).map(sourceOf));
  const secrets = (await Promise.all(used.map(read))).filter((source) => source !== undefined);
  const dependsOn = [...new Set([...used, ...certificateSources])];
  return {
    certificates,
    rolls,
    secrets,
    dependsOn,
    nextRenewal: due,
    sameInputs,
    sourcesBefore,
    sources: workloads.length > 0 ? sources : state.sources,
  };
}
