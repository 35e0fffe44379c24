import type { Survey } from "../search/observation.ts";
import { HOME_ENTRIES, MOUNTS, NAMED, PLACES, parseNamed, parsePlaces } from "./files.ts";
import { Lines, ownershipOf, script, userOf } from "./lines.ts";

const SELF = `echo "self $(id -u) $(id -g) $HOME"
echo "working $(pwd -P)"
while IFS=: read -r name _ uid gid _ home _; do echo "account $uid $gid $name $home"; done </etc/passwd
env | named variable
echo "$1" | named command
[ "$HOME" = / ] || home_entries | sed 's/^/home-entry /'
[ $(id -u) = 0 ] || places $(id -u) $(id -G)`;

// Lists directories. One that is not listed is missing, or deep down and not empty. Sizes are listed from ten megabytes
// up.
const TREE = `describe='directory %u %g %a %n'
walk_one / -maxdepth 3 -type d -exec stat -c "$describe" {} +
echo "$volumes" | while read -r path; do [ -z "$path" ] || stat -c "$describe" "$path"; done
walk -type d ! -user 0 -prune -exec stat -c "$describe" {} +
walk -type d -empty -exec stat -c "$describe" {} + | sed 'p; s/^directory [0-9]* [0-9]* [0-9]*/empty/'
walk -type f -size +0 ! -perm -004 -exec stat -c 'private %u %g %a %n' {} +
du -xk / | sed -nE 's/^([0-9]{5,})[[:space:]]+/size \\1 /p'`;

// Finds who may use sudo. Only root can read the rules; another user asks sudo. A program cannot use a rule that needs
// a password.
const SUDO = `if [ $(id -u) = 0 ]; then
  cat /etc/sudoers /etc/sudoers.d/* | sed -nE -e '/^[[:space:]]*(#[^0-9]|@|Defaults|(Cmnd|Host|Runas)_Alias)/d' \\
    -e 's/^[[:space:]]*User_Alias[^=]*=//p' -e t -e 's/[[:space:]]+[^[:space:]]+[[:space:]]*=.*//p' | tr -s ', \\t' '\\n' |
  while read -r subject; do case $subject in
    %*) grep "^\${subject#%}:" /etc/group | cut -d: -f3,4 | tr ':,' '\\n\\n' | sed -e '1s/^/sudo-group /' -e '1!s/^/sudo /' ;;
    *) echo "sudo \${subject#[#]}" ;;
  esac; done
elif timeout 20 env PATH="$image_path" sudo -n -l >/dev/null; then echo "sudo $(id -u)"; fi`;

/** Lists what an image holds. Its argument is the container's command, as one text. */
export const SURVEY = script("asked=", MOUNTS, NAMED, PLACES, HOME_ENTRIES, SELF, TREE, SUDO);

function parseSudoers(lines: Lines, accounts: Survey["accounts"]): Survey["sudoers"] {
  const [subjects, groups] = [lines.values("sudo"), lines.values("sudo-group").map(Number)];
  if (subjects.includes("ALL")) return "all";
  const named = accounts.filter(({ name, gid }) => subjects.includes(name) || groups.includes(gid));
  return [...named.map(({ uid }) => uid), ...subjects.filter((word) => /^\d+$/.test(word)).map(Number)];
}

/** `undefined` unless the output is whole. */
export function parseSurvey(output: string): Survey | undefined {
  const lines = new Lines(output);
  if (!lines.isWhole) return undefined;
  const [[uid, gid, home] = []] = lines.rows("self", 3);
  const empty = new Set(lines.values("empty"));
  const directories = lines
    .rows("directory", 4)
    .map(
      ([uid, gid, mode, path = ""]) => [path, { ...ownershipOf(uid, gid, mode), isEmpty: empty.has(path) }] as const,
    );
  const accounts = lines
    .rows("account", 4)
    .map(([uid, gid, name = "", home = "/"]) => ({ ...userOf(uid, gid), name, home }));
  return {
    user: userOf(uid, gid),
    home: home || "/",
    workingDirectory: lines.values("working")[0] ?? "/",
    accounts,
    directories: new Map(directories.sort(([a], [b]) => (a < b ? -1 : 1))),
    sizes: new Map(lines.rows("size", 2).map(([size, path = ""]) => [path, Number(size)])),
    volumes: lines.values("volume"),
    named: parseNamed(lines),
    places: parsePlaces(lines),
    private: new Map(
      lines.rows("private", 4).map(([uid, gid, mode, path = ""]) => [path, ownershipOf(uid, gid, mode)]),
    ),
    homeEntries: lines.values("home-entry"),
    sudoers: parseSudoers(lines, accounts),
  };
}
