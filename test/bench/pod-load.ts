import type { KubeObject } from "../../shared/kube/objects.ts";
import { PODS, pathOf } from "../../shared/kube/resources.ts";
import type { Running, TestNamespace } from "../harness/index.ts";
import type { Replica } from "../harness/webhook.ts";
import { processorTime, repeat } from "./meters.ts";

const container = (name: string, containerPort: number): object => ({
  name,
  image: `registry.example.com/${name}:1.0`,
  ports: [{ containerPort }],
  env: [{ name: "LOG_LEVEL", value: "info" }],
  resources: { requests: { cpu: "100m", memory: "64Mi" }, limits: { memory: "128Mi" } },
});

const POD = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { generateName: "web-", labels: { app: "web" } },
  spec: { containers: [container("web", 8080), container("proxy", 8443)] },
};

/** A dry run: it passes through all of admission, and leaves etcd the same for the next round. */
export function admitPod({ client, name }: TestNamespace): Promise<KubeObject> {
  return client.create<KubeObject>(pathOf(PODS, name), POD, { query: { dryRun: "All" } });
}

export interface Load {
  /** Pods a second. */
  rate: number;
  /** The webhook's microseconds for each review. */
  cpu: number;
}

export async function loadWithPods(namespace: TestNamespace, pods: number, webhook?: Running | Replica): Promise<Load> {
  const counted = webhook && "metric" in webhook ? () => webhook.metric("kubectl_app_admissions_total") : undefined;
  const reviewsBefore = (await counted?.()) ?? 0;
  const cpuBefore = webhook ? processorTime(webhook) : 0;
  const started = performance.now();
  await repeat(pods, () => admitPod(namespace));
  const rate = pods / ((performance.now() - started) / 1000);
  const cpu = webhook ? processorTime(webhook) - cpuBefore : 0;
  const reviews = counted ? (await counted()) - reviewsBefore : pods;
  if (reviews < pods) throw new Error(`the webhook saw ${reviews} of ${pods} pods`);
  return { rate, cpu: cpu / reviews };
}
