import type { KubeObject } from "../../shared/kube/objects.ts";
import { type Located, requireDistinctNames } from "../app/app.ts";
import { hasTemplates, unknownPodSpecsIn } from "../app/custom-templates.ts";
import { InputError } from "../app/errors.ts";
import { imageOverrides } from "../app/images.ts";
import { checkAppName } from "../app/names.ts";
import type { Session } from "../app/session.ts";
import { templateOf } from "../app/templates.ts";
import type { Document } from "../input/document.ts";
import type { Expanded, ExpandOptions } from "../workload/workloads.ts";
import { type DefaultsArgs, readContexts } from "./contexts.ts";
import { type DefaultedObject, withDefaults } from "./defaults.ts";

export interface RenderOptions extends DefaultsArgs, Omit<ExpandOptions, "app"> {
  /** The app's name. Without it, an input with one Workload is named after that. */
  name?: string;
  /** For output that is never applied: several Workloads need no name. */
  anyName?: boolean;
  /** Whether objects' names may repeat, as those of a Helm hook and a plain object do. */
  allowsRepeats?: boolean;
  /** How the user names an app of several Workloads, if not on the command line before `-f`. */
  howToName?: string;
  image: string[];
  /** False leaves pod templates as they were written. */
  defaults?: boolean;
}

export interface Rendered {
  /** The app's name. Absent for plain manifests that were given none. */
  name?: string;
  namespace: string;
  objects: KubeObject[];
  /** Where each of `objects` comes from, in the same order. */
  sources: Located[];
  /** Those of `objects` that have a pod template. */
  workloads: DefaultedObject[];
}

export function isWorkload({ object: { apiVersion, kind } }: Document): boolean {
  return apiVersion === "kubectl-app.dev/v1" && kind === "Workload";
}

function appName(documents: Document[], options: RenderOptions): string | undefined {
  const { name, anyName, howToName = "give the app's NAME, before -f" } = options;
  if (name !== undefined) {
    checkAppName(name);
    return name;
  }
  const names = [...new Set(documents.filter(isWorkload).map(({ object }) => object.metadata.name ?? ""))];
  if (names.length <= 1 || anyName) return names[0];
  throw new InputError(`the input has several Workloads (${names.join(", ")}): ${howToName}`);
}

/** The plain manifests, then what the Workloads expand to. */
async function expand(documents: Document[], options: ExpandOptions, session: Session): Promise<Expanded[]> {
  const workloads = documents.filter(isWorkload);
  if (workloads.length === 0) {
    if (options.set.length > 0) throw new InputError("--set changes a Workload, and the input has none");
    return documents;
  }
  // Loaded here because plain manifests need neither it nor zod.
  const { expandWorkloads } = await import("../workload/workloads.ts");
  const plain = documents.filter((document) => !isWorkload(document));
  return [...plain, ...expandWorkloads(workloads, plain, options, session)];
}

function warnAboutUnknownKinds(sources: Located[], session: Session): void {
  for (const { object, locate } of sources) {
    for (const path of unknownPodSpecsIn(object)) {
      session.warn(
        `${locate(path)}: ${object.kind} ${object.metadata.name} has containers that get no defaults here, since its kind is not known; only the webhook can give them to its pods`,
      );
    }
  }
}

/** The one pipeline from documents to objects: expand Workloads, apply `--image`, then give pods their defaults. */
export async function renderApp(documents: Document[], options: RenderOptions, session: Session): Promise<Rendered> {
  const { namespace, allowsRepeats, defaults = true } = options;
  const name = appName(documents, options);
  const isApp = name !== undefined;
  const sources = await expand(documents, { ...options, app: name ?? "" }, session);
  if (isApp && !allowsRepeats) requireDistinctNames(sources, namespace);

  const input = sources.map(({ object }) => object);
  const images = imageOverrides(options.image);
  const written = images.applyTo(input);

  const contexts = defaults
    ? await readContexts({ input, namespace }, { ...options, imageFor: images.imageFor }, session)
    : undefined;
  if (contexts) warnAboutUnknownKinds(sources, session);

  const adapted = written.map((object, index) => {
    const adapt = templateOf(object) && sources[index]?.adapt;
    return adapt ? adapt(object, contexts?.of(object) ?? {}) : object;
  });
  const workloads = contexts ? adapted.filter(hasTemplates).map((object) => withDefaults(object, contexts, isApp)) : [];
  const defaulted = new Map(workloads.map((workload) => [workload.written, workload.defaulted]));
  const objects = adapted.map((object) => defaulted.get(object) ?? object);
  // Checked last: an `--image` may be meant for a container that the defaults add.
  images.requireAllUsed();
  return { name, namespace, objects, sources, workloads };
}

/** Passes on what the defaults warn of. `explain` does not call this: it shows the same among its findings. */
export function warnAboutDefaults({ workloads }: Rendered, session: Session): void {
  for (const { written, warnings } of workloads) {
    const { name, generateName } = written.metadata;
    for (const warning of warnings) session.warn(`${written.kind} ${name ?? generateName}: ${warning}`);
  }
}
