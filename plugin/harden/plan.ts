import type { V1Container } from "@kubernetes/client-node";
import { accountOf, items } from "../../shared/defaults/pod.ts";
import { groupBy } from "../../shared/group-by.ts";
import { sortKeys, toJson } from "../../shared/json.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { InputError } from "../app/errors.ts";
import { usesOf } from "../app/templates.ts";
import { type CopyLabels, labelsOfCopy } from "../run/labels.ts";
import { asWritten } from "./locked-down.ts";
import { nameOf, runsToCompletion, type Subject, writableOutsideVolumes } from "./subject.ts";

/** What will be run for one workload: all that the user is asked about. */
export interface TrialPlan {
  subject: Subject;
  /** Workloads whose pods are the same but for their names. They share its trials. */
  alike: Subject[];
  labels: CopyLabels;
  secrets: string[];
  /** Its own, if it has one. */
  account?: string;
  /** Its volumes that trials have scratch for. */
  scratch: string[];
  isSerial: boolean;
}

/** The same for workloads that would behave the same. One with data of its own is like no other. */
function likeness(subject: Subject): string {
  const { metadata, spec } = asWritten(subject);
  const unnamed = ({ name, resources: _, ...container }: V1Container): object => ({
    ...container,
    checks: subject.checks.get(name),
    inForce: { ...subject.inForce.get(name), proof: subject.inForce.get(name)?.proof?.by },
    unavailable: subject.unavailable?.get(name),
  });
  const containers = spec.containers.map(unnamed);
  const initContainers = items(spec.initContainers).map(unnamed);
  const isUnique = writableOutsideVolumes(subject).length > 0 || runsToCompletion(subject) || subject.rendered;
  const own = isUnique ? nameOf(subject) : undefined;
  const { affinity: _affinity, topologySpreadConstraints: _spread, ...rest } = spec;
  return toJson(sortKeys({ ...rest, containers, initContainers, own, annotations: metadata?.annotations }));
}

/** `selecting` is all that picks pods by label, in the namespace and in the input. */
export function planTrials(
  subjects: readonly Subject[],
  selecting: readonly KubeObject[],
  parallel: boolean,
): TrialPlan[] {
  return [...groupBy(subjects, likeness).values()].flatMap(([subject, ...alike]) => {
    if (!subject) return [];
    const labels = labelsOfCopy(subject.template.metadata?.labels ?? {}, selecting);
    const problem = "a controller would select its trial pods, whatever their labels";
    if (!labels) throw new InputError(`cannot harden ${nameOf(subject)}: ${problem}`);
    const { spec } = asWritten(subject);
    const secrets = [...new Set(usesOf(spec).flatMap(({ kind, name }) => (kind === "Secret" && name) || []))];
    const account = accountOf(spec) === "default" ? undefined : accountOf(spec);
    // With credentials it may act on other systems, where two copies of it could collide.
    const isSerial = !parallel && (secrets.length > 0 || account !== undefined);
    return { subject, alike, labels, secrets, account, scratch: writableOutsideVolumes(subject), isSerial };
  });
}
