import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { hasTemplates } from "../app/custom-templates.ts";
import { didYouMean, InputError } from "../app/errors.ts";
import { hookEventsOf, isHook } from "../app/hooks.ts";
import { parseReference } from "../audit/workloads.ts";
import { type Selection, templateIn, whyUnfit } from "./select.ts";
import { nameOf, runsToCompletion } from "./subject.ts";

export interface ReleaseSelection extends Selection {
  /** Those of `workloads` that may not be run, each with the reason. An earlier result may still hold for them. */
  onHold: Map<KubeObject, string>;
}

/** Why a hook or Job gets no trial unless asked: it would do its real work, such as migrate a database. */
function whyNotRun(object: KubeObject, runsJobs: boolean): string | undefined {
  const events = hookEventsOf(object);
  if (events.length > 0 && events.every((event) => /delete|rollback/.test(event)))
    return `a trial would do the work of a ${events.join(" and ")} hook; name it to try it`;
  const isJob = isHook(object) || runsToCompletion({ object, template: templateIn(object) });
  return isJob && !runsJobs ? "a trial would do its work; name it, or pass --jobs" : undefined;
}

function findNamed(reference: string, workloads: readonly KubeObject[]): KubeObject[] {
  const { groupKind, name } = parseReference(reference);
  const found = workloads.filter((object) => isKind(object, groupKind) && object.metadata.name === name);
  if (found.length > 0) return found;
  const present = workloads.map((object) => nameOf({ object }));
  throw new InputError(
    `the release has no ${reference}${didYouMean(reference, present) || `; it has ${present.join(", ")}`}`,
  );
}

/** All of a release's workloads. `references` names the jobs and hooks that may run. */
export function selectRelease(
  objects: readonly KubeObject[],
  { references, jobs, namespace }: { references: readonly string[]; jobs: boolean; namespace: string },
): ReleaseSelection {
  const all = objects.filter(hasTemplates);
  const named = references.flatMap((reference) => findNamed(reference, all));
  const selection: ReleaseSelection = { workloads: [], passedOver: [], onHold: new Map() };
  for (const object of all) {
    const home = object.metadata.namespace ?? namespace;
    const unfit = home === namespace ? whyUnfit(object) : `it is in namespace ${home}, and trials run in ${namespace}`;
    if (unfit && named.includes(object)) throw new InputError(`cannot harden ${nameOf({ object })}: ${unfit}`);
    if (unfit) selection.passedOver.push({ workload: nameOf({ object }), reason: unfit });
    else selection.workloads.push(object);
    const reason = unfit || named.includes(object) ? undefined : whyNotRun(object, jobs);
    if (reason) selection.onHold.set(object, reason);
  }
  return selection;
}
