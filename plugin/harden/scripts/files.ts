import { realPath } from "../../../shared/defaults/volumes.ts";
import type { Named, Place } from "../search/observation.ts";
import type { Lines } from "./lines.ts";

// What the survey and the observation both ask of the file system.

/**
 * Classifies the container's mounts. `$asked` lists those in its spec, one a line. Any other mounted directory is an
 * image's `VOLUME` or our scratch, and counts as part of the root, since not every runtime mounts a `VOLUME`. `walk`
 * runs find over all of the root, and `walk_one` over one file system.
 */
export const MOUNTS = `nl='
'
mounts=$nl volumes=
while read -r _ path _; do
  path=$(printf %b "$path")
  case $path in / | /proc/* | /sys/* | /dev/*) continue; esac
  case $mounts in *"$nl$path$nl"*) continue; esac
  mounts=$mounts$path$nl
  case $path/ in /proc/ | /sys/ | /dev/ | /tmp/ | /run/secrets/* | /var/run/secrets/* | /.kubectl-app*) echo "mount $path"; continue; esac
  case $nl$asked$nl in *"$nl$path$nl"*) echo "mount $path"; continue; esac
  if [ -d "$path" ]; then volumes=$volumes$path$nl; echo "volume $path"; else echo "mount $path"; fi
done </proc/mounts
walk_one() (
  top=$1; shift
  IFS=$nl; set -f
  for path in $mounts; do [ "$path" = "$top" ] || set -- -path "$path" -prune -o "$@"; done
  find "$top" -xdev "$@"
)
walk() ( IFS=$nl; set -f; for top in / $volumes; do walk_one "$top" "$@"; done )`;

/** `places UID GID...` prints the outermost files and directories that this user may write. */
export const PLACES = `places() (
  uid=$1; shift; gids=$*; set --
  for gid in $gids; do set -- "$@" -o -group $gid -perm -020; done
  walk '(' -type d -o -type f ')' '(' -user $uid -o -perm -002 "$@" ')' -prune -exec stat -c "place $uid %f %n" {} +
)`;

export function parsePlaces(lines: Lines): Place[] {
  return lines.rows("place", 3).map(([uid, mode = "", path = ""]) => ({
    path,
    uid: Number(uid),
    isFile: !mode.startsWith("4"),
  }));
}

/** `named SOURCE` prints each absolute path in its input, with the word before it and the part of it that exists. */
export const NAMED = `named() {
  sed -e '/^[[:space:]]*[#;]/d' -e 's/^/ /' -e "s,\\([ =:\\"']\\)\\(~\\|[$]HOME\\|[$][{]HOME[}]\\)/,\\1\${HOME%/}/,g" |
  grep -aoE "[A-Za-z_.-]*[][[:space:]=:(>,\\"']+/[A-Za-z0-9_.@+-][A-Za-z0-9_.@+/-]*" | sort -u |
  while read -r match; do
    path=/\${match#*/} word=\${match%%[!A-Za-z_.-]*}; path=\${path%/}; existing=$path
    while [ -n "$existing" ] && [ ! -e "$existing" ] && [ ! -L "$existing" ]; do existing=\${existing%/*}; done
    [ -d "$existing/" ] && kind=directory || kind=file
    echo "named $1 \${word:--} $kind \${existing:-/} $path"
  done
}`;

const SOURCES: Record<string, Named["by"]> = {
  command: "its command",
  variable: "a variable",
  "secret-variable": "a variable",
};
/** A setting with one of these words in its name is followed by a file's path, not a URL's. */
const STORES_FILES = /dir|file|folder|stor|data|log|cache|db|root|home|path|pid|sock/i;

export function parseNamed(lines: Lines): Named[] {
  return lines.rows("named", 5).flatMap(([source = "", word = "", kind, existing = "/", path = ""]) => {
    // A path of which no part exists may be from a URL or, in a variable from a Secret, a part of a password.
    const isPlain = source === "command" || source === "variable";
    const isLikely =
      isPlain || (source === "configuration" && STORES_FILES.test(word) && /^\/[a-z][-\w]*(\/|$)/.test(path));
    if ((existing === "/" && !isLikely) || word === "PATH") return [];
    const by = SOURCES[source] ?? "its configuration";
    return { path: realPath(path), existing: realPath(existing), isFile: kind === "file", by };
  });
}

/** What the image has put into the home, beyond what each new account gets and what is only a cache. */
export const HOME_ENTRIES = `home_entries() {
  for entry in "$HOME"/.[!.]* "$HOME"/* "$HOME"/.config/* "$HOME"/.local/*/*; do
    case \${entry#$HOME/} in .bashrc | .profile | .cache | .config | .local | *' '*) continue; esac
    [ -e "/etc/skel/\${entry#$HOME/}" ] || [ -z "$(find "$entry" -xdev ! -type d | head -n 1)" ] || echo "$entry"
  done
}`;

/** Keeps the first line for each owner, group and mode that open the lines, in no more memory than those take. */
export const DISTINCT = `distinct() {
  found=
  while read -r uid gid mode rest; do
    case $found in *"|$uid $gid $mode|"*) continue; esac
    found="$found|$uid $gid $mode|"; echo "$uid $gid $mode $rest"
  done
}`;
