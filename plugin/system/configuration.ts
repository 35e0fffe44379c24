import type { Client, RequestOptions } from "../../shared/kube/client.ts";
import { ignoring } from "../../shared/kube/errors.ts";
import {
  type Configuration,
  hasPause,
  isWebhookPaused,
  PAUSE_CONDITION,
  webhookConfiguration,
  webhookOf,
} from "../../shared/system/configuration.ts";
import { CONFIGURATION_PATH } from "../../shared/system/names.ts";
import { Failure } from "../app/errors.ts";
import type { Session } from "../app/session.ts";

export const NOT_INSTALLED = 'the webhook is not installed; run "kubectl app webhook install"';

export function readConfiguration(client: Client): Promise<Configuration | undefined> {
  return client.get<Configuration>(CONFIGURATION_PATH);
}

/** Merges each of `webhooks` into the one of its name. */
async function patchWebhooks(client: Client, webhooks: object[], query?: RequestOptions["query"]): Promise<void> {
  const contentType = "application/strategic-merge-patch+json";
  await client.request({ method: "PATCH", path: CONFIGURATION_PATH, query, contentType, body: { webhooks } });
}

/** Points the webhooks at a URL, or else at the Service. It patches, since an apply would leave both fields set. */
export async function redirect(client: Client, url?: string): Promise<void> {
  const clientConfig = { url: null, service: null, ...webhookOf(webhookConfiguration("Fail", url))?.clientConfig };
  const { webhooks = [] } = (await readConfiguration(client)) ?? {};
  const patches = webhooks.map(({ name }) => ({ name, clientConfig }));
  await patchWebhooks(client, patches);
}

/** Pauses or resumes the webhook. The match condition has a field manager of its own, so a later install leaves it. */
export async function setPaused(client: Client, paused: boolean): Promise<void> {
  const { webhooks = [] } = (await readConfiguration(client)) ?? {};
  if (webhooks.length === 0) throw new Failure(NOT_INSTALLED);
  const condition = paused ? PAUSE_CONDITION : { name: PAUSE_CONDITION.name, $patch: "delete" };
  const patches = webhooks
    .filter((webhook) => paused || hasPause(webhook))
    .map(({ name }) => ({ name, matchConditions: [condition] }));
  if (patches.length > 0) await patchWebhooks(client, patches, { fieldManager: "kubectl-app-pause" });
}

/** Says nothing to a user who may not read the configuration. */
export async function warnUnlessServing(client: Client, session: Session): Promise<void> {
  await readConfiguration(client).then((configuration) => {
    if (!configuration) session.warn(NOT_INSTALLED);
    if (isWebhookPaused(configuration)) session.warn('the webhook is paused; run "kubectl app webhook resume"');
  }, ignoring(403));
}
