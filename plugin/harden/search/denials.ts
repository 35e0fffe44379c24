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
  /** As the line gives them, so perhaps relative. */
  paths: string[];
}

function typeOf(line: string): Denial["type"] | undefined {
  if (NO_ESCALATION.test(line)) return "escalation";
  if (READ_ONLY.test(line)) return "read-only";
  if (DENIED.test(line)) return MENTIONS_BINDING.test(line) && !SOCKET_FILE.test(line) ? "port" : "permission";
  // A program that tests a directory before it writes has words of its own.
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

/** The same for one complaint in two pods, whose times, process ids and temporary names differ. */
export function keyOfDenial({ container, type, line, paths }: Denial): string {
  const subject = paths.length > 0 ? paths.map((path) => posix.dirname(path)).join(" ") : line;
  return `${container} ${type} ${subject.replace(/\w*\d\w*/g, "0")}`;
}

/** The kernel's settings and devices, but for those that lead to the container's log. */
const KERNEL_PATH = /^\/(sys\/|proc\/(?!(self|\d+)\/fd)|dev\/(?!std|fd|shm))/;

/**
 * Whether a program that goes on doing its job may have lost nothing by it: a refused system call, or a setting of
 * the kernel. A file that it could not read or write is never taken for harmless.
 */
export function mayBeHarmless({ type, paths }: Denial): boolean {
  return type === "operation" || (paths.length > 0 && paths.every((path) => KERNEL_PATH.test(path)));
}
