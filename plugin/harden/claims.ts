import { posix } from "node:path";
import type { V1PersistentVolumeClaim, V1PersistentVolumeClaimSpec, V1VolumeMount } from "@kubernetes/client-node";
import pLimit from "p-limit";
import { containersOf, items, literally, SKIP } from "../../shared/defaults/pod.ts";
import { enforcesRestricted } from "../../shared/defaults/settings.ts";
import { findVolume } from "../../shared/defaults/volumes.ts";
import { readContainerLog } from "../../shared/kube/container-log.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { CLAIMS } from "../../shared/kube/resources.ts";
import { pollUntil } from "../../shared/poll.ts";
import { claimTemplatesOf, mountedClaims } from "../app/templates.ts";
import { hasEnded, isMadeByWorkload } from "../audit/workloads.ts";
import type { LivePod } from "../health/health.ts";
import { type LiveNamespace, readFrom, runningPods } from "./live.ts";
import { LIST_OWNERS, parseOwners } from "./scripts/owners.ts";
import type { Data } from "./search/access.ts";
import { nameOf, type Subject, writableOutsideVolumes } from "./subject.ts";
import { toolsPod } from "./trials/own-containers.ts";
import { whyStuck } from "./trials/pod-status.ts";
import { POLL, RUN_LABEL, type TrialRun } from "./trials/run.ts";

// Who owns the data in a workload's volumes, and what a new volume would be like.

type Claim = KubeObject & Pick<V1PersistentVolumeClaim, "spec" | "status">;

const CLAIMS_AT_ONCE = 4;
const STORAGE_CLASSES = "/apis/storage.k8s.io/v1/storageclasses";

function claimsIn(objects: readonly KubeObject[]): Claim[] {
  return objects.filter((object): object is Claim => isKind(object, CLAIMS.kind));
}

/** The claims among the objects that stand behind a volume. Each pod of a StatefulSet has one of its own. */
function claimsOf(volume: string, { object, template, context }: Subject, objects: readonly KubeObject[]): Claim[] {
  const isOwn = context.claimTemplates?.includes(volume)
    ? (name: string): boolean => name.replace(/-\d+$/, "") === `${volume}-${object.metadata.name}`
    : (name: string): boolean => name === findVolume(template.spec, volume)?.persistentVolumeClaim?.claimName;
  return claimsIn(objects).filter(({ metadata }) => isOwn(metadata.name ?? ""));
}

function isClaim(volume: string, { template, context }: Subject): boolean {
  const { persistentVolumeClaim, ephemeral } = findVolume(template.spec, volume) ?? {};
  return Boolean(context.claimTemplates?.includes(volume) || persistentVolumeClaim || ephemeral);
}

/** Whether a claim may hold data. A pending one does not, unless it asks for an existing volume or data source. */
function holdsData({ spec, status }: Claim): boolean {
  return (
    status?.phase !== "Pending" ||
    Boolean(spec?.dataSource ?? spec?.dataSourceRef ?? spec?.selector ?? spec?.volumeName)
  );
}

/** The writable claims of the workload that would start empty. */
export function newVolumesOf(subject: Subject, objects: readonly KubeObject[]): string[] {
  const claims = writableOutsideVolumes(subject).filter((volume) => isClaim(volume, subject));
  return claims.filter((volume) => !claimsOf(volume, subject, objects).some(holdsData));
}

/** Reads who owns a mount's files through any container that has the same mount, since an init container has exited. */
async function readThrough(
  pod: LivePod,
  { name, subPath }: V1VolumeMount,
  live: LiveNamespace,
): Promise<Data["owners"]> {
  for (const container of pod.spec ? containersOf(pod.spec).reverse() : []) {
    const mount = items(container.volumeMounts).find((other) => other.name === name && other.subPath === subPath);
    const owners =
      mount && parseOwners((await readFrom(pod, container.name, LIST_OWNERS, [mount.mountPath], live)) ?? "");
    if (owners && owners !== "unknown") return owners;
  }
  return "unknown";
}

/**
 * Reads who owns a claim's files through a pod of our own. To change nothing, it mounts the claim read-only, with no
 * `fsGroup` and no `subPath`, which the kubelet would create.
 */
async function readAlone(
  claim: Claim,
  { subPath = "" }: V1VolumeMount,
  subject: Subject,
  live: LiveNamespace,
  run: TrialRun,
): Promise<Data["owners"]> {
  const { client, namespace } = run.cluster;
  const claimName = claim.metadata.name ?? "";
  const uid = [...subject.inForce.values()].find(({ runAsUser }) => runAsUser)?.runAsUser;
  const root = { runAsUser: 0, runAsNonRoot: false, capabilities: { add: ["DAC_OVERRIDE"] } };
  const reader = {
    command: literally(["sh", "-c", LIST_OWNERS, "sh", posix.join("/claim", subPath)]),
    volumeMounts: [{ name: "claim", mountPath: "/claim", readOnly: true }],
    securityContext: enforcesRestricted(subject.context) ? (uid ? { runAsUser: uid } : {}) : root,
  };
  const holder = live.objects.find((it) => isKind(it, "Pod") && !hasEnded(it) && mountedClaims(it).includes(claimName));
  const spec = {
    ...toolsPod(reader, subject),
    nodeName: (holder as LivePod | undefined)?.spec?.nodeName,
    volumes: [{ name: "claim", persistentVolumeClaim: { claimName, readOnly: true } }],
    activeDeadlineSeconds: Math.ceil(live.timeout / 1000),
  };
  const pod = await run
    .createPod(claimName, { metadata: { annotations: { [SKIP]: "true" } }, spec }, live.signal)
    .catch(ignoring(400, 403, 422));
  if (!pod) return "unknown";
  try {
    const isOver = (seen = run.pod(pod)): boolean =>
      seen !== undefined && (hasEnded(seen) || whyStuck(seen) !== undefined);
    await pollUntil(() => isOver(), { deadline: Date.now() + live.timeout, every: POLL, signal: live.signal });
    return parseOwners((await readContainerLog(client, { namespace, pod }).catch(ignoring(400, 404, 500))) ?? "");
  } finally {
    await run.deletePod(pod);
  }
}

