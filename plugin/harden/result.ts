import { containersOf } from "../../shared/defaults/pod.ts";
import { type Ref, refOf } from "../../shared/kube/objects.ts";
import type { Needs } from "../../shared/policy/needs.ts";
import type { Profile } from "../../shared/policy/policy.ts";
import { DEFAULT_MINOR, type Standard, type Violation, violationsOf } from "../audit/pod-security.ts";
import { securityAlone, settingsFor } from "./locked-down.ts";
import type { Plan } from "./plan.ts";
import { type Grant, isInside, isPath, type Need } from "./search/need.ts";
import { ownedBy } from "./search/proposals.ts";
import type { Answer, Evidence, Found } from "./search/search.ts";
import { containerNames, lastingContainers, runsToCompletion, type Subject } from "./subject.ts";

export interface ContainerResult {
  name: string;
  image: string;
  /** With its profile. */
  needs: Needs;
  reasons: (Grant & { evidence: Evidence })[];
  /** The tightest Pod Security level that it passes. */
  level: "restricted" | "baseline" | "privileged";
  readOnlyRoot: boolean;
  /** What keeps it from the next level. */
  obstacles: Violation[];
}

/** What the trials have not shown. */
export type Untested =
  | { type: "no-check"; container: string }
  | { type: "job-paths" }
  | { type: "read-only-directories"; container: string; uid: number; paths: string[] }
  | { type: "no-control"; refusal?: string }
  | { type: "tolerated-denial"; container: string; line: string }
  | { type: "real-volumes"; volumes: string[] }
  | { type: "owners-unknown"; container: string; volumes: string[] }
  | { type: "network-policies"; policies: string[] };

/** A search may also end in a fault that has nothing to do with the workload's needs. */
export type Ending = Answer | { type: "error"; message: string };

export interface Result {
  subject: Subject;
  workload: Ref;
  /** The workload whose trials stand for this one's. */
  sameAs?: Ref;
  /** Whether each container works under the profile that was asked for, and passes `restricted`. */
  passes: boolean;
  /** Why there are no needs to show. */
  problem?: Exclude<Ending, Found>;
  containers: ContainerResult[];
  untested: Untested[];
}

function containerResults(subject: Subject, found: Found["needs"], profile: Profile): ContainerResult[] {
  const settings = settingsFor(subject, profile, found);
  const { pod } = securityAlone(subject, settings);
  const violations = (name: string, level: Standard["level"]): Violation[] =>
    violationsOf(pod, { level, minor: DEFAULT_MINOR }).filter(({ container = name }) => container === name);
  return containersOf(pod.spec).flatMap((container) => {
    const { name, image = "", securityContext } = container;
    const needs = settings[name];
    if (!needs) return [];
    const [own, grave] = [violations(name, "restricted"), violations(name, "baseline")];
    const tightest = own.length > 0 ? "baseline" : "restricted";
    return {
      name,
      image,
      needs,
      reasons: found.filter((need) => need.container === name).map(({ container: _, ...reason }) => reason),
      level: grave.length > 0 ? "privileged" : tightest,
      readOnlyRoot: securityContext?.readOnlyRootFilesystem === true,
      obstacles: grave.length > 0 ? grave : own,
    };
  });
}

function* untestedIn({ subject, scratch, labels }: Plan, found: Found, profile: Profile): Generator<Untested> {
  const { facts, needs, controlRefusal, tolerated } = found;
  for (const { name } of lastingContainers(subject))
    if (!subject.checks.has(name)) yield { type: "no-check", container: name };
  if (runsToCompletion(subject)) yield { type: "job-paths" };
  for (const each of facts) {
    const own = needs.filter(({ container }) => container === each.name);
    const uid = each.fixedUser ?? each.users[0]?.uid ?? 0;
    const isReadOnly = profile === "hardened" && !own.some(({ field }) => field === "profile");
    const isWritable = (path: string): boolean => own.some((need) => isPath(need) && isInside(path, need.value));
    const paths = isReadOnly ? ownedBy(uid, each).filter((path) => !isWritable(path)) : [];
    if (paths.length > 0) yield { type: "read-only-directories", container: each.name, uid, paths };
    const volumes = each.data.filter(({ owners }) => owners === "unknown").map(({ volume }) => volume);
    if (volumes.length > 0) yield { type: "owners-unknown", container: each.name, volumes: [...new Set(volumes)] };
  }
  if (controlRefusal) yield { type: "no-control", refusal: controlRefusal.output };
  for (const { container, line } of tolerated) yield { type: "tolerated-denial", container, line };
  if (scratch.length > 0) yield { type: "real-volumes", volumes: scratch };
  if (labels.policiesLeft.length > 0) yield { type: "network-policies", policies: labels.policiesLeft };
}

/** One for the plan's workload, and one for each that is like it. */
export function resultsOf(plan: Plan, ending: Ending, profile: Profile): Result[] {
  return [plan.subject, ...plan.alike].map((subject) => {
    // Alike workloads have the same containers in the same order, perhaps under other names.
    function renamed<Item extends Pick<Need, "container">>(item: Item): Item {
      const index = containerNames(plan.subject).indexOf(item.container);
      return { ...item, container: containerNames(subject)[index] ?? item.container };
    }
    const sameAs = subject === plan.subject ? undefined : refOf(plan.subject.object);
    const names = { subject, workload: refOf(subject.object), sameAs };
    if (ending.type !== "found") return { ...names, passes: false, problem: ending, containers: [], untested: [] };
    const containers = containerResults(subject, ending.needs.map(renamed), profile);
    const untested = [...untestedIn(plan, ending, profile)].map((it) => ("container" in it ? renamed(it) : it));
    const passes = containers.every(({ level, needs }) => level === "restricted" && needs.profile === profile);
    return { ...names, passes, containers, untested };
  });
}
