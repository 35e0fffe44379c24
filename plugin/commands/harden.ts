import type { Cluster } from "../../shared/kube/cluster.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { Failure, InputError } from "../app/errors.ts";
import { assignChecks, type CheckCommand, checkOfFlag, checksOfFile } from "../harden/checks.ts";
import { listNamespace } from "../harden/live.ts";
import { splitOverlays, withOverlayNeeds } from "../harden/outputs/earlier-overlays.ts";
import { overlayCaveats, overlaysOf, workloadOf } from "../harden/outputs/overlay.ts";
import { patchOf } from "../harden/outputs/patch.ts";
import { policiesOf, policyCaveats } from "../harden/outputs/policy.ts";
import { exitCodeOf, type Result } from "../harden/result.ts";
import { fetchNamed, type Selection, selectAll, selectFrom, selectImage } from "../harden/select.ts";
import { subjectOf } from "../harden/subject.ts";
import { readDocuments, readEntries } from "../input/read.ts";
import { readContexts, readPolicyFiles } from "../render/contexts.ts";
import { renderApp } from "../render/render-app.ts";
import { inputArguments } from "../render/restrictions.ts";
import { overlayAdvice, resultJson, resultText } from "../report/harden.ts";
import { notHardenedText } from "../report/harden-values.ts";
import { conflictText } from "../report/policy-conflicts.ts";
import { toManifest } from "../report/yaml.ts";
import { type Args, defineCommand, type Flags } from "./cli/command.ts";
import { APP_FLAGS } from "./cli/flags.ts";
import { findResults, type Surroundings } from "./cli/hardening.ts";
import { checkHelmUsage, HELM_FLAGS, type HelmInput, notHardened, readHelmInput, usesHelm } from "./cli/helm-input.ts";
import { printValues } from "./cli/helm-values.ts";
import type { CommandSession } from "./cli/session.ts";

const flags = {
  all: { type: "boolean", describe: "Harden every workload of the namespace, but for Jobs and CronJobs" },
  ...HELM_FLAGS,
  ...APP_FLAGS,
  image: { type: "list", describe: "An image to harden by itself; with -f, REPO=REF as in apply" },
  port: { type: "integer", describe: "The port on which the --image takes connections once it works" },
  check: {
    type: "list",
    describe: "[CONTAINER=]COMMAND: a shell command, run in the container, that shows it does its job",
  },
  checks: { type: "string", describe: "A file of checks, each under its workload or its container's name" },
  policy: { type: "list", describe: "An earlier result to start from; what has not changed since is not tried again" },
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
    choices: ["policy", "workload", "patch", "values", "json"] as const,
    describe: "The form of the result: an overlay for a Workload, and otherwise a policy, by default",
  },
} satisfies Flags;

type HardenArgs = Args<typeof flags>;

interface Input extends Selection {
  /** The files' documents, and the objects that they expand to. Both are absent for live workloads. */
  documents?: KubeObject[];
  objects?: KubeObject[];
  helm?: HelmInput;
}

function checkUsage(args: HardenArgs, hasFiles: boolean): void {
  const isImage = args.image.length > 0 && !hasFiles;
  const isHelm = usesHelm(args);
  const sources = [args.all, isImage, isHelm, hasFiles || (args.positionals.length > 0 && !isHelm)].filter(Boolean);
  if (sources.length !== 1) {
    const all = "a workload such as deployment/web, --all, -f FILE, --image IMAGE, --release NAME or --chart CHART";
    throw new InputError(`give one of: ${all}${isHelm && hasFiles ? "; a chart's values go in --values" : ""}`);
  }
  checkHelmUsage(args);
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
  const { authored: documents, overlays } = splitOverlays(await readDocuments(args, session));
  const name = positionals[0]?.includes("/") ? undefined : positionals[0];
  const asWritten = { anyName: true, credentials: true, defaults: false, policy: [], fromCluster: true };
  const rendered = await renderApp(documents, { ...asWritten, name, namespace, image, set }, session);
  const all = rendered.objects.map((object) => withOverlayNeeds(object, overlays));
  const selection = selectFrom(all, positionals.slice(name === undefined ? 0 : 1));
  const elsewhere = selection.workloads
    .map(({ metadata }) => metadata.namespace)
    .find((other) => other && other !== namespace);
  if (elsewhere)
    throw new InputError(`the input names namespace ${elsewhere}, and trials run in ${namespace}; choose with -n`);
  const objects = all.filter(({ metadata }) => (metadata.namespace ?? namespace) === namespace);
  return { ...selection, documents: documents.map(({ object }) => object), objects };
}

