import { keyOf } from "../../shared/kube/objects.ts";
import { isBeforeJob } from "../app/app.ts";
import { maskerFor } from "../app/mask.ts";
import { hasHealth } from "../health/assess.ts";
import type { Health } from "../health/health.ts";
import { waitForReady } from "../health/wait.ts";
import { isWrite, type Plan, type Step } from "../plan/step.ts";
import { NotReady } from "./outcome.ts";
import type { Run } from "./run.ts";

/** Waits until all, or any, of these steps' objects are ready. Returns the health of all that is applied so far. */
export async function waitForSteps(run: Run, plan: Plan, steps: Step[], count: "all" | "any"): Promise<Health[]> {
  const refs = steps.map(({ ref }) => ref);
  const awaited = new Set(refs.map(keyOf));
  const written = new Set(plan.steps.filter(isWrite).map(({ ref }) => keyOf(ref)));
  const result = await waitForReady(run.cluster, {
    ...run,
    objects: plan.steps.flatMap(({ ref, resource }) => {
      const object = run.applied.get(keyOf(ref));
      return object && hasHealth(ref) ? { resource, object } : [];
    }),
    until: (isReady) => (count === "all" ? refs.every(isReady) : refs.some(isReady)),
    matters: (ref) => run.wait || awaited.has(keyOf(ref)),
    isNew: (ref) => written.has(keyOf(ref)),
    mask: maskerFor(plan.steps.flatMap(({ object, live }) => (live ? [object, live] : object))),
    restrictions: plan.restrictions,
  });
  const ready = new Set(result.healths.filter(({ state }) => state === "ready").map(({ ref }) => keyOf(ref)));
  const jobs = plan.steps.filter((step) => isBeforeJob(step.object) && isWrite(step));
  for (const { ref } of jobs) if (ready.has(keyOf(ref))) run.completedJobs.add(ref.name);
  for (const { ref, hasSucceeded } of result.healths) if (hasSucceeded) run.inventory.markFinished(ref);
  if (result.end === "ready") return result.healths;
  for (const { ref, state } of result.healths) if (state !== "ready") run.inventory.markUnfinished(ref);
  throw new NotReady(result, run.owner.namespace);
}
