import { once } from "node:events";
import type { Server } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { createClient } from "../shared/kube/client.ts";
import { connect } from "../shared/kube/connection.ts";
import { toPem } from "../shared/pki/read.ts";
import { webhookOf } from "../shared/system/configuration.ts";
import { FULL_VERSION } from "../shared/version.ts";
import { BadRequest } from "./admission/body.ts";
import { createReviewer, describeFailure } from "./admission/reviewer.ts";
import { createCaches } from "./caches.ts";
import { type CertificateStatus, startRotator, whyUntrusted } from "./certs/rotator.ts";
import { createMetrics } from "./metrics.ts";
import type { Options } from "./options.ts";
import { prepareCluster, register } from "./register.ts";
import { createReporter } from "./reporter.ts";
import { createAdmissionServer, createHealthServer } from "./server.ts";

/** The API server has given up on a review that takes longer. */
const LAST_REVIEWS = 5000;

async function listen(server: Server, port: number, address: string | undefined, flag: string): Promise<void> {
  await once(server.listen(port, address), "listening").catch(({ code }) => {
    throw new Error(`cannot listen on port ${port} (${code}); choose another with ${flag}`);
  });
}

/** Resolves once it listens, with a function that drains it. */
export async function serve(options: Options, log: Logger): Promise<() => Promise<void>> {
  const { url, kubeconfig, context, port, metricsPort, address } = options;
  const client = createClient(await connect({ kubeconfig, context }, process.env));
  if (url) await prepareCluster(client);

  const ending = new AbortController();
  const { signal } = ending;
  const reporter = createReporter(client, log);
  const caches = createCaches(client, reporter, signal);
  const certificates: CertificateStatus = {};
  const metrics = createMetrics(caches, certificates);
  const failsOpen = (): boolean => webhookOf(certificates.configuration)?.failurePolicy === "Ignore";
  let draining = false;
  const isDraining = (): boolean => draining;

  const admission = createAdmissionServer({
    review: createReviewer({ caches, metrics, log, reporter, failsOpen }),
    isDraining,
    onFailure(error): void {
      metrics.admission(error instanceof BadRequest ? "invalid" : "error");
      if (error instanceof BadRequest) reporter.trouble("ReviewRefused", error.message);
      else reporter.trouble("AdmissionFailed", describeFailure(error));
    },
  });
  const health = createHealthServer(metrics.registry, () =>
    draining ? "shutting down" : (caches.whyUnsynced() ?? whyUntrusted(certificates, Date.now())),
  );
  await listen(admission, port, address, "--port");
  await listen(health, metricsPort, address, "--metrics-port");

  // Registers only once it listens, so that a port that is taken leaves no configuration that blocks pods.
  if (url) await register(client, url);
  startRotator(client, certificates, {
    ...options,
    signal,
    reporter,
    isDraining,
    onServe(material): void {
      admission.setSecureContext({ cert: toPem(material.chain), key: material.key });
      const leaf = material.chain[0]?.x509;
      log.info({ serial: leaf?.serialNumber, expires: leaf?.validTo }, "serving a certificate");
    },
  });
  log.info({ version: FULL_VERSION, url, port, metricsPort }, "listening");

  return async (): Promise<void> => {
    log.info("draining");
    draining = true;
    // The API server goes on calling a terminating pod for a moment.
    await sleep(options.drain);
    ending.abort();
    await Promise.race([once(admission.close(), "close"), sleep(LAST_REVIEWS)]);
  };
}
