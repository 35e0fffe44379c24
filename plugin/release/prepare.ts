import { randomBytes } from "node:crypto";
import type { Client } from "../../shared/kube/client.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { hasStatus } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject, keyOf } from "../../shared/kube/objects.ts";
import { NAMESPACES, pathOf } from "../../shared/kube/resources.ts";
import type { App } from "../app/app.ts";
import { Failure } from "../app/errors.ts";
import type { Operation } from "../app/hooks.ts";
import { recheckUnverifiedRevision } from "../health/unverified.ts";
import { withRestarts } from "../inventory/edits.ts";
import { currentRevision, lastGoodRevision } from "../inventory/history.ts";
import { isStored, packRevision } from "../inventory/revisions.ts";
import { digestOf, type Revision, type State } from "../inventory/state.ts";
import { readState } from "../inventory/state-secret.ts";
import { makePlan, throwIfRefused } from "../plan/plan.ts";
import type { Plan, PlanOptions } from "../plan/step.ts";
import { resolveClusterValues } from "../render/cluster-values.ts";
import { generatedDigests, regeneratedNotes } from "./generated-values.ts";
import { whoAmI } from "./lock.ts";
import { readKeptValues, readOverwrittenValues } from "./outside-values.ts";
import { checkStateSize, findStrays, readFreeSecrets, revisionsToEvict } from "./preflight.ts";
import type { Release, ReleaseRequest } from "./request.ts";

export interface PrepareOptions extends Pick<PlanOptions, "adopt" | "pruneRelease" | "createNamespace"> {
  /** False runs no Helm hooks. */
  hooks?: boolean;
  message?: string;
  historyMax?: number;
}

/** A release with its plan. Nothing has been written yet. */
export interface PreparedRelease extends Pick<State, "changedOutside"> {
  release: Release;
  plan: Plan;
  /** The state that it was planned against; an empty one for a new app. */
  state: State;
  /** The revision that it will be. */
  revision: Revision;
  /** What the revision stores: the objects without generated values. */
  revisionObjects: KubeObject[];
  /** The same, packed. Missing if it is stored already. */
  partsToStore?: Buffer[];
  isNamespaceMissing: boolean;
  /** Old revisions that have to go first, to make room under a quota. */
  evicted: Revision[];
}

async function mustCreateNamespace(client: Client, app: App, options: PrepareOptions): Promise<boolean> {
  const found = await client.get(pathOf(NAMESPACES, undefined, app.namespace)).catch((error: unknown) => {
    if (hasStatus(error, 403)) return true;
    throw error;
  });
  if (found) return false;
  if (options.createNamespace || app.objects.some((object) => isNamespace(object, app.namespace))) return true;
  throw new Failure(`namespace ${app.namespace} does not exist; pass --create-namespace to make it`);
}

export function isNamespace(object: KubeObject, name: string): boolean {
  return isKind(object, "Namespace") && object.metadata.name === name;
}

/** The revision that these objects make. The same content as the current revision's keeps its number. */
export function nextRevision(
  state: State,
  release: Release,
  objects: KubeObject[],
): Pick<PreparedRelease, "revision" | "partsToStore"> {
  const { description, restarts, edits, hooks } = release;
  const digest = digestOf([objects, restarts]);
  const current = currentRevision(state);
  const same = current?.digest === digest ? current : undefined;
  if (same?.status === "deployed") return { revision: same };
  const parts = packRevision(objects);
  const revision: Revision = {
    number: same?.number ?? (state.revisions.at(-1)?.number ?? 0) + 1,
    status: "pending",
    time: new Date().toISOString(),
    by: whoAmI(),
    description,
    digest,
    parts: parts.length,
    restarts,
    edits,
    migrations: same?.migrations ?? [],
    adopted: same?.adopted,
    hooks,
    restrictions: release.app.restrictions,
  };
  return { revision, partsToStore: parts };
}

/** Hooks run only for a new revision, and never for a quick change. */
function operationOf({ mode }: Release, revision: Revision, state: State): Operation | undefined {
  if (revision.status !== "pending" || !revision.hooks || mode === "edit") return undefined;
  if (mode === "rollback") return "rollback";
  return state.revisions.some(({ status }) => status === "deployed") ? "upgrade" : "install";
}

