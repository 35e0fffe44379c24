import { BASELINE_CAPABILITIES } from "../../../shared/policy/needs.ts";
import type { Profile } from "../../../shared/policy/policy.ts";
import type { ContainerFacts, Seen } from "./container.ts";
import { cover, type Level, TO_SUPERVISE, TO_SWITCH_USER } from "./cover.ts";
import type { Evidence } from "./evidence.ts";
import {
  BIND,
  capabilityGrants,
  ESCALATION,
  type Grant,
  grantsOf,
  isPath,
  LOW_PORTS,
  normalized,
  TOKEN,
} from "./need.ts";
import { withFewerPaths } from "./scratch.ts";
import { ROOT, userInForce, usersFor } from "./users.ts";

/** The needs that one container may be tried with. */
export interface Proposal {
  level: Level;
  /** The needs that set the level's user and profile. The search never removes these. */
  base: Grant[];
  /**
   * `base`, the needs that evidence calls for, and guesses. A guess is removed later unless the pod fails without it.
   */
  grants: Grant[];
  /** Whether these are the needs that the container has today. They are tried first, and none of them is removed. */
  isInForce?: boolean;
}

/** A container with its evidence, and the proposals to try for it, the tightest first. */
export interface Case {
  seen: Seen;
  evidence: Evidence[];
  /**
   * The evidence that every proposal must cover: the facts, and the hints too unless a check or a completed run can
   * test them.
   */
  binding: Evidence[];
  proposals: Proposal[];
  /** The levels that some evidence rules out, the tightest first. */
  ruledOut: { level: Level; by: Evidence }[];
}

export interface Goal {
  profile: Profile;
  /** Whether the namespace admits only what passes Pod Security `restricted`. */
  isEnforced: boolean;
}

interface Step {
  level: Level;
  /** For a program that fails without saying why: all that might help at this level. */
  guesses: Grant[];
  profile?: Profile;
  takesHints?: boolean;
}

function identity({ user, isRestricted }: Level, { authored, defaultUid, assigned, startsAs }: Seen): Grant[] {
  const { uid, gid } = user;
  const isAssigned = assigned && uid >= assigned.first && uid <= assigned.last && startsAs?.uid === uid;
  if (isAssigned || (uid !== 0 && (authored.uid === uid || (authored.isNonRoot && startsAs?.uid === uid)))) return [];
  // The defaults choose no user for a container that keeps a capability, so outside `restricted` it is always stated.
  const grants: Grant[] = isRestricted && uid === defaultUid ? [] : [{ field: "runAsUser", value: uid }];
  return gid === uid || authored.gid !== undefined ? grants : [...grants, { field: "runAsGroup", value: gid }];
}

/** In the order of preference: what passes `restricted`, then a read-only root, then the fewest capabilities. */
function stepsFor(seen: Seen, { profile }: Goal): Step[] {
  const own = seen.startsAs ?? ROOT;
  const rawSockets = capabilityGrants("NET_RAW");
  const asWritten = { user: own, isRootWritable: true, isRestricted: false };
  const token = seen.losesToken ? [TOKEN] : [];
  if (profile === "none") return [{ level: asWritten, guesses: token }];
  if (profile === "baseline")
    return [[], [ESCALATION, ...rawSockets, ...token]].map((guesses) => ({ level: asWritten, guesses }));

  const canLock = profile === "hardened" && !seen.unavailable.includes("writable");
  const roots = [...(canLock ? [false] : []), ...(canLock && seen.authored.isReadOnly ? [] : [true])];
  const step = (level: Level, guesses: Grant[], takesHints = true): Step => ({
    level,
    guesses,
    takesHints,
    profile: level.isRootWritable && profile === "hardened" ? "restricted" : undefined,
  });
  const restricted = roots.flatMap((isRootWritable) =>
    usersFor(seen).flatMap((user) => {
      const name = seen.survey.accounts.find(({ uid }) => uid === user.uid)?.name ?? "nonroot";
      const level = { user, isRootWritable, isRestricted: true };
      const guesses: Grant[] = [BIND, LOW_PORTS, ...token, { field: "env", name: "USER", value: name }];
      return [step(level, [], false), step(level, guesses)];
    }),
  );
  const few = [...TO_SWITCH_USER, ...(own.uid === 0 ? TO_SUPERVISE : [ESCALATION])];
  const all = [...capabilityGrants(...BASELINE_CAPABILITIES, ...seen.authored.capabilities), ...rawSockets, ESCALATION];
  const privileged = roots.flatMap((isRootWritable) => {
    const level = { user: own, isRootWritable, isRestricted: false };
    return [step(level, few, false), step(level, [...all, LOW_PORTS, ...token])];
  });
  return [...restricted, ...privileged, { level: asWritten, guesses: token, profile: "none" }];
}

/** The needs that cover all the evidence, or the first piece that nothing covers. */
function coverAll(binding: readonly Evidence[], level: Level, seen: Seen): Grant[] | Evidence {
  const covers = binding.map((evidence) => ({ evidence, grants: cover(evidence, level, seen) }));
  const isOut = ({ field }: Grant): boolean => seen.unavailable.includes(field);
  const uncovered = covers.find(({ grants }) => !grants || grants.some(isOut));
  if (uncovered) return uncovered.evidence;
  const grants = covers.flatMap((each) => each.grants ?? []);
  const tooMany = covers.findLast((each) => each.grants?.some(isPath))?.evidence;
  return withFewerPaths(grants, level.user, seen) ?? tooMany ?? [];
}

