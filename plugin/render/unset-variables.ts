import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import { inParallel } from "../../shared/parallel.ts";
import { type App, identityOf, type UnsetVariable } from "../app/app.ts";
import { inputErrorOf } from "../app/errors.ts";
import type { Session } from "../app/session.ts";
import { type AppArgs, loadApp } from "./load.ts";

/** For `diff`, which a pull request's CI runs without production's secrets: live values stand in for unset variables. */
export async function loadAppWithLiveValues(name: string | undefined, args: AppArgs, session: Session): Promise<App> {
  const unset: UnsetVariable[] = [];
  const app = await loadApp(name, args, session, (variable) => unset.push(variable));
  const { client } = await session.cluster();
  const found = await inParallel(unset, async (variable) => {
    const { secret, namespace = app.namespace, key } = variable;
    const identity = identityOf({ apiVersion: "v1", kind: "Secret", metadata: { name: secret } }, namespace);
    return { ...variable, identity, value: dataOf(await client.get(pathOf(SECRETS, namespace, secret))).get(key) };
  });
  const missing = found.filter(({ value }) => value === undefined);
  if (missing.length > 0) {
    throw inputErrorOf(missing.map(({ problem, secret }) => `${problem}, and no live Secret ${secret} has that key`));
  }
  for (const { variable, secret, key } of found) {
    session.warn(`${variable} is not set, so key ${key} of Secret ${secret} is taken to keep its live value`);
  }
  const objects = app.objects.map((object) => {
    const own = found.filter(({ identity }) => identity === identityOf(object, app.namespace));
    const values = own.map(({ key, value }) => [key, value]);
    return own.length > 0 ? { ...object, data: Object.fromEntries([...dataOf(object), ...values]) } : object;
  });
  return { ...app, objects };
}
