import type { V1Container } from "@kubernetes/client-node";
import { containersOf, isSidecar } from "../../../shared/defaults/pod.ts";
import { NON_ROOT_ID } from "../../../shared/defaults/settings.ts";
import { groupBy } from "../../../shared/group-by.ts";
import { isRecord, valueAt } from "../../../shared/json.ts";
import { isKind, type KubeObject } from "../../../shared/kube/objects.ts";
import { NEEDS, type Needs } from "../../../shared/policy/needs.ts";
import { isBeforeJob, WORKLOAD } from "../../app/app.ts";
import { derivedName } from "../../app/names.ts";
import type { Result } from "../result.ts";
import { mainContainer } from "../subject.ts";
import { inOrder } from "./entries.ts";

/** The name of the Workload that the object was expanded from, if any. */
export function workloadOf(object: KubeObject): string | undefined {
  return object.metadata.annotations?.[WORKLOAD];
}

/** What each document of one Workload has at a path in its spec. */
function valuesIn(written: readonly KubeObject[], ...path: string[]): unknown[] {
  return written.map((document) => valueAt(document, ["spec", ...path]));
}

function membersIn(written: readonly KubeObject[], field: string): string[] {
  return valuesIn(written, field).flatMap((members) => (isRecord(members) ? Object.keys(members) : []));
}

/** The user and paths from earlier overlays with no proof. Trials kept them, so the new overlay has to repeat them. */
function triedAsWritten([, ...overlays]: readonly KubeObject[]): Needs {
  const stated: Needs = Object.assign({}, ...valuesIn(overlays, "security").filter(isRecord));
  return inOrder({ runAsUser: stated.runAsUser, runAsGroup: stated.runAsGroup, writable: stated.writable });
}

function needsOf(containers: Result["containers"], name: string): Needs {
  return inOrder(containers.find((container) => container.name === name)?.needs ?? {});
}

/**
 * The overlay's spec. A Workload's `runAsUser` and `writable` apply to all its containers, and that user counts as the
 * author's choice, which gets fewer defaults if it is root or has capabilities. Where that would differ from what was
 * tried, the need goes into the pod's needs annotation instead.
 */
function specOf({ subject, containers }: Result, written: readonly KubeObject[]): Record<string, unknown> {
  const main = mainContainer(subject.template);
  const { profile, runAsUser, runAsGroup, writable, ...ofImage } = needsOf(containers, main);
  const others = containersOf(subject.template.spec).filter(({ name }) => name !== main);
  const fieldOf = (container: V1Container): string =>
    isSidecar(container) || subject.template.spec.containers.includes(container) ? "sidecars" : "init";
  // A member is a container that the Workload lists under `sidecars` or `init`. Without its documents, assume that all
  // are.
  const isMember = (container: V1Container): boolean =>
    written.length === 0 || membersIn(written, fieldOf(container)).includes(container.name);
  const isUserShared =
    others.every(isMember) && containers.every(({ needs }) => needs.runAsUser !== 0 && !needs.capabilities);
  const user = { runAsUser, runAsGroup };
  // An overlay's list takes the place of the Workload's own.
  const ownPaths = valuesIn(written, "security", "writable").findLast(Array.isArray) ?? [];
  const paths = writable && { writable: [...new Set([...ownPaths, ...writable])] };
  // The remaining needs would also apply to each sidecar or init container with the same image.
  const mainImage = containers.find(({ name }) => name === main)?.image;
  const isImageShared = others.some(({ image }) => image === mainImage);
  const annotated: Record<string, Needs> = {
    [main]: { ...(!isUserShared && user), ...(others.length > 0 && { writable }), ...(isImageShared && ofImage) },
  };
  const spec: Record<string, object> = {
    security: {
      ...triedAsWritten(written),
      profile,
      ...(isUserShared && inOrder(user)),
      ...(others.length === 0 && paths),
      ...(!isImageShared && ofImage),
    },
  };

  const inheritsUser = isUserShared && (runAsUser ?? runAsGroup) !== undefined;
  for (const container of others) {
    const { name, securityContext } = container;
    const needs = needsOf(containers, name);
    const field = fieldOf(container);
    const ownUser =
      inheritsUser && securityContext?.runAsUser === undefined ? { runAsUser: needs.runAsUser ?? NON_ROOT_ID } : {};
    if (isMember(container)) spec[field] = { ...spec[field], [name]: { security: inOrder({ ...needs, ...ownUser }) } };
    else annotated[name] = needs;
  }
  const stated = Object.entries(annotated).filter(([, needs]) =>
    Object.values(needs).some((value) => value !== undefined),
  );
  if (stated.length > 0) spec.podAnnotations = { [NEEDS]: JSON.stringify(Object.fromEntries(stated)) };
  return spec;
}

/** One for each Workload, with the needs of its pods and of its `before` Jobs. */
export function overlaysOf(results: readonly Result[], documents: readonly KubeObject[]): KubeObject[] {
  const byWorkload = groupBy(results, ({ subject, workload }) => workloadOf(subject.object) ?? workload.name);
  return [...byWorkload].map(([name, group]) => {
    const written = documents.filter((it) => isKind(it, "Workload.kubectl-app.dev") && it.metadata.name === name);
    const own = group.find(({ subject }) => !isBeforeJob(subject.object));
    const jobs = membersIn(written, "before").flatMap((key) => {
      const result = group.find(({ workload }) => workload.name === derivedName(name, key));
      return result ? [[key, { security: inOrder(result.containers.at(-1)?.needs ?? {}) }]] : [];
    });
    const spec = { ...(own && specOf(own, written)), before: jobs.length > 0 ? Object.fromEntries(jobs) : undefined };
    return { apiVersion: "kubectl-app.dev/v1", kind: "Workload", metadata: { name }, spec };
  });
}

/** A warning for each `before` Job that was not tried, since it gets its Workload's new `security` all the same. */
export function overlayCaveats(results: readonly Result[], objects: readonly KubeObject[]): string[] {
  const tried = results.map(({ subject }) => subject.object);
  const hardened = tried.filter((object) => !isBeforeJob(object)).map(workloadOf);
  const jobs = objects.filter((job) => isBeforeJob(job) && hardened.includes(workloadOf(job)) && !tried.includes(job));
  return jobs.map(
    (job) =>
      `job/${job.metadata.name} takes the security of Workload ${workloadOf(job)}, and was not tried; name it too`,
  );
}
