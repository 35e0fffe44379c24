import type { Ownership } from "../search/data.ts";
import { writtenDirectories } from "../search/directories.ts";
import type { Observation, Survey, User } from "../search/trial.ts";

// Scripts that look at a container from inside, and what their output means. They only read. Trial pods run them
// with our busybox, and live pods with whatever their image has, so they keep to what busybox and GNU share.

/** Opens each line of ours, since some end up in a container's log. */
const TAG = "kubectl-app-saw";
const TAGGED = `sed 's/^/${TAG} /'`;

/** The words of each line of one kind. A path comes last, and keeps its spaces. */
function rows(output: string, kind: string, width: number): string[][] {
  const opening = `${TAG} ${kind} `;
  return output
    .split("\n")
    .filter((line) => line.startsWith(opening))
    .map((line) => line.slice(opening.length).trim().split(" "))
    .map((words) => [...words.slice(0, width - 1), words.slice(width - 1).join(" ")]);
}

function values(output: string, kind: string): string[] {
  return rows(output, kind, 1).flat();
}

function userOf(uid: string | undefined, gid: string | undefined): User {
  return { uid: Number(uid), gid: Number(gid) };
}

export function withoutOurLines(log: string): string {
  return log.replace(new RegExp(`^${TAG} .*\n?`, "gm"), "");
}

const SELF = `echo "self $(id -u) $(id -g) $HOME"`;

const SOCKETS = `for table in tcp tcp6 udp udp6; do
  while read -r _ address _ state _; do echo "socket $table $state \${address##*:}"; done </proc/net/$table
done | grep -E 'tcp6? 0A|udp6? 07'`;

export const LIST_PORTS = `{ ${SOCKETS}; } 2>/dev/null | ${TAGGED}`;

/** From here up, the kernel hands out ports, which differ from one start to the next. */
const FIRST_EPHEMERAL_PORT = 32768;

export function parsePorts(output: string): Observation["ports"] {
  const all = rows(output, "socket", 3).map(([table = "", , port = ""]) => ({
    port: Number.parseInt(port, 16),
    protocol: table.startsWith("tcp") ? ("TCP" as const) : ("UDP" as const),
  }));
  const fixed = all.filter(({ port }) => port < FIRST_EPHEMERAL_PORT).sort((a, b) => a.port - b.port);
  return [...new Map(fixed.map((each) => [`${each.port}/${each.protocol}`, each])).values()];
}

// A pod's containers may share their processes, but not their mounts. Even root has to become a process's user to
// see where it works.
const PROCESSES = `read -r own </proc/self/mountinfo
for process in $(ls -d /proc/[0-9]* | head -n 40); do
  read -r mounts <$process/mountinfo && [ "$mounts" = "$own" ] && ids=$(stat -c '%u %g' $process) || continue
  echo "process $ids $(readlink $process/cwd || nsenter -S \${ids% *} -G \${ids#* } readlink $process/cwd)"
done`;

// The kubelet makes the termination log just before the container starts. A mount that is not the pod's is a volume
// that the image declares, which not every runtime provides, so it counts as part of the root.
const CHANGES = `since=$(stat -c %Y "$1") && echo "since $since"; shift
minutes=$((($(date +%s) - since) / 60 + 2))
volumes=$(for path; do readlink -f "$path"; done)
set --
while read -r _ path _; do
  if [ -d "$path" ] && ! echo "$path" | grep -Eq '^/(proc|sys|dev|run/secrets)(/|$)' && ! echo "$volumes" | grep -Fxq "$path"
  then set -- "$@" "$path"; else echo "mount $path"; fi
done </proc/mounts
recent=$(find "$@" -xdev -mmin -$minutes -exec stat -c 'entry %Y %f %n' {} + | head -n 20000)
echo "$recent"
echo "$recent" | grep '^entry [0-9]* 4' | head -n 200 | while read -r _ _ _ path; do
  find "$path" -mindepth 1 -maxdepth 1 ! -mmin -$minutes | sed -n '1s/^/old /p'
done`;

