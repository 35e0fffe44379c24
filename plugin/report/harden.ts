import { labelOf } from "../../shared/kube/objects.ts";
import type { Search } from "../harden/harden.ts";
import type { Plan } from "../harden/plan.ts";
import type { ContainerResult, Result, Untested } from "../harden/result.ts";
import { type Grant, needsOf, withoutCopiedPaths } from "../harden/search/need.ts";
import type { Evidence } from "../harden/search/search.ts";
import type { Trial, TrialFailure } from "../harden/search/trial.ts";
import { nameOf } from "../harden/subject.ts";
import { table } from "./table.ts";

/** Joins the parts that are there. */
function joined(parts: (string | false | undefined)[], separator = "\n"): string {
  return parts.filter(Boolean).join(separator);
}

function indented(text: string, prefix = "  "): string {
  return text.replace(/^/gm, prefix);
}

/** What the trials will do, for the user to agree to. */
export function trialNotice(plans: readonly Plan[], namespace: string): string {
  const rows = plans.map(({ subject, alike, labels, secrets, account, scratch, isSerial }) => {
    const notes = [
      alike.length > 0 && `also stands for ${alike.map(nameOf).join(", ")}`,
      account && `account ${account}`,
      secrets.length > 0 && `Secret ${secrets.join(", ")}`,
      isSerial && "one trial at a time, unless --parallel",
      scratch.length > 0 && `scratch in place of volume ${scratch.join(", ")}`,
      labels.dropped.length > 0 && `without label ${labels.dropped.join(", ")}`,
      labels.policiesLeft.length > 0 && `and so outside NetworkPolicy ${labels.policiesLeft.join(", ")}`,
    ];
    return [nameOf(subject), joined(notes, "; ")];
  });
  return `Trial pods will run the real programs, with their real credentials, in namespace ${namespace}:\n${indented(table(rows))}`;
}

export function grantText(grant: Grant): string {
  if (grant.field === "env") return `env ${grant.name}=${grant.value}`;
  return grant.value === true ? grant.field : `${grant.field} ${grant.value}`;
}

/** With "it" for its subject. */
export function failureText(failure: TrialFailure | undefined): string {
  if (!failure) return "fails";
  const { type, exitCode, port, afterRestart } = failure;
  const texts: Record<TrialFailure["type"], string> = {
    exited: `exits with code ${exitCode}`,
    "not-started": "cannot be started",
    "not-ready": "does not become ready",
    "not-listening": `does not listen on port ${port}`,
    check: "fails the check",
    denial: "is denied",
    refused: "is refused",
  };
  return `${texts[type]}${afterRestart ? " after a restart" : ""}`;
}

const LONGEST_QUOTE = 110;

/** The end of a line says what went wrong; its start is mostly a time and a level. */
function lastWords(output = ""): string {
  const line = output.trim().split("\n").at(-1) ?? "";
  return line.length > LONGEST_QUOTE ? `…${line.slice(-LONGEST_QUOTE)}` : line;
}

function evidenceText(evidence: Evidence): string {
  switch (evidence.type) {
    case "written":
      return `it wrote ${evidence.example}`;
    case "works-in":
      return `user ${evidence.uid} owns this empty directory and works in it`;
    case "listens":
      return `it listens on port ${evidence.ports.join(", ")}`;
    case "starts-as":
      return "its image starts as this user";
    case "image-content":
      return "the image has files there";
    case "can-use-data":
      return `this user can use the data in volume ${evidence.volumes.join(", ")}`;
    case "owners-unknown":
      return `it keeps its user, as no live pod shows who owns volume ${evidence.volumes.join(", ")}`;
    case "fails-without":
      return joined([`without it, it ${failureText(evidence.failure)}`, lastWords(evidence.failure?.output)], ": ");
  }
}

/** A copy is shown in the place of its path, with the reasons for both. */
function reasonRows({ reasons }: ContainerResult): string[][] {
  return withoutCopiedPaths(reasons).flatMap((reason) => {
    const [grant, why] = [grantText(reason), evidenceText(reason.evidence)];
    const path = reasons.find(({ field, value }) => field === "writable" && value === reason.value);
    if (reason.field !== "writableCopy" || !path) return [[grant, why]];
    return [
      [grant, evidenceText(path.evidence)],
      ["", why.replace(/^without it/, "in an empty directory of root's")],
    ];
  });
}

