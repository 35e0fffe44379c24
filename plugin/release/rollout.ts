import { keyOf } from "../../shared/kube/objects.ts";
import type { Health } from "../health/health.ts";
import type { Plan, Step } from "../plan/step.ts";
import { blockersOf, type Stage, stagesOf } from "../plan/waves.ts";
import { runHooks } from "./hooks.ts";
import { makeWay } from "./make-way.ts";
import { type Ending, endingOf } from "./outcome.ts";
import { pruneUnused } from "./prune.ts";
import type { Run } from "./run.ts";
import { waitForSteps } from "./wait.ts";
import { applySteps, resizeClaims } from "./write.ts";

export interface Rollout extends Ending {
  /** The objects are in place and, if waited for, came up. Only pruning can have failed after that. */
  isDeployed: boolean;
  healths: Health[];
}

/** Carries a plan out: runs its stages, waits until the app is ready, runs the later hooks, and prunes. */
export async function rollOut(run: Run, plan: Plan): Promise<Rollout> {
  let isDeployed = false;
  try {
    for (const stage of stagesOf(plan)) await runStage(run, plan, stage);
    const healths = run.wait ? await waitForSteps(run, plan, plan.steps, "all") : [];
    await runHooks(run, plan, plan.hooks.post);
    isDeployed = true;
    await pruneUnused(run, plan);
    return { result: run.wait ? "ready" : "applied", isDeployed, healths, causes: [], unready: [] };
  } catch (error) {
    return { ...stoppedRollout(error), isDeployed };
  }
}

export function stoppedRollout(error: unknown): Rollout {
  return { ...endingOf(error), isDeployed: false, healths: [] };
}

async function runStage(run: Run, plan: Plan, stage: Stage): Promise<unknown> {
  switch (stage.type) {
    case "apply":
      return applySteps(run, stage.steps);
    case "wait":
      return stage.steps.length > 0 && waitForSteps(run, plan, stage.steps, "all");
    case "resize":
      return resizeClaims(run, stage.resizes);
    case "prune":
      return makeWay(run, stage.removals);
    case "hooks":
      return runHooks(run, plan, stage.hooks);
    case "before-jobs":
      return runBeforeJobs(run, plan, stage.jobs, stage.blocked);
  }
}

/** Waits for the `before` Jobs. Each blocked step, be it a workload or a later Job, is applied once its own have succeeded. */
async function runBeforeJobs(run: Run, plan: Plan, jobs: Step[], blockedSteps: Step[]): Promise<void> {
  const blocked = new Set(blockedSteps);
  let unfinished = jobs;
  while (unfinished.length > 0) {
    const running = unfinished.filter((job) => !blocked.has(job));
    const healths = await waitForSteps(run, plan, running, "any");
    const pending = new Set(healths.filter(({ state }) => state !== "ready").map(({ ref }) => keyOf(ref)));
    unfinished = unfinished.filter((job) => blocked.has(job) || pending.has(keyOf(job.ref)));
    const unblocked = [...blocked].filter((step) => blockersOf(step, unfinished).length === 0);
    for (const step of unblocked) blocked.delete(step);
    await applySteps(run, unblocked);
  }
}
