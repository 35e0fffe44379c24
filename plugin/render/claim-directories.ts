// Under `fsGroup`, the kubelet opens a claim to the group again whenever the mode of its top directory has changed.
// A database that starts as root makes that directory its own, and at its next start refuses the open one. Mounted
// one level down, it leaves the top directory alone. Claims that exist keep their layout: where their data is at the top,
// the pod does without `fsGroup` and is only a member of that group.

import type { V1PersistentVolumeClaim, V1Pod, V1VolumeMount } from "@kubernetes/client-node";
import { containersOf, isSet, items } from "../../shared/defaults/pod.ts";
import { NON_ROOT_ID } from "../../shared/defaults/settings.ts";
import type { Client } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { CLAIMS, PODS, pathOf, STATEFUL_SETS } from "../../shared/kube/resources.ts";
import { type App, identityOf, WORKLOAD } from "../app/app.ts";
import { CHOSEN_GROUP, claimTemplatesOf, templateOf } from "../app/templates.ts";

/** On a claim template, and so on its claims: the directory that holds the data. */
const SUB_PATH = "kubectl-app.dev/sub-path";
const DIRECTORY = "data";

function subPathOf(claim: KubeObject | V1PersistentVolumeClaim | undefined): string | undefined {
  return claim?.metadata?.annotations?.[SUB_PATH];
}

/** "data-db": what the names of a template's claims start with. */
function stemOf(template: V1PersistentVolumeClaim, statefulSet: KubeObject): string {
  return `${template.metadata?.name}-${statefulSet.metadata.name}`;
}

function isClaimOf(stem: string, claim = ""): boolean {
  return claim.startsWith(stem) && /^-\d+$/.test(claim.slice(stem.length));
}

/** An object's mounts of those claims: through its own claim template, or by name, as a backup job has them. */
function mountsOf(object: KubeObject, stem: string): V1VolumeMount[] {
  const spec = templateOf(object)?.spec;
  if (!spec) return [];
  const own = claimTemplatesOf(object).filter((template) => stemOf(template, object) === stem);
  const named = items(spec.volumes).filter((volume) => isClaimOf(stem, volume.persistentVolumeClaim?.claimName));
  const volumes = [...own.map(({ metadata }) => metadata?.name), ...named.map(({ name }) => name)];
  const mounts = containersOf(spec).flatMap(({ volumeMounts }) => items(volumeMounts));
  return mounts.filter(({ name }) => volumes.includes(name));
}

/**
 * Whether it has an `fsGroup` and may run as root, so that it could change a claim's top directory and have that
 * undone.
 */
function isAtRisk(statefulSet: KubeObject): boolean {
  const { securityContext: ofPod, containers } = templateOf(statefulSet)?.spec ?? {};
  const { runAsUser, runAsNonRoot } = { ...ofPod, ...containers?.[0]?.securityContext };
  return ofPod?.fsGroup !== undefined && !runAsUser && !runAsNonRoot;
}

/** Whether a claim of this template starts with data in it. */
function isPrefilled({ spec }: V1PersistentVolumeClaim): boolean {
  return Boolean(spec?.dataSource ?? spec?.dataSourceRef ?? spec?.selector ?? spec?.volumeName);
}

interface ClaimDirectory {
  namespace: string;
  stem: string;
  subPath: string;
}

async function fetchDirectories(
  client: Client,
  app: App,
  statefulSet: KubeObject,
  live: KubeObject | undefined,
): Promise<ClaimDirectory[]> {
  const { namespace = app.namespace } = statefulSet.metadata;
  const claims = live ? [] : await client.list(pathOf(CLAIMS, namespace));
  const inNamespace = app.objects.filter(({ metadata }) => (metadata.namespace ?? app.namespace) === namespace);

  function subPathFor(template: V1PersistentVolumeClaim, stem: string): string | undefined {
    if (live) return subPathOf(claimTemplatesOf(live).find((other) => stemOf(other, live) === stem));
    const existing = [...claims, ...inNamespace.filter((object) => isKind(object, "PersistentVolumeClaim"))];
    const claim = existing.find(({ metadata }) => isClaimOf(stem, metadata.name));
    if (claim) return subPathOf(claim);
    const isChosen = inNamespace.some((object) => mountsOf(object, stem).some(({ subPath }) => subPath !== undefined));
    return isAtRisk(statefulSet) && !isChosen && !isPrefilled(template) ? DIRECTORY : undefined;
  }

  return claimTemplatesOf(statefulSet).flatMap((template) => {
    const stem = stemOf(template, statefulSet);
    const subPath = subPathFor(template, stem);
    return subPath ? { namespace, stem, subPath } : [];
  });
}

