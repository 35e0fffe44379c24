import pLimit from "p-limit";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { isExpected } from "../app/errors.ts";
import { type Live, readKnown } from "./live.ts";
import type { Plan } from "./plan.ts";
import { type Ending, type Result, resultsOf } from "./result.ts";
import type { Known } from "./search/facts.ts";
import type { Trial } from "./search/trial.ts";
import { mainContainer } from "./subject.ts";
import { driveSearch } from "./trials/drive.ts";
import { copiesOf } from "./trials/inputs.ts";
import type { TrialOptions } from "./trials/pod.ts";
import { openRun } from "./trials/run.ts";

/** The search for one plan. It is filled in as it goes, for whoever shows progress. */
export interface Search {
  plan: Plan;
  trials: Map<string, Trial>;
  /** Once it has ended. */
  results?: Result[];
}

interface HardenOptions extends TrialOptions {
  /** What the namespace holds, as `listNamespace` gives it. */
  objects: readonly KubeObject[];
  /** The input's objects, with their generated values. */
  inputs: readonly KubeObject[];
  signal: AbortSignal;
}

const WORKLOADS_AT_ONCE = 8;

/** The live pods of alike workloads may each have used something else. */
async function readAllKnown({ subject, alike }: Plan, live: Live): Promise<Known[]> {
  const [own = [], ...others] = await Promise.all([subject, ...alike].map((each) => readKnown(each, live)));
  return own.map((known, index) => ({
    ...known,
    live: [...known.live, ...others.flatMap((other) => other[index]?.live ?? [])],
  }));
}

/** Runs the searches to their results. Whatever happens, it leaves nothing in the cluster. */
export async function harden(cluster: Cluster, searches: readonly Search[], options: HardenOptions): Promise<void> {
  const { profile, settle, timeout, objects, inputs } = options;
  const stopped = new AbortController();
  const signal = AbortSignal.any([options.signal, stopped.signal]);
  const run = await openRun(cluster);
  const useCopies = copiesOf(inputs, run);

  async function endingOf({ plan, trials }: Search): Promise<Ending> {
    signal.throwIfAborted();
    const containers = await readAllKnown(plan, { cluster, objects, signal });
    const data = containers.flatMap((container) => container.data);
    const blueprint = { ...plan, profile, settle, timeout, data, yardstick: {} };
    const question = { containers, main: mainContainer(plan.subject.template), profile };
    return driveSearch(question, { run, blueprint, useCopies, trials, signal });
  }

  async function finish(search: Search): Promise<void> {
    try {
      search.results = resultsOf(search.plan, await endingOf(search), profile);
    } catch (error) {
      // What stops one workload need not stop the others.
      if (signal.aborted || !isExpected(error)) stopped.abort(error);
      else search.results = resultsOf(search.plan, { type: "error", message: messageOf(error) }, profile);
    }
  }

  await pLimit(WORKLOADS_AT_ONCE).map(searches, finish);
  await run.close();
  signal.throwIfAborted();
}
