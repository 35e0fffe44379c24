import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { constants } from "node:os";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onCleanUp, tellJanitor } from "./clean-up.ts";

export interface RunOptions {
  stdin?: string | Uint8Array;
  /** Laid over the usual variables; `undefined` unsets one. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

export interface Result {
  /** As a shell reports it: 128 plus its number after a signal. */
  code: number;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcessWithoutNullStreams;
  /** The output so far. */
  stdout: string;
  stderr: string;
  done: Promise<Result>;
  /** Sends the signal and waits for the end. */
  stop(signal?: NodeJS.Signals): Promise<Result>;
  /** Waits for the text on either stream. Fails if the process ends without it. */
  printed(text: string | RegExp): Promise<void>;
  /** Waits for the condition, which may throw. Fails with the last output if the process ends first. */
  reaches(condition: () => unknown): Promise<void>;
}

/** Starts a process that ends at clean-up, at the latest. */
export function start(program: string, args: string[], { stdin, env, cwd }: RunOptions = {}): Running {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  tellJanitor({ started: child.pid });
  let ended = false;
  const running: Running = {
    child,
    stdout: "",
    stderr: "",
    done: new Promise((resolve) => {
      child.on("error", (error) => (running.stderr += error.message));
      child.on("exit", () => tellJanitor({ ended: child.pid }));
      child.on("close", (code, signal) => {
        ended = true;
        const { stdout, stderr } = running;
        resolve({ code: signal ? 128 + constants.signals[signal] : (code ?? 0), stdout, stderr });
      });
    }),
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return running.done;
    },
    printed: (text) =>
      running.reaches(() =>
        [running.stdout, running.stderr].some((all) =>
          typeof text === "string" ? all.includes(text) : text.test(all),
        ),
      ),
    async reaches(condition) {
      for (const deadline = Date.now() + 180_000; ; await sleep(50)) {
        const wasOver = ended || Date.now() > deadline;
        if (await (async () => condition())().catch(() => false)) return;
        const output = `${running.stdout.slice(-2000)}${running.stderr.slice(-2000)}`;
        if (wasOver) throw new Error(`${basename(program)} ${ended ? "ended" : "timed out"} too soon:\n${output}`);
      }
    },
  };
  child.stdout.setEncoding("utf8").on("data", (text) => (running.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (running.stderr += text));
  // A process may end without reading its input.
  child.stdin.on("error", () => {}).end(stdin);
  onCleanUp(() => ended || running.stop("SIGKILL"));
  return running;
}

export function run(program: string, args: string[], options?: RunOptions): Promise<Result> {
  return start(program, args, options).done;
}

/** The stdout of a command that has to succeed. */
export async function ok(pending: Result | Promise<Result>): Promise<string> {
  const { code, stdout, stderr } = await pending;
  if (code !== 0) throw new Error(`exit ${code}\n${stderr}${stdout}`);
  return stdout;
}
