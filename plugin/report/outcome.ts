import { keyOf, labelOf } from "../../shared/kube/objects.ts";
import { INTERRUPTED } from "../app/errors.ts";
import { withoutFullLog } from "../health/diagnosis.ts";
import type { DeleteOutcome } from "../release/delete.ts";
import type { Outcome, Rollback, Unrecorded } from "../release/outcome.ts";
import { changesJson, diagnosisLines, noteText, tally } from "./changes.ts";
import type { Terminal } from "./output.ts";
import { table } from "./table.ts";

function exitCodeOf({ result, rollback }: Outcome): number {
  if (result === "interrupted" || rollback?.result === "interrupted") return INTERRUPTED;
  return result === "failed" ? 1 : 0;
}

function outcomeJson({ changes, notes, rollback, undo: _, ...outcome }: Outcome): object {
  return {
    ...outcome,
    causes: outcome.causes.map(withoutFullLog),
    changes: changesJson(changes),
    notes: notes.map((note) => noteText(note, outcome.namespace)),
    rollback: rollback && {
      ...rollback,
      causes: rollback.causes.map(withoutFullLog),
      changes: changesJson(rollback.changes),
    },
  };
}

function failureLines({ failure = "", timedOut, causes, unready, namespace }: Outcome): string[] {
  const explained = new Set(causes.map(({ object }) => keyOf(object)));
  const silent = unready.filter(({ object }) => !explained.has(keyOf(object)));
  return [
    ...(causes.length > 0 && !timedOut ? [] : [failure]),
    ...causes.map((cause) => diagnosisLines(`${labelOf(cause.object, namespace)} did not come up`, cause)),
    ...silent.map(({ object, summary }) => `${labelOf(object, namespace)}: ${summary}`),
  ];
}

function rollbackLines({ revision, result, failure, causes }: Rollback, { app, namespace }: Outcome): string[] {
  const back = `rolled back to revision ${revision}`;
  if (result === "serving") return [`${back}, which is still serving`];
  if (result === "ready") return [`${back}, which is ready`];
  if (result === "applied") return [back];
  if (result === "interrupted")
    return [`interrupted while rolling back; finish with: kubectl app rollback ${app} ${revision} -n ${namespace}`];
  return [
    result === "unready"
      ? `${back}, which is not ready either: ${failure}`
      : `the rollback to revision ${revision} failed: ${failure}`,
    ...causes.map((cause) => diagnosisLines(labelOf(cause.object, namespace), cause)),
  ];
}

function unrecordedLines({ lock, reason }: Unrecorded): string[] {
  if (lock === "lost") return [];
  return [
    `the app's state could not be written: ${reason}`,
    "its lock expires within 15 s; then run the command again",
  ];
}

function nextStepLines(outcome: Outcome): string[] {
  const { app, namespace, revision, rollback, result, changes, changed, undo, unrecorded } = outcome;
  const written = tally(changes) || "no write is confirmed";
  if (unrecorded) {
    const stopped = `revision ${revision} of ${app} stopped (${written}), and nothing was rolled back`;
    return [...(rollback ? rollbackLines(rollback, outcome) : [stopped]), ...unrecordedLines(unrecorded)];
  }
  if (rollback) return rollbackLines(rollback, outcome);
  const look = `kubectl app status ${app} -n ${namespace}`;
  if (!changed)
    return [
      `${result === "interrupted" ? "interrupted; " : ""}nothing was changed, and ${app} is still at revision ${revision}; see ${look}`,
    ];
  if (result === "failed" && !outcome.inconclusive)
    return [`revision ${revision} stays in place, to be looked at: ${look}`];
  return [
    `${result === "failed" ? "" : "interrupted: "}revision ${revision} of ${app} is unfinished (${written}), nothing was rolled back, and the lock is released`,
    `apply again to finish it${undo ? `, or go back with: kubectl app ${undo} ${app} -n ${namespace}` : ""}`,
  ];
}

function migrationLines({ migrations }: Outcome): string[] {
  return migrations.length > 0 ? [`these jobs did run, and their work is not undone: ${migrations.join(", ")}`] : [];
}

/** Prints how a command ended, and returns its exit code. */
export function reportOutcome(outcome: Outcome, { stdout, stderr }: Terminal, output?: string): number {
  const { app, namespace, revision, result, changes, changed, addresses } = outcome;
  const code = exitCodeOf(outcome);
  if (code !== 0) {
    if (result === "failed") stderr.line(`\n${failureLines(outcome).join("\n")}`, stderr.colors.red);
    stderr.line([...nextStepLines(outcome), ...migrationLines(outcome)].join("\n"));
  }
  if (output === "json") stdout.json(outcomeJson(outcome));
  else if (code === 0) {
    const state = changed ? `is ${result}` : `is unchanged${result === "ready" ? " and ready" : ""}`;
    stdout.line(`${app} ${state}: revision ${revision} (${tally(changes)})`, stdout.colors.green);
    if (addresses.length > 0)
      stdout.line(table(addresses.map(({ object, address }) => [`  ${labelOf(object, namespace)}`, address])));
    for (const line of migrationLines(outcome)) stdout.line(line);
  }
  return code;
}

function unfinishedDeleteLines({ app, isUntouched, causes = [], unrecorded }: DeleteOutcome): string[] {
  const extent = isUntouched ? `nothing of ${app} was deleted` : `${app} is partly deleted`;
  if (unrecorded) return [extent, ...unrecordedLines(unrecorded)];
  if (!isUntouched) return [`${extent}, and its lock is released; delete it again to finish`];
  return [causes.length > 0 ? `${extent}; --no-hooks deletes it without its hooks` : extent];
}

export function reportDelete(outcome: DeleteOutcome, { stdout, stderr }: Terminal, output?: string): number {
  const { app, namespace, result, failure, changes, causes = [] } = outcome;
  const stopped = result === "failed" || result === "interrupted";
  if (stopped) {
    const explained = causes.map((cause) => diagnosisLines(labelOf(cause.object, namespace), cause));
    stderr.line(
      [failure ?? "interrupted", ...explained, ...unfinishedDeleteLines(outcome)].join("\n"),
      stderr.colors.red,
    );
  }
  if (output === "json") stdout.json({ ...outcome, changes: changesJson(changes) });
  else if (result === "orphaned") stdout.line(`${app} is forgotten; its objects stay`);
  else if (result === "deleted") {
    stdout.line(`${app} is deleted (${tally(changes) || "nothing was left of it"})`);
    if (changes.some(({ reason }) => reason === "holds-data")) {
      stdout.line(
        `applying it again takes up what was kept; to delete that too: kubectl app delete ${app} -n ${namespace} --purge`,
      );
    }
  }
  return result === "interrupted" ? INTERRUPTED : Number(stopped);
}
