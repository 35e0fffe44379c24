import type { Observation } from "../search/observation.ts";
import { type Lines, ownershipOf } from "./lines.ts";

/** Five fields of time, or a word such as @daily, at the start of a line: the form of a crontab. */
const TIMETABLE = "^[[:space:]]*(@[a-z]+|[0-9*][0-9*/,-]*([[:space:]]+[0-9A-Za-z*/,-]+){4})[[:space:]]+[^[:space:]]";
/** The words by which commands and settings choose a user, outside a comment. */
const CHOOSES_USER = "^([^#]*[^#a-z])?([a-z_-]*(user|uid|run_?as)[a-z_-]*|(go)?su(do)?|-u)[^a-z]";

// Lists the paths and users that each program's command and configuration mention. By convention, that configuration is
// in /etc under its name. Even root has to switch to a process's user to read its entries in /proc.
export const PROGRAMS = `as_owner() { "$@" || nsenter -S $uid -G $gid "$@"; }
is_text() { [ -f "$1" ] && [ -z "$(head -c 512 "$1" | tr -dc '\\0' | tr '\\0' 0)" ]; }
private() { kind=$1; shift; find "$@" -type f ! -perm -004 -exec stat -c "reads $kind %u %g %a %n" {} +; }
signs() {
  [ $uid = 0 ] || return 0
  kind=$1; shift
  find "$@" -type f -exec grep -aHE '${TIMETABLE}' {} + | sed "s/^/switch $pid timetable /"
  find "$@" -type f -exec grep -aiHE '${CHOOSES_USER}' {} + | sed "s/^/switch $pid $kind /"
}
looked= users=
for process in $lasting; do
  pid=\${process%%:*} gid=\${process##*:}; uid=\${process#*:}; uid=\${uid%:*}
  as_owner ls -l /proc/$pid/fd/ | sed -nE -e 's, [(]deleted[)]$,,' -e '\\, -> /(proc|sys|dev|memfd)[/:],d' -e 's,^l.w.* -> /,writes /,p' -e 's,^lr-.* -> /,/,p' |
    while read -r line; do case $line in /*) [ ! -f "$line" ] || private open "$line" ;; *) echo "$line"; esac; done
  read -r name </proc/$pid/comm
  words=$(tr '\\0' '\\n' </proc/$pid/cmdline)
  case $looked in *"|$uid $name $words|"*) continue; esac
  looked="$looked|$uid $name $words|"
  directory=$(as_owner readlink /proc/$pid/cwd) && echo "workplace $directory"
  as_owner cat /proc/$pid/environ | tr '\\0' '\\n' | sed -n "s,^HOME=/,home $uid /,p"
  case $users in *" $uid "*) ;; *) users="$users $uid "; [ $uid = 0 ] || places $uid $gid $(sed -n 's/^Groups://p' /proc/$pid/status); esac
  echo "$words" | named command
  case $words in *"$nl-c$nl"*) [ $uid != 0 ] || echo "$words" | grep -aiE '${CHOOSES_USER}' | sed "s/^/switch $pid script its-command:/"; esac
  echo "$words" | sed -e 1d -e 's/^-[^=]*=//' | while read -r word; do
    case $word in /dev/* | /proc/* | /var/log/* | *.log | *' '*) continue ;; /*) ;; *) word=\${directory%/}/$word; esac
    is_text "$word" || continue
    private given "$word"
    case $(head -c 2 "$word")$word in
      '#!'*sh | '#!'/usr/local/* | *.sh) named code <"$word"; signs script "$word" ;;
      '#!'* | *.js | *.py | *.rb | *.php) named code <"$word" ;;
      *) named configuration <"$word"; signs configuration "$word" ;;
    esac
  done
  case $directory in /var/spool/*) signs configuration "$directory"; esac
  for stem in $({ echo "$name"; echo "$words" | sed 2q; } | sed -E -e 's,.*/,,' -e 's/[^a-z].*//' -e 's/(...)d$/\\1/' | grep ... | sort -u); do
    echo "program $stem"
    set -- /etc/$stem* /usr/local/etc/$stem*
    find "$@" -type f -exec cat {} + | named configuration
    private guessed "$@"
    signs configuration "$@"
  done
  [ $uid = 0 ] && [ "$HOME" != / ] || continue
  set --
  for entry in $(home_entries); do set -- "$@" -e "\${entry#$HOME/}"; done
  [ $# = 0 ] || sed -nE 's,^[^ ]+ r-x[^/]*/,/,p' /proc/$pid/maps | sort -u | while read -r file; do grep -aoF "$@" "$file"; done |
    sort -u | sed "s,^,mentioned $HOME/,"
done
each config | while read -r path; do find "$path" -type f -exec cat {} + | named configuration; done
{ each config; each read-only; } | while read -r path; do
  find "$path" ! -type l ! -name lost+found ! -perm -004 -exec stat -c '%u %g %a %n' {} + | distinct | sed 's/^/reads mounted /'
done`;

function parseSwitches(lines: Lines): Observation["switches"] {
  return lines.rows("switch", 3).map(([pid, kind, match = ""]) => {
    const [, file = "", line = ""] = /^([^:]*):(.*)/.exec(match) ?? [];
    const words = line.split(/[^\w./-]+/);
    const isTimetable = kind === "timetable";
    // A crontab is named after its user, or names one after the time.
    const named = isTimetable
      ? [file.split("/").at(-1) ?? "", line.trim().split(/\s+/)[line.trim().startsWith("@") ? 1 : 5] ?? ""]
      : words;
    const type = isTimetable || kind === "script" ? kind : "configuration";
    return { pid: Number(pid), file: file.replace("its-command", "its command"), kind: type, words: named };
  });
}

type Programs = Pick<Observation, "homes" | "workplaces" | "programs" | "reads" | "mentioned" | "switches">;

export function parsePrograms(lines: Lines): Programs {
  return {
    homes: lines.rows("home", 2).map(([uid, path = "/"]) => ({ uid: Number(uid), path })),
    workplaces: lines.values("workplace"),
    programs: [...new Set(lines.values("program"))],
    reads: lines.rows("reads", 5).map(([kind, uid, gid, mode, path = ""]) => ({
      path,
      file: ownershipOf(uid, gid, mode),
      isGuess: kind === "guessed",
      isMounted: kind === "mounted",
    })),
    mentioned: lines.values("mentioned"),
    switches: parseSwitches(lines),
  };
}