/** Its arguments are the path of the termination log, then those of the container's mounts. */
export const OBSERVE = `{ ${SELF}\n${PROCESSES}\n${SOCKETS}\n${CHANGES}\n} 2>/dev/null | ${TAGGED}`;

export function parseObservation(output: string): Observation | undefined {
  const [self] = rows(output, "self", 3);
  const since = Number(values(output, "since")[0]);
  if (!self?.[0] || !since) return undefined;
  const [uid, gid, home] = self;
  const entries = rows(output, "entry", 3).map(([time, mode = "", path = ""]) => ({
    path,
    isDirectory: mode.startsWith("4"),
    isNew: Number(time) >= since,
  }));
  const pathsOf = (wanted: typeof entries): string[] => wanted.map(({ path }) => path);
  const changed = entries.filter(({ isNew }) => isNew);
  return {
    user: userOf(uid, gid),
    home: home || "/",
    processes: rows(output, "process", 3).map(([uid, gid, cwd]) => ({
      ...userOf(uid, gid),
      directory: cwd || undefined,
    })),
    ports: parsePorts(output),
    written: writtenDirectories({
      files: pathsOf(changed.filter(({ isDirectory }) => !isDirectory)),
      directories: pathsOf(changed.filter(({ isDirectory }) => isDirectory)),
      unchanged: [...values(output, "old"), ...pathsOf(entries.filter(({ isNew }) => !isNew))],
      mounts: values(output, "mount"),
    }),
  };
}

// Of the variables, it prints only those that name a directory. Deep directories are left for last, and may be cut.
export const SURVEY = `{ ${SELF}
echo "working $(pwd -P)"
while IFS=: read -r name _ uid gid _; do echo "account $uid $gid $name"; done </etc/passwd
env | while IFS== read -r _ value; do case $value in /*) [ -d "$value" ] && echo "mentioned $(readlink -f "$value")"; esac; done
roots=$(cut -d' ' -f2 /proc/mounts | grep -Ev '^/(proc|sys|dev|etc|\\.)')
for depths in '-maxdepth 3' '-mindepth 4 -maxdepth 5'; do
  find $roots -xdev $depths -type d -exec stat -c 'directory %u %g %n' {} +
  find $roots -xdev $depths -type d -empty | sed 's/^/empty /'
done | head -n 20000
} 2>/dev/null | ${TAGGED}`;

export function parseSurvey(output: string): Survey {
  const [[uid, gid] = []] = rows(output, "self", 3);
  const empty = new Set(values(output, "empty"));
  const directories = rows(output, "directory", 3).map(
    ([uid, gid, path = ""]) => [path, { ...userOf(uid, gid), isEmpty: empty.has(path) }] as const,
  );
  return {
    user: userOf(uid, gid),
    workingDirectory: values(output, "working")[0] ?? "/",
    accounts: rows(output, "account", 3).map(([uid, gid, name = ""]) => ({ ...userOf(uid, gid), name })),
    directories: new Map(directories.sort(([a], [b]) => (a < b ? -1 : 1))),
    mentioned: values(output, "mentioned").sort(),
  };
}

/** Its argument is where a volume is mounted. A file system's own lost+found is nobody's data. */
export const LIST_OWNERS = `{ stat -L -c 'top %u %g %a' "$1"
find "$1/" -xdev -mindepth 1 -name lost+found -prune -o ! -type l -exec stat -c 'file %u %g %a' {} + | head -n 50000 | sort -u
find "$1/" -maxdepth 0 -exec ls {} + >/dev/null && echo "listed all"
} 2>/dev/null | ${TAGGED}`;

export function parseOwners(output: string): { top: Ownership; files: Ownership[] } | undefined {
  const owners = (kind: string): Ownership[] =>
    rows(output, kind, 3).map(([uid, gid, mode = ""]) => ({ ...userOf(uid, gid), mode: Number.parseInt(mode, 8) }));
  const [top] = owners("top");
  return top && values(output, "listed").length > 0 ? { top, files: owners("file") } : undefined;
}
