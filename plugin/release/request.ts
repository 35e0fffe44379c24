import type { Path } from "../../shared/json.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { type App, identityOf, isBeforeJob, RESTARTED_AT } from "../app/app.ts";
import { holdsCertificate } from "../app/certificates.ts";
import { Failure } from "../app/errors.ts";
import { hookEventsOf } from "../app/hooks.ts";
import { isRolling, usedBy } from "../app/templates.ts";
import { noSuchApp } from "../inventory/apps.ts";
import { changedFields, editOf, editsInForce } from "../inventory/edits.ts";
import { currentRevision, findRevision } from "../inventory/history.ts";
import { type Owner, ownerOf } from "../inventory/owner.ts";
import { readRevision } from "../inventory/revisions.ts";
import type { Field, Revision, State } from "../inventory/state.ts";
import type { Note, PlanOptions, Step } from "../plan/step.ts";
import type { GeneratedValue } from "../render/generated-secrets.ts";
import { INPUTS } from "../render/hashes.ts";

/** What the app is to become. */
export interface Release
  extends Pick<Revision, "description" | "restarts" | "edits" | "hooks">,
    Pick<PlanOptions, "scope" | "overrides"> {
  app: App;
  mode: PlanOptions["mode"];
  /** Whether certificates that are due are replaced. */
  renewCertificates: boolean;
  notes: Note[];
  rotated?: GeneratedValue;
  /**
   * The rotated key's old value, with its `address` as "SECRET/KEY". A failed release puts it back for the pods still
   * serving.
   */
  beforeRotation?: GeneratedValue & { address: string };
  /** For a rollback: the revision that it goes back to. */
  target?: Revision;
  /** For the rollback of a failed release: its steps, which know each object as it was before. */
  undone?: Step[];
}

/** A release depends on the app's state. If that changes before the lock is taken, the release is built again. */
export interface ReleaseRequest {
  owner: Owner;
  build(cluster: Cluster, state: State | undefined): Promise<Release>;
}

/** What a quick change, such as `scale`, makes of the stored app. */
export interface EditedApp {
  /** For the history: "scale web to 3". */
  description: string;
  objects: KubeObject[];
  renewCertificates?: boolean;
  /** The workloads whose pods are to be replaced. */
  restart?: KubeObject[];
  /** The fields to write even if the stored app has those values already: someone may have changed the live object. */
  sets?: { object: KubeObject; path: Path }[];
}

/**
 * The fields that a restart may write: the restart time, renewed certificates, and the hash that rolls their users'
 * pods.
 */
function restartScope({ objects, namespace }: App, restart: KubeObject[], renews: boolean): Field[] {
  const certificates = renews ? objects.filter(holdsCertificate) : [];
  const usesOne = (object: KubeObject): boolean =>
    usedBy(object).some(({ kind, name }) =>
      certificates.some((one) => one.kind === kind && one.metadata.name === name),
    );
  const fields = (some: KubeObject[], ...path: string[]): Field[] =>
    some.map((object) => ({ key: identityOf(object, namespace), path }));
  const annotations = ["spec", "template", "metadata", "annotations"];
  return [
    ...fields(certificates, "data"),
    ...fields(restart.filter(isRolling), ...annotations, RESTARTED_AT),
    ...fields([...restart, ...objects.filter(usesOne)].filter(isRolling), ...annotations, INPUTS),
  ];
}

export function applyRequest(app: App): ReleaseRequest {
  const owner = ownerOf(app);
  async function build(_cluster: Cluster, state: State | undefined): Promise<Release> {
    const current = state && currentRevision(state);
    const { restarts = {}, edits = [] } = current ?? {};
    const inForce = editsInForce(edits, app);
    const undone = edits.filter((edit) => !inForce.includes(edit));
    const notes = undone.map(({ description }): Note => ({ type: "undoes-edit", description }));
    const events = [...new Set(app.objects.flatMap(hookEventsOf))];
    const hooks = events.length > 0 ? events : undefined;
    return { app, description: "apply", mode: "apply", renewCertificates: true, restarts, edits: [], notes, hooks };
  }
  return { owner, build };
}

export function editRequest(owner: Owner, edit: (app: App) => EditedApp | Promise<EditedApp>): ReleaseRequest {
  async function build({ client }: Cluster, state: State | undefined): Promise<Release> {
    const current = state && currentRevision(state);
    if (!current) throw await noSuchApp(client, owner);
    const before = await readRevision(client, owner, current);
    // A quick change runs no `before` Job, so it would roll out workloads that are still waiting for theirs.
    if (current.status !== "deployed" && before.objects.some(isBeforeJob)) {
      throw new Failure(
        `revision ${current.number} of ${owner.name} has not come up; wait for it, apply again or roll back first`,
      );
    }
    const {
      description,
      objects,
      restart = [],
      sets = [],
      renewCertificates = false,
    } = await edit(structuredClone(before));
    const app = { ...before, objects };
    const now = new Date().toISOString();
    const restarted = restart.map((object) => [identityOf(object, app.namespace), now]);
    return {
      app,
      description,
      mode: "edit",
      renewCertificates,
      scope: [
        ...changedFields(before, app),
        ...sets.map(({ object, path }) => ({ key: identityOf(object, app.namespace), path })),
        ...restartScope(app, restart, renewCertificates),
      ],
      restarts: { ...current.restarts, ...Object.fromEntries(restarted) },
      hooks: current.hooks,
      edits: [...editsInForce(current.edits, app), ...editOf(description, before, app)],
      notes: [],
    };
  }
  return { owner, build };
}

/** Without a number: the last good revision before the current one. */
export function rollbackRequest(owner: Owner, number?: number): ReleaseRequest {
  async function build({ client }: Cluster, state: State | undefined): Promise<Release> {
    if (state?.current === undefined) throw await noSuchApp(client, owner);
    const target = findRevision(state, owner.name, number);
    return {
      app: await readRevision(client, owner, target),
      description: `rollback to ${target.number}`,
      mode: "rollback",
      renewCertificates: false,
      restarts: target.restarts,
      edits: target.edits,
      hooks: target.hooks,
      target,
      notes: target.status === "deployed" ? [] : [{ type: "revision-never-ready", revision: target.number }],
    };
  }
  return { owner, build };
}
