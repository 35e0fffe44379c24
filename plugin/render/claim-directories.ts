// Under `fsGroup`, the kubelet opens a claim to the group again whenever the mode of its top directory has changed.
// A database that starts as root makes that directory its own, and at its next start refuses the open one. Mounted
// one level down, it leaves the top directory alone. Claims that exist keep their layout: their data is at the top.

import type { V1PersistentVolumeClaim, V1VolumeMount } from "@kubernetes/client-node";
import { containersOf, items } from "../../shared/defaults/pod.ts";
import type { Client } from "../../shared/kube/client.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { CLAIMS, pathOf, STATEFUL_SETS } from "../../shared/kube/resources.ts";
import { type App, WORKLOAD } from "../app/app.ts";
import { claimTemplatesOf, templateOf } from "../app/templates.ts";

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

/** Only root can change the top directory of a claim, and only `fsGroup` changes it back. */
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

async function fetchDirectories(client: Client, app: App, statefulSet: KubeObject): Promise<ClaimDirectory[]> {
  const { name, namespace = app.namespace } = statefulSet.metadata;
  const live = await client.get(pathOf(STATEFUL_SETS, namespace, name));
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

/** Finds where in their claims the app's Workloads keep their data. Gives a function that has an object mount it there. */
export async function fetchClaimDirectories(client: Client, app: App): Promise<(object: KubeObject) => KubeObject> {
  const statefulSets = app.objects.filter(
    (object) => claimTemplatesOf(object).length > 0 && object.metadata.annotations?.[WORKLOAD] !== undefined,
  );
  const directories = (await Promise.all(statefulSets.map((each) => fetchDirectories(client, app, each)))).flat();
  return (original) => {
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
