import { annotationOf, containersOf } from "../../../shared/defaults/pod.ts";
import { isRecord, parseRecord, valueAt } from "../../../shared/json.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { NEEDS, type Needs } from "../../../shared/policy/needs.ts";
import { isBeforeJob } from "../../app/app.ts";
import { derivedName } from "../../app/names.ts";
import { templateOf, withPodAnnotation } from "../../app/templates.ts";
import { isResultOverlay, membersOf } from "../../audit/overlays.ts";
import type { Document } from "../../input/document.ts";
import { isWorkload } from "../../render/render-app.ts";
import { mainContainer } from "../subject.ts";
import { workloadOf } from "./overlay.ts";

// Sets aside the overlays that `harden` printed earlier. Expanded, their user and paths would pass for the author's
// own.

function securityIn(member: unknown): Needs {
  const security = valueAt(member, ["security"]);
  return isRecord(security) ? security : {};
}

function annotatedIn(overlay: KubeObject): Record<string, Needs> {
  return (parseRecord(String(valueAt(overlay, ["spec", "podAnnotations", NEEDS]))) ?? {}) as Record<string, Needs>;
}

function holdsProof(overlay: KubeObject): boolean {
  const members = membersOf(overlay, "sidecars", "init", "before").map(([, member]) => member);
  const needs = [...[overlay.spec, ...members].map(securityIn), ...Object.values(annotatedIn(overlay))];
  return needs.some((each) => valueAt(each, ["proof"]));
}

/** The documents that an author wrote, and the overlays that `harden` printed for their Workloads. */
export function splitOverlays(documents: readonly Document[]): { authored: Document[]; overlays: KubeObject[] } {
  const isOverlay = (document: Document): boolean =>
    isWorkload(document) && isResultOverlay(document.object) && holdsProof(document.object);
  const authored = documents.filter((document) => !isOverlay(document));
  return { authored, overlays: documents.filter(isOverlay).map(({ object }) => object) };
}

function needsFor(object: KubeObject, overlay: KubeObject, main: string): Record<string, Needs> {
  if (isBeforeJob(object)) {
    const isOwn = ([key]: [string, unknown]): boolean =>
      derivedName(overlay.metadata.name ?? "", key) === object.metadata.name;
    return { [main]: securityIn(membersOf(overlay, "before").find(isOwn)?.[1]) };
  }
  const members = membersOf(overlay, "sidecars", "init");
  const annotated = annotatedIn(overlay);
  return {
    ...annotated,
    ...Object.fromEntries(members.map(([name, member]) => [name, securityIn(member)])),
    [main]: { ...annotated[main], ...securityIn(overlay.spec) },
  };
}

/** Writes the needs from earlier overlays into the needs annotation of an object that was expanded without them. */
export function withOverlayNeeds(object: KubeObject, overlays: readonly KubeObject[]): KubeObject {
  const template = templateOf(object);
  const overlay = overlays.findLast(({ metadata }) => metadata.name === workloadOf(object));
  if (!template || !overlay) return object;
  const stated = needsFor(object, overlay, mainContainer(template));
  const own = parseRecord(annotationOf(template, NEEDS) ?? "{}") as Record<string, Needs> | undefined;
  const entries = containersOf(template.spec).map(({ name, volumeMounts }) => {
    const needs = { ...own?.[name], ...stated[name] };
    // An overlay's list repeats the Workload's own paths, which are mounts already.
    const paths = needs.writable?.filter((path) => !volumeMounts?.some(({ mountPath }) => mountPath === path));
    return [name, { ...needs, writable: paths?.length ? paths : undefined }];
  });
  return withPodAnnotation(object, NEEDS, JSON.stringify(Object.fromEntries(entries)));
}
