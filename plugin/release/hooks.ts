import { groupKind, isKind, keyOf } from "../../shared/kube/objects.ts";
import { CRDS } from "../../shared/kube/resources.ts";
import { deletePoliciesOf, runsToEnd } from "../app/hooks.ts";
import { holdsData } from "../plan/removals.ts";
import type { Hook, Plan, Step } from "../plan/step.ts";
import { NotReady } from "./outcome.ts";
import { waitForDeletion } from "./prune.ts";
import { type Run, recordChange } from "./run.ts";
import { waitForSteps } from "./wait.ts";
import { applySteps } from "./write.ts";

/** Whether a delete policy lets the hook's object go. Without a policy, Helm deletes it before the next run. */
function isDeletedOn(policy: "before-hook-creation" | "hook-succeeded" | "hook-failed", { object }: Hook): boolean {
  // Deleting a CRD deletes all of its resources.
  if (isKind(object, groupKind(CRDS))) return false;
  const policies = deletePoliciesOf(object);
  if (policies.includes(policy)) return true;
  // A hook that holds data is deleted only if its policy says so. A Job or Pod always is, or it could not run again.
  return policy === "before-hook-creation" && (runsToEnd(object) || (policies.length === 0 && !holdsData(object)));
}

async function deleteHook(run: Run, { ref, path, reason }: Hook): Promise<void> {
  const live = await run.cluster.client.get(path);
  if (!live) return;
  await run.writer.remove(path, { uid: live.metadata.uid });
  recordChange(run, { ...ref, action: "deleted", reason });
  await waitForDeletion(run, [{ ref, path, live }]);
}

/** Deletes hooks after one has failed. Errors are ignored, so that they do not hide why the hook failed. */
async function deleteAfterFailure(run: Run, hooks: Hook[]): Promise<void> {
  for (const hook of hooks.toReversed()) await deleteHook(run, hook).catch(() => run.signal.throwIfAborted());
}

async function runHook(run: Run, plan: Plan, hook: Hook): Promise<void> {
  // Read again, since it may have run for an earlier event.
  const live = await run.cluster.client.get(hook.path);
  const replace = isDeletedOn("before-hook-creation", hook) ? "recreate" : "update";
  const step: Step = { ...hook, live, action: live ? replace : "create" };
  await applySteps(run, [step]);
  run.inventory.remove(hook.ref);
  const isAwaited = runsToEnd(hook.object) || isKind(hook.ref, groupKind(CRDS));
  try {
    if (isAwaited) await waitForSteps(run, { ...plan, steps: [...plan.steps, step] }, [step], "all");
  } finally {
    run.applied.delete(keyOf(hook.ref));
  }
  if (runsToEnd(hook.object)) run.completedJobs.add(hook.ref.name);
}

/** Runs the hooks of one event as Helm does: one at a time, each to its end, and then their delete policies. */
export async function runHooks(run: Run, plan: Plan, hooks: Hook[]): Promise<void> {
  const toDelete: Hook[] = [];
  for (const hook of hooks) {
    try {
      await runHook(run, plan, hook);
    } catch (error) {
      if (error instanceof NotReady)
        await deleteAfterFailure(run, isDeletedOn("hook-failed", hook) ? [...toDelete, hook] : toDelete);
      throw error;
    }
    if (isDeletedOn("hook-succeeded", hook)) toDelete.push(hook);
  }
  for (const hook of toDelete.toReversed()) await deleteHook(run, hook);
}
