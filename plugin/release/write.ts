import { valueAt } from "../../shared/json.ts";
import { ApiError, hasStatus, ignoring, messageOf } from "../../shared/kube/errors.ts";
import { parseRejection, type Rejection } from "../../shared/kube/messages.ts";
import { isKind, type KubeObject, keyOf, labelOf } from "../../shared/kube/objects.ts";
import { CLAIMS, pathOf } from "../../shared/kube/resources.ts";
import { isOutage } from "../../shared/kube/retry.ts";
import { inParallel } from "../../shared/parallel.ts";
import { pollUntil } from "../../shared/poll.ts";
import { Failure } from "../app/errors.ts";
import { maskerFor } from "../app/mask.ts";
import { serverSideApply } from "../inventory/server-side-apply.ts";
import { managedFieldsFor } from "../plan/managed-fields.ts";
import { isWrite, type Resize, type Step } from "../plan/step.ts";
import { resizePatch, sizedClaim } from "../plan/storage.ts";
import type { Change } from "./outcome.ts";
import { waitForDeletion } from "./prune.ts";
import { type Run, recordChange } from "./run.ts";
import { endStuckRuns, replaceStuckPods } from "./stuck.ts";

/** The refusals that pass by themselves just after a namespace, a CRD, a quota or a webhook's pod was created. */
const NOT_YET: Rejection["type"][] = ["not-served", "quota-not-counted", "webhook-failed", "conflict"];
const NOT_YET_FOR = 15_000;

export const PAST_TENSE = {
  create: "created",
  update: "updated",
  recreate: "recreated",
  unchanged: "unchanged",
  leave: "left",
} as const;

function isTooEarly(error: unknown, isQuotaFreed: boolean): boolean {
  if (!(error instanceof ApiError)) return false;
  const { type, name } = parseRejection(error.message);
  if (type === "quota") return isQuotaFreed;
  return NOT_YET.includes(type) || (type === "missing-account" && name === "default");
}

/** Makes us the manager of exactly the fields that the apply should change. Starts over if the object changes meanwhile. */
async function updateManagedFields({ cluster, writer, owner }: Run, step: Step): Promise<void> {
  for (let { live } = step; live; live = await cluster.client.get(step.path)) {
    const value = managedFieldsFor(step, live, owner);
    const patch = [
      { op: "replace", path: "/metadata/resourceVersion", value: live.metadata.resourceVersion },
      { op: "add", path: "/metadata/managedFields", value },
    ];
    if (!value || (await writer.patch(step.path, patch).catch(ignoring(404, 409)))) return;
  }
}

/**
 * Retries a write that came too early. With `isQuotaFreed` that includes a full quota, whose count lags behind a
 * deletion.
 */
export async function retryWhileTooEarly<T>(run: Run, write: () => Promise<T>, isQuotaFreed = false): Promise<T> {
  const deadline = Math.min(Date.now() + NOT_YET_FOR, run.deadline);
  async function attempt(): Promise<{ result: T } | undefined> {
    try {
      return { result: await write() };
    } catch (error) {
      if (!isTooEarly(error, isQuotaFreed) || Date.now() > deadline) throw error;
      return undefined;
    }
  }
  return (await pollUntil(attempt, { signal: run.signal })).result;
}

async function writeObject(run: Run, step: Step): Promise<KubeObject> {
  run.signal.throwIfAborted();
  const { ref, path, live, action } = step;
  try {
    if (action === "recreate" && live) {
      // A Job that is still running has to stop before the next one starts.
      const foreground = isKind(live, "Job.batch") && Boolean(valueAt(live, ["status", "active"]));
      await run.writer.remove(path, { uid: live.metadata.uid, foreground });
      await waitForDeletion(run, [{ ref, path, live }]);
    }
    if (action === "update" && !step.isPartial) await updateManagedFields(run, step);
    const written = await retryWhileTooEarly(run, () =>
      serverSideApply(run.writer, run.owner, step, { force: action === "update" }),
    );
    run.inventory.addWritten(step, written);
    return written;
  } catch (error) {
    if (isOutage(error)) {
      const reason = maskerFor([step.object])(messageOf(error));
      throw new Failure(`${labelOf(ref, run.owner.namespace)} may not have been written: ${reason}`);
    }
    if (!(error instanceof ApiError)) throw error;
    const why = hasStatus(error, 409) && action === "create" ? "someone else has just created it" : error.message;
    throw new Failure(`${labelOf(ref, run.owner.namespace)} was refused: ${maskerFor([step.object])(why)}`);
  }
}

export async function applySteps(run: Run, steps: Step[]): Promise<void> {
  await inParallel(steps, async (step) => {
    const { ref, action, reason } = step;
    const object = isWrite(step) ? await writeObject(run, step) : step.live;
    recordChange(run, { ...ref, action: PAST_TENSE[action], reason });
    if (action === "leave" || !object) return;
    run.applied.set(keyOf(ref), object);
    await replaceStuckPods(run, step);
    await endStuckRuns(run, step, object);
  });
}

export function resizeChange({ ref, size, isNew }: Resize): Change {
  return isNew ? { ...ref, action: "created" } : { ...ref, action: "grown", reason: { size } };
}

export async function resizeClaims(run: Run, resizes: Resize[]): Promise<void> {
  await inParallel(resizes, async (resize) => {
    if (resize.isNew) await run.writer.create(pathOf(CLAIMS, resize.ref.namespace), sizedClaim(resize));
    else await run.writer.patch(resize.path, resizePatch(resize.size));
    recordChange(run, resizeChange(resize));
  });
}
