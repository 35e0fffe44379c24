import { gunzipSync, gzipSync } from "node:zlib";
import type { V1Secret } from "@kubernetes/client-node";
import { fromJson, toJson } from "../../shared/json.ts";
import type { Client, RequestOptions } from "../../shared/kube/client.ts";
import { ignoring, messageOf } from "../../shared/kube/errors.ts";
import { groupKind, type Typed } from "../../shared/kube/objects.ts";
import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { VERSION } from "../../shared/version.ts";
import { Failure } from "../app/errors.ts";
import { type Owner, ownerOf, stateName } from "./owner.ts";
import { isState, type State, type StoredApp } from "./state.ts";

/** The version of what the state's and the revisions' Secrets hold. */
export const FORMAT = "1";

export const FORMAT_ANNOTATION = "kubectl-app.dev/format";

export function decode(secret: Typed<V1Secret>, data: Buffer): unknown {
  const { name, namespace, annotations } = secret.metadata;
  const format = annotations?.[FORMAT_ANNOTATION];
  if (format !== undefined && format !== FORMAT) {
    throw new Failure(
      `Secret ${name} in namespace ${namespace} has format ${format}, from a later kubectl-app; upgrade the plugin`,
    );
  }
  try {
    return fromJson(gunzipSync(data).toString());
  } catch {
    throw damaged(secret);
  }
}

function damaged({ metadata: { name, namespace } }: Typed<V1Secret>): Failure {
  return new Failure(`Secret ${name} in namespace ${namespace} is damaged; restore it, or delete it and apply again`);
}

const STATE_OF = "kubectl-app.dev/state-of";

const STATE_TYPE = "kubectl-app.dev/state";

export function statePath({ name, namespace }: Owner): string {
  return pathOf(SECRETS, namespace, stateName(name));
}

function storedOf(secret: Typed<V1Secret>, owner: Owner, now: number): StoredApp {
  if (secret.type !== STATE_TYPE) {
    throw new Failure(
      `Secret ${secret.metadata.name} is in the way of app ${owner.name}'s state; give the app another name`,
    );
  }
  const state = decode(secret, Buffer.from(secret.data?.state ?? "", "base64"));
  if (!isState(state)) throw damaged(secret);
  const writes = (secret.metadata.managedFields ?? []).flatMap(({ time }) => time ?? []);
  const written = writes.sort().at(-1) ?? state.lock?.renewed;
  return { owner, state, secret, age: now - Date.parse(written ?? "") };
}

export async function readState(
  client: Client,
  owner: Owner,
  options?: RequestOptions,
): Promise<StoredApp | undefined> {
  const reply = await client.send({ path: statePath(owner), ...options }).catch(ignoring(404));
  return reply && storedOf(reply.body as Typed<V1Secret>, owner, reply.date);
}

interface Listing {
  /** By name. Deleted apps that left data behind are among them. */
  states: StoredApp[];
  /** One state that is damaged, or from a later release, must not hide the others. */
  unreadable: { owner: Owner; problem: string }[];
}

/** The states in a namespace, or in all of them. */
export async function listStates(client: Client, namespace?: string): Promise<Listing> {
  const { body, date } = await client.send({ path: pathOf(SECRETS, namespace), query: { labelSelector: STATE_OF } });
  const listing: Listing = { states: [], unreadable: [] };
  for (const secret of (body as { items: Typed<V1Secret>[] | null }).items ?? []) {
    const { labels, namespace = "" } = secret.metadata;
    const owner = ownerOf({ name: labels?.[STATE_OF] ?? "", namespace });
    try {
      listing.states.push(storedOf(secret, owner, date));
    } catch (error) {
      listing.unreadable.push({ owner, problem: messageOf(error) });
    }
  }
  return listing;
}

/** The state's Secret is also the ApplySet's parent. */
function secretFor(owner: Owner, state: State, previous: Typed<V1Secret> | undefined): Typed<V1Secret> {
  const sorted = (names: string[]): string => [...new Set(names)].sort().join(",");
  const elsewhere = state.inventory.flatMap(({ namespace }) =>
    namespace && namespace !== owner.namespace ? namespace : [],
  );
  const { managedFields, ...metadata } = previous?.metadata ?? { name: stateName(owner.name) };
  const labels = { ...metadata.labels, [STATE_OF]: owner.name, "applyset.kubernetes.io/id": owner.id };
  const annotations = {
    ...metadata.annotations,
    [FORMAT_ANNOTATION]: FORMAT,
    "applyset.kubernetes.io/tooling": `kubectl-app/v${VERSION}`,
    "applyset.kubernetes.io/contains-group-kinds": sorted(state.inventory.map(groupKind)),
    "applyset.kubernetes.io/additional-namespaces": sorted(elsewhere),
  };
  const data = { state: gzipSync(toJson(state)).toString("base64") };
  return { apiVersion: "v1", kind: "Secret", type: STATE_TYPE, metadata: { ...metadata, labels, annotations }, data };
}

/** Compare-and-swap: a 409 unless the state is still `previous`. */
export async function writeState(
  client: Client,
  owner: Owner,
  state: State,
  previous: StoredApp | undefined,
  options?: RequestOptions,
): Promise<StoredApp> {
  const body = secretFor(owner, state, previous?.secret);
  const secret = previous
    ? await client.replace(statePath(owner), body, options)
    : await client.create(pathOf(SECRETS, owner.namespace), body, options);
  return { owner, state, secret, age: 0 };
}
