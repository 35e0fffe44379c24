import { isDeepStrictEqual } from "node:util";
import { structuredPatch } from "diff";
import { groupBy } from "../../shared/group-by.ts";
import { claimSize, isKind, type KubeObject, keyOf, labelOf, type Ref, refOf } from "../../shared/kube/objects.ts";
import type { App } from "../app/app.ts";
import type { StoredRevision } from "../inventory/revisions.ts";
import { asApplied } from "../plan/managed-fields.ts";
import { isWrite, type Plan, type Step } from "../plan/step.ts";
import { sizedClaim } from "../plan/storage.ts";
import { noteText } from "./changes.ts";
import { objectText } from "./object-text.ts";
import type { Colors, Terminal } from "./output.ts";
import { type Renames, withRenamedFiles } from "./renamed-files.ts";

interface Difference {
  object: Ref;
  /** A unified diff. */
  diff: string;
}

type Revisions = [from: StoredRevision, to: StoredRevision];

function hunksOf(before: string, after: string): string[] {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, timeout: 2000 });
  const [removed = [], added = []] = [before, after].map((text) => text.split("\n").slice(0, -1));
  // If the diff times out, as for long texts with little in common, all lines are shown as replaced.
  const whole = { oldStart: 1, oldLines: removed.length, newStart: 1, newLines: added.length };
  const hunks = patch?.hunks ?? [
    { ...whole, lines: [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)] },
  ];
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  return hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
}

/** Each side is a heading and a text. */
function unified(object: Ref, [from, before]: [string, string], [to, after]: [string, string]): Difference {
  return { object, diff: [`--- ${from}`, `+++ ${to}`, ...hunksOf(before, after)].join("\n") };
}

/** Our own and kustomize's generated names end in a hash of the content. */
function stemOf({ name, ...ref }: Ref): string | undefined {
  const stem = /^(.+)-[a-z0-9]{10}$/.exec(name)?.[1];
  return stem && keyOf({ ...ref, name: stem });
}

/**
 * Pairs each new object, by key, with a pruned one whose name differs only in its hash. Also gives the ConfigMaps'
 * renames.
 */
function predecessors<Old extends { ref: Ref }>(coming: Ref[], going: Old[]): [Map<string, Old>, Renames] {
  const byStem = groupBy(going, ({ ref }) => stemOf(ref) ?? "");
  const replaced = new Map<string, Old>();
  const renames = new Map<string, string>();
  for (const ref of coming) {
    const old = byStem.get(stemOf(ref) ?? "none")?.pop();
    if (!old) continue;
    replaced.set(keyOf(ref), old);
    if (isKind(ref, "ConfigMap")) renames.set(old.ref.name, ref.name);
  }
  return [replaced, renames];
}

function isSameText(before: KubeObject | undefined, after: KubeObject | undefined): boolean {
  return objectText(before, after, "before") === objectText(after, before, "after");
}

/** The diff of one object. A changed name shows only in the header. */
function compare(
  object: Ref,
  [before, after]: (KubeObject | undefined)[],
  remarks: [string, string],
  namespace: string,
  renames: Renames,
): Difference {
  const renamed = before && { ...before, metadata: { ...before.metadata, name: object.name } };
  const from = `${labelOf({ ...object, name: before?.metadata.name ?? object.name }, namespace)} (${remarks[0]})`;
  const label = labelOf(object, namespace);
  const following = renamed && after && withRenamedFiles(renamed, after, renames);
  if (following && isSameText(following, after)) {
    return unified(object, [from, ""], [`${label} (${remarks[1]}; the same but for the changed files)`, ""]);
  }
  const to = `${label} (${remarks[1]})`;
  return unified(object, [from, objectText(renamed, after, "before")], [to, objectText(after, renamed, "after")]);
}

