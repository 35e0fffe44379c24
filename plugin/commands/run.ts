import { once } from "node:events";
import { valueAt } from "../../shared/json.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { messageOf } from "../../shared/kube/errors.ts";
import { isKind, type KubeObject } from "../../shared/kube/objects.ts";
import { parseAddress } from "../app/address.ts";
import { Failure, InputError } from "../app/errors.ts";
import { type Mask, maskerFor } from "../app/mask.ts";
import { isRolling } from "../app/templates.ts";
import type { LivePod } from "../health/health.ts";
import { logSourcesOf, readLog } from "../health/logs.ts";
import { diagnosisLines } from "../report/changes.ts";
import { claimsOf, planOneOff } from "../run/job.ts";
import {
  lacksProgram,
  NOT_FOUND,
  type NotStarted,
  type StartOptions,
  waitForExitCode,
  withOneOffPod,
} from "../run/pod.ts";
import { recordRerun } from "../run/rerun.ts";
import { chooseWorkload, fetchLiveApp } from "../run/targets.ts";
import { ownerNamed } from "./cli/app-arguments.ts";
import { type Args, defineCommand, type Flags } from "./cli/command.ts";
import { TERMINAL_FLAGS } from "./cli/flags.ts";
import { execWords, runKubectl } from "./cli/kubectl.ts";
import type { CommandSession } from "./cli/session.ts";

const flags = {
  ...TERMINAL_FLAGS,
  timeout: { type: "duration", default: "5m", describe: "How long to wait for the pod to start; 0 is for ever" },
} satisfies Flags;

/** How long a command may take to end after Ctrl-C. */
const INTERRUPT_GRACE = 30_000;
const TIME_TO_DELETE = 30_000;

/** Runs the command by exec. Unlike a log, that keeps stdout and stderr apart, and nothing is lost or stored. */
async function execIn(
  pod: LivePod,
  container: string,
  command: string[],
  args: Args<typeof flags>,
  session: CommandSession,
): Promise<number> {
  const target = { pod: pod.metadata.name ?? "", container };
  const connection = { ...args, namespace: pod.metadata.namespace };
  const { env, stdin } = session;
  const interruption = session.interruption();
  interruption.throwIfAborted();
  // On a terminal, kubectl passes Ctrl-C on as a key. Otherwise it would die of it, so it gets a process group of its own.
  const isTerminal = args.tty && args.stdin && stdin.isTTY;
  // `kill -INT -1` signals every process that the container can see, so it is safe only if they are all its own.
  const canSignal = !isTerminal && !pod.spec?.hostPID && !pod.spec?.shareProcessNamespace;
  const words = execWords({ ...target, command, stdin: args.stdin, tty: args.tty });
  if (!canSignal) return runKubectl(words, connection, { env, signal: interruption });
  const givenUp = new AbortController();
  interruption.addEventListener("abort", async () => {
    const interrupt = execWords({ ...target, command: ["sh", "-c", "kill -INT -1"] });
    // The kill fails if the command has not started yet. There is then nothing to wait for.
    const code = await runKubectl(interrupt, connection, { env, stdio: "ignore" });
    setTimeout(() => givenUp.abort(), code === 0 ? INTERRUPT_GRACE : 0);
  });
  return runKubectl(words, connection, { env, detached: true, signal: givenUp.signal });
}

/** Prints the container's log from its first line, as `logs` would. */
async function followLog(
  { client }: Cluster,
  pod: LivePod,
  container: string,
  mask: Mask,
  session: CommandSession,
): Promise<number> {
  const signal = session.interruption();
  signal.throwIfAborted();
  const sources = logSourcesOf(pod, false).filter((source) => source.container === container);
  const reading = sources.map((source) =>
    readLog(client, source, { follow: true, previous: false }, (_time, text) => session.stdout.line(mask(text))),
  );
  await Promise.race([Promise.all(reading), once(signal, "abort")]);
  if (signal.aborted) session.stderr.line(`stopping pod ${pod.metadata.name}`);
  signal.throwIfAborted();
  return waitForExitCode(client, pod, container, signal);
}

