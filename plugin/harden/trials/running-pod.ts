import type { V1ContainerStatus } from "@kubernetes/client-node";
import { hasStatus, UnreachableError } from "../../../shared/kube/errors.ts";
import { type ExecResult, execInPod } from "../../../shared/kube/exec.ts";
import { pollUntil } from "../../../shared/poll.ts";
import { Failure } from "../../app/errors.ts";
import type { LivePod } from "../../health/health.ts";
import { excerptOf } from "../../health/log-excerpt.ts";
import { statusesOf } from "../../health/pod-causes.ts";
import { Log } from "../logs.ts";
import { keyOfDenial } from "../search/denials.ts";
import type { Trial, TrialFailure } from "../search/trial.ts";
import { containerNames, lastingContainers } from "../subject.ts";
import type { Blueprint } from "./blueprint.ts";
import { crashIn, timesEnded, whyStuck, whyUnscheduled } from "./pod-status.ts";
import { POLL, type TrialRun } from "./run.ts";

/** Ends a trial whose candidate does not work. Any other error says nothing about the candidate. */
export class TrialFailed extends Error {
  constructor(readonly failure: TrialFailure) {
    super(failure.type);
  }
}

const LOG_EVERY = 2000;
const QUOTED = { lines: 8, bytes: 4000 };
const USUAL_EXEC = 1000;

export function excerpt(output: string): string {
  return excerptOf(output.trimEnd().split("\n"), QUOTED).join("\n");
}

/** The pod of a running trial. Each of its wait methods also checks for crashes and collects denials. */
export class RunningPod {
  /** The names of the author's containers. `lasting` has those of them that are meant to keep running. */
  readonly containers: string[];
  readonly lasting: string[];
  /** How many times each long-running container may have exited so far without failing the trial. */
  readonly mayEnd = new Map<string, number>();
  /** How many times longer than usual the node has taken to run a trivial command, at its worst. */
  slowness = 1;
  private seen: LivePod | undefined;
  /** By container: a log for each time that it was started. */
  private readonly logs = new Map<string, Log[]>();
  private readonly finished = new Set<Log>();
  private logsReadAt = 0;

  constructor(
    readonly name: string,
    readonly run: TrialRun,
    readonly blueprint: Blueprint,
    readonly trial: Trial,
    readonly signal: AbortSignal,
  ) {
    this.containers = containerNames(blueprint.subject);
    this.lasting = lastingContainers(blueprint.subject).map(({ name }) => name);
  }

  get current(): LivePod {
    return this.seen ?? { apiVersion: "v1", kind: "Pod", metadata: {} };
  }

  statusOf(container: string): V1ContainerStatus | undefined {
    return statusesOf(this.current).find(({ name }) => name === container);
  }

  markUnread(container: string, what: string): void {
    if (!this.trial.unread.some((each) => each.container === container && each.what === what))
      this.trial.unread.push({ container, what, isPartial: true });
  }

  /** Brings the logs of the container's last two runs up to date. */
  async readLog(container: string): Promise<Log[]> {
    const { client, namespace } = this.run.cluster;
    const { restartCount = 0, state, lastState } = this.statusOf(container) ?? {};
    const logs = this.logs.get(container) ?? [];
    this.logs.set(container, logs);
    while (logs.length <= restartCount) logs.push(new Log(client, { namespace, pod: this.name, container }));
    const ends = [lastState?.terminated, state?.terminated ?? (state?.running ? undefined : lastState?.terminated)];
    for (const [index, log] of [logs[restartCount - 1], logs[restartCount]].entries()) {
      if (!log || this.finished.has(log)) continue;
      const isRead = await log.read(index === 0, this.signal);
      const message = ends[index]?.message;
      if (message) log.add(message);
      // If the container restarted after its status was read, this was the next run's log, and the gap closes next time.
      if (ends[index] && isRead && log.isWhole) this.finished.add(log);
    }
    return logs;
  }

  /** Notes in the trial what the containers have logged. */
  async readLogs(): Promise<void> {
    const { trial } = this;
    for (const status of statusesOf(this.current)) {
      const { name, state } = status;
      if (!this.containers.includes(name) || !(state?.running || timesEnded(status) > 0)) continue;
      const logs = await this.readLog(name);
      const denials = [...trial.denials, ...logs.flatMap((log) => [...log.denials.values()])];
      trial.denials = [...new Map(denials.map((denial) => [keyOfDenial(denial), denial])).values()];
      if (logs.some(({ last }) => last.length > 0)) trial.logged = new Set(trial.logged).add(name);
    }
    this.logsReadAt = Date.now();
  }

  /**
   * Marks the logs that were not read in full. Call it only at the trial's end: until then, a gap may still be filled.
   */
  markGapsInLogs(): void {
    for (const [name, logs] of this.logs)
      if (logs.some(({ isWhole }) => !isWhole)) this.markUnread(name, "all of its log in a trial");
  }

  /** Fails the trial, once its logs have been read a last time. */
  async fail(failure: TrialFailure): Promise<never> {
    const { type, container, output = "" } = failure;
    await this.readLogs();
    const logs = container === undefined ? [] : await this.readLog(container);
    const log = logs.findLast(({ last }) => last.length > 0)?.last.join("\n") ?? "";
    throw new TrialFailed({ ...failure, output: excerpt(type === "check" ? output || log : log || output) });
  }

  private async refresh(): Promise<void> {
    const pod = this.run.pod(this.name);
    const stuck = pod ? whyStuck(pod) : this.seen && "someone else deleted it";
    this.seen = pod;
    if (stuck) throw new Failure(`a trial pod cannot run: ${stuck}`);
    const crash = pod && crashIn(pod, this.mayEnd);
    if (crash?.type.startsWith("copy")) throw new TrialFailed(crash);
    if (crash) await this.fail(crash);
    if (this.trial.candidate.type !== "survey" && Date.now() > this.logsReadAt + LOG_EVERY) await this.readLogs();
  }

  /** Resolves with whether the condition came to hold in time. */
  async waitFor(condition: (pod: LivePod) => boolean, timeout: number): Promise<boolean> {
    const holds = (): Promise<boolean> => this.refresh().then(() => this.seen !== undefined && condition(this.seen));
    return (await pollUntil(holds, { deadline: Date.now() + timeout, every: POLL, signal: this.signal })) ?? false;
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

  /** Runs a quick command, and updates `slowness` from how long that took. */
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
