import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { Failure } from "../../app/errors.ts";
import type { GlobalArgs } from "./command.ts";
import { GLOBAL_FLAGS } from "./flags.ts";
import { longName } from "./spelling.ts";

/** The flags with which kubectl reaches the same cluster as we do, as the same user. */
function connectionFlags(args: GlobalArgs): string[] {
  return Object.entries(GLOBAL_FLAGS).flatMap(([field, { type }]) => {
    const values = [args[field as keyof GlobalArgs] || []].flat();
    return values.map((value) => `${longName(field)}=${value}${type === "duration" ? "ms" : ""}`);
  });
}

/** Runs kubectl on this process's own streams. Resolves with its exit code. */
export async function runKubectl(words: string[], args: GlobalArgs, options: SpawnOptions): Promise<number> {
  const child = spawn("kubectl", [...connectionFlags(args), ...words], { stdio: "inherit", ...options });
  const [code, signal] = await once(child, "exit").catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? new Failure("this command needs kubectl, which is not on the PATH") : error;
  });
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}

interface Exec {
  pod: string;
  container: string;
  command: string[];
  stdin?: boolean;
  tty?: boolean;
}

export function execWords({ pod, container, command, stdin = false, tty = false }: Exec): string[] {
  return ["exec", pod, `--container=${container}`, `--stdin=${stdin}`, `--tty=${tty}`, "--", ...command];
}
