import type { Command, Flag } from "./command.ts";

export const GLOBAL_FLAGS = {
  namespace: { type: "string", short: "n", describe: "The namespace to work in, in place of the context's" },
  kubeconfig: { type: "string", describe: "The kubeconfig file to use" },
  context: { type: "string", describe: "The kubeconfig context to use" },
} satisfies Record<string, Flag>;

const ignored = (type: Flag["type"]): Flag => ({ type, describe: "Accepted as in kubectl, and ignored" });

/** These tune kubectl's own caches and logs. Aliases and scripts pass them to every command. */
export const IGNORED_FLAGS: Record<string, Flag> = {
  cacheDir: ignored("string"),
  disableCompression: ignored("boolean"),
  kuberc: ignored("string"),
  logFlushFrequency: ignored("string"),
  matchServerVersion: ignored("boolean"),
  profileOutput: ignored("string"),
  v: { ...ignored("string"), short: "v" },
  vmodule: ignored("string"),
};

const HELP: Flag = { type: "boolean", short: "h", describe: "Show help" };

/** All that a command accepts. Its own flags come first, and so win a letter that both use. */
export function flagsOf(command?: Command): Record<string, Flag> {
  return { ...command?.flags, ...GLOBAL_FLAGS, ...IGNORED_FLAGS, help: HELP, ...command?.flags };
}