async function readInput(
  args: HardenArgs,
  hasFiles: boolean,
  cluster: Cluster,
  live: KubeObject[],
  session: CommandSession,
): Promise<Input> {
  if (!usesHelm(args)) return hasFiles ? readFiles(args, cluster.namespace, session) : selectLive(args, cluster, live);
  const helm = await readHelmInput(args, cluster, live, session);
  return { ...helm, helm };
}

async function readChecks(args: HardenArgs, session: CommandSession): Promise<CheckCommand[]> {
  const fromFile = args.checks === undefined ? [] : checksOfFile(await readEntries(args.checks, session));
  return [...fromFile, ...args.check.map(checkOfFlag)];
}

/** The result in the form that was asked for, and whether that form gives each workload what was tried. */
function manifestOf(
  results: Result[],
  { workloads, documents = [], objects = [] }: Input,
  args: HardenArgs,
  { cluster, live, given }: Surroundings,
  { warn, stderr }: CommandSession,
): { manifest: KubeObject[]; isWhole: boolean } {
  const found = results.filter(({ problem }) => !problem);
  const form = args.output ?? (objects.length > 0 && workloads.every(workloadOf) ? "workload" : "policy");
  if (form === "patch") return { manifest: found.map(patchOf), isWhole: true };
  for (const caveat of form === "policy" ? found.flatMap(policyCaveats) : overlayCaveats(found, objects)) warn(caveat);
  const { namespace } = cluster;
  if (form !== "policy") {
    const name = args.positionals.filter((word) => !word.includes("/"));
    const input = [...name, "-n", namespace, ...inputArguments(args)];
    if (found.length > 0 && objects.length > 0) stderr.line(`\n${overlayAdvice(input)}`);
    return { manifest: overlaysOf(found, documents), isWhole: true };
  }
  const { policies, conflicts } = policiesOf(found, { namespace, workloads: [...live, ...objects], given });
  for (const conflict of conflicts) warn(conflictText(conflict));
  return { manifest: policies, isWhole: conflicts.length === 0 };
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
    [
      "After an upgrade, try only what has changed",
      "kubectl app harden -f next.yaml --checks checks.yaml --policy needs.yaml > next-needs.yaml",
    ],
    [
      "Write values that harden a Helm release",
      "kubectl app harden --release shop --chart ./shop -n shop --checks checks.yaml -o values > hardened.yaml",
    ],
    ["Write an overlay for a Workload", "kubectl app harden -f app.yaml > hardened.yaml"],
    ["See what an image needs", "kubectl app harden --image nginx:1.30 --port 80"],
  ],
  flags,
  async run(args, session) {
    const hasFiles = args.filename.length > 0 || args.kustomize !== undefined;
    checkUsage(args, hasFiles);
    const { stdout, stderr } = session;
    const checks = await readChecks(args, session);
    const given = await readPolicyFiles(args.policy, session);
    const cluster = await session.cluster();
    const { namespace } = cluster;
    const live = await listNamespace(cluster);
    const input = await readInput(args, hasFiles, cluster, live, session);
    const { workloads, objects = [], helm } = input;
    for (const { workload, reason } of helm ? [] : input.passedOver) stderr.line(`passed over ${workload}: ${reason}`);
    if (workloads.length === 0 && !helm) throw new Failure(`there is nothing to harden in namespace ${namespace}`);
    const assigned = assignChecks(checks, workloads, [...live, ...objects]);

    const defaults = { policy: [], policyObjects: given, fromCluster: true, toolsImage: args.toolsImage };
    const contexts = await readContexts({ input: objects, namespace, scope: [namespace] }, defaults, session);
    const subjects = workloads.map((object, index) => subjectOf(object, assigned[index] ?? new Map(), contexts));
    const surroundings = { cluster, live, objects, given, onHold: helm?.onHold };
    const { results, searches } = await findResults(subjects, surroundings, args, session);

    const passedOver = helm ? notHardened(helm, results) : input.passedOver;

    if (results.length > 0) stderr.line(`${searches.length > 0 ? "\n" : ""}${results.map(resultText).join("\n\n")}`);
    if (helm?.found) return printValues(helm, helm.found, { results, searches }, surroundings, args, session);
    // A release is hardened only if all of it is: Pod Security refuses a hook as it does any pod.
    const isPartial = helm !== undefined && passedOver.length > 0;
    if (isPartial) stderr.line(`\n${notHardenedText(passedOver)}`);
    if (args.output === "json") {
      stdout.json({
        profile: args.profile,
        workloads: results.map((result) => resultJson(result, searches)),
        passedOver,
      });
      return isPartial ? 1 : exitCodeOf(results);
    }
    const { manifest, isWhole } = manifestOf(results, input, args, surroundings, session);
    stdout.write(toManifest(manifest));
    return isWhole && !isPartial ? exitCodeOf(results) : 1;
  },
});
