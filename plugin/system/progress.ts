import type { Diagnosis } from "../health/diagnosis.ts";
import type { Emit } from "../release/outcome.ts";

const SLOW_START = 20_000;
const ADVICE = "a replica has to reach the API server; its log says what it lacks";

/**
 * Holds back probe failures unless they last, since a replica fails its probe until it has a certificate and warm
 * caches.
 */
export function withoutEarlyProbeFailures(emit: Emit, now: () => number = Date.now): Emit {
  let held: { diagnosis: Diagnosis; until: number } | undefined;
  return (event) => {
    if (event.type === "cause" && event.diagnosis.reason === "Probe") {
      held = { diagnosis: { ...event.diagnosis, advice: ADVICE }, until: now() + SLOW_START };
    } else emit(event);
    if (event.type !== "health" || !held || now() < held.until) return;
    const { diagnosis } = held;
    held = undefined;
    const isStillFailing = event.healths.some(({ causes }) => causes.some(({ pod }) => pod === diagnosis.pod));
    if (isStillFailing) emit({ type: "cause", diagnosis });
  };
}
