import { ApiError, ConnectionError } from "../shared/kube/errors.ts";

/** The command line or the input is wrong: exit 2. The message has one problem a line, each with its mend. */
export class InputError extends Error {}

/** The command was understood and could not be carried out: exit 1. */
export class Failure extends Error {}

/** The exit code after Ctrl-C. */
export const INTERRUPTED = 130;

export function isInterruption(error: unknown): boolean {
  return error instanceof Error && error.name === "AbortError";
}

/** Whether its message is written for the user. Anything else is a fault of ours. */
export function isExpected(error: unknown): boolean {
  return [InputError, Failure, ApiError, ConnectionError].some((type) => error instanceof type);
}
