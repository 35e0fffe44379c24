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

/** What will be run for one workload. The user is asked to agree to it. */
export interface TrialPlan {
  subject: Subject;
  /** Workloads whose pods are the same but for their names. They share its trials. */
  alike: Subject[];
  labels: CopyLabels;
  secrets: string[];
  /** Its service account, unless that is `default`. */
  account?: string;
  /** The volumes that trial pods replace with scratch volumes. */
  scratch: string[];
  isSerial: boolean;
}

/**
 * A key that is equal for workloads that can share their trials. One that stores data, or runs to completion, shares
 * none.
 */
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

/** `selecting` holds the objects that select pods by label, from the namespace and from the input. */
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
