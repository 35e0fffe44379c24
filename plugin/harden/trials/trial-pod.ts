import { setTimeout as sleep } from "node:timers/promises";
import type { V1ContainerStatus } from "@kubernetes/client-node";
import { isSidecar, items } from "../../../shared/defaults/pod.ts";
import { hasStatus, ignoring, UnreachableError } from "../../../shared/kube/errors.ts";
import { readText } from "../../../shared/kube/exchange.ts";
import { type ExecResult, execInPod } from "../../../shared/kube/exec.ts";
import { PODS, pathOf } from "../../../shared/kube/resources.ts";
import { Failure } from "../../app/errors.ts";
import type { Pod } from "../../health/health.ts";
import { statusesOf } from "../../health/pod-causes.ts";
import { denialsIn, keyOfDenial } from "../search/denials.ts";
import type { Trial, TrialFailure } from "../search/trial.ts";
import { containerNames, lastingContainers } from "../subject.ts";
import { type Blueprint, TOOLS } from "./pod.ts";
import { POLL, type Run } from "./run.ts";
import { withoutOurLines } from "./scripts.ts";

/** Ends a trial whose candidate does not work. Any other error says nothing about the candidate. */
export class TrialFailed extends Error {
  constructor(readonly failure: TrialFailure) {
    super(failure.type);
  }
}

const LOG_BYTES = 4 * 1024 * 1024;
const LOG_EVERY = 2000;
const QUOTED_LINES = 8;
const USUAL_EXEC = 1000;

function lastLines(output: string): string {
  return output
    .trimEnd()
    .split("\n")
    .slice(-QUOTED_LINES)
    .map((line) => line.slice(0, 500))
    .join("\n");
}

/** How many times the container has ended. */
export function timesEnded({ restartCount, state, lastState }: V1ContainerStatus): number {
  return restartCount + Number(!state?.running && Boolean(state?.terminated ?? lastState?.terminated));
}

/** Why a pod will get no further, for a reason that has nothing to do with its needs. */
function whyStuck(pod: Pod): string | undefined {
  const { phase, reason, message } = pod.status ?? {};
  if (pod.metadata.deletionTimestamp) return "someone else deleted it";
  if (phase === "Failed" && reason) return message ?? reason;
  const unpulled = statusesOf(pod).find(({ state }) =>
    /^(ImagePullBackOff|InvalidImageName|ErrImageNeverPull)$/.test(state?.waiting?.reason ?? ""),
  );
  return unpulled && `image ${unpulled.image} cannot be pulled`;
}

/** Why it has no node, if it has none. */
function whyUnscheduled({ spec, status }: Pod): string | undefined {
  if (spec?.nodeName) return undefined;
  return items(status?.conditions).find(({ type }) => type === "PodScheduled")?.message ?? "it has not been scheduled";
}

/**
 * The first container that could not start, or has ended when it should not have. `mayEnd` has the containers that
 * are to keep running, each with how often it may have ended by now.
 */
function crashIn(pod: Pod, mayEnd: ReadonlyMap<string, number>): TrialFailure | undefined {
  // The kubelet stops a Job's sidecars when it is done.
  const sidecars = items(pod.spec?.initContainers).filter(isSidecar);
  for (const status of statusesOf(pod)) {
    const { name: container, state, lastState } = status;
    const { reason, message: output } = state?.waiting ?? {};
    if (reason === "CreateContainerConfigError" && !/cache|timed out|deadline/.test(output ?? ""))
      return { type: "not-started", container, output };
    const ended = state?.terminated ?? lastState?.terminated;
    const allowed = mayEnd.get(container) ?? (sidecars.some(({ name }) => name === container) ? 1 : undefined);
    const hasCrashed = allowed === undefined ? ended && ended.exitCode !== 0 : timesEnded(status) > allowed;
    if (hasCrashed) return { type: "exited", container, exitCode: ended?.exitCode, output: ended?.message };
  }
  return undefined;
}

/** A trial pod while it runs. Whoever waits on it also notices its crashes and its denials. */
export class TrialPod {
  /** The names of the author's containers, and of those among them that are to keep running. */
  readonly containers: string[];
  readonly lasting: string[];
  /** How often each lasting container may have ended by now. */
  readonly mayEnd = new Map<string, number>();
  /** How many times longer than usual the node has taken to run a trivial command, at its worst. */
  slowness = 1;
  private seen: Pod | undefined;
  private logsReadAt = 0;

  constructor(
    private readonly name: string,
    private readonly run: Run,
    readonly blueprint: Blueprint,
    readonly trial: Trial,
    private readonly signal: AbortSignal,
  ) {
    this.containers = containerNames(blueprint.subject);
    this.lasting = lastingContainers(blueprint.subject).map(({ name }) => name);
  }

  get current(): Pod {
    return this.seen ?? { apiVersion: "v1", kind: "Pod", metadata: {} };
  }

