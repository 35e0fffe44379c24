import type { Proof } from "../../../shared/policy/needs.ts";
import { answersTo, cover, type Level } from "./cover.ts";
import { type Denial, denialsIn } from "./denials.ts";
import type { Evidence } from "./evidence.ts";
import type { Attempt } from "./loosen.ts";
import type { Minimised } from "./minimise.ts";
import { type Grant, includes, isPath, keyOfGrant, type Need } from "./need.ts";
import type { Proposal } from "./proposals.ts";
import { isSpareCopy } from "./scratch.ts";
import type { Trial, TrialFailure } from "./trial.ts";
import { unprivilegedUser } from "./users.ts";
import type { Verdicts } from "./verdicts.ts";

/** Why a need is kept. */
export type NeedReason =
  | Evidence
  | { type: "fails-without"; failure?: TrialFailure }
  | { type: "starts-as" | "runs-as" | "tried-user" | "image-content" | "own-directory" | "in-force" | "new-volume" }
  | { type: "authored-looser" | "not-tighter" | "not-tried" };

/** How the result deals with one piece of evidence. A hint is `disproved` only by a check or a completed run. */
interface EvidenceOutcome {
  evidence: Evidence;
  outcome: "covered" | "looser" | "disproved" | "unknown";
}

/** Why a container does not reach `restricted`, or a read-only root. */
export interface Hindrance {
  goal: "restricted" | "read-only root";
  cause: Evidence | { type: "failed"; uid: number; failure?: TrialFailure };
}

/** The search's result for one container. */
export interface Conclusion {
  name: string;
  needs: (Grant & { evidence: NeedReason })[];
  by: Proof["by"];
  evidence: EvidenceOutcome[];
  hindrances: Hindrance[];
  /** The denials that it logs under the result, but not in the control. It works in spite of them. */
  complaints: Denial[];
}

function proposalOf({ proposals }: Attempt): Proposal {
  return proposals[0] as Proposal;
}

/** The first evidence that calls for this need, among that which the result must cover. Facts come before hints. */
function evidenceFor(need: Grant, attempt: Attempt): Evidence | undefined {
  const { level } = proposalOf(attempt);
  const takes = (evidence: Evidence): boolean =>
    (cover(evidence, level, attempt.seen) ?? []).some((grant) => includes(need, grant, attempt.seen.survey.volumes));
  return attempt.binding.find((each) => !each.isHint && takes(each)) ?? attempt.binding.find(takes);
}

/**
 * Whether the search may try to remove this need. Never one that evidence calls for. One that was added to fix a denial
 * may go only if a check or a completed run can show that it is unnecessary.
 */
export function isInDoubt(need: Grant, attempt: Attempt): boolean {
  const { seen, learned, binding, evidence } = attempt;
  const isAmong = (grants: readonly Grant[]): boolean => grants.some((grant) => keyOfGrant(grant) === keyOfGrant(need));
  if (isAmong(proposalOf(attempt).base)) return false;
  const isTested = seen.test !== undefined && binding.length === evidence.filter(({ isHint }) => !isHint).length;
  // A copy is kept if it holds the image's files, even where the directory was only a guess.
  if (need.field === "writableCopy") return isTested && isSpareCopy(need, seen);
  if (evidenceFor(need, attempt)) return false;
  return isTested || !isAmong(learned.map(({ grant }) => grant));
}

/** How the trial without this need failed. It quotes only the denials that this need would have prevented. */
function failureWithout(
  need: Grant,
  lacking: readonly Need[],
  attempt: Attempt,
  verdicts: Verdicts,
): TrialFailure | undefined {
  const { failure, denials } = verdicts.on(verdicts.candidateOf(lacking));
  if (!failure) return undefined;
  const { level } = proposalOf(attempt);
  const isAnswered = (denial: Denial): boolean => {
    if (need.field === "escalation") return denial.type === "escalation" || denial.type === "operation";
    if (need.field === "capabilities") return denial.type !== "read-only" && denial.type !== "escalation";
    return answersTo(denial, lacking, level, attempt.seen).some((grant) =>
      includes(need, grant, attempt.seen.survey.volumes),
    );
  };
  const answered =
    denials.findLast((denial) => isAnswered(denial) && !verdicts.isTolerated(denial)) ?? denials.findLast(isAnswered);
  if (answered) return { ...failure, type: "denial", output: answered.line };
  const lines = (failure.output ?? "").split("\n").filter((line) => denialsIn("", line).every(isAnswered));
  return { ...failure, output: lines.join("\n") };
}

