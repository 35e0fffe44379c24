import { freePort, loopbackCertificate, type Running, repoPath, start, type TestCluster } from "../harness/index.ts";

export const POD_CREATION = [{ operations: ["CREATE"], apiGroups: [""], apiVersions: ["v1"], resources: ["pods"] }];

export const selecting = (name: string): object => ({ matchLabels: { "kubernetes.io/metadata.name": name } });

/** `like` holds a patch to answer with, and settings of the configuration to copy. */
export async function serveBareWebhook(
  cluster: TestCluster,
  namespace: string,
  like?: { patch: string; settings: object },
): Promise<Running> {
  const { authority, leaf } = await loopbackCertificate("bare");
  const port = await freePort();
  const env = { ...cluster.env, CERT: leaf.certificate, KEY: leaf.key };
  const args = [repoPath("test/bench/bare-webhook.mjs"), `${port}`, like?.patch ?? ""];
  const server = start(process.execPath, args, { env });
  await server.printed("listening");
  const webhook = {
    ...like?.settings,
    name: "bare.example.com",
    clientConfig: { url: `https://127.0.0.1:${port}`, caBundle: btoa(authority.certificate) },
    rules: POD_CREATION,
    namespaceSelector: selecting(namespace),
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  const type = { apiVersion: "admissionregistration.k8s.io/v1", kind: "MutatingWebhookConfiguration" };
  await cluster.apply({ ...type, metadata: { name: namespace }, webhooks: [webhook] });
  return server;
}
