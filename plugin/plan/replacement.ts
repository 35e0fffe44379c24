import { valueAt } from "../../shared/json.ts";
import { isKind, type KubeObject, labelOf } from "../../shared/kube/objects.ts";
import { CLAIMS, pathOf } from "../../shared/kube/resources.ts";
import { isBeforeJob, WORKLOAD } from "../app/app.ts";
import { claimTemplatesOf, mountedClaims, templateOf } from "../app/templates.ts";
import { creationError, freeAddresses, noWayBack } from "./address-clash.ts";
import { scaledBy, scaleKey } from "./autoscaling.ts";
import { dryRunPod } from "./dry-run-pod.ts";
import { asApplied } from "./managed-fields.ts";
import {
  type ExclusiveResource,
  isWrite,
  type Plan,
  type PlanContext,
  type Refusal,
  type Removal,
  type Step,
} from "./step.ts";

function hostPortsOf(object: KubeObject): string[] {
  const spec = templateOf(object)?.spec;
  return (spec?.containers ?? [])
    .flatMap(({ ports }) => ports ?? [])
    .flatMap(({ hostPort, containerPort, protocol = "TCP" }) => {
      const port = spec?.hostNetwork ? containerPort : hostPort;
      return port ? `${port}/${protocol}` : [];
    });
}

/** A host port or claim that the old workload holds and the new one needs, and that they cannot share. */
async function findContested(
  old: Removal,
  next: Step,
  { cluster }: PlanContext,
): Promise<ExclusiveResource | undefined> {
  const port = hostPortsOf(old.live).find((held) => hostPortsOf(next.object).includes(held));
  if (port) return { what: "host port", name: port };
  if (old.ref.namespace !== next.ref.namespace) return undefined;
  for (const name of mountedClaims(old.live).filter((held) => mountedClaims(next.object).includes(held))) {
    const modes = valueAt(await cluster.client.get(pathOf(CLAIMS, old.ref.namespace, name)), ["spec", "accessModes"]);
    if (Array.isArray(modes) && modes.some((mode) => String(mode).startsWith("ReadWriteOnce")))
      return { what: "claim", name };
  }
  return undefined;
}

function strandedData(old: Removal, next: Step, { removals }: Plan): Refusal | undefined {
  const workload = next.object.metadata.annotations?.[WORKLOAD];
  if (!workload || workload !== old.live.metadata.annotations?.[WORKLOAD] || next.ref.name !== old.ref.name)
    return undefined;
  const stems = claimTemplatesOf(old.live).map(({ metadata }) => `${metadata?.name}-${old.ref.name}-`);
  const claims = removals.flatMap(({ ref }) => (ref.kind === CLAIMS.kind ? ref.name : []));
  const names = claims.filter((name) => stems.some((stem) => name.startsWith(stem)));
  if (names.length === 0 || names.some((name) => mountedClaims(next.object).includes(name))) return undefined;
  const fix = "keep its storage, mount that claim through `mounts`, or give the Workload a new name";
  return { message: `would replace ${labelOf(old.ref)} and strand the data in claim ${names.join(", ")}; ${fix}` };
}

/** Deletes a dropped autoscaler before the rollout, or it would overrule the `replicas` that take its place. */
function removeAutoscalersFirst({ steps }: Plan, pruned: Removal[]): void {
  const written = new Set(steps.filter(isWrite).map(({ ref }) => scaleKey(ref)));
  for (const old of pruned) if ([...scaledBy([old.live])].some((key) => written.has(key))) old.first = true;
}

/** Two runs of a migration must never overlap. */
function stopEarlierJobs({ steps, notes }: Plan, pruned: Removal[]): void {
  if (!steps.some((step) => isWrite(step) && isBeforeJob(step.object))) return;
  for (const old of pruned.filter(({ live }) => isBeforeJob(live) && valueAt(live, ["status", "active"]))) {
    old.first = true;
    notes.push({ type: "job-stopped", ref: old.ref });
  }
}

/** Why a workload that is removed first could not be brought back. */
async function recreationRefusal(old: Removal, context: PlanContext): Promise<Refusal | undefined> {
  const object = asApplied(old.live, context.owner);
  const refused = (await creationError(old, object, context)) ?? (await dryRunPod({ ref: old.ref, object }, context));
  return refused && noWayBack(old, refused.message);
}

/** Amends the plan where a new workload replaces an old one: no data may be stranded, and some things cannot be shared. */
export async function planReplacements(plan: Plan, context: PlanContext): Promise<void> {
  const pruned = plan.removals.filter(({ action }) => action === "prune");
  removeAutoscalersFirst(plan, pruned);
  stopEarlierJobs(plan, pruned);
  await freeAddresses(plan, pruned, context);
  const runs = (object: KubeObject): boolean =>
    templateOf(object) !== undefined && !isKind(object, "Job.batch", "CronJob.batch");
  const leaving = pruned.filter(({ live }) => runs(live));
  const coming = plan.steps.filter((step) => isWrite(step) && !step.refusal && templateOf(step.object));
  for (const old of leaving) {
    for (const next of coming) {
      if (context.mode === "apply") next.refusal ??= strandedData(old, next, plan);
      const shared = old.first || !runs(next.object) ? undefined : await findContested(old, next, context);
      if (!shared) continue;
      // A rollback goes ahead even if what it replaces could not be restored.
      if (context.mode === "apply") next.refusal ??= await recreationRefusal(old, context);
      old.first = true;
      plan.notes.push({ type: "removed-first", ref: old.ref, replacement: next.ref, shared });
    }
  }
}