function reasonFor(need: Need, attempt: Attempt, { missed }: Minimised, verdicts: Verdicts): NeedReason {
  const { seen, learned } = attempt;
  const { level, base, isInForce } = proposalOf(attempt);
  const lacking = missed.get(need);
  if (lacking) return { type: "fails-without", failure: failureWithout(need, lacking, attempt, verdicts) };
  const isBase = base.some((grant) => keyOfGrant(grant) === keyOfGrant(need));
  if (isBase && isInForce) return (need.field !== "writableCopy" && evidenceFor(need, attempt)) || { type: "in-force" };
  if (need.field === "writableCopy") return { type: isSpareCopy(need, seen) ? "own-directory" : "image-content" };
  if (need.field === "tighten") return { type: "authored-looser" };
  if (need.field === "profile") return { type: "not-tighter" };
  if (need.field === "runAsUser" || need.field === "runAsGroup") {
    if (level.user.uid === seen.startsAs?.uid) return { type: "starts-as" };
    const data = attempt.binding.find(({ type }) => type === "data");
    const isRunning = seen.current.some(({ processes }) => processes.some(({ uid }) => uid === level.user.uid));
    return data ?? { type: isRunning ? "runs-as" : "tried-user" };
  }
  const answer = learned.find(({ grant }) => includes(need, grant, seen.survey.volumes));
  const evidence = evidenceFor(need, attempt);
  if (evidence && !(evidence.isHint && answer)) return evidence;
  if (answer) return { type: "fails-without", failure: answer.failure };
  return { type: need.field === "fsGroup" ? "new-volume" : "not-tried" };
}

function hindrancesOf(attempt: Attempt, asked: Level | undefined): Hindrance[] {
  const { level } = proposalOf(attempt);
  function hindrance(goal: Hindrance["goal"], reaches: (other: Level) => boolean): Hindrance[] {
    // Report the last failure as the likeliest user, since that trial was the most permissive.
    const tries = attempt.failed.filter(({ proposal }) => reaches(proposal.level));
    const tried = tries.findLast(({ proposal }) => proposal.level.user.uid === tries[0]?.proposal.level.user.uid);
    if (tried) return [{ goal, cause: { type: "failed", uid: tried.proposal.level.user.uid, failure: tried.failure } }];
    const cause = attempt.ruledOut.findLast((each) => reaches(each.level))?.by;
    return cause ? [{ goal, cause }] : [];
  }
  const isLocked = (other: Level): boolean => !other.isRootWritable && other.isRestricted === level.isRestricted;
  return [
    ...(level.isRestricted ? [] : hindrance("restricted", (other) => other.isRestricted)),
    ...(level.isRootWritable && !asked?.isRootWritable ? hindrance("read-only root", isLocked) : []),
  ];
}

function proofOf({ seen, evidence }: Attempt, level: Level, trial: Trial, complaints: Denial[]): Proof["by"] {
  const unread = [...evidence.flatMap((each) => (each.type === "unread" ? each : [])), ...trial.unread];
  if (unread.some(({ container, isPartial }) => container === seen.name && isPartial)) return "none";
  if (seen.test) return seen.test;
  const user = unprivilegedUser(seen);
  const isSame = user?.uid === level.user.uid && user.gid === level.user.gid;
  const mayRise = evidence.some(({ type }) => type === "may-use-sudo");
  return isSame && !mayRise && complaints.length === 0 ? "permissions" : "none";
}

/** `trial` is the one that passed with these needs. */
export function conclude(attempt: Attempt, least: Minimised, trial: Trial, verdicts: Verdicts): Conclusion {
  const { seen, evidence, binding, ruledOut, failed } = attempt;
  const { level } = proposalOf(attempt);
  const own = least.needs.filter(({ container }) => container === seen.name);
  const complaints = verdicts.on(trial.candidate).denials.filter(({ container }) => container === seen.name);
  const hindrances = hindrancesOf(attempt, ruledOut[0]?.level ?? failed[0]?.proposal.level);

  function outcomeOf(each: Evidence): EvidenceOutcome["outcome"] {
    if (each.type === "unread" || (each.type === "data" && each.owners === "unknown")) return "unknown";
    const isGiven = (grant: Grant): boolean => own.some((need) => includes(need, grant, seen.survey.volumes));
    const grants = cover(each, level, seen)?.filter((grant) => !isPath(grant) || !isSpareCopy(grant, seen));
    if (!binding.includes(each) && !grants?.every(isGiven)) return "disproved";
    const isAhead = (other: Level): boolean =>
      (other.isRestricted && !level.isRestricted) || (!other.isRootWritable && level.isRootWritable);
    return ruledOut.some(({ by, level: other }) => by === each && isAhead(other)) ? "looser" : "covered";
  }

  return {
    name: seen.name,
    needs: own.map((need) => {
      const { container: _, ...grant } = need;
      return { ...grant, evidence: reasonFor(need, attempt, least, verdicts) };
    }),
    by: proofOf(attempt, level, trial, complaints),
    evidence: [
      ...evidence.map((each) => ({ evidence: each, outcome: outcomeOf(each) })),
      ...trial.unread
        .filter(({ container }) => container === seen.name)
        .map((each): EvidenceOutcome => ({ evidence: { type: "unread", ...each }, outcome: "unknown" })),
    ],
    hindrances,
    complaints,
  };
}
