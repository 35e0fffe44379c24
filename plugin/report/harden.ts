import { labelOf } from "../../shared/kube/objects.ts";
import type { Search } from "../harden/harden.ts";
import type { ContainerResult, Result, Untested } from "../harden/result.ts";
import type { Hindrance } from "../harden/search/conclusion.ts";
import { needsOf, withoutCopiedPaths } from "../harden/search/need.ts";
import type { Observation } from "../harden/search/observation.ts";
import type { Trial, TrialFailure } from "../harden/search/trial.ts";
import { shellWord } from "../health/likely-default.ts";
import { failureText, failureWithLine, grantText, reasonText, tellingLine } from "./harden-reasons.ts";
import { table } from "./table.ts";

/** Joins the parts that are there. */
export function joined(parts: (string | false | undefined)[], separator = "\n"): string {
  return parts.filter(Boolean).join(separator);
}

export function indented(text: string, prefix = "  "): string {
  return text.replace(/^/gm, prefix);
}

/**
 * A row for each need. A `writableCopy` shows why its path has to be writable and, if a trial showed it, why as a copy.
 */
function reasonRows({ reasons }: ContainerResult): string[][] {
  return withoutCopiedPaths(reasons).flatMap((reason) => {
    const [grant, why] = [grantText(reason), reasonText(reason.evidence)];
    if (reason.field === "token") return [[grant, `our defaults withhold it; ${why}`]];
    const path = reasons.find(({ field, value }) => field === "writable" && value === reason.value);
    if (reason.field !== "writableCopy" || !path) return [[grant, why]];
    const forCopy =
      reason.evidence.type === "fails-without"
        ? [["", why.replace(/^without it/, "in an empty directory of root's")]]
        : [];
    return [[grant, reasonText(path.evidence)], ...forCopy];
  });
}

function hindranceText({ goal, cause }: Hindrance): string {
  const why =
    cause.type === "failed" ? `as user ${cause.uid}, it ${failureWithLine(cause.failure)}` : reasonText(cause, true);
  return `${goal === "restricted" ? "not restricted" : "no read-only root"}: ${why}`;
}

export const PROOFS = {
  check: "proved by its check",
  completion: "proved by running to its end",
  permissions: "proved by permissions: its user can still write wherever it could",
  none: "not proved",
};

function changesText({ added, removed }: NonNullable<ContainerResult["changes"]>): string {
  const parts = [...added.map((grant) => `+ ${grantText(grant)}`), ...removed.map((grant) => `- ${grantText(grant)}`)];
  return parts.length > 0 ? `changed: ${parts.join(", ")}` : "its needs still hold";
}

function containerText(container: ContainerResult): string {
  const { name, image, level, readOnlyRoot, obstacles, hindrances, changes } = container;
  const by = container.needs.proof?.by ?? "none";
  const verb = by === "none" ? "starts under" : "passes";
  const heading = `container ${name} (${image}) ${verb} Pod Security ${level}, on a ${readOnlyRoot ? "read-only" : "writable"} root`;
  const inTheWay = obstacles.map(({ field, problem }) => `${field.replace(/^securityContext\./, "")} ${problem}`);
  const lines = [
    table(reasonRows(container)) || (by === "none" ? "nothing points to a need" : "it needs nothing"),
    changes && changesText(changes),
    ...hindrances.map(hindranceText),
    inTheWay.length > 0 && `in the way of ${level === "baseline" ? "restricted" : "baseline"}: ${inTheWay.join("; ")}`,
    PROOFS[by],
  ];
  return `${heading}\n${indented(joined(lines))}`;
}

function untestedText(untested: Untested): string {
  switch (untested.type) {
    case "no-check":
      return `the real job of ${untested.container}, which was only started: pass --check '${untested.container}=COMMAND' to prove it, and to drop what it does not need`;
    case "job-paths":
      return "what the job does on other input, or when it is run again";
    case "no-control":
      return `how it behaves as written, since such a pod is refused: ${untested.refusal?.replace(/: .*/s, "")}`;
    case "tolerated-denial":
      return `whether this matters, which ${untested.container} logs though it works: ${tellingLine(untested.line)}`;
    case "real-volumes":
      return `the data in volume ${untested.volumes.join(", ")}: trials had scratch in its place`;
    case "owners-unknown":
      return `other users for ${untested.container}: the owners in volume ${untested.volumes.join(", ")} could not be read, so it keeps its user`;
    case "unread":
      return `for ${untested.container}, it could not read ${untested.what}`;
    case "network-policies":
      return `its traffic under NetworkPolicy ${untested.policies.join(", ")}`;
  }
}

