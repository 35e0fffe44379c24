import type { Cluster } from "../../../shared/kube/cluster.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { inParallel } from "../../../shared/parallel.ts";
import type { Policy } from "../../../shared/policy/policy.ts";
import { Failure, InputError } from "../../app/errors.ts";
import { newVolumesOf } from "../../harden/claims.ts";
import { harden, type Search } from "../../harden/harden.ts";
import { readStart } from "../../harden/in-force.ts";
import { planTrials } from "../../harden/plan.ts";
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
}

async function askToRun(notice: string, isAgreed: boolean, session: CommandSession): Promise<void> {
  session.stderr.line(notice);
  if (isAgreed) return;
  if (!session.stdin.isTTY) throw new InputError("there is no terminal to ask on; pass --yes to run the trials");
  if (!(await confirm(session))) throw new Failure("nothing was run");
}

/** A result for each subject, in their order. It asks before it runs trials, and runs none for what is unchanged. */
export async function findResults(
  subjects: readonly Subject[],
  { cluster, live, objects, given }: Surroundings,
  { profile, settle, timeout, parallel, yes }: TrialOptions & { parallel: boolean; yes: boolean },
  session: CommandSession,
): Promise<{ results: Result[]; searches: Search[] }> {
  const { namespace } = cluster;
  const setting = { profile, configMaps: await readConfigMaps(subjects, objects, cluster) };
  const policies = given.filter(isPolicy) as unknown as Policy[];
  const today = { cluster, objects: live, timeout, signal: new AbortController().signal };
  const starts = await inParallel(subjects, (subject) => readStart(subject, policies, setting, today));

  const changed = starts.filter(({ isUnchanged }) => !isUnchanged).map(({ subject }) => subject);
  const plans = planTrials(changed, [...live, ...objects], parallel);
  const searches = plans.map((plan): Search => ({ plan, trials: new Map() }));
  if (searches.length > 0) {
    await askToRun(trialNotice(plans, namespace), yes, session);
    const inputs = await fillSecrets(cluster, { name: "", namespace, objects }, false);
    const options = { ...today, ...setting, settle, inputs, signal: session.interruption(CLEAN_UP_TIME) };
    await withTrialProgress(searches, session.stderr, options.signal, () => harden(searches, options));
  }

  const found = searches.flatMap((search) => search.results ?? []);
  const results = starts.map(
    (start) =>
      found.find(({ subject }) => subject === start.subject) ??
      unchangedResult(start, profile, newVolumesOf(start.subject, live)),
  );
  return { results, searches };
}
