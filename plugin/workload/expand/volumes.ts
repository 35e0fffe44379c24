import { posix } from "node:path";
import type { V1PersistentVolumeClaim, V1Volume, V1VolumeMount } from "@kubernetes/client-node";
import { groupBy } from "../../../shared/group-by.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { derivedName, shortHash, slug, withSuffix } from "../../app/names.ts";
import type { ContainerSpec } from "../schema/container.ts";
import type { FileSpec, MountSpec } from "../schema/data.ts";
import type { Spec } from "../schema/workload.ts";
import { type Content, type Contents, configMapData, entriesOf, object, type Workload } from "../workload.ts";
import { certificateName } from "./secrets.ts";
import { securityOf } from "./security.ts";

export interface VolumeAndMount extends Omit<V1VolumeMount, "name"> {
  /** A volume with nothing but a name stands for one of a StatefulSet's claim templates. */
  volume: V1Volume;
}

/** Named after its source, so that a claim mounted twice is one volume: as two, the pod would never start. */
function volume(prefix: string, source: Omit<V1Volume, "name">, identity: unknown = source): V1Volume {
  return { name: `${prefix}-${shortHash(identity)}`, ...source };
}

function mountOf(mountPath: string, spec: MountSpec): VolumeAndMount {
  const { claim, secret, configMap, emptyDir, hostPath, subPath, readOnly, mode: defaultMode, optional } = spec;
  const at = { mountPath, subPath, readOnly };
  if (claim) return { ...at, volume: volume("claim", { persistentVolumeClaim: { claimName: claim } }) };
  if (hostPath) return { ...at, volume: volume("host", { hostPath: { path: hostPath } }) };
  if (emptyDir) return { ...at, volume: volume("scratch", { emptyDir }, [mountPath, emptyDir]) };
  const [name, key] = (secret ?? configMap ?? "").split("/");
  const options = { items: key ? [{ key, path: key }] : undefined, defaultMode, optional };
  const source = secret
    ? volume("secret", { secret: { secretName: name, ...options } })
    : volume("config", { configMap: { name, ...options } });
  return { mountPath, subPath: key ?? subPath, readOnly: true, volume: source };
}

export function mountsOf({ mounts }: ContainerSpec): VolumeAndMount[] {
  return entriesOf(mounts).map(([path, mount]) => mountOf(path, mount));
}

/** The claim templates of `storage`. They are immutable, so they have no labels and are sorted by name. */
export function storageClaimsOf({
  storage,
}: Spec): { path: string; name: string; template: V1PersistentVolumeClaim }[] {
  const claims = entriesOf(storage).map(([path, written]) => {
    const claim = typeof written === "string" ? { size: written } : written;
    const name = claim.name ?? derivedName(slug(path));
    const spec = {
      accessModes: [claim.accessMode ?? "ReadWriteOnce"],
      storageClassName: claim.class,
      resources: { requests: { storage: claim.size } },
    };
    return { path, name, template: { metadata: { name }, spec } };
  });
  return claims.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** The mounts that come from `storage`, `certificate` and `security.writable`. */
export function podMountsOf({ name, spec, certificateOf }: Workload): VolumeAndMount[] {
  const { certificate } = spec;
  const secret = certificateName(certificateOf ?? name);
  return [
    ...storageClaimsOf(spec).map(({ path, name }) => ({ mountPath: path, volume: { name } })),
    ...(certificate ? [mountOf(certificate.path, { secret, mode: certificate.mode })] : []),
    ...(securityOf(spec).writable ?? []).map((path) => mountOf(path, { emptyDir: {} })),
  ];
}

interface File extends Content {
  mountPath: string;
  key: string;
  mode?: number;
}

function listFiles({ files }: ContainerSpec, contents: Contents): File[] {
  const taken = new Set<string>();
  const sorted = entriesOf(files).sort(([a], [b]) => (a < b ? -1 : 1));
  return sorted.flatMap(([mountPath, written]) => {
    const file: FileSpec = typeof written === "string" ? { text: written } : written;
    const found = file.text === undefined ? (contents.get(file) ?? []) : [{ bytes: Buffer.from(file.text) }];
    return found.map((content: Content) => {
      const path = posix.join(mountPath, content.path ?? "");
      const base = posix.basename(path);
      const key = /^\.?[a-z0-9][\w.-]{0,200}$/i.test(base) && !taken.has(base) ? base : `file-${shortHash(path)}`;
      taken.add(key);
      return { ...content, mountPath, key, mode: file.mode ?? (content.executable ? 0o755 : undefined) };
    });
  });
}

function configMapOf(workload: string, files: File[]): KubeObject {
  const body = configMapData(files.map(({ key, bytes }) => [key, bytes]));
  const name = withSuffix(workload, `files-${shortHash([workload, body])}`);
  return object("v1", "ConfigMap", name, { immutable: true, ...body });
}

/** A container's `files`: their ConfigMap, if there are any, and their mounts. */
export function filesOf(
  workload: string,
  container: ContainerSpec,
  contents: Contents,
): { objects: KubeObject[]; mounts: VolumeAndMount[] } {
  const files = listFiles(container, contents);
  if (files.length === 0) return { objects: [], mounts: [] };
  const configMap = configMapOf(workload, files);
  const volumeOf = (some: File[]): V1Volume => {
    const items = some.map(({ key, path, mode }) => ({ key, path: path ?? key, mode }));
    return volume("files", { configMap: { name: configMap.metadata.name, items } });
  };
  const inDirectories = files.filter(({ path }) => path !== undefined);
  const directories = groupBy(inDirectories, ({ mountPath }) => mountPath);
  const single = files.filter(({ path }) => path === undefined);
  const shared = volumeOf(single);
  const mounts = [
    ...Array.from(directories, ([mountPath, some]) => ({ mountPath, volume: volumeOf(some), readOnly: true })),
    // By subPath, so that the image's other files in that directory stay.
    ...single.map(({ mountPath, key }) => ({ mountPath, volume: shared, subPath: key, readOnly: true })),
  ];
  return { objects: [configMap], mounts };
}
