import { loadAll } from "js-yaml";
import { CONFIG_MAPS, PODS, SECRETS } from "../../shared/kube/resources.ts";
import { ok, tempFile, until } from "../harness/index.ts";
import { TOOLS_IMAGE } from "../harness/node/servers.ts";

export const HARDEN = ["harden", "--yes", "--settle=2s", "--timeout=4m", `--tools-image=${TOOLS_IMAGE}`];
export const TRIALS = "kubectl-app.dev/trial";
/** For a search over many workloads, on a node that other tests use too. */
export const SEARCH_TIME = 1_200_000;

export const harden = (access, ...args) => access.app([...HARDEN, ...args.flat()]);
export const checksFile = (checks) => tempFile(JSON.stringify(checks), "checks.yaml");
export const leftIn = async (ns) =>
  (await Promise.all([PODS, CONFIG_MAPS, SECRETS].map((kind) => ns.list(kind, TRIALS)))).flat();

/** The first container of each workload in a JSON report, by the workload's name. */
export const containersIn = ({ stdout }) =>
  Object.fromEntries(JSON.parse(stdout).workloads.map(({ workload, containers }) => [workload.name, containers[0]]));
export const pathsOf = ({ writable = [], writableCopy = [] }) => [...writable, ...writableCopy].sort();
export const isLockedDown = ({ level, readOnlyRoot }) => level === "restricted" && readOnlyRoot;

/** One search, and its result in each form. The later runs start from the first one's policy, so they make no trial. */
export async function search(access, args, startingPolicy) {
  const run = await harden(access, args, startingPolicy ? ["--policy", startingPolicy] : []);
  if (!run.stdout) throw new Error(`harden has no result, and exits ${run.code}:\n${run.stderr}`);
  const policy = tempFile(run.stdout, "needs.yaml");
  const [json, patch] = await Promise.all(
    ["json", "patch"].map((form) => harden(access, args, "--policy", policy, "-o", form)),
  );
  return {
    ...run,
    policy,
    printed: [run.stdout, json.stdout, patch.stdout].join("\n"),
    containers: containersIn(json),
    patches: Object.fromEntries(loadAll(patch.stdout).map((each) => [each.metadata.name, each])),
  };
}

export type Search = Awaited<ReturnType<typeof search>>;

/** Each list of trial pods that is seen until `work` has ended. */
export async function trialsDuring(ns, work) {
  let isDone = false;
  const sightings = [];
  await Promise.all([
    work.finally(() => (isDone = true)),
    until(async () => sightings.push(await ns.list(PODS, TRIALS)) && isDone, { timeout: SEARCH_TIME, interval: 500 }),
  ]);
  return sightings;
}

/** Given a workload, kubectl may choose a pod that is on its way out, and that still runs as it did before. */
async function currentPod(ns, app) {
  const pods = (await ns.list(PODS, `app=${app},!${TRIALS}`)).filter(({ metadata }) => !metadata.deletionTimestamp);
  if (pods.length !== 1) throw new Error(`${app} has ${pods.length} pods`);
  return pods[0].metadata.name;
}

/** Runs a script in the pod labelled `app` until it succeeds, since a server may still be starting. */
export const inside = (ns, app, script) =>
  until(async () => ({ output: await ok(ns.kubectl(["exec", await currentPod(ns, app), "--", "sh", "-c", script])) }), {
    timeout: 120_000,
    interval: 1000,
  }).then(({ output }) => output.trim());

export const logOf = async (ns, app) => ok(ns.kubectl(["logs", await currentPod(ns, app)]));

export const rolledOut = (ns, workload) => ok(ns.kubectl(`rollout status ${workload} --timeout=240s`));

/** Puts a result to use with plain kubectl, and waits for the pod that runs under it. */
export async function runUnder(ns, { patches, stderr }, name) {
  if (!patches[name]) throw new Error(`${name} has no result:\n${stderr}`);
  const workload = `${patches[name].kind}/${name}`;
  await ok(ns.kubectl(["patch", workload, "-p", JSON.stringify(patches[name])]));
  await ok(ns.kubectl(`scale ${workload} --replicas=1`));
  await rolledOut(ns, workload);
}

/** Prints the container's UID, and `ro` or `rw` for its root. */
export const LOCKS = "echo $(id -u) $(grep '^[^ ]* / ' /proc/mounts | cut -d' ' -f4 | cut -c1-2)";
export const LOCKED_DOWN = /^[1-9]\d* ro$/;
