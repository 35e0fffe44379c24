import { freePort, loopbackCertificate, type Running, repoPath, start, type TestCluster } from "../harness/index.ts";

export const POD_CREATION = [{ operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"] }];

export const selecting = (name: string): object => ({ matchLabels: { "kubernetes.io/metadata.name": name } });

export async function serveBareWebhook(cluster: TestCluster, namespace: string): Promise<Running> {
  const { authority, leaf } = await loopbackCertificate("bare");
  const port = await freePort();
  const env = { ...cluster.env, CERT: leaf.certificate, KEY: leaf.key };
  const server = start(process.execPath, [repoPath("test/bench/bare-webhook.mjs"), `${port}`], { env });
  await server.printed("listening");
  const webhook = {
    name: "bare.example.com",
    clientConfig: { url: `https://127.0.0.1:${port}`, caBundle: btoa(authority.certificate) },
    rules: POD_CREATION,
    namespaceSelector: selecting(namespace),
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  const type = { apiVersion: "admissionregistration.k8s.io/v1", kind: "MutatingWebhookConfiguration" };
  await cluster.apply({ ...type, metadata: { name: "bare" }, webhooks: [webhook] });
  return server;
}
