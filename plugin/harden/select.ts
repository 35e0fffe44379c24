import { posix } from "node:path";
import { annotationOf, DEFAULTS } from "../../shared/defaults/pod.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { repositoryOf } from "../../shared/policy/image-pattern.ts";
import { hasTemplates, templatesIn } from "../app/custom-templates.ts";
import { InputError } from "../app/errors.ts";
import type { PodTemplate } from "../app/templates.ts";
import { getWorkloads, isMadeByWorkload, parseReference, parseReferences } from "../audit/workloads.ts";
import { markedOwner } from "../inventory/owner.ts";
import { nameOf, runsToCompletion, whyUnsafe } from "./subject.ts";
import { RUN_LABEL } from "./trials/run.ts";

// Chooses the workloads to harden. One that cannot be hardened is an error if it was named, and is skipped otherwise.

export interface Selection {
  workloads: KubeObject[];
  passedOver: { workload: string; reason: string }[];
}

export function templateIn(object: KubeObject): PodTemplate {
  return templatesIn(object)[0]?.template ?? { spec: { containers: [] } };
}

/** Why a live object cannot be hardened: the defaults are written into it, and would pass for its author's settings. */
function whyNotAsWritten(live: KubeObject): string | undefined {
  const app = markedOwner(live)?.name;
  if (app) return `it belongs to app ${app}, whose defaults are written into it; harden the app's files, with -f`;
  if (!isKind(live, "Pod") || annotationOf(live, DEFAULTS) === undefined) return undefined;
  return "the webhook has written its defaults into it; harden its workload, or its file with -f";
}

export function whyUnfit(object: KubeObject): string | undefined {
  const { length } = templatesIn(object);
  if (length !== 1) return `it has ${length} pod templates, and harden takes a workload with one`;
  return whyUnsafe(templateIn(object));
}

function whyOnlyByName(object: KubeObject): string | undefined {
  const isJob = runsToCompletion({ object, template: templateIn(object) });
  return isJob ? "a trial would do its work, so it is tried only when you name it" : undefined;
}

type Objection = (object: KubeObject) => string | undefined;

function swept(objects: KubeObject[], objection?: Objection): Selection {
  const selection: Selection = { workloads: [], passedOver: [] };
  for (const object of objects) {
    const reason = objection?.(object) ?? whyUnfit(object);
    if (reason) selection.passedOver.push({ workload: nameOf({ object }), reason });
    else selection.workloads.push(object);
  }
  return selection;
}

function named(objects: KubeObject[], objection?: Objection): Selection {
  const { passedOver } = swept(objects, objection);
  const problems = passedOver.map(({ workload, reason }) => `cannot harden ${workload}: ${reason}`);
  if (problems.length > 0) throw new InputError(problems.join("\n"));
  return { workloads: [...new Map(objects.map((object) => [nameOf({ object }), object])).values()], passedOver };
}

export async function fetchNamed(cluster: Cluster, words: readonly string[]): Promise<Selection> {
  return named(await getWorkloads(cluster, parseReferences(words)), whyNotAsWritten);
}

export function selectAll(objects: readonly KubeObject[]): Selection {
  const isOwn = (object: KubeObject): boolean => !isMadeByWorkload(object) && !object.metadata.labels?.[RUN_LABEL];
  const workloads = objects.filter(hasTemplates).filter(isOwn);
  return swept(workloads, (object) => whyOnlyByName(object) ?? whyNotAsWritten(object));
}

/** Jobs run only if they are named. An input that holds nothing but Jobs counts as naming them. */
export function selectFrom(objects: readonly KubeObject[], references: readonly string[]): Selection {
  const workloads = objects.filter(hasTemplates);
  if (workloads.length === 0) throw new InputError("the input has no pod templates");
  const isNamedByFile = workloads.length === 1 || workloads.every(whyOnlyByName);
  if (references.length === 0) return isNamedByFile ? named(workloads) : swept(workloads, whyOnlyByName);
  const wanted = references.map((reference) => {
    const { groupKind, name } = parseReference(reference);
    const found = workloads.find((object) => isKind(object, groupKind) && object.metadata.name === name);
    if (found) return found;
    const present = workloads.map((object) => nameOf({ object })).join(", ");
    throw new InputError(`the input has no ${reference}; it has ${present}`);
  });
  return named(wanted);
}

/** A pod of one image, which works once it takes connections on `port`. */
export function selectImage(image: string, port: number | undefined): Selection {
  if (!/^[\w][\w.:/@-]*$/.test(image))
    throw new InputError(`--image takes an image such as nginx:1.30, not "${image}"`);
  if (port !== undefined && (port < 1 || port > 65535)) throw new InputError(`--port takes 1 to 65535, not ${port}`);
  const baseName = posix.basename(repositoryOf(image)).toLowerCase();
  const name = (baseName.match(/[a-z0-9]+/g) ?? ["image"]).join("-").slice(0, 63);
  const listening = port && { ports: [{ containerPort: port }], readinessProbe: { tcpSocket: { port } } };
  const containers = [{ name, image, ...listening }];
  return named([{ apiVersion: "v1", kind: "Pod", metadata: { name }, spec: { containers } }]);
}
