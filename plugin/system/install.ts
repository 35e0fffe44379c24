import { deadlineIn } from "../../shared/duration.ts";
import type { Client } from "../../shared/kube/client.ts";
import type { KubeObject } from "../../shared/kube/objects.ts";
import { MUTATING_WEBHOOKS, PODS, pathOf } from "../../shared/kube/resources.ts";
import { pollUntil } from "../../shared/poll.ts";
import { type Configuration, isWebhookPaused, webhookOf } from "../../shared/system/configuration.ts";
import { CRD_GUARD } from "../../shared/system/crd-guard.ts";
import { CONFIGURATION_PATH, SYSTEM_NAMESPACE } from "../../shared/system/names.ts";
import type { App } from "../app/app.ts";
import { Failure } from "../app/errors.ts";
import { currentRevision } from "../inventory/history.ts";
import { serverSideApply } from "../inventory/server-side-apply.ts";
import { readState } from "../inventory/state-secret.ts";
import type { Outcome } from "../release/outcome.ts";
import { applyRequest, type ReleaseRequest, rollbackRequest } from "../release/request.ts";
import { readConfiguration, redirect, setPaused } from "./configuration.ts";
import { OWN_OBJECTS, SYSTEM_OWNER } from "./installation.ts";
import { PROBE_FIXES, type ProbeProblem, type ProbeResult, probeWebhook } from "./probe.ts";

/** Ready replicas answer within moments, unless something is in the way that waiting does not fix. */
const ANSWER_TIMEOUT = 30_000;
/** A replica serves for five seconds after SIGTERM. */
const SHUTDOWN_TIMEOUT = 15_000;

/** What the steps of an install work with. */
interface Installer {
  client: Client;
  timeout: number;
  signal: AbortSignal;
  /** Deploys one revision and waits for it. */
  release(request: ReleaseRequest, options: { rollback: boolean }): Promise<Outcome>;
}

/** `version` is that of the webhook that answered. There is none if a deployment failed. */
interface Installed {
  outcome: Outcome;
  version?: string;
}

const hasSucceeded = ({ result }: Outcome): boolean => result === "ready" || result === "applied";

/** What an install starts from, and goes back to if it fails. */
type Start =
  | { type: "first" }
  | { type: "url"; url: string }
  /** `workingRevision` is there if the webhook answered, and its app's current revision came up. */
  | { type: "upgrade"; workingRevision?: number };

/** Also removes the configuration of a `kubectl-app-webhook --url` that has ended: it only blocks pods. */
async function prepareInstall(client: Client): Promise<Start> {
  const webhook = webhookOf(await readConfiguration(client));
  if (!webhook) return { type: "first" };
  const { problem } = await probeWebhook(client);
  const { url } = webhook.clientConfig;
  if (url) {
    if (problem?.type !== "unreachable") return { type: "url", url };
    await client.remove(CONFIGURATION_PATH);
    return { type: "first" };
  }
  const stored = await readState(client, SYSTEM_OWNER);
  const current = stored && currentRevision(stored.state);
  return { type: "upgrade", workingRevision: !problem && current?.status === "deployed" ? current.number : undefined };
}

/** The app without the change to its webhook configuration, which would block pods until the new replicas are ready. */
function replicasOnly(app: App, start: Start): App {
  const objects = app.objects.flatMap((object) => {
    if (object.kind !== MUTATING_WEBHOOKS.kind) return object;
    if (start.type !== "url") return [];
    const { webhooks = [] } = object as Configuration;
    return { ...object, webhooks: webhooks.map((webhook) => ({ ...webhook, clientConfig: { url: start.url } })) };
  });
  return { ...app, objects };
}

/** Waits for terminating replicas to go. They still answer, and would pass the test meant for their replacements. */
async function waitForOldReplicas({ client, signal }: Installer): Promise<void> {
  async function haveLeft(): Promise<boolean> {
    const pods = await client.list(pathOf(PODS, SYSTEM_NAMESPACE), OWN_OBJECTS);
    return !pods.some(({ metadata }) => metadata.deletionTimestamp);
  }
  // Not for long: a pod on a dead node lingers, but answers nothing.
  await pollUntil(haveLeft, { deadline: Date.now() + SHUTDOWN_TIMEOUT, every: 500, signal });
}

function waitForAnswer({ client, timeout, signal }: Installer): Promise<ProbeResult> {
  const deadline = Math.min(deadlineIn(timeout), Date.now() + ANSWER_TIMEOUT);
  async function lastAnswer(): Promise<ProbeResult | false> {
    const answer = await probeWebhook(client);
    return (!answer.problem || Date.now() > deadline) && answer;
  }
  return pollUntil(lastAnswer, { every: 200, signal });
}

/** Puts back what worked before, when ready replicas do not answer. Returns how things then stand. */
async function undo({ client, release }: Installer, start: Start): Promise<string> {
  if (start.type === "first") {
    await client.remove(CONFIGURATION_PATH);
    return "the configuration is removed again, so no pod is blocked";
  }
  if (start.type === "url") {
    await redirect(client, start.url);
    return `the configuration calls ${start.url} again`;
  }
  const revision = start.workingRevision;
  const outcome = revision && (await release(rollbackRequest(SYSTEM_OWNER, revision), { rollback: false }));
  if (outcome && hasSucceeded(outcome)) return `rolled back to revision ${revision}, which answered before`;
  return 'to let pods through, run "kubectl app webhook pause"';
}

/** Deploys the webhook's app and tests it. Pods are sent to new replicas only once those are ready. */
async function deployAndTest(installer: Installer, app: App): Promise<Installed> {
  const { client, release } = installer;
  const start = await prepareInstall(client);
  const isUpgrade = start.type === "upgrade";
  if (!isUpgrade) {
    const outcome = await release(applyRequest(replicasOnly(app, start)), { rollback: false });
    if (!hasSucceeded(outcome)) return { outcome };
  }

  let problem: ProbeProblem | undefined;
  let standing = "";
  let isProven = false;
  try {
    if (start.type === "url") await redirect(client);
    const outcome = await release(applyRequest(app), { rollback: isUpgrade });
    if (!hasSucceeded(outcome)) return { outcome };
    await waitForOldReplicas(installer);
    const answer = await waitForAnswer(installer);
    isProven = !answer.problem;
    if (!answer.problem) return { outcome, version: answer.version };
    problem = answer.problem;
  } finally {
    // An upgrade that does not come up has rolled itself back, so it is undone here only if it came up and failed the
    // test.
    if (isUpgrade ? problem : !isProven) standing = await undo(installer, start);
  }
  throw new Failure(`the replicas are ready, but: ${problem.message}\n${PROBE_FIXES[problem.type]}\n${standing}`);
}

/**
 * Installs or upgrades the webhook. The CRD's guard is applied outside the app: a rollback would prune it, but keep the
 * CRD.
 */
export async function install(installer: Installer, app: App): Promise<Installed> {
  const { client } = installer;
  const objects: KubeObject[] = [];
  for (const object of app.objects) {
    const [resource] = CRD_GUARD.find(([{ kind }]) => kind === object.kind) ?? [];
    const path = resource && pathOf(resource, undefined, object.metadata.name);
    if (path) await serverSideApply(client, SYSTEM_OWNER, { path, object }, { force: true });
    else objects.push(object);
  }
  const installed = await deployAndTest(installer, { ...app, objects });
  // A webhook that the upgrade has added is not paused yet.
  if (isWebhookPaused(await readConfiguration(client))) await setPaused(client, true);
  return installed;
}
