import type { Command } from "./command.ts";
import { VERSION_COMMAND } from "./version-command.ts";

/** In the order of the help and of the reference. */
export const COMMANDS: readonly Command[] = [
  // Apps

  // Workloads

  // Defaults

  // The webhook

  VERSION_COMMAND,
];
