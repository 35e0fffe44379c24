import { isDeepStrictEqual } from "node:util";
import { withValueAt } from "../../shared/json.ts";
import type { Cluster } from "../../shared/kube/cluster.ts";
import { keyOf, labelOf, type Ref } from "../../shared/kube/objects.ts";
import { inParallel } from "../../shared/parallel.ts";
import { type App, identityOf } from "../app/app.ts";
import { Failure, InputError } from "../app/errors.ts";
import { isHook } from "../app/hooks.ts";
import { maskerFor } from "../app/mask.ts";
import { templateOf } from "../app/templates.ts";
import { readLive } from "../inventory/live.ts";
import { isOwned, ownerOf } from "../inventory/owner.ts";
import type { Entry, State } from "../inventory/state.ts";
import { planHelmAdoption, takeFromHelm } from "./adoption.ts";
import { autoscalingOf } from "./autoscaling.ts";
import { dryRunPod } from "./dry-run-pod.ts";
import { planHooks } from "./hooks.ts";
import { notesOn } from "./notes.ts";
import { planStep } from "./object-step.ts";
import { entriesToRead, planRemovals } from "./removals.ts";
import { planReplacements } from "./replacement.ts";
import {
  isWrite,
  type Plan,
  type PlanContext,
  type PlanOptions,
  type Step,
  stepsWithHooks,
  type Target,
  wholeObjectOf,
} from "./step.ts";
import { planNewClaims, planResizes } from "./storage.ts";
import { resolveTargets } from "./targets.ts";

/** A change to one of these alters what the cluster accepts of the other objects, so they are planned first. */
const RULE_KINDS = new Set(["CustomResourceDefinition", "Namespace", "LimitRange"]);

export function changesPods({ live, preview, ...step }: Step): boolean {
  if (!isWrite(step) || step.refusal) return false;
  return !live || !preview || !isDeepStrictEqual(templateOf(live), templateOf(preview));
}

async function planSteps(initial: PlanContext): Promise<Step[]> {
  const targets = [...initial.targets.values()];
  const ruleTargets = targets.filter(({ ref }) => RULE_KINDS.has(ref.kind));
  const rules = await inParallel(ruleTargets, (target) => planStep(target, initial));
  const context = { ...initial, changingRules: changingRulesIn(rules) };
  return inParallel(targets, async (target) => {
    const step = rules.find(({ ref }) => ref === target.ref) ?? (await planStep(target, context));
    return changesPods(step)
      ? { ...step, refusal: await dryRunPod({ ref: step.ref, object: wholeObjectOf(step) }, context) }
      : step;
  });
}

function changingRulesIn(steps: Step[]): Ref[] {
  return steps.filter((step) => RULE_KINDS.has(step.ref.kind) && isWrite(step)).map(({ ref }) => ref);
}

function withOverrides(target: Target, { overrides = [] }: PlanOptions, namespace: string): Target {
  const own = overrides.filter(({ key }) => key === identityOf(target.object, namespace));
  return {
    ...target,
    object: own.reduce((object, { path, value }) => withValueAt(object, path, value), target.object),
  };
}

async function readContext(cluster: Cluster, app: App, entries: Entry[], options: PlanOptions): Promise<PlanContext> {
  const owner = ownerOf(app);
  const objects = app.objects.filter((object) => !isHook(object));
  const resolved = (await resolveTargets(cluster, app, objects, options.mode)).map((target) =>
    withOverrides(target, options, app.namespace),
  );
  const targets = new Map(resolved.map((target) => [keyOf(target.ref), target]));
  const inventory = new Map(entries.map((entry) => [keyOf(entry), entry]));
  const hooks = new Set(app.objects.filter(isHook).map((hook) => identityOf(hook, app.namespace)));
  const autoscaling = autoscalingOf(cluster.client, owner, resolved);
  const known = { ...options, cluster, owner, targets, inventory, hooks, autoscaling, changingRules: [] };
  return { ...known, locate: app.locate, live: await readLive(cluster, owner, entriesToRead(known)) };
}

function isAdopted({ ref, live }: Step, { owner, inventory }: PlanContext): boolean {
  return live !== undefined && !isOwned(live, owner, inventory.get(keyOf(ref))?.uid);
}

/** Works out, by reads and dry runs alone, how to get from the objects in the inventory to those of `app`. */
export async function makePlan(
  cluster: Cluster,
  app: App,
  state: Pick<State, "inventory" | "adopting">,
  options: PlanOptions,
): Promise<Plan> {
  const isApply = options.mode === "apply";
  const helm = isApply && (options.adopt || state.adopting) ? await planHelmAdoption(cluster, app) : undefined;
  const context = await readContext(cluster, app, [...state.inventory, ...(helm?.leftovers ?? [])], options);
  const { owner } = context;

  const [steps, { removals, staleEntries }] = await Promise.all([planSteps(context), planRemovals(context)]);
  const resizes = [...(isApply ? await planResizes(steps, context) : []), ...(await planNewClaims(steps, context))];
  const isAdoption =
    helm && (state.adopting || helm.releases.length > 0 || steps.some((step) => isAdopted(step, context)));
  const operation = isAdoption && options.operation === "install" ? "upgrade" : options.operation;
  const hooks = await planHooks(app, steps, { ...context, operation, changingRules: changingRulesIn(steps) });

  const notes = [...(helm?.notes ?? []), ...notesOn(steps, owner, options.mode)];
  const adopting = isAdoption ? helm.releases : undefined;
  const plan = {
    owner,
    steps,
    resizes,
    removals,
    staleEntries,
    notes,
    hooks,
    adopting,
    restrictions: app.restrictions,
    scope: options.scope,
  };
  if (helm) takeFromHelm(plan, helm, options);
  await planReplacements(plan, context);
  return plan;
}

/** One line, or a few, for each object that the cluster would refuse. */
export function refusalsOf({ owner, resizes, removals, ...plan }: Plan): string[] {
  const steps = stepsWithHooks(plan);
  const mask = maskerFor(steps.map(({ object }) => object));
  return [...steps, ...resizes, ...removals].flatMap(({ ref, refusal }) =>
    refusal ? `${labelOf(ref, owner.namespace)}: ${mask(refusal.message).replaceAll("\n", "\n  ")}` : [],
  );
}

export function throwIfRefused(plan: Plan): void {
  const refusals = refusalsOf(plan);
  if (refusals.length === 0) return;
  const message = `${refusals.join("\n")}\nnothing was written`;
  throw stepsWithHooks(plan).some(({ refusal }) => refusal?.malformed) ? new InputError(message) : new Failure(message);
}
