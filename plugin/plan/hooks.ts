import { keyOf } from "../../shared/kube/objects.ts";
import { inParallel } from "../../shared/parallel.ts";
import type { App } from "../app/app.ts";
import { type HookEvent, hooksFor, isHook, runsToEnd } from "../app/hooks.ts";
import { PART_OF } from "../inventory/owner.ts";
import { dryRun, dryRunAsNew } from "./dry-run.ts";
import { dryRunPod } from "./dry-run-pod.ts";
import { ownershipRefusal } from "./object-step.ts";
import type { Hook, Plan, PlanContext, Refusal, Step, Target } from "./step.ts";
import { resolveTargets } from "./targets.ts";

/**
 * A hook gets the app's annotation but not its label, so that it is never pruned and outlives `delete`, as under Helm.
 */
function unlabelled(target: Target): Target {
  const { [PART_OF]: _ours, ...labels } = target.object.metadata.labels ?? {};
  return { ...target, object: { ...target.object, metadata: { ...target.object.metadata, labels } } };
}

async function checkHook(step: Step, context: PlanContext): Promise<Refusal | undefined> {
  const { live } = step;
  // An object left by an earlier run of the hook is replaced, whichever tool ran it.
  const isLeftover = live && isHook(live) && !live.metadata.labels?.[PART_OF];
  const taken = live && !isLeftover ? await ownershipRefusal(step, live, context) : undefined;
  if (taken) return taken;
  const { refusal } = await (live && runsToEnd(live) ? dryRunAsNew(step, context) : dryRun(step, context));
  return refusal ?? dryRunPod(step, context);
}

async function planEvent(event: HookEvent, app: App, steps: Step[], context: PlanContext): Promise<Hook[]> {
  const all = await resolveTargets(context.cluster, app, hooksFor(event, app.objects), context.mode);
  const hooks = all.map(unlabelled).filter(({ ref }) => {
    // A hook with the name of one of the app's objects would delete that object, so it runs only before that exists.
    const namesake = steps.find((step) => keyOf(step.ref) === keyOf(ref));
    if (namesake) return !namesake.live && event.startsWith("pre-");
    // Release 0.1 applied hooks as ordinary objects, so one in the inventory has run already.
    return !(event.endsWith("-install") && context.inventory.has(keyOf(ref)));
  });
  // A hook may use the account that an earlier hook makes.
  const targets = new Map([...context.targets, ...hooks.map((hook) => [keyOf(hook.ref), hook] as const)]);
  return inParallel(hooks, async (target) => {
    const live = await context.cluster.client.get(target.path);
    const hook: Hook = { ...target, event, live, action: "create", reason: { hook: event }, digest: "" };
    return { ...hook, refusal: await checkHook(hook, { ...context, targets }) };
  });
}

export async function planHooks(app: App, steps: Step[], context: PlanContext): Promise<Plan["hooks"]> {
  const { operation } = context;
  if (!operation) return { pre: [], post: [] };
  const events = [`pre-${operation}`, `post-${operation}`] as const;
  const [pre = [], post = []] = await Promise.all(events.map((event) => planEvent(event, app, steps, context)));
  return { pre, post };
}
