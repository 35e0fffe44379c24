import { containersOf, isCopier, items } from "../../../shared/defaults/pod.ts";
import { toJson } from "../../../shared/json.ts";
import type { Proof } from "../../../shared/policy/needs.ts";
import type { Profile } from "../../../shared/policy/policy.ts";
import type { PodTemplate } from "../../app/templates.ts";
import { securityAlone } from "../locked-down.ts";
import { isWhole, type Result, type Standing, standingIn } from "../result.ts";
import type { Subject } from "../subject.ts";
import type { Chart, Values } from "./chart.ts";
import { demandsOf, effective, type Setting, type Wish } from "./demands.ts";
import { type Expression, express } from "./express.ts";
import type { Gap, GapCause } from "./gap.ts";
import type { Key } from "./key.ts";
import { CONTEXT_SLOTS } from "./markers.ts";
import { chartPodsOf } from "./pods.ts";
import { isWorthAnotherSearch, unavailableTo } from "./unavailable.ts";

// Turns the results of a search into a chart's values. It expresses as much of them as the chart has keys for, and
// searches again without the needs that have no key. Then it tries each pod as the chart renders it, and gives up
// settings until that pod works.

interface ChartTask {
  chart: Chart;
  keys: readonly Key[];
  barred: Map<Key, GapCause>;
  profile: Profile;
  /** The results that have needs, by the index of their pod in the chart. */
  results: ReadonlyMap<number, Result>;
  mayRun(subject: Subject): boolean;
  /** Gives a result for each, in their order. */
  runTrials(subjects: Subject[]): Promise<Result[]>;
}

/** What the values alone do for one workload. */
export interface ValuesOutcome extends Pick<Result, "subject" | "workload" | "isLockedDown" | "passes"> {
  /** The result of the second search, if the values are based on that. */
  other?: Result;
  isChanged: boolean;
  containers: (Standing & { name: string; by: Proof["by"] })[];
  gaps: Gap[];
  /** Why tighter values were given up. With no `problem`, they needed a trial of a workload that may not be run. */
  setback?: { problem?: Result["problem"] };
}

interface Progress {
  pod: number;
  first: Result;
  result: Result;
  /**
   * How many of `RETREATS` have been given up after failed trials. Past the last, the values leave this pod unchanged.
   */
  retreats: number;
  setback?: ValuesOutcome["setback"];
  /** The trials of rendered pods so far, by `essenceOf`. */
  trials: Map<string, Result>;
}

const RETREATS: Setting[] = ["readOnlyRoot", "user"];

/** A key for all that values may change in a pod and that its programs can notice. */
function essenceOf(template: PodTemplate | undefined, only?: string): string {
  const containers = containersOf(template?.spec ?? { containers: [] }).filter(({ name }) => (only ?? name) === name);
  return toJson([
    ...["fsGroup", "sysctls"].map((field) => effective(template, { field: `securityContext.${field}` })),
    ...containers
      .toSorted((a, b) => a.name.localeCompare(b.name))
      .map(({ name, env, volumeMounts }) => [
        CONTEXT_SLOTS.map((field) => effective(template, { container: name, field })),
        items(env)
          .map((variable) => variable.name)
          .sort(),
        items(volumeMounts)
          .map(({ mountPath }) => mountPath)
          .sort(),
      ]),
  ]);
}

function wishOf(pod: number, { subject, containers }: Result, retreats = 0): Wish {
  const needs = Object.fromEntries(containers.map(({ name, needs }) => [name, needs]));
  const withheld = RETREATS.slice(0, retreats).flatMap((setting) =>
    containers.map(({ name }) => ({ container: name, setting })),
  );
  return { pod, needs, wanted: securityAlone(subject, needs).pod, withheld };
}

function isLeftAlone({ retreats }: Progress): boolean {
  return retreats > RETREATS.length;
}

/**
 * Whether the second result is as tight as the first. Values that set a looser user would override the post-renderer's.
 */
function isNoLooser(other: Result, first: Result): boolean {
  const isAsGood = ({ level, needs }: Result["containers"][number], index: number): boolean =>
    level === "restricted" ||
    (first.containers[index]?.level === level && first.containers[index].needs.runAsUser === needs.runAsUser);
  return !other.problem && other.containers.every(isAsGood);
}

async function searchAgain(all: Progress[], { gaps }: Expression, task: ChartTask): Promise<void> {
  const stuck = all.filter(({ pod, first }) => task.mayRun(first.subject) && isWorthAnotherSearch(gaps, pod));
  const subjects = stuck.map(({ pod, first: { subject, containers } }): Subject => {
    const unavailable = new Map(
      containers.map(({ name }) => [name, unavailableTo({ pod, container: name }, task.keys, task.barred, gaps)]),
    );
    // The same needs without their variables are the likeliest to work. The search still covers all its evidence.
    const inForce = containers.map(
      ({ name, needs }) =>
        [name, unavailable.get(name)?.includes("env") ? { ...needs, env: undefined } : needs] as const,
    );
    return { ...subject, inForce: new Map(inForce), unavailable };
  });
  for (const [index, other] of (await task.runTrials(subjects)).entries()) {
    const progress = stuck[index] as Progress;
    if (isNoLooser(other, progress.first)) progress.result = other;
  }
}

