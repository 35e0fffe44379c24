import { gunzipSync, gzipSync } from "node:zlib";
import type { State } from "../../plugin/inventory/state.ts";
import { pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { dataOf } from "../../shared/kube/secret-data.ts";
import type { Access } from "./access.ts";

const statePath = (access: Access, app: string): string =>
  pathOf(SECRETS, access.login.namespace, `kubectl-app.${app}`);

export async function readStored(access: Access, app = "shop"): Promise<State> {
  const packed = Buffer.from(dataOf(await access.client.get(statePath(access, app))).get("state") ?? "", "base64");
  return JSON.parse(gunzipSync(packed).toString());
}

/** Rewrites an app's stored state. */
export async function editState(access: Access, edit: (state: State) => unknown, app = "shop"): Promise<void> {
  const edited = JSON.stringify(edit(await readStored(access, app)));
  await access.client.patch(statePath(access, app), { data: { state: gzipSync(edited).toString("base64") } });
}
