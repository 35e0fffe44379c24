import type { Cluster } from "./cluster.ts";
import type { Output } from "./report/output.ts";

/** All that a command may touch outside its arguments. */
export interface Session {
  stdin: NodeJS.ReadStream;
  /** Results. */
  stdout: Output;
  /** Progress. */
  stderr: Output;
  env: NodeJS.ProcessEnv;
  /** Prints "Warning: …" on stderr, once for each text. */
  warn(text: string): void;
  /** Connects on first use, so that offline commands never load the client. */
  cluster(): Promise<Cluster>;
  /** From this call on, the first Ctrl-C or SIGTERM aborts the signal and leaves the command to end by itself. */
  interruption(): AbortSignal;
}