function proposalFor(step: Step, { seen, evidence, binding }: Case, goal: Goal): Proposal | Evidence {
  const { level, guesses, profile, takesHints } = step;
  const isAvailable = ({ field }: Grant): boolean => !seen.unavailable.includes(field);
  if ((profile ?? goal.profile) === "none") {
    const base: Grant[] = profile ? [{ field: "profile", value: profile }] : [];
    return { level, base, grants: [...base, ...guesses] };
  }
  const covering = coverAll(binding, level, seen);
  if (!Array.isArray(covering)) return covering;
  // `baseline` leaves the user and the file system alone, so only escalation, NET_RAW and the token can be needed.
  if (goal.profile === "baseline") {
    const kept = covering.filter(
      ({ field, value }) => field === "escalation" || field === "token" || value === "NET_RAW",
    );
    return { level, base: [], grants: normalized([...kept, ...guesses], []) };
  }
  const base: Grant[] = [
    ...(profile ? [{ field: "profile", value: profile } as const] : []),
    ...(seen.authored.isLoose ? [{ field: "tighten", value: true } as const] : []),
    ...identity(level, seen),
  ];
  const hinted = evidence.flatMap((each) => (takesHints && each.isHint && cover(each, level, seen)) || []);
  const sure = [...base, ...covering, ...guesses.filter(isAvailable)];
  const grants =
    withFewerPaths([...sure, ...hinted.filter(isAvailable)], level.user, seen) ?? normalized(sure, seen.survey.volumes);
  return { level, base, grants };
}

/**
 * Whether to try today's needs first. Not if this run has a check that their proof lacked: it may show that less will
 * do.
 */
export function startsFromInForce({ inForce, test, unavailable }: ContainerFacts): boolean {
  // A read-only root takes a volume too.
  const used = [
    ...grantsOf(inForce ?? {}, "hardened").map(({ field }) => field),
    ...(inForce?.profile === "hardened" ? ["writable"] : []),
  ];
  const canBeStated = !unavailable.some((field) => used.includes(field));
  return inForce !== undefined && !(test && inForce.proof && inForce.proof.by !== test) && canBeStated;
}

/** Proposals that keep today's needs and add what new evidence calls for. None if the evidence rules them out. */
function proposalsInForce({ seen, binding, evidence }: Case, { profile }: Goal): Proposal[] {
  const { inForce, defaultUid, startsAs } = seen;
  if (!inForce || !startsFromInForce(seen)) return [];
  const base = grantsOf(inForce, profile);
  const isNoProfile = inForce.profile === "none" || inForce.profile === "baseline";
  const usual = !isNoProfile && defaultUid ? { uid: defaultUid, gid: inForce.runAsGroup ?? defaultUid } : startsAs;
  const user = userInForce(seen) ?? usual ?? ROOT;
  const hasPrivilege = inForce.escalation || inForce.capabilities?.some((name) => name !== BIND.value);
  const isRootWritable = (inForce.profile ?? profile) !== "hardened";
  const level = { user, isRootWritable, isRestricted: user.uid !== 0 && !hasPrivilege && !isNoProfile };
  const covering = isNoProfile ? [] : coverAll(binding, level, seen);
  if (!Array.isArray(covering)) return [];
  // If a proved result lists a path as `writable`, a trial has shown that it needs no copy, so none is added.
  const isSettled = (grant: Grant): boolean => isPath(grant) && (inForce.writable ?? []).includes(grant.value);
  const added = covering.filter((grant) => !(inForce.proof && isSettled(grant)));
  const grants = normalized([...base, ...added], seen.survey.volumes);
  const hinted = evidence.flatMap((each) => (each.type === "may-write" && cover(each, level, seen)) || []);
  const withHints = withFewerPaths([...grants, ...hinted], user, seen) ?? grants;
  return [grants, withHints].map((each) => ({ level, base, grants: each, isInForce: true }));
}

export function caseOf(seen: Seen, evidence: Evidence[], goal: Goal): Case {
  // A check tests only what it exercises, so hints stay binding if the container could not be observed in full.
  const isTested = seen.test !== undefined && !evidence.some(({ type }) => type === "unread");
  const binding = evidence.filter(({ isHint }) => !(isHint && isTested));
  const found: Case = { seen, evidence, binding, proposals: [], ruledOut: [] };
  const fresh: Proposal[] = [];
  for (const step of stepsFor(seen, goal)) {
    const proposal = proposalFor(step, found, goal);
    if ("type" in proposal) {
      found.ruledOut.push({ level: step.level, by: proposal });
      continue;
    }
    const { user, isRestricted, isRootWritable } = step.level;
    // To save trials, only the first level is tried without guesses too, and only the likeliest user on both roots.
    const first = fresh[0]?.level;
    const isOtherUser = isRestricted && first && (first.user.uid !== user.uid || first.user.gid !== user.gid);
    if (isRestricted && first && !step.takesHints) continue;
    if (isOtherUser && isRootWritable !== first.isRootWritable) continue;
    fresh.push(proposal);
  }
  const all = [...proposalsInForce(found, goal), ...fresh];
  return { ...found, proposals: all.filter(({ level }) => level.isRestricted || !goal.isEnforced) };
}
