import { loadAll } from "js-yaml";
import { deployment, shell } from "../harness/apps.ts";
import { cleanUp, ok, repoPath, run, sharedCluster, type TestNamespace, tempFile } from "../harness/index.ts";
import { checkFlags, deploymentOf, SERVERS, type Server, TOOLS_IMAGE } from "../harness/node/servers.ts";
import { type Effort, type Figure, median } from "./rounds.ts";

interface Timed {
  seconds: number;
  stdout: string;
  stderr: string;
}

const figure = (what: string, unit: string, value: number, atMost: number): Figure => ({
  what: `harden, ${what}`,
  unit,
  ours: [value],
  target: { atMost },
});

async function timed(ns: TestNamespace, ...args: string[]): Promise<Timed> {
  const started = performance.now();
  const { stdout, stderr } = await ns.app(["harden", "--yes", "--tools-image", TOOLS_IMAGE, ...args]);
  return { seconds: (performance.now() - started) / 1000, stdout, stderr };
}

/** The type of each trial in a JSON report of one workload, whose check has to have passed. */
function trialsOf({ stdout, stderr }: Timed): string[] {
  const [{ containers, trials }] = JSON.parse(stdout).workloads;
  if (containers[0]?.needs.proof.by !== "check") throw new Error(`harden proved nothing:\n${stderr}`);
  return trials.map(({ type }: { type: string }) => type);
}

async function running(...workloads: object[]): Promise<TestNamespace> {
  const ns = await (await sharedCluster()).namespace();
  await ns.apply(...workloads);
  await ok(ns.kubectl("wait deployment --all --for=condition=Available --timeout=120s"));
  return ns;
}

async function searches(servers: readonly Server[]): Promise<Figure[]> {
  const ns = await running(...servers.map((server) => deploymentOf(server)));
  const each: Timed[] = [];
  for (const server of servers)
    each.push(await timed(ns, `deployment/${server}`, "-o", "json", ...checkFlags([server])));
  await ok(ns.kubectl("delete deployments --all --cascade=foreground"));
  return [
    figure(`the median of ${servers.length} real servers`, "s", median(each.map(({ seconds }) => seconds)), 35),
    figure("the most trials for one of them", "trials", Math.max(...each.map((it) => trialsOf(it).length)), 25),
  ];
}

async function hopeless(): Promise<Figure> {
  const ns = await running(deployment("bad", { container: shell("echo no config; exit 3"), spec: { replicas: 0 } }));
  const { seconds, stderr } = await timed(ns, "deployment/bad");
  if (!stderr.includes("no config")) throw new Error(`harden did not name the cause:\n${stderr}`);
  return figure("a pod that no need could help", "s", seconds, 15);
}

async function rerun(count: number, atMost: number): Promise<Figure> {
  const names = Array.from({ length: count }, (_, index) => `cache-${index}`);
  const ns = await running(...names.map((name) => deploymentOf("memcached", name, 0)));
  const first = await timed(ns, "--all", "--settle=2s");
  if (loadAll(first.stdout).length !== count) throw new Error(`harden --all failed:\n${first.stderr}`);
  const { seconds, stdout, stderr } = await timed(ns, "--all", "--policy", tempFile(first.stdout));
  if (stdout !== first.stdout) throw new Error(`the rerun printed another result:\n${stderr}`);
  return figure(`an unchanged rerun for ${count} ${count === 1 ? "workload" : "workloads"}`, "s", seconds, atMost);
}

async function newTag(): Promise<Figure[]> {
  const ns = await running(deploymentOf("nginx"));
  const checks = checkFlags(["nginx"]);
  const policy = tempFile((await timed(ns, "deployment/nginx", "--settle=2s", ...checks)).stdout);
  const next = deploymentOf("nginx", "nginx", 1, { container: { image: "test.local/nginx:2.1" } });
  const again = await timed(ns, "-f", tempFile(JSON.stringify(next)), "--policy", policy, "-o", "json", ...checks);
  return [
    figure("a new tag whose needs still hold", "s", again.seconds, 30),
    figure(
      "the trials that run that tag's program, with the control",
      "trials",
      trialsOf(again).filter((type) => type !== "survey").length,
      2,
    ),
  ];
}

/** Runs on the network of a cluster whose pods run. */
async function measure(quick: boolean): Promise<Figure[]> {
  if (quick) return searches(["memcached"]);
  return [...(await searches(SERVERS)), await hopeless(), await rerun(1, 2), await rerun(50, 5), ...(await newTag())];
}

/** One round, since it takes minutes. The cluster has a network of its own, so the measuring is a process there. */
export async function harden({ quick }: Effort): Promise<Figure[]> {
  const script = ["--import", "tsx", repoPath("test/bench/harden.ts"), quick ? "quick" : "whole"];
  return JSON.parse(await ok(run(repoPath("test/harness/node/cluster"), ["with", process.execPath, ...script])));
}

if (process.argv[1] === repoPath("test/bench/harden.ts")) {
  console.log(JSON.stringify(await measure(process.argv[2] === "quick").finally(cleanUp)));
}
