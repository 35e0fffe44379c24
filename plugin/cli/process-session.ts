import type { Cluster } from "../cluster.ts";
import { createOutput } from "../report/output.ts";
import type { Session } from "../session.ts";
import type { GlobalArgs } from "./command.ts";

function abortOnSignal(): AbortSignal {
  const controller = new AbortController();
  const abort = (): void => {
    // With no listener left, a second signal ends the process at once.
    process.off("SIGINT", abort).off("SIGTERM", abort);
    controller.abort();
  };
  process.on("SIGINT", abort).on("SIGTERM", abort);
  return controller.signal;
}

/** The session of this process: its streams, its environment, its signals. */
export function processSession(flags: GlobalArgs, onServerWarning: () => void): Session {
  const { env } = process;
  const stderr = createOutput(process.stderr, env);
  const warned = new Set<string>();
  let cluster: Promise<Cluster> | undefined;
  let interruption: AbortSignal | undefined;

  function warn(text: string): void {
    if (!warned.has(text)) stderr.line(`Warning: ${text}`, stderr.colors.yellow);
    warned.add(text);
  }

  async function connect(): Promise<Cluster> {
    const { openCluster } = await import("../cluster.ts");
    return openCluster(flags, env, (text) => {
      warn(text);
      onServerWarning();
    });
  }

  return {
    // Opening stdin takes time, and most commands never read it.
    get stdin(): NodeJS.ReadStream {
      return process.stdin;
    },
    stdout: createOutput(process.stdout, env),
    stderr,
    env,
    warn,
    cluster: () => (cluster ??= connect()),
    interruption: () => (interruption ??= abortOnSignal()),
  };
}
