import type { KubeObject } from "../../shared/kube/objects.ts";
import type { App } from "../app/app.ts";
import { InputError } from "../app/errors.ts";
import { checkAppName } from "../app/names.ts";
import type { Session } from "../app/session.ts";
import { type InputArgs, readDocuments } from "../input/read.ts";
import { type Rendered, type RenderOptions, renderApp, warnAboutDefaults } from "./render-app.ts";
import { restrictionsAddedByDefaults } from "./restrictions.ts";

export interface AppArgs extends InputArgs {
  image: string[];
  set: string[];
  toolsImage?: string;
  namespace?: string;
}

/** The namespace of objects that name none. Offline, the kubeconfig's is not read. */
export async function namespaceFor(
  args: { namespace?: string; fromCluster: boolean },
  session: Session,
): Promise<string> {
  return args.fromCluster ? (await session.cluster()).namespace : (args.namespace ?? "default");
}

/** Reads what `-f` and `-k` name, and renders it. */
export async function renderFiles(
  args: AppArgs,
  options: Omit<RenderOptions, keyof AppArgs>,
  session: Session,
): Promise<Rendered> {
  const namespace = await namespaceFor({ ...options, namespace: args.namespace }, session);
  // Before reading, so that a file named without -f gets the error that says so.
  if (options.name !== undefined) checkAppName(options.name);
  const documents = await readDocuments(args, session);
  const { image, set, toolsImage } = args;
  return renderApp(documents, { ...options, namespace, image, set, toolsImage }, session);
}

/** The app that `apply` and `diff` work on: rendered with its credentials, under the cluster's defaults. */
export async function loadApp(
  given: string | undefined,
  args: AppArgs,
  session: Session,
  onUnset?: RenderOptions["onUnset"],
): Promise<App> {
  const options = { name: given, policy: [], fromCluster: true, credentials: true, onUnset };
  const rendered = await renderFiles(args, options, session);
  const { name, namespace, objects, sources } = rendered;
  if (name === undefined) {
    throw new InputError("give the app's NAME, before -f: only an input with one Workload can do without");
  }
  const [named, ...others] = new Set(objects.flatMap(({ metadata }) => metadata.namespace || []));
  if (!args.namespace && named && named !== namespace && others.length === 0)
    session.warn(`the input names namespace ${named}, but the app and its history are in ${namespace}; choose with -n`);
  warnAboutDefaults(rendered, session);
  const locate: App["locate"] = (object, path): string | undefined => {
    // A cluster-scoped object has no namespace by now, whatever its document says.
    const isSame = ({ kind, metadata }: KubeObject): boolean =>
      kind === object.kind &&
      metadata.name === object.metadata.name &&
      (object.metadata.namespace ?? metadata.namespace ?? namespace) === (metadata.namespace ?? namespace);
    return sources.find((source) => isSame(source.object))?.locate(path);
  };
  const restrictions = restrictionsAddedByDefaults(rendered.workloads, namespace, name, args);
  return { name, namespace, objects, restrictions, locate };
}
