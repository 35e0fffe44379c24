import { posix } from "node:path";
import type { V1PodSpec, V1Volume } from "@kubernetes/client-node";
import { uidRangeOf } from "../../../shared/defaults/openshift.ts";
import { containersOf, items, literally } from "../../../shared/defaults/pod.ts";
import { enforcesRestricted } from "../../../shared/defaults/settings.ts";
import type { PodTemplate } from "../../app/templates.ts";
import type { Ownership } from "../search/access.ts";
import type { Blueprint } from "./blueprint.ts";
import { withInitContainer } from "./own-containers.ts";
import { TOOLS } from "./tools.ts";

// Replaces a trial pod's persistent volumes with scratch volumes, so that no trial touches real data.

/** Owns a new volume in place of root, where the namespace admits no root container. No trial runs as this user. */
const STRANGER = 65533;

function withOwner(
  pod: PodTemplate,
  volume: string,
  { uid, gid, mode }: Ownership,
  { subject }: Blueprint,
): PodTemplate {
  const mounts = containersOf(pod.spec).flatMap(({ volumeMounts }) =>
    items(volumeMounts).filter(({ name }) => name === volume),
  );
  for (const mount of mounts) {
    if (mount.subPathExpr) mount.subPathExpr = posix.join("data", mount.subPathExpr);
    else mount.subPath = posix.join("data", mount.subPath ?? "");
  }
  const directories = mounts.map(({ subPath = "data" }) => `/scratch/${subPath}`).sort();
  const container = {
    name: `${TOOLS}-${items(pod.spec.initContainers).length}`,
    command: ["mkdir", "-p", "-m", (mode & 0o7777).toString(8), ...literally(directories)],
    volumeMounts: [{ name: volume, mountPath: "/scratch" }],
    securityContext: { runAsUser: uid, runAsGroup: gid, runAsNonRoot: uid !== 0 },
  };
  return mounts.length > 0 ? withInitContainer(pod, container, subject) : pod;
}

/**
 * The owner of a scratch volume: root for a new claim, and otherwise the real volume's, since a program may check that.
 */
function ownerFor(volume: string, { spec }: PodTemplate, blueprint: Blueprint, isNew: boolean): Ownership | undefined {
  const { owners, isClaim } = blueprint.data.find((each) => each.volume === volume) ?? {};
  const { context } = blueprint.subject;
  if (!isNew || !isClaim) return typeof owners === "object" && owners.top.uid !== 0 ? owners.top : undefined;
  // On OpenShift every pod gets an fsGroup, and we cannot choose the user that would create the directory.
  if (uidRangeOf(context)) return undefined;
  const uid = enforcesRestricted(context) ? STRANGER : 0;
  const group = spec.securityContext?.fsGroup;
  return { uid, gid: group ?? uid, mode: group === undefined ? 0o755 : 0o2775 };
}

/** Under `fsGroup`, the kubelet changes the owners in a claim unless the claim itself is read-only. */
function untouched(volume: V1Volume): V1Volume {
  const { persistentVolumeClaim: claim } = volume;
  return claim ? { ...volume, persistentVolumeClaim: { ...claim, readOnly: true } } : volume;
}

export function withScratch(pod: PodTemplate, blueprint: Blueprint, isNew: boolean): PodTemplate {
  const { scratch, newClaims } = blueprint;
  const real = isNew ? scratch.filter((name) => newClaims.has(name)) : [];
  const standIns = scratch.filter((name) => !real.includes(name));
  pod.spec.volumes = [
    ...items(pod.spec.volumes)
      .filter(({ name }) => !scratch.includes(name))
      .map(untouched),
    // An ephemeral claim is deleted with its pod.
    ...real.map((name) => ({ name, ephemeral: { volumeClaimTemplate: { spec: newClaims.get(name) ?? {} } } })),
    ...standIns.map((name) => ({ name, emptyDir: {} })),
  ];
  return standIns.reduce((changed, volume) => {
    const owner = ownerFor(volume, changed, blueprint, isNew);
    return owner ? withOwner(changed, volume, owner, blueprint) : changed;
  }, pod);
}

/** The group to which the kubelet would change the files in the real claims when this pod mounts them, if any. */
export function groupForStoredFiles({ securityContext }: V1PodSpec, { data, subject }: Blueprint): number | undefined {
  const { fsGroup, fsGroupChangePolicy } = securityContext ?? {};
  const stored = data.filter(({ isClaim, owners }) => isClaim && owners !== "none");
  const hasGroup = stored.map(({ owners }) => typeof owners === "object" && owners.top.gid === fsGroup);
  const isAuthors = subject.template.spec.securityContext?.fsGroup !== undefined;
  // Not every storage driver applies the author's fsGroup. If this one does, the volume has that group already.
  const isChanged = isAuthors
    ? fsGroupChangePolicy !== "OnRootMismatch" && hasGroup.includes(true)
    : hasGroup.includes(false);
  return isChanged ? fsGroup : undefined;
}
