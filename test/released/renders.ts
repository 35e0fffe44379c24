import { offline, ok } from "../harness/index.ts";
import { APPS, pluginOf } from "./build.ts";

const SECRETS = { ADMIN_PASSWORD: "a", REGISTRY_USER: "b", REGISTRY_TOKEN: "c" };

/** Each case is the arguments of `render`, with ROOT for the directory of the examples. */
export const RENDERS = [
  "-f ROOT/hello",
  "shop -f ROOT/shop",
  "shop -f ROOT/shop --image busybox=example/web:2 --set web.replicas=1",
  "tenant -f ROOT/tenant-control-plane",
  "feeds -f ROOT/web-app/app.yaml -f ROOT/web-app/overlays/production.yaml --include-secrets",
];

/** KIND/NAME of each object. */
export async function renderedNames(dist: string, root: string, args: string): Promise<string[]> {
  const app = pluginOf(dist, offline, APPS);
  const { items } = JSON.parse(await ok(app(`render ${args.replaceAll("ROOT", root)} -o json`, SECRETS)));
  return items.map(({ kind, metadata }) => `${kind}/${metadata.name}`);
}
