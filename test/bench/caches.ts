import { NAMESPACES, POLICIES, pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import { startControlPlane, type TestCluster, until } from "../harness/index.ts";
import { type Replica, SERVED_NAMESPACE, serveWebhook } from "../harness/webhook.ts";
import { peakMemory, repeat } from "./meters.ts";
import { admitPod, type Load, loadWithPods } from "./pod-load.ts";
import { type Effort, type Figure, interleave } from "./rounds.ts";

const labelsOf = (team: number): Record<string, string> => ({ ...SERVED_NAMESPACE, team: `team-${team}` });

/** Four accounts in each namespace, counting the default one. */
async function addTenants({ client }: TestCluster, namespaces: number, teams: number): Promise<void> {
  await repeat(namespaces, async (index) => {
    const name = `tenant-${index}`;
    await client.create(pathOf(NAMESPACES), { metadata: { name, labels: labelsOf(index % teams) } });
    for (const account of ["api", "worker", "deployer"]) {
      const metadata = { name: account, labels: { app: account }, annotations: { "example.com/owner": name } };
      await client.create(pathOf(SERVICE_ACCOUNTS, name), { metadata, imagePullSecrets: [{ name: "registry" }] });
    }
  });
}

/** One for each team. */
function addPolicies({ client }: TestCluster, teams: number): Promise<void> {
  return repeat(teams, (team) => {
    const { apiVersion, kind } = POLICIES;
    const name = `team-${team}`;
    const spec = { namespaceSelector: { matchLabels: { team: name } }, annotations: { "example.com/team": name } };
    return client.create(pathOf(POLICIES), { apiVersion, kind, metadata: { name }, spec });
  });
}

async function servedCluster(namespaces: number, teams: number, pods: number): Promise<[() => Promise<Load>, Replica]> {
  const plane = await startControlPlane({ controllers: ["serviceaccount"] });
  await addTenants(plane, namespaces, teams);
  const namespace = await plane.namespace({ labels: labelsOf(teams - 1) });
  const webhook = await serveWebhook(plane);
  await addPolicies(plane, teams);
  await until(async () => (await admitPod(namespace)).metadata.annotations?.["example.com/team"]);
  await until(async () => (await webhook.metric("kubectl_app_cache_objects")) >= namespaces * 5 + teams);
  return [() => loadWithPods(namespace, pods, webhook), webhook];
}

/** The webhook of a large cluster beside that of an empty one. In each, one policy selects the pod. */
export async function caches({ quick, rounds }: Effort): Promise<Figure[]> {
  const [namespaces, teams, pods] = quick ? [200, 20, 200] : [5000, 200, 1000];
  const [large, webhook] = await servedCluster(namespaces, teams, pods);
  const [small] = await servedCluster(0, 1, pods);
  await interleave(quick ? 1 : 4, { large, small });
  const samples = await interleave(rounds, { large, small });
  const size = `${namespaces} namespaces, ${namespaces * 4} accounts, ${teams} policies`;
  return [
    {
      what: `CPU per review: ${size}`,
      unit: "µs",
      ours: samples.large.map(({ cpu }) => cpu),
      peer: { name: "empty cluster", values: samples.small.map(({ cpu }) => cpu) },
      target: { atMost: 2 },
    },
    { what: `Peak memory: ${size}`, unit: "MiB", ours: [peakMemory(webhook)], target: { atMost: 160 } },
  ];
}
