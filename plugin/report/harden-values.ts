import { groupBy } from "../../shared/group-by.ts";
import { labelOf } from "../../shared/kube/objects.ts";
import type { Demand } from "../harden/chart/demands.ts";
import type { KeySearch } from "../harden/chart/find-keys.ts";
import type { Gap, GapCause } from "../harden/chart/gap.ts";
import type { ValuesOutcome } from "../harden/chart/harden-chart.ts";
import { grantsOf, withoutCopiedPaths } from "../harden/search/need.ts";
import type { Selection } from "../harden/select.ts";
import { indented, joined, PROOFS, problemText, quoted } from "./harden.ts";
import { grantText } from "./harden-reasons.ts";
import { createLiveView, SPINNER, type Terminal } from "./output.ts";
import { table } from "./table.ts";

/** On a terminal, a line that counts the renders; elsewhere, one line before the search and one after. */
export async function withKeyProgress(
  { stderr, warn }: Terminal,
  work: (onProgress: (search: KeySearch) => void) => Promise<KeySearch>,
): Promise<KeySearch> {
  const view = stderr.isTerminal ? await createLiveView(stderr) : undefined;
  const counts = ({ keys, renders }: KeySearch): string => {
    const { size } = new Set(
      keys.flatMap(({ reach }) => reach.map(({ pod, container, field }) => `${pod} ${container} ${field}`)),
    );
    return `${size} ${size === 1 ? "field" : "fields"} of its pods in reach after ${renders} ${renders === 1 ? "render" : "renders"}`;
  };
  const heading = "looking for the chart's keys";
  if (view) view.show(heading);
  else stderr.line(heading);
  const search = await work((sofar) => {
    if (view) view.show(`${stderr.colors.cyan(SPINNER[sofar.renders % SPINNER.length])} ${heading}: ${counts(sofar)}`);
    else if (sofar.renders % 10 === 0) stderr.line(`${heading}: ${counts(sofar)}`);
  }).finally(() => view?.clear());
  stderr.line(`the chart's keys: ${counts(search)}`);
  if (search.untried > 0)
    warn(
      `the search for keys reached its limit with ${search.untried} left to try, so the chart may have keys that it did not find`,
    );
  return search;
}

function demandText(demand: Demand): string {
  switch (demand.type) {
    case "value":
      return demand.field.replace(/^securityContext\./, "");
    case "variable":
      return `env ${demand.value.name}`;
    case "scratch":
      return `a volume at ${demand.value.mountPath}`;
    case "copy":
      return `a copy of ${demand.value.map(({ mountPath }) => mountPath).join(", ")}`;
  }
}

function causeText(cause: GapCause): string {
  switch (cause.type) {
    case "no-key":
      return "no key";
    case "shared": {
      const other = `${cause.container ? `container ${cause.container} of ` : ""}${cause.workload}`;
      return `${cause.key} also reaches ${other}, which ${cause.isTried ? "needs something else" : "is not hardened"}`;
    }
    case "held":
      return `${cause.key} holds ${cause.what}, which the values would have to repeat`;
    case "pins-image":
      return `${cause.key} would have to pin the app's image`;
    case "side-effect":
      return `${cause.key} also changes ${cause.change}`;
    case "refused":
      return `helm refuses ${cause.key}: ${cause.error.split("\n").at(-1)?.replace(/^\W+/, "")}`;
    case "incomplete":
      return "not safe without the others";
    case "withheld":
      return "given up";
  }
}

function gapsText(gaps: readonly Gap[]): string {
  const isLast = ({ cause }: Gap): number => Number(cause.type === "incomplete");
  return table(
    gaps
      .toSorted((a, b) => isLast(a) - isLast(b))
      .map(({ demand, cause }) => [`  ${demandText(demand)}`, causeText(cause)]),
  );
}

function outcomeText({ workload, other, isChanged, containers, gaps, setback }: ValuesOutcome): string {
  const byOwner = groupBy(gaps, ({ demand }) => demand.container ?? demand.owners[0] ?? "");
  const texts = containers.map(({ name, level, readOnlyRoot, by }) => {
    const own = byOwner.get(name) ?? [];
    const verb = by !== "none" ? "passes" : isChanged ? "starts under" : "stays at";
    const proof = isChanged || by !== "none" ? `; ${PROOFS[by].replace(/:.*/, "")}` : "";
    const needs = other?.containers.find((each) => each.name === name)?.needs;
    const grants = needs && withoutCopiedPaths(grantsOf(needs, "hardened")).map(grantText);
    const details = joined([
      grants && `with needs that the chart has keys for: ${grants.join(", ") || "none"}`,
      own.length > 0 && `the chart cannot express:\n${gapsText(own)}`,
    ]);
    const heading = `container ${name} ${verb} Pod Security ${level}, on a ${readOnlyRoot ? "read-only" : "writable"} root${proof}`;
    return joined([heading, details && indented(details)]);
  });
  const why =
    setback?.problem &&
    (setback.problem.type === "none-works"
      ? `as the chart renders it, ${quoted(setback.problem.failure)}`
      : problemText(setback.problem));
  const givenUp =
    setback &&
    `tighter values were given up: ${why ?? "they differ from what was proved; pass --jobs, or name it, to try them"}`;
  return `${labelOf(workload)}\n${indented(joined([...texts, givenUp]))}`;
}

export function outcomesText(outcomes: readonly ValuesOutcome[]): string {
  return `With the values alone:\n${indented(outcomes.map(outcomeText).join("\n"))}`;
}

/** `keyless` names the workloads whose chart has no value for their security context. */
export function notHardenedText(workloads: Selection["passedOver"], keyless: readonly string[] = []): string {
  const rows = workloads.flatMap(({ workload, reason }) => [
    [workload, reason],
    ...(keyless.includes(workload) ? [["", "the chart has no key for its security context"]] : []),
  ]);
  return `Not hardened:\n${indented(table(rows))}`;
}
