#!/usr/bin/env node
import { setMaxListeners } from "node:events";
import { messageOf } from "../shared/kube/errors.ts";
import { Failure, INTERRUPTED, InputError, isExpected, isInterruption } from "./app/errors.ts";
import { findCommand, parseCommandLine } from "./commands/cli/parse.ts";
import { processSession } from "./commands/cli/session.ts";
import { handleSignals } from "./commands/cli/signals.ts";
import type { Ending } from "./release/outcome.ts";
import { createOutput } from "./report/output.ts";

const stdout = createOutput(process.stdout, process.env);
const stderr = createOutput(process.stderr, process.env);
let failureCode = 1;
let wantsJson = false;

async function main(): Promise<number> {
  const argv = process.argv.slice(2);
  const invocation = await parseCommandLine(argv).catch(async (error: unknown) => {
    const { command, line } = await findCommand(argv);
    wantsJson = line.texts.output?.at(-1) === "json" && !command?.printsManifests;
    throw error;
  });
  if ("help" in invocation) {
    const { helpOn } = await import("./commands/cli/help.ts");
    process.stdout.write(`${await helpOn(invocation.help, process.stdout.columns)}\n`);
    return 0;
  }
  const { command, args } = invocation;
  failureCode = command.failureCode ?? failureCode;
  wantsJson = args.output === "json" && !command.printsManifests;
  // Other commands run to their end when the reader leaves, so that `apply | head` never stops half way.
  if (args.follow || args.watch) process.stdout.on("error", () => process.exit(0));
  let warned = false;
  const signals = handleSignals({
    onKilled: wantsJson ? (): void => reportAsJson({ result: "interrupted" }) : undefined,
    onOverdue: () => void exit(reportInterruption()),
  });
  const timeout = command.flags.timeout?.isPerStep ? 0 : Number(args.timeout ?? 0);
  const session = processSession(args, { stdout, stderr, signals, timeout, onServerWarning: () => (warned = true) });
  const code = await command.run(args, session);
  if (warned && args.warningsAsErrors)
    throw new Failure("the API server sent a warning, and --warnings-as-errors is set");
  return code;
}

/** With `-o json`, a command that ends before it has printed its result prints this in its place. */
function reportAsJson(ending: Pick<Ending, "result" | "failure">): void {
  if (wantsJson && !stdout.isUsed()) stdout.json(ending);
}

function reportInterruption(): number {
  stderr.line("interrupted");
  reportAsJson({ result: "interrupted" });
  return INTERRUPTED;
}

/** Prints a failure, and returns its exit code. */
function report(error: unknown): number {
  if (isInterruption(error)) return reportInterruption();
  const text = isExpected(error)
    ? messageOf(error)
    : `unexpected ${String(error)} (set KUBECTL_APP_DEBUG=1 to see where)`;
  stderr.line(`error: ${text}`, (line) => line.replace(/^error:/, stderr.colors.red));
  if (process.env.KUBECTL_APP_DEBUG && error instanceof Error) stderr.line(error.stack);
  reportAsJson({ result: "failed", failure: text });
  return error instanceof InputError ? 2 : failureCode;
}

/** Exits once the pipes have taken all output, without waiting for kept-alive sockets and watches. */
async function exit(code: number): Promise<void> {
  process.exitCode = code;
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write("", done))));
  process.exit();
}

for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code === "EPIPE" || stream === process.stderr) return;
    process.exit(report(new Failure(`cannot write the output: ${error.message}`)));
  });
}
// Every request and watch of a rollout listens to one signal, which Node would report as a leak.
setMaxListeners(0);
process.on("uncaughtException", (error) => void exit(report(error)));
main().catch(report).then(exit);
