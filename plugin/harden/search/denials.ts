import { posix } from "node:path";
import {
  DENIED,
  MENTIONS_BINDING,
  NO_ESCALATION,
  NOT_PERMITTED,
  READ_ONLY,
  SOCKET_FILE,
} from "../../health/denials.ts";

/** A line of a container's output that says that the kernel refused it something. */
export interface Denial {
  container: string;
  type: "escalation" | "read-only" | "port" | "permission" | "operation";
  line: string;
  /** The paths that the line mentions. They may be relative. */
  paths: string[];
}

function typeOf(line: string): Denial["type"] | undefined {
  if (NO_ESCALATION.test(line)) return "escalation";
  if (READ_ONLY.test(line)) return "read-only";
  if (DENIED.test(line)) return MENTIONS_BINDING.test(line) && !SOCKET_FILE.test(line) ? "port" : "permission";
  // A program that tests a directory before it writes reports that in its own words, not the kernel's.
  if (/not write?able/i.test(line)) return "permission";
  return NOT_PERMITTED.test(line) ? "operation" : undefined;
}

const LONGEST_LINE = 1000;
const ABSOLUTE_PATH = /(?<![\w/.])\/[\w.@+-]+(?:\/[\w.@+-]+)*/g;
const QUOTED_RELATIVE_PATH = /(?<=['"`‘])[\w.][\w.@+-]*(?:\/[\w.@+-]+)+(?=['"`’])/g;

/** A long line, such as one of JSON, is cut down to the first part of it that holds a denial. */
function partWithDenial(line: string): string | undefined {
  if (!typeOf(line)) return undefined;
  for (let start = 0; start < line.length; start += LONGEST_LINE / 2) {
    const part = line.slice(start, start + LONGEST_LINE);
    if (typeOf(part)) return part.trim();
  }
  return undefined;
}

export function denialsIn(container: string, output: string): Denial[] {
  return output.split("\n").flatMap((whole) => {
    const line = partWithDenial(whole);
    const type = line && typeOf(line);
    if (!line || !type) return [];
    const paths = [...(line.match(ABSOLUTE_PATH) ?? []), ...(line.match(QUOTED_RELATIVE_PATH) ?? [])];
    return { container, type, line, paths: paths.map((path) => path.replace(/(?<=\w)\.$/, "")) };
  });
}

/** A key that is equal for the same denial in two pods, though times, process ids and temporary names differ. */
export function keyOfDenial({ container, type, line, paths }: Denial): string {
  const subject = paths.length > 0 ? paths.map((path) => posix.dirname(path)).join(" ") : line;
  return `${container} ${type} ${subject.replace(/\w*\d\w*/g, "0")}`;
}

/**
 * Paths of kernel settings and devices, except for /dev/shm and those that lead to the container's stdout and stderr.
 */
const KERNEL_PATH = /^\/(sys\/|proc\/(?!(self|\d+)\/fd)|dev\/(?!std|fd|shm))/;

/**
 * Whether a program that keeps working may be unharmed by this denial: a refused system call or kernel setting. A file
 * that it could not read or write never counts as harmless.
 */
export function mayBeHarmless({ type, paths }: Denial): boolean {
  return type === "operation" || (paths.length > 0 && paths.every((path) => KERNEL_PATH.test(path)));
}
