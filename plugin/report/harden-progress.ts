import type { Search } from "../harden/harden.ts";
import { exitCodeOf } from "../harden/result.ts";
import { keyOfNeed, type Need, withoutCopiedPaths } from "../harden/search/need.ts";
import type { Trial } from "../harden/search/trial.ts";
import { isFinal } from "../harden/search/verdicts.ts";
import { nameOf } from "../harden/subject.ts";
import { failureText, grantText } from "./harden-reasons.ts";
import { createLiveView, type Output, printable, SPINNER } from "./output.ts";
import { table } from "./table.ts";

const FRAME = 100;
const LONG_LIST = 3;

function needsText(needs: readonly Need[]): string {
  const shown = withoutCopiedPaths(needs);
  const isListed = (need: Need, index: number): boolean =>
    shown[index - 1]?.field === need.field && need.field !== "env";
  return shown.map((need, index) => (isListed(need, index) ? need.value : grantText(need))).join(", ");
}

/** Describes a trial. One with a long list of needs is named by the one need that it lacks, which is easier to read. */
function candidateText({ candidate }: Pick<Trial, "candidate">, search: Search): string {
  const { plan, trials } = search;
  if (candidate.type === "survey") return "a look at its images";
  if (candidate.type === "control") return "as written";
  if (plan.subject.rendered) return "as the chart renders it with the values";
  const { needs, isOnNewVolume } = candidate;
  if (isOnNewVolume)
    return `on a new volume, ${candidateText({ candidate: { ...candidate, isOnNewVolume: false } }, search)}`;
  for (const { candidate: other, hasWorked } of needs.length > LONG_LIST ? trials.values() : []) {
    if (!hasWorked || other.type !== "needs" || other.needs.length !== needs.length + 1) continue;
    const lacking = other.needs.filter((need) => !needs.some((own) => keyOfNeed(own) === keyOfNeed(need)));
    if (lacking.length === 1) return `without ${needsText(lacking)}`;
  }
  return needs.length > 0 ? `with ${needsText(needs)}` : "with no needs";
}

function stateText({ state, failure }: Trial): string {
  return { started: "starting", working: "runs so far", passed: "runs", failed: failureText(failure) }[state];
}

function drawn(searches: readonly Search[], elapsed: number, { colors, stream }: Output): string[] {
  const spinner = colors.cyan(SPINNER[Math.floor(elapsed / FRAME) % SPINNER.length]);
  const room = Math.max(3, (stream.rows || 24) - 2);
  const busy = searches.filter(({ results }) => !results).length;
  const each = Math.max(0, Math.floor((room - searches.length) / Math.max(1, busy)));
  const fitted = (line: string): string => printable(line).slice(0, (stream.columns || 80) - 3);
  const lines = searches.flatMap((search) => {
    const { plan, trials, results } = search;
    const heading = fitted(`${nameOf(plan.subject)}: ${trials.size} ${trials.size === 1 ? "trial" : "trials"}`);
    const marks: Record<number, string> = { 0: colors.green("✓"), 1: colors.red("✗"), 3: colors.yellow("?") };
    // The trial of a rendered pod says only whether it works.
    const code = plan.subject.rendered ? Number(results?.some(({ problem }) => problem)) : exitCodeOf(results ?? []);
    if (results) return `${marks[code]} ${heading}`;
    const running = [...trials.values()].filter(({ isRunning }) => isRunning).slice(0, each);
    const cells = running.map((trial) => [stateText(trial), candidateText(trial, search)]);
    const rows = cells.length > 0 ? table(cells).split("\n") : [];
    return [`${spinner} ${heading}`, ...rows.map((row) => `  ${colors.dim(fitted(row))}`)];
  });
  const footer = `${searches.length - busy} of ${searches.length} done, ${Math.floor(elapsed / 1000)}s`;
  return [...lines.slice(0, room), colors.dim(footer)];
}

/** On a terminal, a live view of the running trials; elsewhere, a plain line for each that comes to its end. */
export async function withTrialProgress<T>(
  searches: readonly Search[],
  stderr: Output,
  interruption: AbortSignal,
  work: () => Promise<T>,
): Promise<T> {
  const view = stderr.isTerminal ? await createLiveView(stderr) : undefined;
  const started = Date.now();
  const told = new Set(searches.flatMap(({ trials }) => [...trials.values()]));
  let height = 0;

  function tellEnded(): void {
    for (const search of searches) {
      const { plan, trials } = search;
      for (const trial of trials.values()) {
        if (told.has(trial) || trial.candidate.type === "survey" || !isFinal(trial)) continue;
        told.add(trial);
        stderr.line(`${nameOf(plan.subject)}: ${candidateText(trial, search)}: it ${stateText(trial)}`);
      }
    }
  }

  function draw(): void {
    const lines = drawn(searches, Date.now() - started, stderr);
    // The view redraws only the lines that differ, and can leave some behind when their number changes.
    if (lines.length !== height) view?.clear();
    height = lines.length;
    view?.show(lines.join("\n"));
  }

  const timer = setInterval(view ? draw : tellEnded, FRAME);
  function stop(): void {
    clearInterval(timer);
    view?.clear();
  }
  interruption.addEventListener("abort", () => {
    stop();
    stderr.line("interrupted; cleaning up the trial pods (a second Ctrl-C leaves that to the next run)");
  });
  return work().finally(stop);
}