/** Runs a trial of each changed pod that has had none in its present form. Returns whether all of them work. */
async function prove(all: Progress[], { pods }: Expression, task: ChartTask): Promise<boolean> {
  const base = chartPodsOf(task.chart.base);
  const changed = all.filter(({ pod }) => essenceOf(pods[pod]) !== essenceOf(base[pod]?.template));
  const due = changed.filter(
    ({ pod, result, trials }) => task.mayRun(result.subject) && !trials.has(essenceOf(pods[pod])),
  );
  const subjects = due.map(({ pod, result: { subject, containers } }): Subject => {
    const group = pods[pod]?.spec.securityContext?.fsGroup ?? undefined;
    const inForce = containers.map(({ name, needs }) => [name, { ...needs, fsGroup: needs.fsGroup && group }] as const);
    return { ...subject, inForce: new Map(inForce), rendered: pods[pod] };
  });
  for (const [index, trial] of (await task.runTrials(subjects)).entries())
    due[index]?.trials.set(essenceOf(subjects[index]?.rendered), trial);

  const failed = changed.filter(({ pod, result, trials }) => {
    const trial = trials.get(essenceOf(pods[pod]));
    return trial ? trial.problem : essenceOf(pods[pod]) !== essenceOf(wishOf(pod, result).wanted);
  });
  for (const progress of failed) {
    const { problem } = progress.trials.get(essenceOf(pods[progress.pod])) ?? {};
    progress.setback ??= { problem };
    progress.retreats += problem?.type === "none-works" ? 1 : RETREATS.length + 1;
  }
  return failed.length === 0;
}

function outcomeOf(
  progress: Progress,
  first: Expression,
  last: Expression,
  { chart, profile }: ChartTask,
): ValuesOutcome {
  const { pod, result, setback } = progress;
  const [before, rendered] = [chartPodsOf(chart.base)[pod]?.template, last.pods[pod]] as [PodTemplate, PodTemplate];
  const wish = wishOf(pod, result);
  const trial = progress.trials.get(essenceOf(rendered));
  const containers = containersOf(rendered.spec)
    .filter((container) => !isCopier(container))
    .map((container) => {
      const { name } = container;
      const proofIn = (each?: Result): Proof["by"] | undefined =>
        each?.containers.find((it) => it.name === name)?.needs.proof?.by;
      // A proof by permissions carries over only if the rendered container is the same as the one that was proved.
      const inherited = essenceOf(rendered, name) === essenceOf(wish.wanted, name) ? proofIn(result) : undefined;
      const by = (inherited === "permissions" ? inherited : (proofIn(trial) ?? inherited)) ?? "none";
      return { name, by, ...standingIn(rendered, container) };
    });

  const own = isLeftAlone(progress)
    ? demandsOf(before, wish).map((demand): Gap => ({ demand, cause: { type: "withheld" } }))
    : last.gaps.filter(({ demand }) => demand.pod === pod);
  // The second search may have reached `restricted` by giving up the read-only root. The first one's gaps say why.
  const forgone = (result === progress.first ? [] : first.gaps).filter(
    ({ demand }) =>
      demand.pod === pod &&
      /scratch|readOnlyRoot/.test(demand.setting) &&
      containers.some(({ name, readOnlyRoot }) => name === demand.container && !readOnlyRoot) &&
      !own.some((gap) => gap.demand.container === demand.container && gap.demand.setting === demand.setting),
  );
  const isLockedDown = result.isLockedDown && containers.every((container) => isWhole(container, profile));
  return {
    subject: result.subject,
    workload: result.workload,
    other: result === progress.first ? undefined : result,
    isChanged: essenceOf(rendered) !== essenceOf(before),
    containers,
    gaps: [...own, ...forgone],
    setback,
    isLockedDown,
    passes: isLockedDown && containers.every(({ by }) => by !== "none"),
  };
}

/** Values that are enough by themselves, and what they do for each workload. */
export async function hardenChart(task: ChartTask): Promise<{ values: Values; outcomes: ValuesOutcome[] }> {
  const { chart, keys, barred } = task;
  const all = [...task.results].map(
    ([pod, result]): Progress => ({ pod, first: result, result, retreats: 0, trials: new Map() }),
  );
  const expressAll = (): Promise<Expression> =>
    express(
      chart,
      keys,
      barred,
      all.flatMap((each) => (isLeftAlone(each) ? [] : wishOf(each.pod, each.result, each.retreats))),
    );

  const first = await expressAll();
  await searchAgain(all, first, task);
  let last = all.every((each) => each.result === each.first) ? first : await expressAll();
  while (
    !(await prove(
      all.filter((each) => !isLeftAlone(each)),
      last,
      task,
    ))
  )
    last = await expressAll();
  return { values: last.values, outcomes: all.map((each) => outcomeOf(each, first, last, task)) };
}
