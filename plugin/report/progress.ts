import { messageOf } from "../../shared/kube/errors.ts";
import { keyOf, labelOf } from "../../shared/kube/objects.ts";
import { type Health, isTroubled } from "../health/health.ts";
import { describeHolder } from "../inventory/state.ts";
import { describeTerminating, type Emit, type ReleaseEvent } from "../release/outcome.ts";
import { changeText, diagnosisLines, noteText } from "./changes.ts";
import { createLiveView, type Output, printable, SPINNER, type Terminal } from "./output.ts";
import { table } from "./table.ts";

function summaryOf({ state, summary }: Health): string {
  return state === "settling" ? `${summary}, watching that it stays so` : summary;
}

/** A line for each object, those that are not ready first if the terminal is too short for all. */
function healthView(healths: Health[], namespace: string, elapsed: number, { colors, stream }: Output): string {
  const room = Math.max(3, (stream.rows || 24) - 4);
  const isReady = ({ state }: Health): boolean => state === "ready";
  const shown =
    healths.length > room
      ? healths.toSorted((a, b) => Number(isReady(a)) - Number(isReady(b))).slice(0, room)
      : healths;
  const cells = shown.map((health) => [labelOf(health.ref, namespace), summaryOf(health).replace(/\s+/g, " ")]);
  const lines = printable(table(cells)).split("\n");
  const spinner = colors.cyan(SPINNER[Math.floor(elapsed / 100) % SPINNER.length]);
  const marked = shown.map((health, row) => {
    const unready = isTroubled(health) ? colors.red("✗") : spinner;
    return `${isReady(health) ? colors.green("✓") : unready} ${lines[row]}`;
  });
  const total = `${healths.filter(isReady).length} of ${healths.length} ready, ${Math.floor(elapsed / 1000)}s`;
  return [...marked, colors.dim(total)].join("\n");
}

function noticeOf(event: Exclude<ReleaseEvent, { type: "health" | "change" }>, namespace: string): string {
  switch (event.type) {
    case "note":
      return noteText(event.note, namespace);
    case "cause":
      return diagnosisLines(labelOf(event.diagnosis.object, namespace), event.diagnosis);
    case "locked":
      return `${event.app} is locked by ${describeHolder(event.holder)}; ${event.isStealing ? "taking the lock" : "waiting"}`;
    case "replacing-stuck-pod":
      return `replacing pod ${event.pod}, which ${labelOf(event.statefulSet)} would leave stuck on an earlier revision`;
    case "ending-stuck-run":
      return `deleting job/${event.job}, a run of ${labelOf(event.cronJob)} that is stuck on an earlier template`;
    case "waiting-for-deletion":
      return `waiting for the deletion of ${describeTerminating(event, namespace)}`;
    case "rolling-back":
      return `rolling back to revision ${event.revision}`;
    case "cannot-roll-back":
      return `cannot roll back to revision ${event.revision}: the app's state could not be written: ${event.reason}`;
    case "cannot-watch":
      return `Warning: you may not watch ${event.resources.join(", ")}, so this wait cannot see them`;
    case "stale":
      return `cannot see the app for now, and still waiting: ${messageOf(event.error)}`;
  }
}

/** Shows the events of `work` on stderr. Health is a live view on a terminal, and elsewhere a line for each change. */
export async function withProgress<T>(
  { stderr }: Terminal,
  namespace: string,
  work: (emit: Emit) => Promise<T>,
): Promise<T> {
  const view = stderr.isTerminal ? await createLiveView(stderr) : undefined;
  const started = Date.now();
  const notices = new Set<string>();
  /** The last summary of each object that has been seen not ready, or has pods. */
  const summaries = new Map<string, string>();

  function showHealth(healths: Health[]): void {
    const shown = healths.filter(
      ({ ref, state, pods }) => state !== "ready" || (view && pods.length > 0) || summaries.has(keyOf(ref)),
    );
    for (const health of shown) {
      const summary = summaryOf(health);
      if (!view && summaries.get(keyOf(health.ref)) !== summary)
        stderr.line(`${labelOf(health.ref, namespace)}: ${summary}`);
      summaries.set(keyOf(health.ref), summary);
    }
    if (shown.length > 0) view?.show(healthView(shown, namespace, Date.now() - started, stderr));
  }

  function show(event: ReleaseEvent): void {
    if (event.type === "health") showHealth(event.healths);
    else if (event.type === "change") {
      if (event.change.action !== "unchanged") stderr.line(changeText(event.change, namespace));
    } else {
      const notice = noticeOf(event, namespace);
      if (!notices.has(notice)) stderr.line(notice, stderr.colors.yellow);
      notices.add(notice);
    }
  }

  return work(show).finally(view?.clear);
}
