import { writtenDirectories } from "../search/directories.ts";
import { isInside } from "../search/need.ts";
import type { Written } from "../search/observation.ts";
import type { Lines } from "./lines.ts";

/** With more new directories side by side than this, the one above them is taken as a whole. */
const MANY_SIBLINGS = 100;
/** Seconds after the start. A directory that changed later than this was not changed by the runtime's mount points. */
const LATE = 60;

// Lists what changed since the container started, which is when the kubelet made the termination log. To stay short, it
// prints one file for each run in a directory, and does not enter a directory that is all new. It ignores what the
// runtime makes: the link /etc/mtab, and the directories that it copies into a volume.
export const CHANGES = `since=$(stat -c %Y "$log") || echo "error no start time"
minutes=$((($(date +%s) - since) / 60 + 2))
recent() { walk_one "$@" -mmin -$minutes ! -path /etc/mtab -exec stat -c '%Y %f %n' {} +; }
first_new_file() { recent "$1" ! -type d | while read -r time _ path; do [ $time -lt $since ] || { echo "$path"; break; }; done; }
holds_old() {
  [ -n "$(walk_one "$1" -mmin +$minutes -print | head -n 1)" ] ||
  [ -n "$(walk_one "$1" -exec stat -c %Y {} + | uniq | while read -r time; do [ $time -ge $since ] || { echo old; break; }; done)" ]
}
wrote() {
  echo "file $1"; name=\${1##*/} above=\${1%/*/*}
  case $name in ?*.*) for source in "$above/\${name%%.*}".*; do [ ! -f "$source" ] || echo "derived $1"; break; done; esac
}
recent / | sed -E -e 's,^([0-9]+) 4... ,/ \\1 ,' -e t -e 's,^([0-9]+) [0-9a-f]+ (.*/)([^/ ]*)[^/]*$,-\\3 \\1 \\2,' | uniq -f 1 | {
  skipped=// last= parent= siblings=0
  while read -r name time path; do
    [ $time -ge $since ] || continue
    case $path/ in "$skipped"/*) continue; esac
    if [ "$name" != / ]; then [ "$path" = "$last" ] || wrote "$path\${name#-}"; last=$path; continue; fi
    echo "changed $path"
    [ $((time - since)) -lt ${LATE} ] || echo "late $path"
    if holds_old "$path"; then echo "mixed $path"; continue; fi
    case $mounts in *"$nl$path/"*) continue; esac
    case $path in /var/*/*) ;; /home | /media | /mnt | /opt | /run | /srv | /var | /var/*) continue; esac
    skipped=$path file=$(first_new_file "$path")
    [ -z "$file" ] || wrote "$file"
    echo "whole $path"
    [ "\${path%/*}" = "$parent" ] && siblings=$((siblings + 1)) || { parent=\${path%/*} siblings=1; }
    [ $siblings -le ${MANY_SIBLINGS} ] || { echo "file $path"; skipped=$parent; }
  done
}
echo "$volumes" | while read -r path; do
  [ -z "$path" ] || { file=$(first_new_file "$path"); [ -z "$file" ] || echo "volume-file $file"; }
done`;

/** `open` is the files that a process has open for writing, whether or not it has written yet. */
export function parseWritten(lines: Lines, open: readonly string[]): Written[] {
  const volumes = lines.values("volume");
  const wholes = new Set(lines.values("whole"));
  const volumeOf = (file: string): string | undefined => volumes.findLast((volume) => isInside(file, volume));
  const files = [...lines.values("file"), ...open.filter((file) => !volumeOf(file))];
  // The script does not enter a directory that is all new, so the directories from there down to its file are added
  // here.
  const between = files.flatMap((file) => {
    const above = file.split("/").map((_, index, parts) => parts.slice(0, index).join("/"));
    const top = above.findIndex((path) => wholes.has(path));
    return top < 0 ? [] : above.slice(top);
  });
  const inRoot = writtenDirectories({
    files,
    derived: lines.values("derived"),
    directories: [...lines.values("changed"), ...between],
    mixed: lines.values("mixed"),
    late: lines.values("late"),
    mounts: [...lines.values("mount"), ...volumes],
  });
  const inVolumes = [...lines.values("volume-file"), ...open].flatMap((example) => {
    const path = volumeOf(example);
    return path === undefined ? [] : { path, example, hasContent: false };
  });
  return [...inRoot, ...inVolumes];
}
