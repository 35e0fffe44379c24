// What a workload's pods read from Secrets and ConfigMaps, so that a change since they started can be told.
//
// The digests stay in the state Secret, and cover only its own namespace. So they tell nothing to anyone who could not
// read those Secrets anyway.
import { valueAt } from "../../shared/json.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { type KubeObject, type Ref, refOf } from "../../shared/kube/objects.ts";
import { CONFIG_MAPS, pathOf, SECRETS } from "../../shared/kube/resources.ts";
import { memoize } from "../../shared/memoize.ts";
import { isPaused } from "../app/app.ts";
import { canonical } from "../app/names.ts";
import { isRolling, templateOf, type Use, usedBy } from "../app/templates.ts";
import { valuesIn } from "../render/hashes.ts";
import type { Owner } from "./owner.ts";
import { digestOf, type SourceDigests } from "./state.ts";

/** "true" or "false" on a workload or its pod template: whether a changed source rolls it. */
const REFRESH = "kubectl-app.dev/refresh";

/** The Deployment, and the app, that runs `refresh --watch` in a namespace. */
export const REFRESHER = "kubectl-app-refresh";

/** Takes "Secret/NAME" or "ConfigMap/NAME". What is missing, or may not be read, is `undefined`. */
export type SourceReader = (source: string) => Promise<KubeObject | undefined>;

/** Reads each source once. `known` stands in for the cluster's objects of those names. */
export function sourceReader(client: Client, namespace: string, known: KubeObject[] = []): SourceReader {
  const inNamespace = known.filter(({ metadata }) => metadata.namespace === namespace);
  const given = new Map(inNamespace.map((object) => [sourceOf(refOf(object)), object]));
  return memoize(async (source: string) => {
    const [kind, name] = source.split("/");
    const path = pathOf(kind === "Secret" ? SECRETS : CONFIG_MAPS, namespace, name);
    return given.get(source) ?? client.get(path).catch(ignoring(403));
  });
}

export function sourceOf({ kind, name }: { kind: string; name?: string }): string {
  return `${kind}/${name}`;
}

/** The source that a key of `SourceDigests` is about. */
export function sourceIn(id: string): string {
  return id.slice(0, id.lastIndexOf("/"));
}

/** The key of `SourceDigests` for one use of a source. */
export function digestId(use: Use): string {
  return `${sourceOf(use)}/${use.keys?.join() ?? ""}`;
}

/** The digest of an optional source that is missing. Pods start without it, so its arrival is a change. */
const ABSENT = "absent";

/**
 * Digests of what the workload's pods read. A required source that is missing gets none, so that when it comes back it
 * is compared with its last digest.
 */
export async function readDigests(workload: KubeObject, salt: string, read: SourceReader): Promise<SourceDigests> {
  const entries = usedBy(workload).map(async (use) => {
    const source = await read(sourceOf(use));
    if (source) return [[digestId(use), digestOf([salt, canonical(valuesIn(source, use.keys))])]];
    return use.optional ? [[digestId(use), ABSENT]] : [];
  });
  return Object.fromEntries((await Promise.all(entries)).flat());
}

/**
 * Whether a changed source rolls the workload. By default only a rolling Deployment, which keeps serving if the values
 * are bad.
 */
function rollsOnChange(workload: KubeObject): boolean {
  const choice = workload.metadata.annotations?.[REFRESH] ?? templateOf(workload)?.metadata?.annotations?.[REFRESH];
  if (choice === "true" || choice === "false") return choice === "true";
  return workload.kind === "Deployment" && valueAt(workload, ["spec", "strategy", "type"]) !== "Recreate";
}

/** The changed sources that call for a roll of this live workload. The app's own certificates roll any workload. */
export function changedSources(
  workload: KubeObject,
  before: SourceDigests,
  now: SourceDigests,
  certificates: string[],
): string[] {
  if (isPaused(workload) || valueAt(workload, ["spec", "paused"])) return [];
  const changed = Object.keys(now)
    .filter((id) => (before[id] ?? now[id]) !== now[id] && now[id] !== ABSENT)
    .map(sourceIn);
  return [...new Set(changed)].filter((source) => rollsOnChange(workload) || certificates.includes(source));
}

/** Whether `refresh` looks after this object of the app. */
export function isRefreshed(ref: Ref, { namespace }: Owner): boolean {
  return isRolling(ref) && ref.namespace === namespace;
}
