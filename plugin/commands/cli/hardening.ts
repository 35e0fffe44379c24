import type { Cluster } from "../../../shared/kube/cluster.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { inParallel } from "../../../shared/parallel.ts";
import type { Policy } from "../../../shared/policy/policy.ts";
import { Failure, InputError } from "../../app/errors.ts";
import { newVolumesOf } from "../../harden/claims.ts";
import { harden, type Search } from "../../harden/harden.ts";
import { readStart } from "../../harden/in-force.ts";
import { planTrials, type TrialPlan } from "../../harden/plan.ts";
import { readConfigMaps } from "../../harden/proof.ts";
import { type Result, unchangedResult } from "../../harden/result.ts";
import type { Subject } from "../../harden/subject.ts";
import type { TrialOptions } from "../../harden/trials/blueprint.ts";
import { isPolicy } from "../../input/policies.ts";
import { fillSecrets } from "../../render/generated-secrets.ts";
import { trialNotice } from "../../report/harden-notice.ts";
import { withTrialProgress } from "../../report/harden-progress.ts";
import { confirm } from "./confirm.ts";
import type { CommandSession } from "./session.ts";

/** After Ctrl-C, it waits this long at most for its pods to go. */
const CLEAN_UP_TIME = 60_000;

export interface Surroundings {
  cluster: Cluster;
  /** The objects of the namespace, of the input, and of `--policy`. */
  live: KubeObject[];
  objects: KubeObject[];
  given: KubeObject[];
  /** The workloads that may not be run, each with the reason. */
  onHold?: ReadonlyMap<KubeObject, string>;
}

async function askToRun(notice: string, isAgreed: boolean, session: CommandSession): Promise<void> {
  session.stderr.line(notice);
  if (isAgreed) return;
  if (!session.stdin.isTTY) throw new InputError("there is no terminal to ask on; pass --yes to run the trials");
  if (!(await confirm(session))) throw new Failure("nothing was run");
}

export type TrialArgs = TrialOptions & { parallel: boolean; yes: boolean };

/** The surveys and the control that an earlier search of the same workload passed. They need not run again. */
function reusableTrials({ subject }: TrialPlan, earlier: readonly Search[]): Search["trials"] {
  const own = earlier.filter(({ plan }) => plan.subject.object === subject.object).flatMap(({ trials }) => [...trials]);
  return new Map(own.filter(([, trial]) => trial.candidate.type !== "needs" && trial.state === "passed"));
}

/** Runs the trials of each subject. It first asks the user about those that no `earlier` search covered. */
export async function runTrials(
  subjects: readonly Subject[],
  { cluster, live, objects }: Surroundings,
  { profile, settle, timeout, parallel, yes }: TrialArgs,
  session: CommandSession,
  earlier: readonly Search[] = [],
): Promise<{ results: Result[]; searches: Search[] }> {
  if (subjects.length === 0) return { results: [], searches: [] };
  const { namespace } = cluster;
  const plans = planTrials(subjects, [...live, ...objects], parallel);
  const agreed = earlier.flatMap(({ plan }) => [plan.subject, ...plan.alike]).map(({ object }) => object);
  const unasked = plans.filter(({ subject }) => !agreed.includes(subject.object));
  if (unasked.length > 0) await askToRun(trialNotice(unasked, namespace), yes, session);

  const searches = plans.map((plan): Search => ({ plan, trials: reusableTrials(plan, earlier) }));
  const configMaps = await readConfigMaps(subjects, objects, cluster);
  const inputs = await fillSecrets(cluster, { name: "", namespace, objects }, false);
  const signal = session.interruption(CLEAN_UP_TIME);
  const options = { cluster, objects: live, profile, configMaps, settle, timeout, inputs, signal };
  await withTrialProgress(searches, session.stderr, signal, () => harden(searches, options));
  const found = searches.flatMap((search) => search.results ?? []);
  return { results: subjects.flatMap((subject) => found.filter((each) => each.subject === subject)), searches };
}

/**
 * A result for each subject, in their order. An unchanged workload keeps its earlier result, with no trials. A workload
 * that is on hold gets a result only if it is unchanged.
 */
export async function findResults(
  subjects: readonly Subject[],
  surroundings: Surroundings,
  options: TrialArgs,
  session: CommandSession,
): Promise<{ results: Result[]; searches: Search[] }> {
  const { cluster, live, objects, given, onHold } = surroundings;
  const { profile, timeout } = options;
  const setting = { profile, configMaps: await readConfigMaps(subjects, objects, cluster) };
  const policies = given.filter(isPolicy) as unknown as Policy[];
  const today = { cluster, objects: live, timeout, signal: new AbortController().signal };
  const starts = await inParallel(subjects, (subject) => readStart(subject, policies, setting, today));

  const due = starts.filter(({ isUnchanged, subject }) => !isUnchanged && !onHold?.has(subject.object));
  const tried = await runTrials(
    due.map(({ subject }) => subject),
    surroundings,
    options,
    session,
  );
  const results = starts.flatMap((start) =>
    start.isUnchanged
      ? unchangedResult(start, profile, newVolumesOf(start.subject, live))
      : tried.results.filter(({ subject }) => subject === start.subject),
  );
  return { results, searches: tried.searches };
}
