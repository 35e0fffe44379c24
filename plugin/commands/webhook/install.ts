import { deadlineIn } from "../../../shared/duration.ts";
import { DEFAULT_CA_LIFETIME, DEFAULT_CERT_LIFETIME } from "../../../shared/system/lifetimes.ts";
import { ADMISSION_PORT, METRICS_PORT, secretPath, TLS_SECRET } from "../../../shared/system/names.ts";
import { Failure } from "../../app/errors.ts";
import { deploy } from "../../release/deploy.ts";
import type { Outcome } from "../../release/outcome.ts";
import type { ReleaseRequest } from "../../release/request.ts";
import { reportOutcome } from "../../report/outcome.ts";
import { withProgress } from "../../report/progress.ts";
import { toManifest } from "../../report/yaml.ts";
import { systemApp } from "../../system/app.ts";
import { readBundle } from "../../system/bundle.ts";
import { warnUnlessServing } from "../../system/configuration.ts";
import { install } from "../../system/install.ts";
import { readDeployment } from "../../system/installation.ts";
import { servedNamespaces } from "../../system/namespaces.ts";
import { earlierOptions, type InstallOptions, mergeOptions } from "../../system/options.ts";
import { checkSuppliedSecret, fitToCluster } from "../../system/preflight.ts";
import { withoutEarlyProbeFailures } from "../../system/progress.ts";
import { skewOf } from "../../system/skew.ts";
import { checkStoredPolicies } from "../../system/stored-policies.ts";
import { waitForDeletions } from "../../system/uninstall.ts";
import { defineCommand } from "../cli/command.ts";
import { DRY_RUN } from "../cli/flags.ts";

/** An install option. An empty value resets what an earlier install set. */
const OPTION = { type: "string", keepsEmpty: true } as const;

/** Advises a flag when an image cannot be pulled, since the user has no manifest to correct. */
function withImageAdvice(outcome: Outcome, { image }: InstallOptions): Outcome {
  const flag = image ? "--image" : "--node-image";
  const advice = `name an image that the nodes can pull with ${flag}; a private registry needs --image-pull-secret`;
  const causes = outcome.causes.map((cause) => (cause.reason === "ImagePull" ? { ...cause, advice } : cause));
  return { ...outcome, causes };
}

export const command = defineCommand({
  summary: "Install or upgrade the webhook, keeping earlier options",
  examples: [
    ["Install it, or upgrade it to this release", "kubectl app webhook install"],
    ["Run on a mirrored Node image", "kubectl app webhook install --node-image registry.example.com/node:24-alpine"],
    ["On EKS with an overlay network", "kubectl app webhook install --host-network --port 9443 --metrics-port 9444"],
    ["Print the manifests, for GitOps", "kubectl app webhook install --replicas 3 --dry-run"],
  ],
  flags: {
    replicas: { type: "integer", describe: "How many replicas to run; by default 2" },
    failurePolicy: {
      type: "string",
      choices: ["Fail", "Ignore"],
      describe: "Whether pods are refused or let through while no replica answers; by default Fail",
    },
    nodeImage: { ...OPTION, describe: "The stock Node.js image that runs the webhook's code" },
    image: { ...OPTION, describe: "The webhook's own image, in place of a stock one" },
    imagePullSecret: { type: "list", describe: "A pull secret in kubectl-app-system" },
    nodeSelector: { type: "list", describe: "KEY=VALUE: a label that its nodes must have" },
    toleration: { type: "list", describe: "KEY[=VALUE][:EFFECT]: a taint that it tolerates; * for any key" },
    caLifetime: { ...OPTION, describe: `How long each CA lasts, from 10s; by default ${DEFAULT_CA_LIFETIME}` },
    certLifetime: {
      ...OPTION,
      describe: `How long each serving certificate lasts, from 10s; by default ${DEFAULT_CERT_LIFETIME}`,
    },
    tlsSecret: { ...OPTION, describe: "A TLS Secret in kubectl-app-system that something else manages" },
    hostNetwork: {
      type: "boolean",
      keepsEmpty: true,
      describe: "Run on the nodes' own network, where the API server cannot reach pods; =false undoes it",
    },
    port: { type: "integer", describe: `The port that the API server calls; by default ${ADMISSION_PORT}` },
    metricsPort: { type: "integer", describe: `The port of the metrics and probes; by default ${METRICS_PORT}` },
    requests: { type: "list", describe: "RESOURCE=AMOUNT that a replica requests; by default cpu=100m,memory=128Mi" },
    limits: { type: "list", describe: "RESOURCE=AMOUNT that a replica is limited to; by default memory=384Mi" },
    runAsUser: { type: "integer", describe: "The replicas' UID; by default 65532, or one that OpenShift assigns" },
    policyReaders: { type: "list", describe: "A group that may read policies; by default system:authenticated" },
    resetOptions: { type: "boolean", describe: "Forget the options of earlier installs" },
    timeout: { type: "duration", default: "5m", describe: "How long to wait for the replicas" },
    dryRun: { ...DRY_RUN.dryRun, describe: "Print the manifests for the options given; needs no cluster" },
  },
  async run(args, session) {
    const bundle = readBundle();
    // Built for a real install too, so that a mistake in the options is reported before any cluster is needed.
    const asked = systemApp(mergeOptions({}, args), bundle);
    if (args.dryRun) {
      session.stdout.write(toManifest(asked.objects));
      return 0;
    }

    const cluster = await session.cluster();
    const { client } = cluster;
    const signal = session.interruption();
    const { timeout } = args;
    const chosen = mergeOptions(args.resetOptions ? {} : earlierOptions(await readDeployment(client)), args);
    if (chosen.tlsSecret) await checkSuppliedSecret(client, chosen.tlsSecret);
    await checkStoredPolicies(client);
    const leftover = await waitForDeletions(client, deadlineIn(timeout), signal);
    if (leftover) throw new Failure(leftover);
    const options = await fitToCluster(client, chosen, session);

    function release(request: ReleaseRequest, { rollback }: { rollback: boolean }): Promise<Outcome> {
      const settings = { wait: true, failFast: true, rollback, adopt: true, timeout, signal };
      return withProgress(session, request.owner.namespace, (emit) =>
        deploy(cluster, request, { ...settings, emit: withoutEarlyProbeFailures(emit) }),
      );
    }

    const { outcome, version } = await install({ client, timeout, signal, release }, systemApp(options, bundle));
    if (!version) return reportOutcome(withImageAdvice(outcome, options), session);
    // A CA's key that nothing uses any more should not lie around.
    if (options.tlsSecret) await client.remove(secretPath(TLS_SECRET));

    const { stdout } = session;
    const state = outcome.changed ? "is ready" : "is unchanged and ready";
    stdout.line(`webhook ${version} ${state}: a trial pod came back mutated`, stdout.colors.green);
    const skew = options.image && skewOf(version);
    if (skew) session.warn(`${options.image} holds ${version}, ${skew.relation}; see --image`);
    await warnUnlessServing(client, session);
    if ((await servedNamespaces(client)).length === 0) stdout.line("next: kubectl app webhook enable NAMESPACE");
    return 0;
  },
});
