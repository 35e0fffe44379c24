import { deepStrictEqual, ok } from "node:assert";
import { once } from "node:events";
import { request } from "node:https";
import { json } from "node:stream/consumers";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { toPem } from "../../shared/pki/read.ts";
import { type Configuration, caBundleOf, webhookOf } from "../../shared/system/configuration.ts";
import { CONFIGURATION_PATH } from "../../shared/system/names.ts";
import { type ControlPlane, type Running, type TestNamespace, until } from "../harness/index.ts";
import { serveBareWebhook } from "./bare-peer.ts";
import { addPolicyAccount } from "./full-policy.ts";
import { admitPod } from "./pod-load.ts";

async function fetchPatch(configuration: Configuration, namespace: string, object: KubeObject): Promise<string> {
  const review = { uid: "replay", kind: { kind: "Pod" }, operation: "CREATE", namespace, object };
  const ca = toPem(caBundleOf(configuration));
  const sent = request(webhookOf(configuration)?.clientConfig.url ?? "", { method: "POST", ca });
  sent.end(JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request: review }));
  const [response] = await once(sent, "response");
  return ((await json(response)) as { response: { patch: string } }).response.patch;
}

/**
 * A bare webhook, configured as ours is, that repeats the patch which ours gives in `governed`. It computes nothing,
 * so its rate is the most that any webhook could reach with that patch.
 */
export async function serveReplay(plane: ControlPlane, governed: TestNamespace): Promise<[TestNamespace, Running]> {
  const namespace = await plane.namespace();
  await addPolicyAccount(plane, namespace);
  const configuration = await plane.client.get<Configuration>(CONFIGURATION_PATH);
  const settings = webhookOf(configuration);
  ok(configuration && settings);
  const patch = await fetchPatch(configuration, governed.name, await admitPod(namespace));
  const server = await serveBareWebhook(plane, namespace.name, { patch, settings });
  const wanted = await admitPod(governed);
  return until(async () => {
    deepStrictEqual((await admitPod(namespace)).spec, wanted.spec);
    return [namespace, server];
  });
}