/** For each of a container's mounts that keeps data outside the pod, who owns that data. */
export async function readData(
  mounts: readonly V1VolumeMount[],
  subject: Subject,
  live: LiveNamespace,
  run: TrialRun,
): Promise<Data[]> {
  const outside = writableOutsideVolumes(subject);
  const pods = runningPods(subject, live.objects);
  const limit = pLimit(CLAIMS_AT_ONCE);

  async function ownersIn(claim: Claim, mount: V1VolumeMount): Promise<Data["owners"]> {
    const pod = pods.find((each) => mountedClaims(each).includes(claim.metadata.name ?? ""));
    const owners = pod ? await readThrough(pod, mount, live) : "unknown";
    // To mount a claim that is not bound yet would bind it.
    return owners === "unknown" && claim.status?.phase === "Bound"
      ? readAlone(claim, mount, subject, live, run)
      : owners;
  }

  async function read(mount: V1VolumeMount): Promise<Data[]> {
    const volume = mount.name;
    if (!isClaim(volume, subject))
      return [{ volume, isClaim: false, owners: pods[0] ? await readThrough(pods[0], mount, live) : "unknown" }];
    const owners = await limit.map(claimsOf(volume, subject, live.objects).filter(holdsData), (claim) =>
      ownersIn(claim, mount),
    );
    return (owners.length > 0 ? owners : ["none" as const]).map((each) => ({ volume, isClaim: true, owners: each }));
  }

  return (
    await Promise.all(mounts.filter(({ name, readOnly }) => outside.includes(name) && !readOnly).map(read))
  ).flat();
}

/**
 * Whether the pod may be given an `fsGroup`. That changes its claims permanently, so no other workload may mount them.
 * `objects` are those of the namespace and of the input.
 */
export function mayTakeGroup(subject: Subject, objects: readonly KubeObject[]): boolean {
  const { object, template } = subject;
  const volumes = [...items(template.spec.volumes).map(({ name }) => name), ...(subject.context.claimTemplates ?? [])];
  const claims = volumes.flatMap((volume) => claimsOf(volume, subject, objects));
  const names = [...mountedClaims(object), ...claims.map(({ metadata }) => metadata.name)];
  const isOther = (other: KubeObject): boolean =>
    nameOf({ object: other }) !== nameOf(subject) && !isMadeByWorkload(other) && !other.metadata.labels?.[RUN_LABEL];
  const isShared = objects.some((other) => isOther(other) && mountedClaims(other).some((name) => names.includes(name)));
  // By default, a driver heeds fsGroup only on a volume that one node mounts.
  return !isShared && !claims.some(({ spec }) => spec?.accessModes?.some((mode) => mode.endsWith("Many")));
}

function claimSpecOf(
  volume: string,
  subject: Subject,
  objects: readonly KubeObject[],
): V1PersistentVolumeClaimSpec | undefined {
  const template = claimTemplatesOf(subject.object).find(({ metadata }) => metadata?.name === volume);
  const ephemeral = findVolume(subject.template.spec, volume)?.ephemeral?.volumeClaimTemplate;
  return template?.spec ?? ephemeral?.spec ?? claimsOf(volume, subject, objects)[0]?.spec;
}

/**
 * For each volume, the spec of an empty claim of the same storage class, if that class provisions and deletes volumes.
 */
export async function readNewClaims(
  subject: Subject,
  objects: readonly KubeObject[],
  { cluster }: LiveNamespace,
): Promise<Map<string, V1PersistentVolumeClaimSpec>> {
  const specs = writableOutsideVolumes(subject).flatMap((volume) => {
    const spec = claimSpecOf(volume, subject, objects);
    return spec ? [[volume, spec] as const] : [];
  });
  // The role `edit` may not read storage classes.
  const classes =
    specs.length > 0 ? ((await cluster.client.list(STORAGE_CLASSES).catch(ignoring(403, 404))) ?? []) : [];
  const isDefault = ({ metadata }: KubeObject): boolean =>
    metadata.annotations?.["storageclass.kubernetes.io/is-default-class"] === "true";
  return new Map(
    specs.flatMap(([volume, { storageClassName, accessModes, resources, volumeMode }]) => {
      const found = classes.find((each) =>
        storageClassName === undefined ? isDefault(each) : each.metadata.name === storageClassName,
      );
      const isSelfServing =
        found && found.provisioner !== "kubernetes.io/no-provisioner" && found.reclaimPolicy === "Delete";
      return isSelfServing
        ? [[volume, { storageClassName: found.metadata.name, accessModes, resources, volumeMode }] as const]
        : [];
    }),
  );
}
