import pLimit from "p-limit";
import { messageOf } from "../../shared/kube/errors.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { isExpected } from "../app/errors.ts";
import { newVolumesOf, readNewClaims } from "./claims.ts";
import type { LiveNamespace } from "./live.ts";
import type { TrialPlan } from "./plan.ts";
import type { ProofInputs } from "./proof.ts";
import { readQuestion } from "./question.ts";
import { type Result, resultOf, type SearchEnding } from "./result.ts";
import type { Trial } from "./search/trial.ts";
import type { TrialOptions } from "./trials/blueprint.ts";
import { driveSearch } from "./trials/drive.ts";
import { copiesOf } from "./trials/inputs.ts";
import { openRun } from "./trials/run.ts";

/** The search for one plan. It is filled in as it goes, for whoever shows progress. */
export interface Search {
  plan: TrialPlan;
  trials: Map<string, Trial>;
  /** Once it has ended. */
  results?: Result[];
}

interface HardenOptions extends TrialOptions, ProofInputs, LiveNamespace {
  /** The input's objects, with their generated values. */
  inputs: readonly KubeObject[];
}

const WORKLOADS_AT_ONCE = 8;

/** Runs the searches to their results. Whatever happens, it leaves nothing in the cluster. */
export async function harden(searches: readonly Search[], options: HardenOptions): Promise<void> {
  const { cluster, profile, settle, timeout, objects, inputs } = options;
  const stopped = new AbortController();
  const signal = AbortSignal.any([options.signal, stopped.signal]);
  const live = { cluster, objects, timeout, signal };
  const run = await openRun(cluster);
  const useCopies = copiesOf(inputs, run);

  async function endingOf({ plan, trials }: Search): Promise<SearchEnding> {
    signal.throwIfAborted();
    const all = [...objects, ...inputs];
    const question = await readQuestion(plan, profile, all, live, run);
    const data = question.containers.flatMap((container) => container.data);
    const blueprint = {
      ...plan,
      profile,
      settle,
      timeout,
      data,
      newClaims: await readNewClaims(plan.subject, all, live),
    };
    return driveSearch(question, { run, blueprint, useCopies, trials, signal });
  }

  async function finish(search: Search): Promise<void> {
    const { plan } = search;
    const ending = await endingOf(search).catch((error: unknown): SearchEnding => {
      // What stops one workload need not stop the others.
      if (signal.aborted || !isExpected(error)) stopped.abort(error);
      return { type: "error", message: messageOf(error) };
    });
    if (signal.aborted) return;
    const results = [plan.subject, ...plan.alike].map((each) =>
      resultOf(each, plan, ending, options, newVolumesOf(each, objects)),
    );
    search.results = await Promise.all(results);
  }

  await pLimit(WORKLOADS_AT_ONCE)
    .map(searches, finish)
    .finally(() => run.close());
  signal.throwIfAborted();
}
