// Whoever changes a Secret's value outside the app has probably revoked the old one, so no rollback puts that back.
// The state remembers such keys: an apply that comes in between would otherwise hide that it happened.
import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { isKind, type KubeObject, refOf } from "../../shared/kube/objects.ts";
import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { inParallel } from "../../shared/parallel.ts";
import { identityOf } from "../app/app.ts";
import { Failure } from "../app/errors.ts";
import { generatedKeys } from "../app/generated.ts";
import { currentRevision } from "../inventory/history.ts";
import { type Owner, ownerOf } from "../inventory/owner.ts";
import { readRevision } from "../inventory/revisions.ts";
import type { State } from "../inventory/state.ts";
import { othersFields, owns } from "../plan/managed-fields.ts";
import { isWrite, type Note, type Override, type Plan } from "../plan/step.ts";
import { valuesIn } from "../render/hashes.ts";
import type { Release } from "./request.ts";

const isSecret = (object: KubeObject): boolean => isKind(object, "Secret");

/** "IDENTITY/KEY", for a key of a live Secret. */
function idOf(live: KubeObject, key: string): string {
  return `${identityOf(live, "")}/${key}`;
}

/**
 * The current revision's objects, or none if it is lost. That must not stop an apply, which is how it is stored again.
 */
async function readCurrentObjects(client: Client, owner: Owner, state: State): Promise<KubeObject[]> {
  const current = currentRevision(state);
  try {
    return current ? (await readRevision(client, owner, current)).objects : [];
  } catch (error) {
    if (error instanceof Failure) return [];
    throw error;
  }
}

/** The supplied keys of these live Secrets that someone else has changed, added or removed, by `idOf`. */
async function readChangedKeys(client: Client, owner: Owner, state: State, secrets: KubeObject[]): Promise<string[]> {
  if (secrets.length === 0 || state.current === undefined) return [];
  const objects = await readCurrentObjects(client, owner, state);
  const stored = new Map(
    objects.filter(isSecret).map((secret) => [identityOf(secret, owner.namespace), valuesIn(secret)]),
  );
  return secrets.flatMap((live) => {
    const [applied, now] = [stored.get(identityOf(live, "")) ?? {}, dataOf(live)];
    return (
      [...new Set([...Object.keys(applied), ...now.keys()])]
        .filter((key) => applied[key] !== now.get(key) && !generatedKeys(live).includes(key))
        // If we own the key, a webhook changed it or our write is still to come, unless a rollback kept an outside
        // value.
        .filter((key) => !owns(live, owner, "data", key) || state.changedOutside?.[idOf(live, key)])
        .map((key) => idOf(live, key))
    );
  });
}

function withChangedKeys({ changedOutside, revisions }: State, ids: string[], from: number): State["changedOutside"] {
  const oldest = revisions[0]?.number ?? 0;
  const earlier = Object.entries(changedOutside ?? {}).filter(([, first]) => first >= oldest);
  const all = [...earlier, ...ids.map((id) => [id, from])];
  return all.length > 0 ? Object.fromEntries(all) : undefined;
}

interface OutsideValues extends Pick<State, "changedOutside"> {
  notes: Note[];
}

/**
 * An apply overwrites values that were changed outside the app. This finds those keys, for a note and for the state.
 */
export async function readOverwrittenValues(
  client: Client,
  { owner, steps }: Plan,
  state: State,
  revision: number,
): Promise<OutsideValues> {
  const written = steps.filter((step) => isSecret(step.object) && (isWrite(step) || state.changedOutside));
  const ids = await readChangedKeys(
    client,
    owner,
    state,
    written.flatMap(({ live }) => live ?? []),
  );
  const notes = written.filter(isWrite).flatMap(({ ref, live, object }): Note[] => {
    const keys = [...dataOf(object)]
      .filter(([key, value]) => live && ids.includes(idOf(live, key)) && dataOf(live).get(key) !== value)
      .map(([key]) => key);
    return keys.length > 0 ? [{ type: "outside-value-replaced", ref, keys }] : [];
  });
  return { notes, changedOutside: withChangedKeys(state, ids, revision) };
}

/**
 * For a rollback: the values to write in place of stored ones that may be revoked. Its revision still holds the stored
 * ones.
 */
export async function readKeptValues(
  client: Client,
  { app, target, undone }: Release,
  state: State,
  revision: number,
): Promise<OutsideValues & { overrides: Override[] }> {
  const owner = ownerOf(app);
  const found = await inParallel(app.objects.filter(isSecret), async (stored) => {
    const { name, namespace } = stored.metadata;
    const live = await client.get(pathOf(SECRETS, namespace || app.namespace, name));
    return live ? [{ live, values: valuesIn(stored) }] : [];
  });
  const changed = await readChangedKeys(
    client,
    owner,
    state,
    found.flat().map(({ live }) => live),
  );
  const isOutdated = (id: string): boolean => (target?.number ?? 0) < (state.changedOutside?.[id] ?? 0);

  const [overrides, notes, ids]: [Override[], Note[], string[]] = [[], [], []];
  for (const { live, values } of found.flat()) {
    const identity = identityOf(live, "");
    // After a failed release, the pods that still serve have what the Secret held before it.
    const before = undone?.find(({ object }) => identityOf(object, app.namespace) === identity)?.live ?? live;
    const keys = [...new Set([...Object.keys(values), ...dataOf(live).keys(), ...dataOf(before).keys()])]
      .filter((key) => changed.includes(idOf(live, key)) || isOutdated(idOf(live, key)))
      .filter((key) => !generatedKeys(live).includes(key));
    const keptValue = (key: string): string | undefined =>
      dataOf(changed.includes(idOf(live, key)) ? live : before).get(key);
    for (const key of keys) {
      // A value that someone else manages stays when the apply leaves it out.
      const stays =
        keptValue(key) === dataOf(live).get(key) && valueAt(othersFields(live, owner), ["f:data", `f:${key}`]);
      overrides.push({ key: identity, path: ["data", key], value: stays ? undefined : keptValue(key) });
      ids.push(idOf(live, key));
    }
    const differing = keys.filter((key) => values[key] && values[key] !== keptValue(key));
    if (differing.length > 0) notes.push({ type: "outside-value-kept", ref: refOf(live), keys: differing });
  }
  return { overrides, notes, changedOutside: withChangedKeys(state, ids, revision + 1) };
}