export function quoted(failure: TrialFailure | undefined): string {
  const who = failure?.container ? `container ${failure.container}` : "its pod";
  const output = failure?.output?.trim();
  return `${who} ${failureText(failure)}${output ? `\n${indented(output, "  | ")}` : ""}`;
}

export function problemText(problem: NonNullable<Result["problem"]>): string {
  switch (problem.type) {
    case "error":
      return problem.message;
    case "cannot-try":
      return `it cannot be tried: ${quoted(problem.failure)}`;
    case "control-failed":
      return `it does not work as its author wrote it: ${quoted(problem.failure)}`;
    case "none-works": {
      const { container, failure, refusal, evidence } = problem;
      return joined([
        failure && `nothing that was tried works; locked down, ${quoted(failure)}`,
        evidence && `container ${container} cannot be restricted: ${reasonText(evidence, true)}`,
        refusal && `${failure ? "with more privilege" : "locked down"}, ${quoted(refusal)}`,
        problem.isEnforced && "nothing looser was tried, since the namespace enforces Pod Security restricted",
      ]);
    }
  }
}

function newVolumeText({ failure, volumes }: NonNullable<Result["newVolume"]>): string {
  const how = failure ? `it ${failureWithLine(failure)}` : "it fails";
  const today = volumes.length > 0 ? `, as ${volumes.join(", ")} would be` : "";
  return `on a new volume${today}, ${how}\n  to serve one, give the pod an fsGroup and keep its data in a directory below the mount`;
}

export function resultText({
  workload,
  sameAs,
  isUnchanged,
  problem,
  containers,
  newVolume,
  untested,
}: Result): string {
  const parts = [
    problem && problemText(problem),
    ...containers.map(containerText),
    newVolume && newVolumeText(newVolume),
    untested.length > 0 && `not tested:\n${indented(untested.map(untestedText).join("\n"))}`,
  ];
  const source = sameAs
    ? `, by the trials of ${labelOf(sameAs)}`
    : isUnchanged
      ? ", unchanged since its last trials"
      : "";
  return `${labelOf(workload)}${source}\n${indented(joined(parts))}`;
}

/** `input` is the arguments with which `apply` reads the same Workloads. */
export function overlayAdvice(input: readonly string[]): string {
  return `save the overlay, and give it last: kubectl app apply ${input.map(shellWord).join(" ")} -f OVERLAY`;
}

/** Only these fields are printed. The others hold words from the container's configuration, which may be secret. */
function observationJson({ user, home, processes, ports, written }: Observation): object {
  return { user, home, processes, ports, written };
}

function trialJson({ candidate, state, failure, denials, observations }: Trial): object {
  const { needs, isOnNewVolume } =
    candidate.type === "needs" ? candidate : { needs: undefined, isOnNewVolume: undefined };
  const latest = [...(observations ?? [])].flatMap(([name, all]) =>
    all.slice(-1).map((it) => [name, observationJson(it)]),
  );
  return {
    type: candidate.type,
    needs: needs && Object.fromEntries(needs.map(({ container }) => [container, needsOf(container, needs)])),
    isOnNewVolume,
    outcome: { started: "stopped", working: "worked-until-stopped", passed: "passed", failed: "failed" }[state],
    failure,
    denials: denials.map(({ container, type, line }) => ({ container, type, line })),
    observations: observations && Object.fromEntries(latest),
  };
}

export function resultJson({ subject, containers, ...result }: Result, searches: readonly Search[]): object {
  const trials = searches.find(({ plan }) => plan.subject === subject)?.trials.values() ?? [];
  return {
    ...result,
    containers: containers.map((container) => ({ ...container, proof: container.needs.proof })),
    trials: [...trials].map(trialJson),
  };
}
