// Which webhook runs, and how it differs from this plugin.
import type { V1Deployment } from "@kubernetes/client-node";
import type { Client, RequestOptions } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import type { Typed } from "../../shared/kube/objects.ts";
import { DEPLOYMENTS, pathOf } from "../../shared/kube/resources.ts";
import { SYSTEM_NAME, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import { FULL_VERSION, VERSION } from "../../shared/version.ts";
import { Failure } from "../app/errors.ts";
import { probeWebhook } from "./probe.ts";

interface Skew {
  /** The words that follow the webhook's version, as in "0.1.0, which is older than…". */
  relation: string;
  fix: string;
}

/** By the "VERSION+BUILD" that the webhook reports. Release 0.1.0 reports no build. */
export function skewOf(reported: string, deployment?: Typed<V1Deployment>): Skew | undefined {
  if (reported === FULL_VERSION) return undefined;
  const [version = ""] = reported.split("+");
  const order = version.localeCompare(VERSION, "en", { numeric: true });
  const relation = `which is ${order > 0 ? "newer" : order < 0 ? "older" : "another build"} than this plugin, ${FULL_VERSION}`;
  // An install keeps an earlier `--image`, and so the old code, unless it is given a new one.
  const hasOwnImage = deployment && !deployment.spec?.template.spec?.containers[0]?.command;
  const install = `kubectl app webhook install${hasOwnImage ? " --image IMAGE, with this build's image" : ""}`;
  return { relation, fix: order > 0 ? "upgrade the plugin" : install };
}

/** What the webhook says of itself or, if it does not answer, what was installed. `undefined` if nothing is. */
export async function readWebhookVersion(
  client: Client,
  options: RequestOptions,
): Promise<{ version: string; skew?: Skew } | undefined> {
  const answer = await probeWebhook(client, options);
  const reading = client.get<Typed<V1Deployment>>(pathOf(DEPLOYMENTS, SYSTEM_NAMESPACE, SYSTEM_NAME), options);
  if (!answer.problem)
    return { version: answer.version, skew: skewOf(answer.version, await reading.catch(ignoring(403))) };
  const deployment = await reading;
  if (!deployment) return undefined;
  const version = deployment.metadata.labels?.["app.kubernetes.io/version"];
  if (!version) throw new Failure(answer.problem.message);
  // The label does not name the build.
  return { version, skew: version === VERSION ? undefined : skewOf(version, deployment) };
}
