import type { V1Container } from "@kubernetes/client-node";
import { containersOf } from "../../shared/defaults/pod.ts";
import { type Ref, refOf } from "../../shared/kube/objects.ts";
import type { Needs } from "../../shared/policy/needs.ts";
import type { Profile } from "../../shared/policy/policy.ts";
import type { PodTemplate } from "../app/templates.ts";
import { DEFAULT_MINOR, type Standard, type Violation, violationsOf } from "../audit/pod-security.ts";
import type { Start } from "./in-force.ts";
import { type NeedsByContainer, securityAlone } from "./locked-down.ts";
import type { TrialPlan } from "./plan.ts";
import { type ProofInputs, subjectOfProof } from "./proof.ts";
import type { Conclusion } from "./search/conclusion.ts";
import { type Grant, grantsOf, keyOfGrant, needsOf, withoutCopiedPaths } from "./search/need.ts";
import type { Answer, Found } from "./search/search.ts";
import type { TrialFailure } from "./search/trial.ts";
import { runsToCompletion, type Subject, writableOutsideVolumes } from "./subject.ts";

export interface Standing {
  /** The tightest Pod Security level that this container, with its pod's settings, meets. */
  level: "restricted" | "baseline" | "privileged";
  readOnlyRoot: boolean;
  /** What keeps it from the next level. */
  obstacles: Violation[];
}

export interface ContainerResult extends Standing, Pick<Conclusion, "evidence" | "hindrances"> {
  name: string;
  image: string;
  /** With its profile and its proof. */
  needs: Needs;
  reasons: Conclusion["needs"];
  /** How the needs differ from those that the search started from, if there were any. */
  changes?: { added: Grant[]; removed: Grant[] };
}

/** What the trials have not shown. */
export type Untested =
  | { type: "no-check"; container: string }
  | { type: "job-paths" }
  | { type: "no-control"; refusal?: string }
  | { type: "tolerated-denial"; container: string; line: string }
  | { type: "real-volumes"; volumes: string[] }
  | { type: "owners-unknown"; container: string; volumes: string[] }
  | { type: "unread"; container: string; what: string }
  | { type: "network-policies"; policies: string[] };

/** A search may also end in a fault that has nothing to do with the workload's needs. */
export type SearchEnding = Answer | { type: "error"; message: string };

export interface Result {
  subject: Subject;
  workload: Ref;
  /** The workload whose trials it shared. */
  sameAs?: Ref;
  /** Whether no trial was run, as nothing has changed since the proof. */
  isUnchanged?: boolean;
  /** Whether each container meets `restricted` and, if `hardened` was asked for, has a read-only root. */
  isLockedDown: boolean;
  /** Whether it is locked down, and each container has a proof. */
  passes: boolean;
  /** Why there are no needs to show. */
  problem?: Exclude<SearchEnding, Found>;
  containers: ContainerResult[];
  /** Whether it needs the API token that the defaults would withhold. */
  keepsToken?: boolean;
  /** If the result does not work on a new volume: how it failed, and which of its claims are new today. */
  newVolume?: { failure?: TrialFailure; volumes: string[] };
  untested: Untested[];
}

type Details = Pick<ContainerResult, "reasons" | "evidence" | "hindrances" | "changes">;

export function standingIn(pod: PodTemplate, { name, securityContext }: V1Container): Standing {
  const violations = (level: Standard["level"]): Violation[] =>
    violationsOf(pod, { level, minor: DEFAULT_MINOR }).filter(({ container = name }) => container === name);
  const [own, grave] = [violations("restricted"), violations("baseline")];
  const tightest = own.length > 0 ? "baseline" : "restricted";
  return {
    level: grave.length > 0 ? "privileged" : tightest,
    readOnlyRoot: securityContext?.readOnlyRootFilesystem === true,
    obstacles: grave.length > 0 ? grave : own,
  };
}

export function isWhole({ level, readOnlyRoot }: Standing, profile: Profile): boolean {
  return level === "restricted" && (readOnlyRoot || profile !== "hardened");
}

/** Judges each container in the pod that results from the needs, since the author's own settings count too. */
function containerResults(
  subject: Subject,
  settings: NeedsByContainer,
  detailsOf: (name: string) => Details,
): ContainerResult[] {
  const { pod } = securityAlone(subject, settings);
  return containersOf(pod.spec).flatMap((container) => {
    const { name, image = "" } = container;
    const needs = settings[name];
    return needs ? { name, image, needs, ...standingIn(pod, container), ...detailsOf(name) } : [];
  });
}

/** `newVolumes` is the workload's claims that would start empty. */
function judged(
  containers: ContainerResult[],
  profile: Profile,
  newVolumes: string[],
  failure?: TrialFailure,
): Pick<Result, "containers" | "isLockedDown" | "passes" | "newVolume"> {
  const failsOnNew = containers.some(({ needs }) => needs.proof?.newVolume === "fails");
  const isLockedDown = containers.every((each) => isWhole(each, profile)) && !(failsOnNew && newVolumes.length > 0);
  const passes = isLockedDown && containers.every(({ needs }) => needs.proof && needs.proof.by !== "none");
  return { containers, isLockedDown, passes, newVolume: failsOnNew ? { failure, volumes: newVolumes } : undefined };
}