function containerText(container: ContainerResult): string {
  const { name, image, level, readOnlyRoot, obstacles } = container;
  const heading = `container ${name} (${image}) passes Pod Security ${level}, on a ${readOnlyRoot ? "read-only" : "writable"} root`;
  const inTheWay = obstacles.map(({ field, problem }) => `${field.replace(/^securityContext\./, "")} ${problem}`);
  const next = level === "baseline" ? "restricted" : "baseline";
  const lines = [
    table(reasonRows(container)) || "it needs nothing",
    inTheWay.length > 0 && `in the way of ${next}: ${inTheWay.join("; ")}`,
  ];
  return `${heading}\n${indented(joined(lines))}`;
}

function untestedText(untested: Untested): string {
  switch (untested.type) {
    case "no-check":
      return `the real job of ${untested.container}, which was only started: pass --check '${untested.container}=COMMAND'`;
    case "job-paths":
      return "what the job does on other input, or when it is run again";
    case "read-only-directories":
      return `writes by ${untested.container} to the rest of ${untested.paths.join(", ")}, which user ${untested.uid} owns`;
    case "no-control":
      return `how it behaves as written, since such a pod is refused: ${untested.refusal?.replace(/: .*/s, "")}`;
    case "tolerated-denial":
      return `whether this matters, which ${untested.container} logs though it works: ${lastWords(untested.line)}`;
    case "real-volumes":
      return `the real volume ${untested.volumes.join(", ")}, or a new one: trials had scratch in its place`;
    case "owners-unknown":
      return `other users for ${untested.container}: the owners in volume ${untested.volumes.join(", ")} could not be read, so it keeps its user`;
    case "network-policies":
      return `its traffic under NetworkPolicy ${untested.policies.join(", ")}`;
  }
}

function quoted(failure: TrialFailure | undefined): string {
  const who = failure?.container ? `container ${failure.container}` : "its pod";
  const output = failure?.output?.trim();
  return `${who} ${failureText(failure)}${output ? `\n${indented(output, "  | ")}` : ""}`;
}

function problemText(problem: NonNullable<Result["problem"]>): string {
  switch (problem.type) {
    case "error":
      return problem.message;
    case "cannot-try":
      return `it cannot be tried: ${quoted(problem.failure)}`;
    case "control-failed":
      return `it does not work as its author wrote it: ${quoted(problem.failure)}`;
    case "none-works": {
      const tried = problem.failure && `nothing that was tried works; locked down, ${quoted(problem.failure)}`;
      const how = tried ? "with more privilege" : "locked down";
      return joined([tried, problem.refusal && `${how}, ${quoted(problem.refusal)}`]);
    }
  }
}

export function resultText({ workload, sameAs, problem, containers, untested }: Result): string {
  const parts = [
    problem && problemText(problem),
    ...containers.map(containerText),
    untested.length > 0 && `not tested:\n${indented(untested.map(untestedText).join("\n"))}`,
  ];
  return `${labelOf(workload)}${sameAs ? `, by the trials of ${labelOf(sameAs)}` : ""}\n${indented(joined(parts))}`;
}

function trialJson({ candidate, state, failure, denials, observations }: Trial): object {
  const needs = candidate.type === "needs" ? candidate.needs : undefined;
  return {
    type: candidate.type,
    needs: needs && Object.fromEntries(needs.map(({ container }) => [container, needsOf(container, needs)])),
    outcome: { started: "stopped", working: "worked-until-stopped", passed: "passed", failed: "failed" }[state],
    failure,
    denials: denials.map(({ container, type, line }) => ({ container, type, line })),
    observations: observations && Object.fromEntries(observations),
  };
}

export function searchJson({ plan, trials, results = [] }: Search): object[] {
  return results.map(({ subject, ...result }) => ({
    ...result,
    trials: subject === plan.subject ? [...trials.values()].map(trialJson) : [],
  }));
}