/** Builds the release, fills in its generated values, and plans it. */
export async function planRelease(
  cluster: Cluster,
  request: ReleaseRequest,
  known: State | undefined,
  options: PrepareOptions,
): Promise<Omit<PreparedRelease, "evicted">> {
  const { adopt, pruneRelease, createNamespace, message, historyMax = known?.historyMax } = options;
  const release = await request.build(cluster, known);
  const { app, mode, renewCertificates, restarts, target, rotated, scope } = release;
  const state = { salt: randomBytes(16).toString("hex"), revisions: [], inventory: [], ...known, historyMax };
  const { salt, sameInputs } = state;
  const resolving = { salt, sameInputs, rotated, renewCertificates, isRollback: mode === "rollback" };
  const { objects, stored: revisionObjects } = await resolveClusterValues(cluster, app, resolving);

  const next = nextRevision(state, release, revisionObjects);
  const isSameRevision = next.revision.status === "deployed";
  const generated = generatedDigests(objects, salt);
  const revision = isSameRevision ? next.revision : { ...next.revision, message, generated };

  const operation = options.hooks === false ? undefined : operationOf(release, revision, state);
  const kept =
    mode === "rollback" && !scope ? await readKeptValues(cluster.client, release, state, revision.number) : undefined;
  const overrides = kept?.overrides ?? release.overrides;
  const planOptions = { mode, adopt, pruneRelease, createNamespace, operation, isSameRevision, scope, overrides };
  const [isNamespaceMissing, plan] = await Promise.all([
    !known && mustCreateNamespace(cluster.client, app, options),
    makePlan(cluster, withRestarts({ ...app, objects }, restarts), state, planOptions),
  ]);
  plan.notes.unshift(...release.notes, ...regeneratedNotes(target, generated, app.namespace));
  const outside = mode === "apply" ? await readOverwrittenValues(cluster.client, plan, state, revision.number) : kept;
  plan.notes.push(...(outside?.notes ?? []));
  const { changedOutside } = outside ?? state;
  const { partsToStore } = next;
  return { release, plan, state, revision, revisionObjects, partsToStore, isNamespaceMissing, changedOutside };
}

/** The objects, by `keyOf`, that were there before the revision and were not the app's. */
export function adoptedBy({ plan, state, revision }: Pick<PreparedRelease, "plan" | "state" | "revision">): string[] {
  // After an unfinished adoption the inventory lists adopted objects too.
  const ownedBefore = new Set(state.adopting ? [] : state.inventory.map(keyOf));
  const found = plan.steps.filter(({ ref, live }) => live && !ownedBefore.has(keyOf(ref))).map(({ ref }) => keyOf(ref));
  return [...new Set([...(revision.adopted ?? []), ...found])];
}

/** Everything that comes before the first write. Throws if the cluster would refuse the plan, or could not store it. */
export async function prepareRelease(
  cluster: Cluster,
  request: ReleaseRequest,
  known: State | undefined,
  options: PrepareOptions,
): Promise<PreparedRelease> {
  const { client } = cluster;
  const { owner } = request;
  const [planned, freeSecrets] = await Promise.all([
    planRelease(cluster, request, known, options),
    readFreeSecrets(client, owner.namespace),
  ]);
  const { plan, revision, release } = planned;
  throwIfRefused(plan);
  let { state, partsToStore } = planned;

  const isNewRevision = revision.status === "pending";
  if (isNewRevision) state = await recheckUnverifiedRevision(cluster, owner, state);
  const good = isNewRevision ? lastGoodRevision(state) : revision;
  if (good && !(await isStored(client, owner, good))) {
    if (isNewRevision) plan.notes.push({ type: "revision-lost", revision: good.number });
    else partsToStore = packRevision(planned.revisionObjects);
  }

  // Only a rollback needs this list. A first revision has none, and may adopt more names than the state has room for.
  const adopted = good && isNewRevision ? adoptedBy(planned) : [];
  if (adopted.length > 0) revision.adopted = adopted;

  const strays = known ? [] : await findStrays(cluster, plan);
  if (strays.length > 0) plan.notes.push({ type: "state-lost", strays });
  state = { ...state, inventory: [...state.inventory, ...strays] };
  checkStateSize(plan, state);

  // A new app needs one more Secret, for its state.
  const newSecrets = (partsToStore?.length ?? 0) + Number(!known);
  const evicted = partsToStore ? revisionsToEvict(plan, state, freeSecrets - newSecrets, release.target) : [];
  if (evicted.length > 0) plan.notes.push({ type: "making-room", revisions: evicted.map(({ number }) => number) });
  return { ...planned, state, partsToStore, evicted };
}

/** The plan that `deploy` would carry out now. */
export async function previewRelease(
  cluster: Cluster,
  request: ReleaseRequest,
  options: PrepareOptions,
): Promise<Plan> {
  const stored = await readState(cluster.client, request.owner);
  return (await prepareRelease(cluster, request, stored?.state, options)).plan;
}
