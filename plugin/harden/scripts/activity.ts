import type { Activity, ListeningPort } from "../search/observation.ts";
import { Lines, script, userOf } from "./lines.ts";

/**
 * Reads a script's arguments: the termination log, then each mount as `KIND:PATH`. `each KIND` prints their real paths.
 */
export const ARGUMENTS = `log=$1; shift
arguments=$(for each; do echo "\${each%%:*}:$(readlink -f "\${each#*:}")"; done)
each() { echo "$arguments" | sed -n "s/^$1://p"; }`;

// Lists the container's own processes. A pod may share one PID namespace, so they are told apart by their mounts. It
// skips what `exec` started, such as this script and probes: their session leader or their oldest ancestor has no parent
// in the container, and is not its first process. Not every runtime gives an `exec` a session.
export const PROCESSES = `read -r own </proc/self/mountinfo
pids= first=
for process in /proc/[0-9]*; do
  read -r line <$process/mountinfo && [ "$line" = "$own" ] || continue
  pid=\${process#/proc/}; pids="$pids $pid"
  [ -n "$first" ] && [ $first -lt $pid ] || first=$pid
done
fields() { read -r line </proc/$1/stat && set -- \${line##*) } && state=$1 parent=$2 session=$4 ticks=$((\${12} + \${13} + \${14} + \${15})); }
lasting=
for pid in $pids; do
  fields $pid || continue
  [ $session = $first ] || { fields $session && [ $parent = 0 ] && continue; }
  oldest=$pid
  while fields $oldest && [ $parent != 0 ]; do oldest=$parent; done
  [ $oldest = $first ] || case "$pids " in *" $oldest "*) continue; esac
  fields $pid || continue
  while read -r key one two _; do
    case $key in Name:) name=$one ;; Uid:) uid=$two ;; Gid:) gid=$two ;; CapPrm:) capabilities=$one; break ;; esac
  done </proc/$pid/status || continue
  echo "process $pid $parent $uid $gid $capabilities $state $ticks $name"
  lasting="$lasting $pid:$uid:$gid"
done`;

export const SOCKETS = `for table in tcp tcp6 udp udp6 raw raw6; do
  sed -nE "s/^ *[0-9]+: [0-9A-F]+:([0-9A-F]+) [0-9A-F:]+ (0A|07) .*/socket $table \\2 \\1/p" /proc/net/$table
done | sort -u`;

export const FILLED = `each writable | while read -r path; do
  [ ! -d "$path" ] || [ -z "$(find "$path/" -mindepth 1 -maxdepth 1 ! -name lost+found | head -n 1)" ] || echo "filled $path"
done`;

export const ACTIVITY = script(ARGUMENTS, PROCESSES, SOCKETS, FILLED);

/** From here up, the kernel hands out ports, which differ from one start to the next. */
const FIRST_EPHEMERAL_PORT = 32768;

function parsePorts(lines: Lines): ListeningPort[] {
  const all = lines.rows("socket", 3).flatMap(([table = "", state, port = ""]): ListeningPort[] => {
    const protocol = table.slice(0, 3).toUpperCase() as ListeningPort["protocol"];
    return protocol === "TCP" && state !== "0A" ? [] : [{ port: Number.parseInt(port, 16), protocol }];
  });
  const fixed = all.filter(({ port }) => port < FIRST_EPHEMERAL_PORT).sort((a, b) => a.port - b.port);
  return [...new Map(fixed.map((each) => [`${each.port}/${each.protocol}`, each])).values()];
}

export function activityIn(lines: Lines): Activity {
  return {
    processes: lines.rows("process", 8).map(([pid, parent, uid, gid, capabilities = "", , , name = ""]) => ({
      pid: Number(pid),
      parent: Number(parent),
      ...userOf(uid, gid),
      name,
      hasCapabilities: /[^0]/.test(capabilities),
    })),
    ports: parsePorts(lines),
    filled: lines.values("filled"),
  };
}

/** Also gives the CPU ticks that its processes have used so far, and whether one is running or waiting for I/O. */
export function parseActivity(output: string): (Activity & { ticks: number; isBusy: boolean }) | undefined {
  const lines = new Lines(output);
  const rows = lines.rows("process", 8);
  const ticks = rows.reduce((sum, row) => sum + Number(row[6]), 0);
  const isBusy = rows.some((row) => row[5] === "R" || row[5] === "D");
  return lines.isWhole ? { ...activityIn(lines), ticks, isBusy } : undefined;
}
