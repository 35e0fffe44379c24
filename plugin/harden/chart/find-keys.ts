import { isDeepStrictEqual } from "node:util";
import { containersOf } from "../../../shared/defaults/pod.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { type Effort, renderInBatches } from "./batches.ts";
import { type CandidateKey, candidatesOf } from "./candidates.ts";
import { type Chart, scopesOf, type Values } from "./chart.ts";
import { hasSameSwitch, type Key, pathText, startsWith, write } from "./key.ts";
import { fixedChanges, keysShown, mark, markersIn, type Probe, slotsOf } from "./markers.ts";
import { imageExpressionsIn } from "./mentions.ts";
import { type ChartPod, chartPodsOf, isSameSlot } from "./pods.ts";

export interface KeySearch extends Effort {
  keys: Key[];
}

/** The search for a pod's keys stops once it has found keys that reach these fields. */
const SOUGHT = {
  context: { pod: ["securityContext.sysctls"], container: ["securityContext.capabilities.drop"] },
  list: { pod: ["volumes", "initContainers"], container: ["volumeMounts", "env"] },
};

interface Prober {
  chart: Chart;
  pods: ChartPod[];
  search: KeySearch;
  onRender(): void;
}

interface Outcome {
  keys: Key[];
  /** Whether one of the probe's markers appeared anywhere in the pods. */
  isSeen: boolean;
}

/** Probes that break the chart have no outcome. */
async function runProbes(batches: Probe[][], prober: Prober): Promise<Map<Probe, Outcome>> {
  const { chart, pods } = prober;
  const outcomes = new Map<Probe, Outcome>();
  function read(batch: Probe[], probed: PodTemplate[]): void {
    const { marks } = mark(batch, chart.values);
    const shown = keysShown(marks, pods, probed);
    const seen = new Set(markersIn(probed));
    const fixed = batch.length === 1 && batch[0]?.switch ? fixedChanges(pods, probed) : [];
    for (const [index, probe] of batch.entries()) {
      const flag: Key[] =
        probe.form === "flag" && fixed.length > 0 ? [{ path: probe.path, shape: "value", reach: [] }] : [];
      const keys = [...flag, ...(shown[index] ?? [])].map((key) => ({ ...key, reach: [...key.reach, ...fixed] }));
      outcomes.set(probe, { keys, isSeen: marks[index]?.some(({ marker }) => seen.has(marker)) ?? false });
    }
  }
  const valuesOf = (batch: Probe[]): Values => mark(batch, chart.values).values;
  await renderInBatches(batches, { ...prober, effort: prober.search, valuesOf, read });
  return outcomes;
}

function isSought({ scope, purpose }: CandidateKey, { chart, pods, search }: Prober): boolean {
  const sought = purpose === "unknown" ? [SOUGHT.context, SOUGHT.list] : [SOUGHT[purpose]];
  const reached = search.keys.flatMap(({ reach }) => reach);
  return sought.some(({ pod, container }) =>
    slotsOf(pods, [...pod, ...container]).some(
      (slot) =>
        (slot.container === undefined ? pod : container).includes(slot.field) &&
        scopesOf(chart, pods[slot.pod]?.source ?? "").includes(scope) &&
        !reached.some((each) => isSameSlot(each, slot)),
    ),
  );
}

/** Two probes at one place, or one inside the other's list or text, would overwrite each other. */
function collides(a: Probe, b: Probe): boolean {
  const covers = (outer: Probe, inner: Probe): boolean =>
    startsWith(inner.path, outer.path) &&
    (inner.path.length === outer.path.length || !["fields", "fragment"].includes(outer.form));
  return covers(a, b) || covers(b, a);
}

/**
 * Whether to try the next probe. A key that the chart ignored may need a switch; one that it read may need another
 * form.
 */
function isWorthTrying(next: Probe, last: Probe, outcome: Outcome | undefined): boolean {
  if (outcome?.keys.length || (outcome?.isSeen && last.form === "list" && next.form !== "names")) return false;
  const wasRead = !outcome || outcome.isSeen;
  return wasRead ? next.form !== last.form || last.switch !== undefined : next.form === last.form;
}