function unchecked(containers: readonly ContainerResult[], { checks }: Subject): Untested[] {
  const started = containers.filter(({ name, needs }) => needs.proof?.by === "none" && !checks.has(name));
  return started.map(({ name }) => ({ type: "no-check", container: name }));
}

function* untestedIn({ labels }: TrialPlan, subject: Subject, found: Found, names: string[]): Generator<Untested> {
  if (runsToCompletion(subject)) yield { type: "job-paths" };
  for (const [index, { evidence, complaints }] of found.containers.entries()) {
    const container = names[index] ?? "";
    const unknown = evidence.filter(({ outcome }) => outcome === "unknown").map((each) => each.evidence);
    const volumes = [...new Set(unknown.flatMap((each) => (each.type === "data" ? each.volume : [])))];
    if (volumes.length > 0) yield { type: "owners-unknown", container, volumes };
    for (const each of unknown) if (each.type === "unread") yield { type: "unread", container, what: each.what };
    for (const { line } of complaints) yield { type: "tolerated-denial", container, line };
  }
  if (found.controlRefusal) yield { type: "no-control", refusal: found.controlRefusal.output };
  const volumes = writableOutsideVolumes(subject);
  if (volumes.length > 0) yield { type: "real-volumes", volumes };
  if (labels.policiesLeft.length > 0) yield { type: "network-policies", policies: labels.policiesLeft };
}

function changesTo(after: Needs, before: Needs | undefined, profile: Profile): ContainerResult["changes"] {
  if (!before) return undefined;
  const [now, earlier] = [after, before].map((needs) => withoutCopiedPaths(grantsOf(needs, profile))) as [
    Grant[],
    Grant[],
  ];
  const beyond = (some: Grant[], others: Grant[]): Grant[] =>
    some.filter((it) => !others.some((other) => keyOfGrant(other) === keyOfGrant(it)));
  return { added: beyond(now, earlier), removed: beyond(earlier, now) };
}

/**
 * The result for the plan's workload, or for one that shares its trials and so has the same containers in the same
 * order.
 */
export async function resultOf(
  subject: Subject,
  plan: TrialPlan,
  ending: SearchEnding,
  setting: ProofInputs,
  newVolumes: string[],
): Promise<Result> {
  const { profile } = setting;
  const sameAs = subject === plan.subject ? undefined : refOf(plan.subject.object);
  const common = { subject, workload: refOf(subject.object), sameAs };
  if (ending.type !== "found")
    return { ...common, isLockedDown: false, passes: false, problem: ending, containers: [], untested: [] };

  const own = containersOf(subject.template.spec);
  const names = own.map(({ name }) => name);
  const conclusionOf = (name: string): Conclusion => ending.containers[names.indexOf(name)] as Conclusion;
  const entries = own.map(async (container) => {
    const { name, needs, by, evidence } = conclusionOf(container.name);
    const hasClaim = evidence.some((each) => each.evidence.type === "data" && each.evidence.isClaim);
    const about = await subjectOfProof(container, ending.trial.digests?.get(name), subject, setting);
    const proof = { by, ...about, newVolume: hasClaim ? ending.newVolume?.state : undefined };
    return [
      container.name,
      {
        profile,
        ...needsOf(
          name,
          needs.map((need) => ({ ...need, container: name })),
        ),
        proof,
      },
    ] as const;
  });
  const settings: NeedsByContainer = Object.fromEntries(await Promise.all(entries));
  const containers = containerResults(subject, settings, (name) => {
    const { needs: reasons, evidence, hindrances } = conclusionOf(name);
    return {
      reasons,
      evidence,
      hindrances,
      changes: changesTo(settings[name] ?? {}, subject.inForce.get(name), profile),
    };
  });
  return {
    ...common,
    ...judged(containers, profile, newVolumes, ending.newVolume?.failure),
    keepsToken: ending.containers.some(({ needs }) => needs.some(({ field }) => field === "token")),
    untested: [...unchecked(containers, subject), ...untestedIn(plan, subject, ending, names)],
  };
}

export function unchangedResult({ subject, keepsToken }: Start, profile: Profile, newVolumes: string[]): Result {
  const settings = Object.fromEntries(subject.inForce);
  const containers = containerResults(subject, settings, (name) => ({
    reasons: grantsOf(settings[name] ?? {}, profile).map((grant) => ({ ...grant, evidence: { type: "in-force" } })),
    evidence: [],
    hindrances: [],
  }));
  const common = { subject, workload: refOf(subject.object), isUnchanged: true, keepsToken };
  return { ...common, ...judged(containers, profile, newVolumes), untested: unchecked(containers, subject) };
}

/** 0 if each workload is locked down and proved, 3 if one lacks only its proof, and otherwise 1. */
export function exitCodeOf(results: readonly Pick<Result, "isLockedDown" | "passes">[]): number {
  if (!results.every(({ isLockedDown }) => isLockedDown)) return 1;
  return results.every(({ passes }) => passes) ? 0 : 3;
}
