import { deepStrictEqual } from "node:assert";
import { startControlPlane, type TestNamespace, until } from "../harness/index.ts";
import { SERVED_NAMESPACE, serveWebhook } from "../harness/webhook.ts";
import { serveBareWebhook } from "./bare-peer.ts";
import { applyCelPolicy, CEL_FLAGS, mergeThenPatch, onePatch } from "./cel-peer.ts";
import { applyFullPolicy } from "./full-policy.ts";
import { peakMemory } from "./meters.ts";
import { admitPod, type Load, loadWithPods } from "./pod-load.ts";
import { serveReplay } from "./replay-peer.ts";
import { type Effort, type Figure, interleave } from "./rounds.ts";

/** The webhook beside no admission at all, a webhook that does nothing, and a CEL policy that does the same. */
export async function admission({ quick, rounds }: Effort): Promise<Figure[]> {
  const plane = await startControlPlane({ controllers: ["serviceaccount"], apiServerFlags: CEL_FLAGS });
  const served = await plane.namespace({ labels: SERVED_NAMESPACE });
  const [plain, bare] = [await plane.namespace(), await plane.namespace()];
  const webhook = await serveWebhook(plane);
  const bareWebhook = await serveBareWebhook(plane, bare.name);

  const wanted = await admitPod(served);
  const stamp = wanted.metadata.annotations?.["kubectl-app.dev/defaults"] ?? "";
  async function underPolicy(mutations: object[]): Promise<TestNamespace> {
    const namespace = await plane.namespace();
    await applyCelPolicy(plane, namespace.name, mutations);
    return until(async () => {
      const { spec, metadata } = await admitPod(namespace);
      deepStrictEqual([spec, metadata.annotations], [wanted.spec, wanted.metadata.annotations]);
      return namespace;
    });
  }
  const [merging, patching] = [await underPolicy(mergeThenPatch(stamp)), await underPolicy(onePatch(stamp))];

  const governed = await plane.namespace({ labels: SERVED_NAMESPACE });
  await applyFullPolicy(plane, governed);
  const [replayed, replay] = await serveReplay(plane, governed);

  const pods = quick ? 200 : 1200;
  const contestants = {
    ours: () => loadWithPods(served, pods, webhook),
    governed: () => loadWithPods(governed, pods, webhook),
    replayed: () => loadWithPods(replayed, pods, replay),
    merging: () => loadWithPods(merging, pods),
    patching: () => loadWithPods(patching, pods),
    bare: () => loadWithPods(bare, pods, bareWebhook),
    plain: () => loadWithPods(plain, pods),
  };
  // Until the compilers of the Node servers have settled.
  const { merging: _merging, patching: _patching, plain: _plain, ...onNode } = contestants;
  await interleave(quick ? 1 : 4, onNode);
  const misses = (): Promise<number> => webhook.metric("kubectl_app_cache_misses_total");
  const missesBefore = await misses();
  const samples = await interleave(rounds, contestants);

  const versus = (key: keyof Load, peer: keyof typeof samples, name: string): Pick<Figure, "ours" | "peer"> => ({
    ours: samples.ours.map((load) => load[key]),
    peer: { name, values: samples[peer].map((load) => load[key]) },
  });
  const noPolicy = { name: "no policy", values: samples.ours.map((load) => load.rate) };
  const rate = { what: "Admission rate", unit: "pods/s" };
  return [
    { ...rate, ...versus("rate", "merging", "CEL, apply configuration"), target: { atLeast: 1.1 } },
    { ...rate, ...versus("rate", "patching", "CEL, one JSON Patch"), target: { atLeast: 1.1 } },
    { ...rate, ...versus("rate", "bare", "bare webhook") },
    { ...rate, ...versus("rate", "plain", "no webhook") },
    {
      ...rate,
      what: "Admission rate, a policy with every field",
      ours: samples.governed.map((load) => load.rate),
      peer: noPolicy,
      target: { atLeast: 0.9 },
    },
    {
      ...rate,
      what: "The same patch from a webhook that computes nothing",
      ours: samples.replayed.map((load) => load.rate),
      peer: noPolicy,
    },
    { what: "CPU per review", unit: "µs", ...versus("cpu", "bare", "bare webhook"), target: { atMost: 2.5 } },
    { what: "Webhook's peak memory", unit: "MiB", ours: [peakMemory(webhook)], target: { atMost: 96 } },
    { what: "API calls under load", unit: "calls", ours: [(await misses()) - missesBefore], target: { atMost: 0 } },
  ];
}
