// When to stop waiting before the timeout. A cause is fatal once it has lasted long enough:
// - a terminal cause after 2 s, a dependent one after 15 s, and a transient one never;
// - a dependent cause's time starts again when one more of its workload's pods becomes ready, and for as long as
//   another part of the app is starting;
// - a crash counts only if it is not the first, and its run began after the rest of the app was up.
import { holds } from "../../shared/kube/conditions.ts";
import { isKind, keyOf } from "../../shared/kube/objects.ts";
import { awaitedBy } from "./assess.ts";
import { type Cause, type Health, isTroubled, type LivePod } from "./health.ts";

/** A terminal cause gets just enough time for an event that tells more to arrive. */
const FATAL_AFTER = { terminal: 2000, dependent: 15_000, transient: Number.POSITIVE_INFINITY };
/** The time that a Service takes to reach a ready pod, and a pod's status to show a new run. */
const LAG = 5000;

interface Fault {
  since: number;
  /** How many of its crashes do not count. */
  excusedCrashes: number;
  isCrash: boolean;
}

/** What has been seen of one object during the wait. */
interface Progression {
  mostReady: number;
  /** A crash-looping container is briefly Running; that must not count as starting. */
  isCrashLooping: boolean;
  /** When it was last seen starting. */
  startingAt?: number;
  faults: Record<string, Fault>;
}

/** By `keyOf`. Empty when the wait begins. */
export type History = ReadonlyMap<string, Progression>;

export interface FatalCause {
  health: Health;
  cause: Cause;
}

/** Whether a pod's `wait-for` names a Service of the app, so that it cannot start before that Service's pods do. */
function waitsForApp({ pods }: Health, all: Health[]): boolean {
  const hosts = pods.flatMap(awaitedBy).map((target) => /^(?:\w+:\/\/)?([^.:/]+)/.exec(target)?.[1]);
  return hosts.some((host) => all.some(({ ref }) => isKind(ref, "Service") && ref.name === host));
}

function isStarting(health: Health, all: Health[]): boolean {
  if (health.state !== "progressing" || isKind(health.ref, "Service", "PersistentVolumeClaim")) return false;
  return !isTroubled(health) && !waitsForApp(health, all);
}

/** A Job's pods that have succeeded, or a workload's that are ready and have never restarted. */
function readyCount({ succeeded, pods }: Health): number {
  const hasRestarted = (pod: LivePod): boolean =>
    pod.status?.containerStatuses?.some((one) => one.restartCount) === true;
  return succeeded ?? pods.filter((pod) => holds(pod, "Ready") && !hasRestarted(pod)).length;
}

/** Identifies a fault over time. Crashes are counted per pod, except for a Job, which makes a new pod for each try. */
function faultId({ ref }: Health, { crashes, pod, reason, container }: Cause): string {
  return `${crashes && !isKind(ref, "Job.batch") ? pod : reason} ${container}`;
}

function advance(before: Progression | undefined, health: Health, all: Health[], now: number): Progression {
  const isCrashLooping = before?.isCrashLooping || health.causes.some(({ crashes = 0 }) => crashes > 1);
  return {
    mostReady: Math.max(readyCount(health), before?.mostReady ?? 0),
    isCrashLooping,
    startingAt: !isCrashLooping && isStarting(health, all) ? now : before?.startingAt,
    // Crashes are remembered, since a crash loop has quiet spells. Any other cause is timed afresh if it comes back.
    faults: Object.fromEntries(Object.entries(before?.faults ?? {}).filter(([, { isCrash }]) => isCrash)),
  };
}

/** What else is going on while a cause is seen. */
interface Moment {
  now: number;
  hasProgressed: boolean;
  /** When another part of the app was last seen starting. */
  othersStartingAt: number;
}

function nextFault(before: Fault | undefined, { outlook, crashes = 0 }: Cause, moment: Moment): Fault {
  const { now, hasProgressed, othersStartingAt } = moment;
  const startsAgain = outlook !== "terminal" && (hasProgressed || othersStartingAt === now);
  // A crash is "transient" while the container is running again, so one more run has begun.
  const runsBegun = outlook === "transient" ? crashes + 1 : crashes;
  return {
    since: !before || startsAgain ? now : before.since,
    excusedCrashes: now - othersStartingAt <= LAG ? Math.max(1, runsBegun) : (before?.excusedCrashes ?? 1),
    isCrash: crashes > 0,
  };
}

function isFatal({ outlook, crashes }: Cause, { since, excusedCrashes }: Fault, now: number): boolean {
  const isExcused = crashes !== undefined && crashes <= excusedCrashes;
  return !isExcused && now - since >= FATAL_AFTER[outlook];
}

/** Takes the history so far and the app's health now. Returns the new history, and the causes that end the wait. */
export function failFast(before: History, healths: Health[], now: number): { history: History; fatal: FatalCause[] } {
  const seen = healths.map((health) => {
    const earlier = before.get(keyOf(health.ref));
    return { health, earlier, own: advance(earlier, health, healths, now) };
  });
  const fatal: FatalCause[] = [];
  for (const { health, earlier, own } of seen.filter(({ health }) => health.causes.length > 0)) {
    const hasProgressed = earlier !== undefined && own.mostReady > earlier.mostReady;
    const others = seen.filter((other) => other.own !== own);
    const othersStartingAt = Math.max(...others.flatMap((other) => other.own.startingAt ?? []));
    for (const cause of health.causes.filter(({ outlook, crashes }) => outlook !== "transient" || crashes)) {
      const id = faultId(health, cause);
      const fault = nextFault(earlier?.faults[id], cause, { now, hasProgressed, othersStartingAt });
      own.faults[id] = fault;
      if (isFatal(cause, fault, now)) fatal.push({ health, cause });
    }
  }
  return { history: new Map(seen.map(({ health, own }) => [keyOf(health.ref), own])), fatal };
}
