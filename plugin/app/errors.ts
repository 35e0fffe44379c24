import { distance } from "fastest-levenshtein";
import { ApiError, ConnectionError } from "../../shared/kube/errors.ts";

/** The command line or the input is wrong: exit 2. The message has one problem a line, each with its fix. */
export class InputError extends Error {}

/** The command was understood and could not be carried out: exit 1. */
export class Failure extends Error {}

/** It stopped without learning whether the app is well, so there is no ground for a rollback. */
export class Inconclusive extends Failure {}

/** The exit code after Ctrl-C. */
export const INTERRUPTED = 130;

export function isInterruption(error: unknown): boolean {
  return error instanceof Error && error.name === "AbortError";
}

/** Whether its message is written for the user. Anything else is a fault of ours. */
export function isExpected(error: unknown): boolean {
  return [InputError, Failure, ApiError, ConnectionError].some((type) => error instanceof type);
}

/** `; did you mean "replicas"?`, or "" when no candidate is close. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  let best: string | undefined;
  let bestDistance = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of candidates) {
    const apart = distance(word.toLowerCase(), candidate.toLowerCase());
    if (apart < bestDistance && apart < word.length) [best, bestDistance] = [candidate, apart];
  }
  return best === undefined ? "" : `; did you mean "${best}"?`;
}

const MAX_PROBLEMS = 20;

/** One error for them all. A mistake in a generated input repeats thousands of times, so the rest are counted. */
export function inputErrorOf(problems: string[]): InputError {
  const lines = problems.flatMap((problem) => problem.split("\n"));
  if (lines.length <= MAX_PROBLEMS + 1) return new InputError(lines.join("\n"));
  const shown = lines.slice(0, MAX_PROBLEMS).join("\n");
  return new InputError(`${shown}\nand ${lines.length - MAX_PROBLEMS} more problems`);
}
