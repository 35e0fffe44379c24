import type { Cluster } from "../../shared/kube/cluster.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { Failure, InputError } from "../app/errors.ts";
import { harden, type Search } from "../harden/harden.ts";
import { listNamespace } from "../harden/live.ts";
import { overlayCaveats, overlaysOf, workloadOf } from "../harden/outputs/overlay.ts";
import { patchOf } from "../harden/outputs/patch.ts";
import { policiesOf, policyCaveats } from "../harden/outputs/policy.ts";
import { planTrials } from "../harden/plan.ts";
import type { Result } from "../harden/result.ts";
import { assignChecks, fetchNamed, type Selection, selectAll, selectFrom, selectImage } from "../harden/select.ts";
import { subjectOf } from "../harden/subject.ts";
import { readDocuments } from "../input/read.ts";
import { readContexts } from "../render/contexts.ts";
import { fillSecrets } from "../render/generated-secrets.ts";
import { renderApp } from "../render/render-app.ts";
import { resultText, searchJson, trialNotice } from "../report/harden.ts";
import { withTrialProgress } from "../report/harden-progress.ts";
import { conflictText } from "../report/policy-conflicts.ts";
import { toManifest } from "../report/yaml.ts";
import { type Args, defineCommand, type Flags } from "./cli/command.ts";
import { confirm } from "./cli/confirm.ts";
import { APP_FLAGS } from "./cli/flags.ts";
import type { CommandSession } from "./cli/session.ts";

const flags = {
  all: { type: "boolean", describe: "Harden every workload of the namespace, but for Jobs and CronJobs" },
  ...APP_FLAGS,
  image: { type: "list", describe: "An image to harden by itself; with -f, REPO=REF as in apply" },
  port: { type: "integer", describe: "The port on which the --image takes connections once it works" },
  check: {
    type: "list",
    describe: "[CONTAINER=]COMMAND: a shell command, run in the container, that shows it does its job",
  },
  profile: {
    type: "string",
    choices: ["baseline", "restricted", "hardened"] as const,
    default: "hardened",
    describe: "The security profile to run under",
  },
  settle: {
    type: "duration",
    default: "10s",
    describe: "How long a trial has to stay up, before and after its restart",
  },
  timeout: {
    type: "duration",
    default: "2m",
    isPerStep: true,
    describe: "How long a trial may take to start working, or a Job to complete",
  },
  parallel: { type: "boolean", describe: "Run trials side by side even for a workload that has Secrets or an account" },
  yes: { type: "boolean", short: "y", describe: "Do not ask before running trial pods" },
  output: {
    type: "string",
    short: "o",
    choices: ["policy", "workload", "patch", "json"] as const,
    describe: "The form of the result: an overlay for a Workload, and otherwise a policy, by default",
  },
} satisfies Flags;

type HardenArgs = Args<typeof flags>;

/** After Ctrl-C, it waits this long at most for its pods to go. */
const CLEAN_UP_TIME = 60_000;

interface Input extends Selection {
  /** As the files have them, and as they expand. Live workloads have neither. */
  documents?: KubeObject[];
  objects?: KubeObject[];
}

function checkUsage(args: HardenArgs, hasFiles: boolean): void {
  const isImage = args.image.length > 0 && !hasFiles;
  const sources = [args.all, isImage, hasFiles || args.positionals.length > 0].filter(Boolean);
  if (sources.length !== 1)
    throw new InputError("give one of: a workload such as deployment/web, --all, -f FILE, --image IMAGE");
  if (isImage && args.image.length > 1) throw new InputError("give one --image at a time");
  if (args.port !== undefined && !isImage)
    throw new InputError("--port goes with --image; a workload has ports and probes of its own");
  if (args.set.length > 0 && !hasFiles) throw new InputError("--set changes what -f reads, and there is no -f");
  if (args.timeout === 0) throw new InputError("--timeout cannot be 0: a trial pod has to end by itself");
}

async function selectLive(args: HardenArgs, cluster: Cluster, live: KubeObject[]): Promise<Selection> {
  const [image] = args.image;
  if (image !== undefined) return selectImage(image, args.port);
  return args.all ? selectAll(live) : fetchNamed(cluster, args.positionals);
}