/** Tries each candidate's next probe, round after round, for as long as a pod of its scope lacks a key of that kind. */
async function probeAll(candidates: readonly CandidateKey[], prober: Prober): Promise<void> {
  let left = candidates.map((candidate) => ({ ...candidate, probes: [...candidate.probes] }));
  const done = new Set<string>();
  const idOf = ({ path, form, switch: on }: Probe): string => `${form} ${pathText(path)} ${on && pathText(on.path)}`;
  for (;;) {
    const sought = new Map<string, boolean>();
    left = left.filter((candidate) => {
      const id = `${candidate.scope.prefix} ${candidate.purpose}`;
      if (!sought.has(id)) sought.set(id, isSought(candidate, prober));
      // Each subchart suggests the same keys under `global`.
      candidate.probes = candidate.probes.filter((probe) => !done.has(idOf(probe)));
      return candidate.probes.length > 0 && sought.get(id);
    });
    if (left.length === 0) return;
    const next = left.flatMap(({ probes }) => probes.slice(0, 1));
    // Flags are probed last and alone: in a batch, one would hide which switch another probe depends on.
    const flags = next.every(({ form }) => form === "flag");
    const round: Probe[] = [];
    for (const probe of next) {
      if ((probe.form === "flag") === flags && !round.some((other) => collides(probe, other))) round.push(probe);
    }
    const together = await runProbes(flags ? round.map((probe) => [probe]) : [round], prober);
    // In a batch, a probe may have worked because of another's switch, so it is tried again alone.
    const doubtful = round.filter(
      (probe) => !flags && probe.switch && together.get(probe)?.keys.length && round.length > 1,
    );
    const alone = await runProbes(
      doubtful.map((probe) => [probe]),
      prober,
    );
    for (const probe of round) {
      done.add(idOf(probe));
      const outcome = (doubtful.includes(probe) ? alone : together).get(probe);
      const { keys } = prober.search;
      keys.push(...(outcome?.keys ?? []).filter(({ path }) => !keys.some((key) => isDeepStrictEqual(key.path, path))));
      for (const candidate of left.filter(({ probes }) => probes[0] === probe)) {
        candidate.probes = candidate.probes.filter((other) => isWorthTrying(other, probe, outcome));
      }
    }
  }
}

/**
 * Finds the template expression with which the chart names each image. An init container of `writableCopy` runs the
 * app's image, and values must not pin that, so it has to be named by that expression in a list that the chart
 * evaluates.
 */
async function findImages(prober: Prober): Promise<void> {
  const { chart, pods, search } = prober;
  const lists = search.keys.filter(({ reach }) => reach.length === 1 && reach[0]?.field === "initContainers");
  const trials = lists.flatMap((key) => {
    const pod = key.reach[0]?.pod ?? 0;
    const templates = scopesOf(chart, pods[pod]?.source ?? "").flatMap((scope) => scope.templates);
    return imageExpressionsIn(templates)
      .slice(0, 4)
      .map((image) => ({ path: key.path, key, pod, image }));
  });
  const named = trials.map((trial, index) => ({ ...trial, name: `image-${index}` }));
  const valuesOf = (batch: typeof named): Values =>
    batch.reduce((values, { key, name, image }) => write(values, chart.values, key, [{ name, image }]), {});
  function read(batch: typeof named, probed: PodTemplate[]): void {
    for (const { key, pod, name, image } of batch) {
      const rendered = containersOf(probed[pod]?.spec ?? { containers: [] }).find((each) => each.name === name)?.image;
      if (rendered && rendered !== image) key.images = { [rendered]: image, ...key.images };
    }
  }
  await renderInBatches([named], { ...prober, effort: search, valuesOf, read });
}

/**
 * A switch may turn on a second map too. That map's defaults looked like fixed text, but are dropped here if they have
 * keys.
 */
function withoutOthersDefaults(key: Key, keys: readonly Key[]): Key {
  const settable = keys
    .flatMap((other) => (hasSameSwitch(key, other) ? other.reach : []))
    .filter(({ fixed }) => fixed === undefined);
  return {
    ...key,
    reach: key.reach.filter((slot) => slot.fixed === undefined || !settable.some((each) => isSameSlot(each, slot))),
  };
}

/** Finds the keys that reach the chart's pods, by rendering it with markers and seeing where they land. */
export async function findKeys(chart: Chart, onProgress?: (search: KeySearch) => void): Promise<KeySearch> {
  const search: KeySearch = { keys: [], renders: 0, untried: 0 };
  const prober: Prober = { chart, pods: chartPodsOf(chart.base), search, onRender: () => onProgress?.(search) };
  const candidates = candidatesOf(chart);
  await probeAll(
    candidates.filter(({ purpose }) => purpose !== "unknown"),
    prober,
  );
  await probeAll(
    candidates.filter(({ purpose }) => purpose === "unknown"),
    prober,
  );
  search.keys = search.keys.map((key) => withoutOthersDefaults(key, search.keys));
  await findImages(prober);
  return search;
}
