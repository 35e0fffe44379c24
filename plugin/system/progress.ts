import type { Diagnosis } from "../health/diagnosis.ts";
import type { Progress } from "../report/progress.ts";

const SLOW_START = 20_000;
const ADVICE = "a replica has to reach the API server; its log says what it lacks";

/** A replica fails its probe until it has a certificate and warm caches. That is news only if it goes on. */
export function patientWithProbes(progress: Progress, now: () => number = Date.now): Progress {
  let held: { diagnosis: Diagnosis; until: number } | undefined;
  return {
    ...progress,
    cause(diagnosis): void {
      if (diagnosis.reason !== "Probe") progress.cause(diagnosis);
      else held = { diagnosis: { ...diagnosis, advice: ADVICE }, until: now() + SLOW_START };
    },
    health(healths): void {
      progress.health(healths);
      if (!held || now() < held.until) return;
      const { diagnosis } = held;
      held = undefined;
      if (healths.some(({ causes }) => causes.some(({ pod }) => pod === diagnosis.pod))) progress.cause(diagnosis);
    },
  };
}
