import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Cluster } from "../../../shared/kube/cluster.ts";
import type { KubeObject } from "../../../shared/kube/objects.ts";
import { hasTemplates } from "../../app/custom-templates.ts";
import { Failure, InputError } from "../../app/errors.ts";
import { isHook } from "../../app/hooks.ts";
import { isLiveFormOf, workloadsOfRelease } from "../../audit/release.ts";
import { readCapabilities } from "../../harden/chart/capabilities.ts";
import type { Values } from "../../harden/chart/chart.ts";
import { findKeys, type KeySearch } from "../../harden/chart/find-keys.ts";
import { withGeneratedValues } from "../../harden/chart/generated.ts";
import { mergeValues } from "../../harden/chart/key.ts";
import { type OpenChart, openChart } from "../../harden/chart/open.ts";
import type { Result } from "../../harden/result.ts";
import type { Selection } from "../../harden/select.ts";
import { type ReleaseSelection, selectRelease } from "../../harden/select-release.ts";
import { nameOf } from "../../harden/subject.ts";
import { checkReleaseName, type HelmRelease, readHelmRelease } from "../../input/helm-release.ts";
import { readEntries } from "../../input/read.ts";
import { withKeyProgress } from "../../report/harden-values.ts";
import type { Args, Flags } from "./command.ts";
import type { CommandSession } from "./session.ts";

export const HELM_FLAGS = {
  release: { type: "string", describe: "Harden all that this Helm release holds" },
  chart: { type: "string", describe: "A chart as helm takes it; with --release, the version that is to come next" },
  version: { type: "string", describe: "The version of a --chart from a repository" },
  values: { type: "list", describe: "A file of values for --chart, in place of the release's" },
  jobs: {
    type: "boolean",
    describe: "Also run the release's Jobs, CronJobs, hooks and tests, but for delete and rollback hooks",
  },
} satisfies Flags;

export type HelmArgs = Args<typeof HELM_FLAGS> & { output?: string };

export interface HelmInput extends ReleaseSelection {
  /** The objects that trials use in place of the namespace's objects of the same names. */
  objects: KubeObject[];
  release?: HelmRelease;
  /** For `-o values`: the chart and the keys found in it. `objects` is in the order of the chart's rendering. */
  found?: KeySearch & { chart: OpenChart; objects: KubeObject[] };
}

export function usesHelm({ release, chart }: HelmArgs): boolean {
  return release !== undefined || chart !== undefined;
}

/** A chart that is not installed may be given its release's name, as a first word that is no KIND/NAME. */
function wordsOf({ release, positionals }: HelmArgs): { name?: string; references: string[] } {
  const hasName = release === undefined && positionals[0]?.includes("/") === false;
  return { name: hasName ? positionals[0] : release, references: positionals.slice(Number(hasName)) };
}

export function checkHelmUsage(args: HelmArgs): void {
  const forChart = [
    args.version !== undefined && "--version",
    args.values.length > 0 && "--values",
    args.output === "values" && "-o values",
  ];
  const flag = forChart.find(Boolean);
  const why =
    args.release === undefined ? "" : ": a release's record lacks its subcharts, and where its chart came from";
  if (flag && args.chart === undefined) throw new InputError(`${flag} needs --chart${why}`);
  if (args.jobs && !usesHelm(args))
    throw new InputError("--jobs goes with --release or --chart; name any other Job to try it");
  if (args.output === "workload" && usesHelm(args))
    throw new InputError("-o workload is for Workloads; a chart takes -o values");
  const { name } = wordsOf(args);
  if (name !== undefined && usesHelm(args)) checkReleaseName(name);
}

async function readValues(files: readonly string[], session: CommandSession): Promise<Values> {
  let values: Values = {};
  for (const file of files) {
    for (const { key, value } of await readEntries(file, session)) values = mergeValues(values, { [key]: value });
  }
  return values;
}

async function readChart(
  args: HelmArgs,
  release: HelmRelease | undefined,
  cluster: Cluster,
  session: CommandSession,
): Promise<OpenChart> {
  const { chart = "", version, values } = args;
  const supplied = values.length > 0 ? await readValues(values, session) : (release?.values ?? {});
  const capabilities = await readCapabilities(cluster.client);
  const signal = session.interruption();
  const directory = mkdtempSync(join(tmpdir(), "kubectl-app-chart-"));
  process.once("exit", () => rmSync(directory, { recursive: true, force: true }));
  const target = { release: wordsOf(args).name, isInstalled: release !== undefined, namespace: cluster.namespace };
  return openChart({ chart, version, supplied, capabilities, ...target, env: session.env, signal }, directory);
}

/** The workloads of `--chart` as it renders, or else of `--release` as they run. */
export async function readHelmInput(
  args: HelmArgs,
  cluster: Cluster,
  live: readonly KubeObject[],
  session: CommandSession,
): Promise<HelmInput> {
  const { namespace } = cluster;
  const release =
    args.release === undefined ? undefined : await readHelmRelease(args.release, namespace, args, session.env);
  const chart = args.chart === undefined ? undefined : await readChart(args, release, cluster, session);
  const written = chart ? await withGeneratedValues(chart, release?.objects ?? []) : (release?.objects ?? []);
  const all = written.map((object) => {
    const [placed = object] = workloadsOfRelease([object], namespace);
    return (!chart && hasTemplates(placed) && live.find((each) => isLiveFormOf(placed, each))) || placed;
  });
  if (!all.some(hasTemplates))
    throw new Failure(`there is nothing to harden: the ${chart ? "chart renders" : "release has"} no pod template`);
  const selection = selectRelease(all, { references: wordsOf(args).references, jobs: args.jobs, namespace });

  // A hook's own ConfigMap or Secret may be deleted after each run, so a trial takes it from the record.
  const isInput = (object: KubeObject): boolean =>
    chart !== undefined || isHook(object) || (hasTemplates(object) && !live.includes(object));
  const objects = all.filter((object) => isInput(object) && (object.metadata.namespace || namespace) === namespace);
  if (!chart || args.output !== "values") return { ...selection, objects, release };
  const search = await withKeyProgress(session, (onProgress) => findKeys(chart, onProgress));
  return { ...selection, objects, release, found: { ...search, chart, objects: all } };
}

/** The workloads that got no result, since they cannot or may not be run. */
export function notHardened({ passedOver, onHold }: HelmInput, results: readonly Result[]): Selection["passedOver"] {
  const held = [...onHold].filter(([object]) => !results.some(({ subject }) => subject.object === object));
  return [...passedOver, ...held.map(([object, reason]) => ({ workload: nameOf({ object }), reason }))];
}