function differencesOf({ owner, steps, resizes, removals, hooks }: Plan): Difference[] {
  const { namespace } = owner;
  const pruned = removals.filter(({ action }) => action === "prune");
  const coming = steps.filter(({ action }) => action === "create").map(({ ref }) => ref);
  const [replaced, renames] = predecessors(coming, pruned);
  const shown = new Set(replaced.values());
  const withLive = (ref: Ref, sides: (KubeObject | undefined)[], remark: string): Difference =>
    compare(ref, sides, ["live", remark], namespace, renames);

  function ofStep({ ref, action, live, preview, object }: Step): Difference {
    const old = replaced.get(keyOf(ref));
    if (old) return withLive(ref, [asApplied(old.live, owner), object], "to replace it");
    // What the server would assign to a new object, such as an address, differs from run to run.
    const after = action === "create" ? object : (preview ?? object);
    const isSame = action === "update" && isSameText(live, after);
    return withLive(ref, [live, after], isSame ? "same values; which fields are the app's changes" : `to ${action}`);
  }

  return [
    ...steps.filter(isWrite).map(ofStep),
    ...resizes.map((resize) => {
      const { ref, live, size, isNew } = resize;
      if (isNew) return withLive(ref, [undefined, sizedClaim(resize)], "to create");
      const [label, before, after] = [labelOf(ref, namespace), `storage: ${claimSize(live)}\n`, `storage: ${size}\n`];
      return unified(ref, [`${label} (live)`, before], [`${label} (to grow)`, after]);
    }),
    ...removals.flatMap((removal) => {
      const { ref, action, live } = removal;
      if (action === "keep") return withLive(ref, [], "to leave the app; it holds data, and is kept");
      return action === "prune" && !shown.has(removal) ? withLive(ref, [live], "to prune") : [];
    }),
    ...[...hooks.pre, ...hooks.post].map(({ ref, event }) => withLive(ref, [], `to run as a ${event} hook`)),
  ];
}

function revisionDifferences([from, to]: Revisions): Difference[] {
  const { namespace } = from.app;
  const remarks: [string, string] = [`revision ${from.number}`, `revision ${to.number}`];
  const byKey = ({ app }: StoredRevision): Map<string, { ref: Ref; object: KubeObject }> =>
    new Map(app.objects.map((object) => [keyOf(refOf(object)), { ref: refOf(object), object }]));
  const [before, after] = [byKey(from), byKey(to)];
  const going = [...before].flatMap(([key, old]) => (after.has(key) ? [] : old));
  const coming = [...after].flatMap(([key, { ref }]) => (before.has(key) ? [] : ref));
  const [replaced, renames] = predecessors(coming, going);
  const gone = going.filter((old) => ![...replaced.values()].includes(old));
  return [
    ...[...after].flatMap(([key, { ref, object }]) => {
      const old = (before.get(key) ?? replaced.get(key))?.object;
      return isDeepStrictEqual(old, object) ? [] : compare(ref, [old, object], remarks, namespace, renames);
    }),
    ...gone.map(({ ref, object }) => compare(ref, [object], remarks, namespace, renames)),
  ];
}

function paintDiff(diff: string, { bold, cyan, red, green }: Colors): string {
  const paints: Record<string, (text: string) => string> = { "@": cyan, "-": red, "+": green };
  return diff
    .split("\n")
    .map((line, index) => (index < 2 ? bold(line) : (paints[line.charAt(0)]?.(line) ?? line)))
    .join("\n");
}

/** Returns the exit code: 1 if anything differs. */
function print(
  { name, namespace }: Pick<App, "name" | "namespace">,
  differences: Difference[],
  notes: string[],
  { stdout, stderr }: Terminal,
  output?: string,
): number {
  if (output === "json") stdout.json({ app: name, namespace, differences, notes });
  else {
    for (const { diff } of differences) stdout.line(diff, (text) => paintDiff(text, stdout.colors));
    for (const note of notes) stderr.line(note, stderr.colors.yellow);
  }
  return differences.length > 0 ? 1 : 0;
}

/** Prints what a plan would change. */
export function reportDiff(plan: Plan, terminal: Terminal, output?: string): number {
  const notes = plan.notes.map((note) => noteText(note, plan.owner.namespace));
  return print(plan.owner, differencesOf(plan), notes, terminal, output);
}

export function reportRevisionDiff(revisions: Revisions, terminal: Terminal, output?: string): number {
  return print(revisions[0].app, revisionDifferences(revisions), [], terminal, output);
}
