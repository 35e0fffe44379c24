#!/usr/bin/env node
import pino from "pino";
import { messageOf } from "../shared/kube/errors.ts";
import { FULL_VERSION } from "../shared/version.ts";
import { type Options, parseOptions, USAGE } from "./options.ts";
import { serve } from "./serve.ts";

function readOptions(): Options {
  try {
    const options = parseOptions(process.argv.slice(2));
    if (typeof options === "object") return options;
    process.stdout.write(options === "help" ? USAGE : `${FULL_VERSION}\n`);
    return process.exit(0);
  } catch (error) {
    process.stderr.write(`error: ${messageOf(error)}\n`);
    return process.exit(2);
  }
}

const options = readOptions();
const log = pino({
  level: options.logLevel,
  base: null,
  timestamp: pino.stdTimeFunctions.isoTime,
  formatters: { level: (level) => ({ level }) },
});

// A container's first process ignores the signals that it has no handler for.
const terminated = new Promise((resolve) => process.on("SIGTERM", resolve));
process.on("SIGINT", () => process.exit(130));

async function main(): Promise<void> {
  const drain = await Promise.race([serve(options, log), terminated.then(() => undefined)]);
  await terminated;
  await drain?.();
  process.exit(0);
}

main().catch((error: unknown) => {
  log.error(messageOf(error));
  process.exit(1);
});
