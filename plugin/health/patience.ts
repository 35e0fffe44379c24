import { holds } from "../../shared/kube/conditions.ts";
import { isKind, keyOf } from "../../shared/kube/objects.ts";
import { isCustom } from "../plan/waves.ts";
import { awaitedBy } from "./assess.ts";
import type { Cause, Health } from "./health.ts";

/** How long a cause must last before it ends the wait. */
const GRACE = 15_000;

/** A Service reaches a pod, and a status tells of a new run, only some seconds after the fact. */
const AFTERMATH = 5000;

interface Trouble {
  since: number;
  /** The runs that had begun while the rest of the app was still coming up. Their crashes prove nothing. */
  excused: number;
}

export interface Hopeless {
  health: Health;
  cause: Cause;
}

function isFailing({ outlook, crashes = 0 }: Cause): boolean {
  return outlook !== "passing" || crashes > 1;
}

/** A pod that waits for a Service of the app is not on its way up by itself: what it waits for is, or has failed. */
function waitsForTheApp({ pods }: Health, services: Set<string>): boolean {
  const hosts = pods
    .flatMap((pod) => awaitedBy(pod)?.split(",") ?? [])
    .map((target) => /^\s*(?:\w+:\/\/)?([^.:/]+)/.exec(target)?.[1]);
  return hosts.some((host) => host && services.has(host));
}

function isComingUp(health: Health, services: Set<string>): boolean {
  const { ref, state, causes } = health;
  if (state !== "progressing" || (!isCustom(ref) && isKind(ref, "Service", "PersistentVolumeClaim"))) return false;
  return !causes.some(isFailing) && !waitsForTheApp(health, services);
}

/** Given each assessment in turn, tells which causes have lasted long enough that waiting on is pointless. */
export function createPatience(services: Set<string>): (healths: Health[], now: number) => Hopeless[] {
  const troubles = new Map<string, Trouble>();
  const mostReady = new Map<string, number>();
  const crashLoops = new Set<string>();
  const lastComingUp = new Map<string, number>();

  function hasProgressed({ ref, pods, summary }: Health): boolean {
    const steady = pods.filter(
      (pod) => holds(pod, "Ready") && !pod.status?.containerStatuses?.some(({ restartCount }) => restartCount),
    );
    const ready = isKind(ref, "Job.batch") ? Number.parseInt(summary, 10) || 0 : steady.length;
    const progressed = ready > (mostReady.get(keyOf(ref)) ?? ready);
    mostReady.set(keyOf(ref), Math.max(ready, mostReady.get(keyOf(ref)) ?? 0));
    return progressed;
  }

  return (healths, now) => {
    for (const { ref, causes } of healths)
      if (causes.some(({ crashes = 0 }) => crashes > 1)) crashLoops.add(keyOf(ref));
    // Between two crashes a loop looks like a start.
    const comingUp = healths.filter((health) => isComingUp(health, services) && !crashLoops.has(keyOf(health.ref)));
    for (const { ref } of comingUp) lastComingUp.set(keyOf(ref), now);
    for (const [key, time] of lastComingUp) if (now - time > AFTERMATH) lastComingUp.delete(key);
    return healths.flatMap((health) => {
      const progressed = hasProgressed(health);
      const othersComingUp = comingUp.some((other) => other !== health);
      const othersJustUp = lastComingUp.size > (lastComingUp.has(keyOf(health.ref)) ? 1 : 0);
      return health.causes.flatMap((cause) => {
        const { outlook, crashes } = cause;
        if (outlook === "passing" && !crashes) return [];
        const perPod = crashes && !isKind(health.ref, "Job.batch") ? cause.pod : cause.reason;
        const id = `${keyOf(health.ref)} ${perPod} ${cause.container}`;
        const trouble = troubles.get(id) ?? { since: now, excused: 1 };
        troubles.set(id, trouble);
        if (progressed || (othersComingUp && outlook !== "lasting")) trouble.since = now;
        if (othersJustUp) trouble.excused = Math.max(1, (crashes ?? 0) + (outlook === "passing" ? 1 : 0));
        const proven = outlook !== "passing" && (crashes === undefined || crashes > trouble.excused);
        return proven && now - trouble.since >= GRACE ? { health, cause } : [];
      });
    });
  };
}
