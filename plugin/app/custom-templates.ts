import { items } from "../../shared/defaults/pod.ts";
import { isRecord, type Path, valueAt } from "../../shared/json.ts";
import { groupKind, type KubeObject, type Metadata } from "../../shared/kube/objects.ts";
import { type PodTemplate, templatePath } from "./templates.ts";

interface CustomKind {
  /** "Rollout.argoproj.io". Its paths are the same at every version. */
  groupKind: string;
  plural: string;
  /** Of its pod templates, with dots between fields; `*` stands for each item of a list. */
  paths: string[];
}

const KRUISE_SETS = ["statefulSet", "advancedStatefulSet", "cloneSet", "deployment"];

/** The custom resources whose pod templates get the defaults. */
export const CUSTOM_KINDS: readonly CustomKind[] = [
  { groupKind: "Rollout.argoproj.io", plural: "rollouts", paths: ["spec.template"] },
  { groupKind: "Experiment.argoproj.io", plural: "experiments", paths: ["spec.templates.*.template"] },
  {
    groupKind: "AnalysisTemplate.argoproj.io",
    plural: "analysistemplates",
    paths: ["spec.metrics.*.provider.job.spec.template"],
  },
  { groupKind: "CloneSet.apps.kruise.io", plural: "clonesets", paths: ["spec.template"] },
  { groupKind: "StatefulSet.apps.kruise.io", plural: "statefulsets", paths: ["spec.template"] },
  { groupKind: "DaemonSet.apps.kruise.io", plural: "daemonsets", paths: ["spec.template"] },
  { groupKind: "BroadcastJob.apps.kruise.io", plural: "broadcastjobs", paths: ["spec.template"] },
  {
    groupKind: "AdvancedCronJob.apps.kruise.io",
    plural: "advancedcronjobs",
    paths: ["spec.template.jobTemplate.spec.template", "spec.template.broadcastJobTemplate.spec.template"],
  },
  {
    groupKind: "UnitedDeployment.apps.kruise.io",
    plural: "uniteddeployments",
    paths: KRUISE_SETS.map((set) => `spec.template.${set}Template.spec.template`),
  },
  { groupKind: "ScaledJob.keda.sh", plural: "scaledjobs", paths: ["spec.jobTargetRef.template"] },
];

const PATHS = new Map(CUSTOM_KINDS.map((kind) => [kind.groupKind, kind.paths.map((path) => path.split("."))]));

/** A pod template, and its place in its object. */
export interface TemplateAt {
  path: Path;
  template: PodTemplate;
  /** The names of the `volumeClaimTemplates` beside it, which its containers may mount. */
  claims: string[];
}

function pathsMatching(value: unknown, [field, ...rest]: readonly string[]): Path[] {
  if (field === undefined) return [[]];
  const keys = field === "*" ? (Array.isArray(value) ? [...value.keys()] : []) : [field];
  return keys.flatMap((key) => pathsMatching(valueAt(value, [key]), rest).map((below) => [key, ...below]));
}

/**
 * Every pod template that gets the defaults, in built-in and custom kinds. `templateOf` knows only built-in kinds,
 * since only there do we know how pods follow from the template.
 */
export function templatesIn(object: KubeObject): TemplateAt[] {
  const builtIn = templatePath(object);
  const paths = builtIn ? [builtIn] : PATHS.get(groupKind(object))?.flatMap((path) => pathsMatching(object, path));
  return (paths ?? []).flatMap((path) => {
    const template = valueAt(object, path);
    if (!isRecord(template) || !isRecord(template.spec)) return [];
    const claims = valueAt(object, [...path.slice(0, -1), "volumeClaimTemplates"]) as { metadata?: Metadata }[];
    const names = items(claims).map(({ metadata }) => metadata?.name ?? "");
    return { path, template: template as unknown as PodTemplate, claims: names };
  });
}

export function hasTemplates(object: KubeObject): boolean {
  return templatesIn(object).length > 0;
}

/** An image's name, but not a pattern such as "*:latest", which a policy engine's rules put in the same field. */
const IMAGE = /^\w[\w.:/@-]*$/;

function podSpecsIn(value: object): Path[] {
  const { containers } = value as { containers?: { image?: unknown }[] };
  if (items(containers).some(({ image }) => typeof image === "string" && IMAGE.test(image))) return [[]];
  const found: Path[] = [];
  for (const key of Object.keys(value)) {
    const item = valueAt(value, [key]);
    if (typeof item === "object" && item !== null) for (const path of podSpecsIn(item)) found.push([key, ...path]);
  }
  return found;
}

/** Where an object of a kind that we do not know holds what looks like a pod's spec. */
export function unknownPodSpecsIn(object: KubeObject): Path[] {
  const isKnown = templatePath(object) !== undefined || PATHS.has(groupKind(object));
  return isKnown ? [] : podSpecsIn(object);
}
