import type { Context } from "../../shared/defaults/context.ts";
import { parseDuration } from "../../shared/duration.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import type { Located } from "../app/app.ts";
import { didYouMean, InputError, inputErrorOf } from "../app/errors.ts";
import type { Session } from "../app/session.ts";
import type { Document } from "../input/document.ts";
import { checkFields } from "./checks/fields.ts";
import { checkNetwork } from "./checks/network.ts";
import { checkReferences } from "./checks/references.ts";
import { type ContentOptions, readContents } from "./contents.ts";
import { adaptTemplate } from "./expand/adapt.ts";
import { resourcesOf } from "./expand/container.ts";
import { expand, patchTargets } from "./expand/expand.ts";
import { targetsOf } from "./expand/rollout.ts";
import { authorityOf } from "./expand/secrets.ts";
import { lineage } from "./inherit.ts";
import { applySetting } from "./set.ts";
import { sourcesOf } from "./source.ts";
import { type ParsedWorkload, validate } from "./validate.ts";
import { entriesOf, isEnabled } from "./workload.ts";

export interface ExpandOptions extends ContentOptions {
  app: string;
  /** For the objects that name none. */
  namespace: string;
  /** The values of `--set`. */
  set: string[];
}

export interface Expanded extends Located {
  /** Completes its pod template, once the namespace is known. */
  adapt?(object: KubeObject, context: Context): KubeObject;
}

function byName(workloads: ParsedWorkload[]): Map<string, ParsedWorkload> {
  return new Map(workloads.map((workload) => [workload.name, workload]));
}

function throwProblems(workloads: ParsedWorkload[]): void {
  if (workloads.every(({ problems }) => problems.length === 0)) return;
  const byPlace = new Intl.Collator("en", { numeric: true }).compare;
  throw inputErrorOf([...new Set(workloads.flatMap(({ problems }) => problems))].sort(byPlace));
}

function checkPatches({ name, report, spec }: ParsedWorkload, objects: KubeObject[]): void {
  for (const [key] of entriesOf(spec.patches)) {
    if (patchTargets(key, name, objects).length > 0) continue;
    const given = new Set(objects.map(({ kind, metadata }) => (key.includes("/") ? `${kind}/${metadata.name}` : kind)));
    const fix = didYouMean(key, given) || `; it gives ${[...given].join(", ")}`;
    report(["patches", key], `matches none of its objects${fix}`);
  }
}

/** Only a warning: a LimitRange may fill the request in. */
function warnOfMissingRequests({ name, spec }: ParsedWorkload, session: Pick<Session, "warn">): void {
  for (const [resource] of spec.autoscale ? targetsOf(spec.autoscale) : []) {
    for (const [container, own] of [[name, spec] as const, ...entriesOf(spec.sidecars)]) {
      const { requests, limits } = resourcesOf(own) ?? {};
      if (requests?.[resource] || limits?.[resource] || own.container?.resources) continue;
      session.warn(
        `Workload ${name} cannot autoscale by ${resource}: container ${container} has no resources.${resource}`,
      );
    }
  }
}

/** The app has one CA, so the Workloads that give its lifetime have to agree. */
function caLifetimeOf(workloads: ParsedWorkload[]): string | undefined {
  const [first, ...others] = workloads.filter(({ spec }) => spec.certificate?.caLifetime);
  const lifetime = first?.spec.certificate?.caLifetime;
  for (const { spec, report } of others) {
    if (parseDuration(spec.certificate?.caLifetime ?? "") === parseDuration(lifetime ?? "")) continue;
    report(["certificate", "caLifetime"], `differs from that of Workload ${first?.name}; the app has one CA`);
  }
  return lifetime;
}

/** Merges, checks and expands the input's Workloads. Every problem that they have is in the one error. */
export function expandWorkloads(
  documents: Document[],
  plain: Document[],
  { app, namespace, set, ...options }: ExpandOptions,
  session: Pick<Session, "env" | "warn">,
): Expanded[] {
  const sources = sourcesOf(documents);
  for (const setting of set) applySetting(sources, setting);
  const parsed = [...sources.values()].map(validate);
  const workloads = parsed.filter(isEnabled);
  const contents = new Map(workloads.flatMap((workload) => [...readContents(workload, options, session)]));
  const others = plain.map(({ object }) => object);
  const context = { app, appNamespace: namespace, contents, others };
  for (const workload of workloads) {
    checkFields(workload);
    checkNetwork(workload);
  }
  checkReferences(byName(parsed), others, context);
  const authority = authorityOf(app, caLifetimeOf(workloads));
  throwProblems(parsed);
  if (workloads.length + plain.length === 0) {
    throw new InputError('no Workload of the input is enabled; to remove a whole app, use "kubectl app delete"');
  }

  const all = byName(workloads);
  const signed = workloads.find(({ spec }) => spec.certificate);
  const located = workloads.flatMap((workload) => {
    const objects = expand(workload, all, context);
    checkPatches(workload, objects);
    warnOfMissingRequests(workload, session);
    const locate = (): string => workload.source.layers[0].locate(["metadata", "name"]);
    const adapt: Expanded["adapt"] = (object, podContext) => adaptTemplate(object, lineage(workload, all), podContext);
    return [...(workload === signed ? [authority] : []), ...objects].map((object) => ({ object, locate, adapt }));
  });
  throwProblems(workloads);
  return located;
}
