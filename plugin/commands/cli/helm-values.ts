import { isKind } from "../../../shared/kube/objects.ts";
import { isHook } from "../../app/hooks.ts";
import { hardenChart, type ValuesOutcome } from "../../harden/chart/harden-chart.ts";
import { heldKeys } from "../../harden/chart/held.ts";
import { chartPodsOf } from "../../harden/chart/pods.ts";
import type { Search } from "../../harden/harden.ts";
import { exitCodeOf, type Result } from "../../harden/result.ts";
import { nameOf, type Subject } from "../../harden/subject.ts";
import { readHelmSetUp } from "../../input/helm.ts";
import { notHardenedText, outcomesText } from "../../report/harden-values.ts";
import { type Invocation, postRendererText } from "../../report/post-renderer-command.ts";
import { toYaml } from "../../report/yaml.ts";
import { installedPath } from "../../system/own-files.ts";
import { runTrials, type Surroundings, type TrialArgs } from "./hardening.ts";
import { type HelmArgs, type HelmInput, notHardened } from "./helm-input.ts";
import type { CommandSession } from "./session.ts";

/**
 * The live Jobs and Pods that the values would change, which Kubernetes refuses. Hooks are exempt: Helm recreates them.
 */
function immutableAmong(outcomes: readonly ValuesOutcome[], { live }: Surroundings): string[] {
  const fixed = live
    .filter((object) => isKind(object, "Job.batch", "Pod") && !isHook(object))
    .map((object) => nameOf({ object }));
  const changed = outcomes.filter(({ isChanged }) => isChanged).map(({ subject }) => nameOf(subject));
  return changed.filter((name) => fixed.includes(name));
}

/** Turns the results into values, proves the chart with them, and prints them. Resolves with the exit code. */
export async function printValues(
  helm: HelmInput,
  { chart, keys, objects }: NonNullable<HelmInput["found"]>,
  { results, searches }: { results: Result[]; searches: Search[] },
  surroundings: Surroundings,
  args: HelmArgs & TrialArgs & Invocation["args"],
  session: CommandSession,
): Promise<number> {
  const { namespace } = surroundings.cluster;
  const podOf = ({ subject }: Result): number =>
    chartPodsOf(chart.base).findIndex(({ index }) => objects[index] === subject.object);
  const found = results.filter(({ problem }) => !problem);
  const earlier = [...searches];
  const { values, outcomes } = await hardenChart({
    chart,
    keys,
    barred: heldKeys(chart, keys, { release: helm.release?.name, namespace }),
    profile: args.profile,
    results: new Map(found.map((result) => [podOf(result), result])),
    mayRun: ({ object }) => !helm.onHold.has(object),
    async runTrials(subjects: Subject[]): Promise<Result[]> {
      const round = await runTrials(subjects, surroundings, args, session, earlier);
      earlier.push(...round.searches);
      return round.results;
    },
  });

  const failed = results
    .filter(({ problem }) => problem)
    .map(({ subject }) => ({ workload: nameOf(subject), reason: "it has no result; see above" }));
  const reached = keys.flatMap(({ reach }) => reach).filter(({ field }) => field.startsWith("securityContext."));
  const keyless = chartPodsOf(chart.base).flatMap(({ name }, pod) =>
    reached.some((slot) => slot.pod === pod) ? [] : name,
  );
  const left = [...failed, ...notHardened(helm, results)];
  if (outcomes.length > 0) session.stderr.line(`\n${outcomesText(outcomes)}`);
  if (left.length > 0) session.stderr.line(`\n${notHardenedText(left, keyless)}`);
  const lacking = outcomes.filter(({ gaps }) => gaps.length > 0);
  if (lacking.length > 0) {
    const text = postRendererText({
      args,
      namespace,
      release: chart.release,
      isInstalled: helm.release !== undefined,
      helm: { ...(await readHelmSetUp(session.env)), plugin: installedPath("dist/helm-kubectl-app") },
      hasValues: Object.keys(values).length > 0,
      hasPolicy: args.policy.length > 0 && searches.length === 0,
      hooks: lacking.filter(({ subject }) => isHook(subject.object)).map(({ workload }) => workload),
    });
    session.stderr.line(`\n${text}`);
  }
  for (const name of immutableAmong(outcomes, surroundings))
    session.warn(`the pod of ${name} cannot be changed, so delete it before the upgrade, which then runs it again`);
  if (Object.keys(values).length > 0) session.stdout.write(toYaml(values));
  return left.length > 0 ? 1 : exitCodeOf(outcomes);
}
