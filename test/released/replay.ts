import { createHash } from "node:crypto";
import { gunzipSync } from "node:zlib";
import type { Access } from "../harness/index.ts";
import { editState } from "../harness/state.ts";
import { NAMESPACE } from "./story.ts";

const SECRETS = `/api/v1/namespaces/${NAMESPACE}/secrets`;

/** The last server-side apply that the release sent for an object. */
export interface Applied {
  path: string;
  manager: string;
  /** Whether the app has an autoscaler for it, which is part of its fingerprint. */
  autoscaled?: boolean;
  body: { kind: string; metadata: { name: string } };
}

export const stateOf = (secret) => JSON.parse(gunzipSync(Buffer.from(secret.data.state, "base64")).toString());

export const isEntryOf = ({ body }: Applied, { kind, name }): boolean =>
  body.kind === kind && body.metadata.name === name;

const digestOf = (value: unknown): string =>
  createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 22);

/** The release's formula. The recorder checks that it gives every fingerprint that the release stored. */
export function fingerprintOf({ body, manager, autoscaled = false }: Applied, { metadata }): string {
  const own = metadata.managedFields.find((entry) => entry.manager === manager && entry.operation === "Apply");
  return digestOf([digestOf([body, autoscaled]), metadata.uid, own.time, own.fieldsV1]);
}

export function replayApply({ client }: Access, { path, manager, body }: Applied) {
  const contentType = "application/apply-patch+yaml";
  return client.request({ method: "PATCH", path, body, contentType, query: { fieldManager: manager } });
}

/** Rewrites an app's inventory, and nothing else of its state. */
export async function editInventory(access: Access, app: string, edit: (entry) => object): Promise<void> {
  await editState(access, (state) => ({ ...state, inventory: state.inventory.map(edit) }), app);
}

/** Puts a recorded app in the cluster. The API server picks new UIDs and times, so what holds those is made anew. */
export async function replayApp(ns: Access, app: string, { applied, state: [state], revisions }): Promise<void> {
  const live = [];
  for (const each of applied) live.push(await replayApply(ns, each));
  const parent = await ns.client.create(SECRETS, state);
  for (const { metadata, ...revision } of revisions) {
    const ownerReferences = metadata.ownerReferences.map((owner) => ({ ...owner, uid: parent.metadata.uid }));
    await ns.client.create(SECRETS, { ...revision, metadata: { ...metadata, ownerReferences } });
  }
  await editInventory(ns, app, (entry) => {
    const index = applied.findIndex((each) => isEntryOf(each, entry));
    const fingerprint = entry.fingerprint && fingerprintOf(applied[index], live[index]);
    return { ...entry, uid: live[index].metadata.uid, fingerprint };
  });
}