/** Whether the StatefulSet mounts one of its own claims with no `subPath`. */
function mountsTop(statefulSet: KubeObject, directories: ClaimDirectory[]): boolean {
  return claimTemplatesOf(statefulSet)
    .map((template) => stemOf(template, statefulSet))
    .some((stem) => {
      const directory = directories.find((each) => each.stem === stem)?.subPath;
      return mountsOf(statefulSet, stem).some(({ subPath = directory, subPathExpr }) => !subPath && !subPathExpr);
    });
}

/**
 * Whether it mounts a Secret or ConfigMap file that is not world-readable. A non-root user needs `fsGroup` to read
 * that.
 */
function hasClosedFiles(statefulSet: KubeObject): boolean {
  const sources = items(templateOf(statefulSet)?.spec.volumes).flatMap((each) => each.secret ?? each.configMap ?? []);
  const modes = sources.flatMap((source) => [source.defaultMode, ...items(source.items).map(({ mode }) => mode)]);
  return modes.some((mode) => mode !== undefined && (mode & 0o004) === 0);
}

/**
 * Whether the first pod runs as non-root by its image, as recent clusters report. Such a user needs `fsGroup` for a new
 * claim.
 */
async function fetchIsImageNonRoot(client: Client, { metadata }: KubeObject): Promise<boolean> {
  const pod = await client.get<V1Pod>(pathOf(PODS, metadata.namespace, `${metadata.name}-0`)).catch(ignoring(403));
  const [main] = pod?.spec?.containers ?? [];
  if (isSet(main?.securityContext?.runAsUser ?? pod?.spec?.securityContext?.runAsUser)) return false;
  return Boolean(pod?.status?.containerStatuses?.find(({ name }) => name === main?.name)?.user?.linux?.uid);
}

interface Layout {
  statefulSet: KubeObject;
  directories: ClaimDirectory[];
  dropsGroup: boolean;
}

async function fetchLayout(client: Client, app: App, statefulSet: KubeObject): Promise<Layout> {
  const { name, namespace = app.namespace, annotations } = statefulSet.metadata;
  const live = await client.get(pathOf(STATEFUL_SETS, namespace, name));
  const directories = await fetchDirectories(client, app, statefulSet, live);

  async function dropsGroup(): Promise<boolean> {
    const isOurs =
      templateOf(statefulSet)?.spec.securityContext?.fsGroup === NON_ROOT_ID && !annotations?.[CHOSEN_GROUP];
    if (!isOurs || !mountsTop(statefulSet, directories) || hasClosedFiles(statefulSet)) return false;
    // Once `fsGroup` has been dropped it stays dropped, whatever the user: a database has made its directory private by
    // now.
    const { fsGroup, supplementalGroups } = (live && templateOf(live)?.spec.securityContext) ?? {};
    if (fsGroup === undefined && supplementalGroups?.includes(NON_ROOT_ID)) return true;
    return isAtRisk(statefulSet) && !(live && (await fetchIsImageNonRoot(client, live)));
  }

  return { statefulSet, directories, dropsGroup: await dropsGroup() };
}

/** Replaces `fsGroup` by a supplemental group, so that the files which it gave to that group stay writable. */
function withoutFsGroup(original: KubeObject): KubeObject {
  const object = structuredClone(original);
  const spec = templateOf(object)?.spec;
  if (!spec) return original;
  const {
    fsGroup: _group,
    fsGroupChangePolicy: _policy,
    supplementalGroups = [],
    ...rest
  } = spec.securityContext ?? {};
  spec.securityContext = { ...rest, supplementalGroups: [...new Set([...supplementalGroups, NON_ROOT_ID])] };
  return object;
}

/** Finds where in their claims the app's Workloads keep their data. Gives a function that has an object mount it there. */
export async function fetchClaimDirectories(client: Client, app: App): Promise<(object: KubeObject) => KubeObject> {
  const statefulSets = app.objects.filter(
    (object) => claimTemplatesOf(object).length > 0 && object.metadata.annotations?.[WORKLOAD] !== undefined,
  );
  const layouts = await Promise.all(statefulSets.map((each) => fetchLayout(client, app, each)));
  const directories = layouts.flatMap((layout) => layout.directories);
  const ungrouped = layouts
    .filter((each) => each.dropsGroup)
    .map((each) => identityOf(each.statefulSet, app.namespace));
  return (given) => {
    const original = ungrouped.includes(identityOf(given, app.namespace)) ? withoutFsGroup(given) : given;
    const namespace = original.metadata.namespace ?? app.namespace;
    const used = directories.filter((each) => each.namespace === namespace && mountsOf(original, each.stem).length > 0);
    const object = used.length > 0 ? structuredClone(original) : original;
    for (const { stem, subPath } of used) {
      for (const mount of mountsOf(object, stem)) if (!mount.subPathExpr) mount.subPath ??= subPath;
      for (const template of claimTemplatesOf(object).filter((each) => stemOf(each, object) === stem)) {
        const annotations = { ...template.metadata?.annotations, [SUB_PATH]: subPath };
        template.metadata = { ...template.metadata, annotations };
      }
    }
    return object;
  };
}
