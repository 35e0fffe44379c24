import { deadlineIn } from "../../../shared/duration.ts";
import type { Cluster } from "../../../shared/kube/cluster.ts";
import type { Session } from "../../app/session.ts";
import type { Terminal } from "../../report/output.ts";
import { createRetryPrinter } from "../../report/retries.ts";
import type { GlobalArgs } from "./command.ts";
import type { Signals } from "./signals.ts";

/** All that a command may touch outside its arguments. */
export interface CommandSession extends Session, Terminal, Pick<Signals, "interruption"> {}

interface Process extends Pick<Terminal, "stdout" | "stderr"> {
  signals: Signals;
  onServerWarning(): void;
  /** For the whole command, in milliseconds. Zero is for ever. */
  timeout?: number;
}

/** The session of this process: its streams, its environment, its signals. */
export function processSession(
  flags: GlobalArgs,
  { stdout, stderr, signals, onServerWarning, timeout = 0 }: Process,
): CommandSession {
  const { env } = process;
  const warned = new Set<string>();
  let cluster: Promise<Cluster> | undefined;

  function warn(text: string): void {
    if (!warned.has(text)) stderr.line(`Warning: ${text}`, stderr.colors.yellow);
    warned.add(text);
  }

  async function connect(): Promise<Cluster> {
    const { openCluster } = await import("../../../shared/kube/cluster.ts");
    return openCluster(flags, env, {
      onWarning(text: string): void {
        warn(text);
        onServerWarning();
      },
      onRetry: createRetryPrinter(stderr),
      cutoff: signals.cutoff,
      deadline: deadlineIn(timeout),
    });
  }

  return {
    // Opening stdin takes time, and most commands never read it.
    get stdin(): NodeJS.ReadStream {
      return process.stdin;
    },
    stdout,
    stderr,
    env,
    warn,
    cluster: () => (cluster ??= connect()),
    interruption: signals.interruption,
  };
}
