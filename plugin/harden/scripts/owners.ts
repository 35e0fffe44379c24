import type { Data } from "../search/access.ts";
import { DISTINCT } from "./files.ts";
import { Lines, ownershipOf, script } from "./lines.ts";

// A file system's own lost+found is nobody's data. A file that is gone a moment after it was listed is no error.
const OWNERS = `stat -L -c 'top %u %g %a' "$1" || echo "error no top"
{ find "$1/" -xdev -mindepth 1 -name lost+found -prune -o ! -type l -exec stat -c '%u %g %a' {} + || [ $? = 1 ] || echo killed; } 2>&1 |
  grep -v 'No such file' | sed '/^[0-9]* [0-9]* [0-7]*$/!s/.*/- - -/' | uniq | distinct | sed -e 's/^- .*/error unread/' -e t -e 's/^/file /'`;

/** Its argument is where a volume is mounted. */
export const LIST_OWNERS = script(DISTINCT, OWNERS);

export function parseOwners(output: string): Exclude<Data["owners"], "none"> {
  const lines = new Lines(output);
  const owners = (kind: string): ReturnType<typeof ownershipOf>[] =>
    lines.rows(kind, 4).map(([uid, gid, mode]) => ownershipOf(uid, gid, mode));
  const [top] = lines.rows("top", 3).map(([uid, gid, mode]) => ownershipOf(uid, gid, mode));
  return top && lines.isWhole ? { top, files: owners("file") } : "unknown";
}