function checkOwnProgram(workload: KubeObject, address: string, { warn }: CommandSession): void {
  if (isRolling(workload) && claimsOf(workload).length > 0) {
    throw new InputError(
      `a second ${address} would work on the first one's data; give a command after --, or -it for a shell`,
    );
  }
  if (isKind(workload, "CronJob.batch") && valueAt(workload, ["status", "active", 0])) {
    warn(`a scheduled run of ${address} has not ended; this one runs beside it`);
  }
}

function reportMissing(program: string, address: string, { stderr }: CommandSession): number {
  const fix = /\s/.test(program) ? "; no shell reads the command, so put sh -c before it" : "";
  stderr.line(`error: the image of ${address} has no program "${program}"${fix}`);
  return NOT_FOUND;
}

export const command = defineCommand({
  usage: "NAME[/WORKLOAD] [-- COMMAND]",
  summary: "Run a command in a one-off pod like a workload's own, or a CronJob's job now",
  examples: [
    ["Run a script with the app's image, env and mounts", "kubectl app run shop/api -- node scripts/reindex.js"],
    ["Open a shell", "kubectl app run shop/api -it"],
    ["Take the nightly backup now", "kubectl app run shop/backup"],
  ],
  flags,
  completes: "app",
  async run(args, session) {
    const [address = ""] = args.positionals;
    const { name, workload } = parseAddress(address);
    const command = args.trailing.length === 0 && args.stdin ? ["sh"] : args.trailing;
    const cluster = await session.cluster();
    const app = await fetchLiveApp(cluster, await ownerNamed(name, session));
    const chosen = chooseWorkload(app, workload);
    const oneOff = await planOneOff(cluster, chosen, args.container);
    const { container } = oneOff;
    const { policiesLeft, dropped } = oneOff.labels;
    for (const policy of policiesLeft) {
      session.warn(`NetworkPolicy ${policy} does not match this pod, which lacks the label ${dropped.join(", ")}`);
    }
    const mask = maskerFor(app.secrets);
    const options: StartOptions = {
      timeout: args.timeout,
      signal: session.interruption(INTERRUPT_GRACE + TIME_TO_DELETE),
      mask,
      onCause: ({ message }) => session.stderr.line(`waiting: ${message}`, session.stderr.colors.yellow),
      warn: session.warn,
    };
    const printLog = (pod: LivePod): Promise<number> => followLog(cluster, pod, container, mask, session);

    let result: number | NotStarted;
    if (command.length === 0) {
      checkOwnProgram(oneOff.workload, address, session);
      result = await withOneOffPod(cluster, oneOff, "own", options, printLog);
      if (result === 0 && isKind(chosen.object, "CronJob.batch")) {
        await recordRerun(cluster.client, chosen).catch((error) =>
          session.warn(`status may go on reporting an earlier failure: ${messageOf(error)}`),
        );
      }
    } else {
      result = await withOneOffPod(cluster, oneOff, "idle", options, async (pod) => {
        const [program = ""] = command;
        const isMissing = await lacksProgram(cluster, pod, container, program, options.signal);
        return isMissing ? reportMissing(program, address, session) : execIn(pod, container, command, args, session);
      });
      const causes = typeof result === "number" ? [] : result.causes;
      if (causes.some((cause) => cause.reason === "MissingProgram" && cause.container === container)) {
        if (args.stdin) throw new Failure(`-i needs sh in the image of ${address}; use kubectl app exec -i instead`);
        session.warn("the image has no sh, so the output is the pod's log: stdout and stderr together");
        result = await withOneOffPod(cluster, oneOff, command, options, printLog);
      }
    }
    if (typeof result === "number") return result;
    const causes = result.causes.map((cause) => diagnosisLines(`${address} did not start`, cause));
    throw new Failure(causes.join("\n") || `${address} did not start in time; give it a longer --timeout`);
  },
});
