import type { NeedReason } from "../harden/search/conclusion.ts";
import type { Grant } from "../harden/search/need.ts";
import type { TrialFailure } from "../harden/search/trial.ts";
import { excerptOf } from "../health/log-excerpt.ts";

// The words for a need, for a failure and for a piece of evidence.

export function grantText(grant: Grant): string {
  if (grant.field === "env") return `env ${grant.name}=${grant.value}`;
  if (grant.field === "token") return "its API token";
  return grant.value === true ? grant.field : `${grant.field} ${grant.value}`;
}

function whatFailed(failure: TrialFailure): string {
  switch (failure.type) {
    case "exited":
      return `exits with code ${failure.exitCode}`;
    case "not-started":
      return "cannot be started";
    case "not-ready":
      return "does not become ready";
    case "not-listening":
      return failure.protocol === "RAW"
        ? "has no raw socket"
        : `does not listen on ${failure.protocol === "UDP" ? "UDP " : ""}port ${failure.port}`;
    case "lost-process":
      return `no longer runs ${failure.program}`;
    case "lost-volume":
      return `no longer keeps anything in ${failure.path}`;
    case "lost-log":
      return "no longer logs anything";
    case "closed-volume":
      return `cannot write to ${failure.path}`;
    case "check":
      return "fails the check";
    case "stop-hook":
      return "fails its stop hook";
    case "denial":
      return "is denied";
    case "refused":
      return "is refused";
    case "copy-killed":
      return "never starts, as our copy of its directories is killed, most likely at its memory limit";
    case "copy-failed":
      return "never starts, as our copy of its directories fails";
    case "skipped":
      return "cannot be tried, as our defaults would not give it";
  }
}

/** A phrase that follows "it", such as "fails". */
export function failureText(failure: TrialFailure | undefined): string {
  return failure ? `${whatFailed(failure)}${failure.afterRestart ? " after a restart" : ""}` : "fails";
}

const LONGEST_QUOTE = 140;

/** The line that matters. Its end says what went wrong; its start is mostly a time and a level. */
export function tellingLine(output = ""): string {
  const [line = ""] = excerptOf(output.trim().split("\n"), { lines: 1, bytes: 4000 }).map((each) => each.trim());
  return line.length > LONGEST_QUOTE ? `…${line.slice(-LONGEST_QUOTE)}` : line;
}

export function failureWithLine(failure: TrialFailure | undefined): string {
  const isTold = failure && !/^(lost-|closed-)/.test(failure.type);
  return [failureText(failure), isTold && tellingLine(failure.output)].filter(Boolean).join(": ");
}

function dataText({ volume, owners }: Extract<NeedReason, { type: "data" }>, isInTheWay: boolean): string {
  if (owners === "unknown") return `the owners in volume ${volume} could not all be read, so it keeps its user`;
  if (owners === "none")
    return `a new volume ${volume} is root's${isInTheWay ? ", and fsGroup would reach another workload's claim" : ""}`;
  if (!isInTheWay) return `with it, it can use the data in volume ${volume}`;
  const uids = [...new Set([owners.top, ...owners.files].map(({ uid }) => uid))].sort((a, b) => a - b);
  return `no other user can use all the data in volume ${volume}, which belongs to user ${uids.join(", ")}`;
}

/** Set `isInTheWay` for evidence that rules out a tighter result, as opposed to evidence that a need covers. */
export function reasonText(reason: NeedReason, isInTheWay = false): string {
  switch (reason.type) {
    case "written":
      return `it wrote ${reason.example}${isInTheWay ? `, and no scratch can stand in for ${reason.path}` : ""}`;
    case "may-write":
      return isInTheWay ? `no scratch can stand in for ${reason.path}, and ${reason.why}` : reason.why;
    case "listens":
      return `it listens on port ${reason.ports.join(", ")}`;
    case "may-listen":
      return `it declares port ${reason.ports.join(", ")}`;
    case "raw-socket":
      return "it has a raw socket";
    case "home":
      return `its home is ${reason.path} today`;
    case "mount":
      return `it has to reach its volume at ${reason.path}`;
    case "reads":
      return `it ${reason.isHint ? "may read" : "reads"} ${reason.path}, which only user ${reason.file.uid} may`;
    case "data":
      return dataText(reason, isInTheWay);
    case "supervises":
      return `${reason.program} runs processes as another user`;
    case "will-switch":
      return `${reason.program} ${reason.isScheduled ? "runs jobs as" : "may later become"} user ${reason.user}, says ${reason.file}`;
    case "may-use-root":
      return "it runs as root, and nothing has shown that it can do without";
    case "may-use-sudo":
      return "its user may run sudo";
    case "may-use-token":
      return "it names the token's path, and our defaults would withhold the token";
    case "authored-capability":
      return `its author adds ${reason.name}`;
    case "authored-escalation":
      return "its author allows privilege escalation";
    case "denied":
      return `a live pod was denied: ${tellingLine(reason.denial.line)}`;
    case "unread":
      return `could not read ${reason.what}`;
    case "fails-without":
      return `without it, it ${failureWithLine(reason.failure)}`;
    case "starts-as":
      return "its image starts as this user";
    case "runs-as":
      return "its processes run as this user";
    case "tried-user":
      return "the first user that it works as";
    case "image-content":
      return "the image has files there";
    case "own-directory":
      return "the directory stays its user's own";
    case "in-force":
      return "as before";
    case "new-volume":
      return "with it, it can write to a new volume too";
    case "authored-looser":
      return "its author's security context is looser than it needs";
    case "not-tighter":
      return "see below";
    case "not-tried":
      return "it was not tried without";
  }
}
