import type { Client, RequestOptions } from "../../shared/kube/client.ts";
import { hasStatus } from "../../shared/kube/errors.ts";
import { keyOf, type Ref } from "../../shared/kube/objects.ts";
import {
  CONFIG_MAPS,
  CRON_JOBS,
  DAEMON_SETS,
  DEPLOYMENTS,
  pathOf,
  SERVICES,
  STATEFUL_SETS,
} from "../../shared/kube/resources.ts";
import { didYouMean, Failure } from "../app/errors.ts";
import { type Owner, PART_OF, stateName } from "./owner.ts";
import type { StoredApp } from "./state.ts";
import { listStates, readState } from "./state-secret.ts";

export async function listApps(
  client: Client,
  namespace?: string,
  warn?: (problem: string) => void,
): Promise<StoredApp[]> {
  const { states, unreadable } = await listStates(client, namespace);
  for (const { problem } of unreadable) warn?.(problem);
  return states.filter(({ state }) => state.current !== undefined);
}

/** Whether the usual kinds hold an object with the app's label. */
async function hasLabelledObjects(client: Client, { id, namespace }: Owner): Promise<boolean> {
  const query = { labelSelector: `${PART_OF}=${id}` };
  const kinds = [DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, CRON_JOBS, SERVICES, CONFIG_MAPS];
  const lists = await Promise.all(kinds.map((kind) => client.list(pathOf(kind, namespace), { query }).catch(() => [])));
  return lists.flat().length > 0;
}

export async function noSuchApp(client: Client, owner: Owner): Promise<Failure> {
  const { name, namespace, id } = owner;
  if (!(await readState(client, owner)) && (await hasLabelledObjects(client, owner))) {
    return new Failure(
      `there is no app ${name} in namespace ${namespace}, but objects still carry its label ${PART_OF}=${id}: its state, Secret ${stateName(name)}, was lost or it was orphaned; apply it again to take them back`,
    );
  }
  const names = (await listApps(client, namespace).catch(() => [])).map(({ owner }) => owner.name);
  return new Failure(
    `there is no app ${name} in namespace ${namespace}${didYouMean(name, names) || "; see kubectl app list -A"}`,
  );
}

export async function requireApp(client: Client, owner: Owner, options?: RequestOptions): Promise<StoredApp> {
  const stored = await readState(client, owner, options);
  if (stored?.state.current === undefined) throw await noSuchApp(client, owner);
  return stored;
}

/** Whether another app's state still lists an object. If we may not read that state, we assume that it does. */
export async function stillHolds(client: Client, other: Owner, ref: Ref): Promise<boolean> {
  try {
    const stored = await readState(client, other);
    return stored?.state.inventory.some((entry) => keyOf(entry) === keyOf(ref)) ?? false;
  } catch (error) {
    if (hasStatus(error, 403)) return true;
    throw error;
  }
}
