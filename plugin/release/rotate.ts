import type { Cluster } from "../../shared/kube/cluster.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { dataOf, toBase64 } from "../../shared/kube/secret-data.ts";
import { type App, identityOf, isPaused } from "../app/app.ts";
import { Failure, InputError } from "../app/errors.ts";
import { generatedKeys, recipeOf } from "../app/generated.ts";
import { addressOf, pickKey, pickSecret, type SecretKey } from "../app/secret-key.ts";
import { isRolling, usedBy } from "../app/templates.ts";
import type { Owner } from "../inventory/owner.ts";
import type { State } from "../inventory/state.ts";
import type { Note } from "../plan/step.ts";
import { generate } from "../render/generated-secrets.ts";
import { type EditedApp, editRequest, type Release, type ReleaseRequest } from "./request.ts";

function secretOf({ objects, name }: App, wanted: SecretKey): KubeObject {
  const secrets = objects.filter((object) => isKind(object, "Secret"));
  return pickSecret(secrets, name, wanted);
}

/** How the key is generated. Refuses one that is not. */
function recipeFor(secret: KubeObject, wanted: SecretKey): number | "rsa" {
  const supplied = Object.keys({ ...(secret.data as object), ...(secret.stringData as object) });
  const key = pickKey([...generatedKeys(secret), ...supplied], wanted);
  const { keys = {}, authority, certificate } = recipeOf(secret) ?? {};
  const recipe = Object.hasOwn(keys, key) ? keys[key] : undefined;
  if (recipe) return recipe;
  const reason =
    authority || certificate
      ? 'it is part of a certificate; to have a new one, delete the Secret and run "kubectl app restart"'
      : "its value comes from your input, so the next apply would put it back; change it there, and apply";
  throw new InputError(`${wanted.secret}/${key} cannot be rotated: ${reason}`);
}

function usersOf({ objects, namespace }: App, secret: KubeObject, key: string): KubeObject[] {
  return objects.filter(isRolling).filter((object) =>
    usedBy(object).some(({ kind, name, keys }) => {
      const used = { apiVersion: "v1", kind, metadata: { name, namespace: object.metadata.namespace } };
      return identityOf(used, namespace) === identityOf(secret, namespace) && (keys?.includes(key) ?? true);
    }),
  );
}

/** A revision that gives one generated key a new value, and replaces the pods that read it. */
export function rotationRequest(owner: Owner, wanted: SecretKey): ReleaseRequest {
  function restartUsers(app: App): EditedApp {
    const secret = secretOf(app, wanted);
    // No revision holds the value, so the Secret gets a restart time too. That makes a new revision even if no pod
    // restarts.
    const restart = [secret, ...usersOf(app, secret, wanted.key)];
    const sets = [{ object: secret, path: ["data", wanted.key] }];
    return { description: `rotate ${addressOf(wanted)}`, objects: app.objects, restart, sets };
  }

  async function build(cluster: Cluster, state: State | undefined): Promise<Release> {
    const release = await editRequest(owner, restartUsers).build(cluster, state);
    const secret = secretOf(release.app, wanted);
    const value = toBase64(await generate(recipeFor(secret, wanted)));
    const live = await cluster.client.get(pathOf(SECRETS, secret.metadata.namespace ?? owner.namespace, wanted.secret));
    if (live && isPaused(live)) throw new Failure(`Secret ${wanted.secret} is paused, so nothing may write to it`);
    const place = { secret: identityOf(secret, owner.namespace), key: wanted.key };
    const previous = dataOf(live).get(wanted.key);
    const rotation = { ...release, rotated: { ...place, value } };
    if (!previous) return rotation;
    const address = addressOf(wanted);
    const notes: Note[] = [{ type: "previous-value", app: owner.name, address }];
    return { ...rotation, beforeRotation: { ...place, address, value: previous }, notes };
  }

  return { owner, build };
}