  statusOf(container: string): V1ContainerStatus | undefined {
    return statusesOf(this.current).find(({ name }) => name === container);
  }

  async readLog(container: string, previous = false): Promise<string> {
    const { client, namespace } = this.run.cluster;
    const path = `${pathOf(PODS, namespace, this.name)}/log`;
    const query = { container, previous, limitBytes: LOG_BYTES };
    // A container that has not started, or has just been removed, has no log.
    const response = await client.stream({ path, query, signal: this.signal }).catch(ignoring(400, 404, 500));
    return response ? readText(response) : "";
  }

  /** Notes the denials in the containers' logs, and returns each one's output. */
  async readLogs(): Promise<Map<string, string>> {
    const started = statusesOf(this.current).filter(
      (status) => this.containers.includes(status.name) && (status.state?.running || timesEnded(status) > 0),
    );
    const outputs = new Map<string, string>();
    for (const { name, restartCount, state, lastState } of started) {
      const before = restartCount > 0 ? await this.readLog(name, true) : "";
      // The runtime's own complaint, such as that the program could not be started, is in no log.
      const notes = [lastState?.terminated?.message, state?.terminated?.message].filter(Boolean);
      outputs.set(name, withoutOurLines([before, await this.readLog(name), ...notes].filter(Boolean).join("\n")));
    }
    const denials = [...this.trial.denials, ...[...outputs].flatMap(([name, output]) => denialsIn(name, output))];
    this.trial.denials = [...new Map(denials.map((denial) => [keyOfDenial(denial), denial])).values()];
    this.logsReadAt = Date.now();
    return outputs;
  }

  /** Fails the trial, once its logs have been read a last time. */
  async fail(failure: TrialFailure): Promise<never> {
    const { type, container = "", output = "" } = failure;
    const log = (await this.readLogs()).get(container) || (await this.readLog(container));
    throw new TrialFailed({ ...failure, output: lastLines(type === "check" ? output || log : log || output) });
  }

  private async refresh(): Promise<void> {
    const pod = this.run.pod(this.name);
    const stuck = pod ? whyStuck(pod) : this.seen && "someone else deleted it";
    this.seen = pod;
    if (stuck) {
      const isTools = this.statusOf(TOOLS)?.state?.waiting?.reason?.includes("Image");
      const fix = isTools ? "; name a static busybox with --tools-image" : "";
      throw new Failure(`a trial pod cannot run: ${stuck}${fix}`);
    }
    const crash = pod && crashIn(pod, this.mayEnd);
    if (crash) await this.fail(crash);
    if (this.trial.candidate.type !== "survey" && Date.now() > this.logsReadAt + LOG_EVERY) await this.readLogs();
  }

  /** Resolves with whether the condition came to hold in time. */
  async waitFor(condition: (pod: Pod) => boolean, timeout: number): Promise<boolean> {
    for (const deadline = Date.now() + timeout; ; await sleep(POLL, undefined, { signal: this.signal })) {
      await this.refresh();
      if (this.seen && condition(this.seen)) return true;
      if (Date.now() >= deadline) return false;
    }
  }

  async pause(duration: number): Promise<void> {
    await this.waitFor(() => false, duration);
  }

  /** On a full cluster, a pod waits for as long as other trials hold the room. */
  async waitForNode(): Promise<void> {
    const { timeout } = this.blueprint;
    for (let waited = 0; !(await this.waitFor((pod) => !whyUnscheduled(pod), 1000)); ) {
      waited = this.run.isUsingRoom() ? 0 : waited + 1000;
      if (waited >= timeout) throw new Failure(`a trial pod cannot run: ${whyUnscheduled(this.current)}`);
    }
  }

  /** For a command that takes no time of its own, and so shows how busy the node is. */
  async timedExec(container: string, command: string[]): Promise<ExecResult> {
    const started = Date.now();
    const result = await this.exec(container, command);
    this.slowness = Math.max(this.slowness, (Date.now() - started) / USUAL_EXEC);
    return result;
  }

  /** A command that cannot be run just now, or takes too long, has no exit code. */
  async exec(container: string, command: string[], timeout = this.blueprint.timeout): Promise<ExecResult> {
    const { connection, namespace } = this.run.cluster;
    const overdue = AbortSignal.timeout(Math.ceil(timeout));
    const signal = AbortSignal.any([this.signal, overdue]);
    try {
      return await execInPod(connection, { namespace, pod: this.name, container, command, signal });
    } catch (error) {
      this.signal.throwIfAborted();
      if (hasStatus(error, 401, 403))
        throw new Failure(`you may not run commands in pods, which harden needs: ${error.message}`);
      if (overdue.aborted) return { stdout: "", stderr: "it did not end in time" };
      if (error instanceof UnreachableError || hasStatus(error, 400, 404, 429, 500, 502, 503, 504))
        return { stdout: "", stderr: error.message };
      throw error;
    }
  }
}