async function readFiles(args: HardenArgs, namespace: string, session: CommandSession): Promise<Input> {
  const { positionals, image, set } = args;
  const documents = await readDocuments(args, session);
  const name = positionals[0]?.includes("/") ? undefined : positionals[0];
  const asWritten = { anyName: true, credentials: true, defaults: false, policy: [], fromCluster: true };
  const rendered = await renderApp(documents, { ...asWritten, name, namespace, image, set }, session);
  const selection = selectFrom(rendered.objects, positionals.slice(name === undefined ? 0 : 1));
  const elsewhere = selection.workloads
    .map(({ metadata }) => metadata.namespace)
    .find((other) => other && other !== namespace);
  if (elsewhere)
    throw new InputError(`the input names namespace ${elsewhere}, and trials run in ${namespace}; choose with -n`);
  const objects = rendered.objects.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
  return { ...selection, documents: documents.map(({ object }) => object), objects };
}

async function askToRun(notice: string, isAgreed: boolean, session: CommandSession): Promise<void> {
  session.stderr.line(notice);
  if (isAgreed) return;
  if (!session.stdin.isTTY) throw new InputError("there is no terminal to ask on; pass --yes to run the trials");
  if (!(await confirm(session))) throw new Failure("nothing was run");
}

function manifestOf(
  results: Result[],
  { workloads, documents = [], objects = [] }: Input,
  args: HardenArgs,
  namespace: string,
  { warn }: CommandSession,
): KubeObject[] {
  const found = results.filter(({ problem }) => !problem);
  const form = args.output ?? (objects.length > 0 && workloads.every(workloadOf) ? "workload" : "policy");
  if (form === "patch") return found.map(patchOf);
  for (const caveat of form === "policy" ? found.flatMap(policyCaveats) : overlayCaveats(found, objects)) warn(caveat);
  if (form !== "policy") return overlaysOf(found, documents);
  const { policies, conflicts } = policiesOf(found, { namespace, workloads: [...workloads, ...objects], given: [] });
  for (const conflict of conflicts) warn(conflictText(conflict));
  return policies;
}

export const command = defineCommand({
  usage: "[KIND/NAME...]",
  summary: "Find the least that each container needs to run locked down, by running it",
  examples: [
    [
      "Harden a live workload, with a check of its real job",
      "kubectl app harden deployment/web --check 'wget -qO- http://127.0.0.1/'",
    ],
    ["Write a policy for each workload of a namespace", "kubectl app harden --all -n shop > needs.yaml"],
    ["Write an overlay for a Workload", "kubectl app harden -f app.yaml > hardened.yaml"],
    ["See what an image needs", "kubectl app harden --image nginx:1.29 --port 80"],
  ],
  flags,
  async run(args, session) {
    const hasFiles = args.filename.length > 0 || args.kustomize !== undefined;
    checkUsage(args, hasFiles);
    const { stdout, stderr } = session;
    const cluster = await session.cluster();
    const { namespace } = cluster;
    const live = await listNamespace(cluster);
    const input: Input = await (hasFiles ? readFiles(args, namespace, session) : selectLive(args, cluster, live));
    const { workloads, passedOver, objects = [] } = input;
    for (const { workload, reason } of passedOver) stderr.line(`passed over ${workload}: ${reason}`);
    if (workloads.length === 0) throw new Failure(`there is nothing to harden in namespace ${namespace}`);
    const checks = assignChecks(args.check, workloads);

    const defaults = { policy: [], fromCluster: true, toolsImage: args.toolsImage };
    const contexts = await readContexts({ input: objects, namespace, scope: [namespace] }, defaults, session);

    const subjects = workloads.map((object, index) => subjectOf(object, checks[index] ?? new Map(), contexts));
    const plans = planTrials(subjects, [...live, ...objects], args.parallel);
    await askToRun(trialNotice(plans, namespace), args.yes, session);

    const inputs = await fillSecrets(cluster, { name: "", namespace, objects }, false);
    const searches = plans.map((plan): Search => ({ plan, trials: new Map() }));
    const options = { ...args, objects: live, inputs, signal: session.interruption(CLEAN_UP_TIME) };
    await withTrialProgress(searches, stderr, () => harden(cluster, searches, options));

    const results = searches.flatMap((search) => search.results ?? []);
    stderr.line(`\n${results.map(resultText).join("\n\n")}`);
    if (args.output === "json")
      stdout.json({ profile: args.profile, workloads: searches.flatMap(searchJson), passedOver });
    else stdout.write(toManifest(manifestOf(results, input, args, namespace, session)));
    return results.every(({ passes }) => passes) ? 0 : 1;
  },
});
