import type { Ownership, User } from "../search/access.ts";

// The scripts in this folder look at a container from inside. They only read, and sum up as they go, so that a million
// files cost time and not memory. Trial pods run them with our busybox, and live pods with whatever their image has, so
// they keep to what busybox and GNU share. Each prints lines that open with their kind.

/** Opens each line of ours, since some end up in a container's log. */
const TAG = "kubectl-app-saw";
const PROGRAMS = "cat date find grep head id ls readlink sed sort stat tr uniq";

/**
 * Joins parts into one script. With no "begin" line, the image lacks a program; with no "end" line, the output was cut.
 */
export function script(...parts: string[]): string {
  return `for program in ${PROGRAMS}; do command -v $program >/dev/null || exit 0; done
export LC_ALL=C
HOME=\${HOME:-/}
{ echo begin .
${parts.join("\n")}
echo end .
} 2>/dev/null | sed 's/^/${TAG} /'`;
}

export function isOurLine(line: string): boolean {
  return line.startsWith(TAG);
}

/** The lines that one script printed, by kind. */
export class Lines {
  private readonly byKind = new Map<string, string[]>();

  constructor(output: string) {
    for (const line of output.split("\n").filter(isOurLine)) {
      const [, kind = "", rest = ""] = /^\S+ (\S+) (.*)/.exec(line) ?? [];
      const others = this.byKind.get(kind) ?? [];
      this.byKind.set(kind, others);
      others.push(rest);
    }
  }

  get hasBegun(): boolean {
    return this.byKind.has("begin");
  }

  get isWhole(): boolean {
    return this.hasBegun && this.byKind.has("end") && !this.byKind.has("error");
  }

  values(kind: string): string[] {
    return this.byKind.get(kind) ?? [];
  }

  /** The words of each line. A path comes last, and keeps its spaces. */
  rows(kind: string, width: number): string[][] {
    return this.values(kind)
      .map((line) => line.split(" "))
      .map((words) => [...words.slice(0, width - 1), words.slice(width - 1).join(" ")]);
  }
}

export function userOf(uid: string | undefined, gid: string | undefined): User {
  return { uid: Number(uid), gid: Number(gid) };
}

export function ownershipOf(uid: string | undefined, gid: string | undefined, mode = ""): Ownership {
  return { ...userOf(uid, gid), mode: Number.parseInt(mode, 8) };
}
