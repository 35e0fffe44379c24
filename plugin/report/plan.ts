import { changesAnything, type Plan, stepsWithHooks } from "../plan/step.ts";
import type { Change } from "../release/outcome.ts";
import { PAST_TENSE, resizeChange } from "../release/write.ts";
import { changesJson, changeText, noteText, tally } from "./changes.ts";
import type { Terminal } from "./output.ts";

/** The result of `--dry-run`. */
export function reportPlan(
  plan: Plan,
  { stdout, stderr }: Terminal,
  output?: string,
  pruned: "pruned" | "deleted" = "pruned",
): number {
  const { name, namespace } = plan.owner;
  const removed = { prune: pruned, keep: "kept", leave: "left" } as const;
  const changes = [
    ...stepsWithHooks(plan).map(({ ref, action, reason }): Change => ({ ...ref, action: PAST_TENSE[action], reason })),
    ...plan.resizes.map(resizeChange),
    ...plan.removals.map(({ ref, action, reason }): Change => ({ ...ref, action: removed[action], reason })),
  ];
  const notes = plan.notes.map((note) => noteText(note, namespace));
  if (output === "json") {
    const changed = changesAnything(plan);
    stdout.json({ app: name, namespace, result: "dry-run", changed, changes: changesJson(changes), notes });
    return 0;
  }
  for (const note of notes) stderr.line(note, stderr.colors.yellow);
  for (const change of changes)
    if (change.action !== "unchanged") stdout.line(`${changeText(change, namespace)} (dry run)`);
  stdout.line(`${name}: ${tally(changes) || "no objects"} (dry run; nothing was written)`);
  return 0;
}
