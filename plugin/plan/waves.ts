import type { V1ValidatingWebhook } from "@kubernetes/client-node";
import { valueAt } from "../../shared/json.ts";
import { holds } from "../../shared/kube/conditions.ts";
import { groupOf, isCustom, isKind, type KubeObject, type Labels, type Ref } from "../../shared/kube/objects.ts";
import { selectsPods } from "../../shared/kube/selector.ts";
import { BLOCKS, isBeforeJob, WORKLOAD } from "../app/app.ts";
import { templateOf } from "../app/templates.ts";
import { type Hook, isWrite, type Plan, type Removal, type Resize, type Step } from "./step.ts";

/**
 * The order of writing; removal goes the other way. Custom resources do not wait for workloads to be ready,
 * since a workload often needs what an operator makes of one, such as a certificate.
 */
export const WAVES = ["definitions", "config", "bindings", "workloads", "webhooks", "custom", "dependents"] as const;
export type Wave = (typeof WAVES)[number];

const WAVE_OF_KIND = new Map<string, Wave>([
  ["Namespace", "definitions"],
  ["CustomResourceDefinition", "definitions"],
  // A user may bind only a role that exists.
  ["RoleBinding", "bindings"],
  ["ClusterRoleBinding", "bindings"],
  ["MutatingWebhookConfiguration", "webhooks"],
  ["ValidatingWebhookConfiguration", "webhooks"],
  ["ValidatingAdmissionPolicyBinding", "webhooks"],
  ["APIService", "webhooks"],
  ["HorizontalPodAutoscaler", "dependents"],
  ["Ingress", "dependents"],
]);

export function waveOf(object: KubeObject): Wave {
  if (isCustom(object)) return object.kind.endsWith("Route") ? "dependents" : "custom";
  // A token Secret is deleted at once if its account is missing, so it comes after accounts.
  if (object.type === "kubernetes.io/service-account-token") return "bindings";
  return WAVE_OF_KIND.get(object.kind) ?? (templateOf(object) ? "workloads" : "config");
}

/** The `before` Jobs, among `jobs`, that this workload waits for. Those of one Workload run in the order written. */
export function blockersOf<Item extends { object: KubeObject }>(step: Item, jobs: Item[]): Item[] {
  const workload = step.object.metadata.annotations?.[WORKLOAD];
  if (!workload) return [];
  const position = isBeforeJob(step.object) ? jobs.findIndex(({ object }) => object === step.object) : jobs.length;
  return jobs.filter(({ object: { metadata } }, index) => {
    const isLaterSibling = metadata.annotations?.[WORKLOAD] === workload && index >= position;
    return !isLaterSibling && metadata.annotations?.[BLOCKS]?.split(",").includes(workload);
  });
}

export function webhooksOf(object: KubeObject): V1ValidatingWebhook[] {
  return waveOf(object) === "webhooks" && Array.isArray(object.webhooks) ? object.webhooks : [];
}

function intercepts(webhook: V1ValidatingWebhook, { ref, resource }: Step): boolean {
  const covers = (names: string[] | undefined, name: string): boolean =>
    (names ?? []).some((one) => [name, "*", "*/*"].includes(one));
  return (webhook.rules ?? []).some(
    (rule) => covers(rule.apiGroups, groupOf(ref.apiVersion)) && covers(rule.resources, resource.plural),
  );
}

function backendsOf(service: { namespace: string; name: string } | undefined, steps: Step[]): Step[] {
  const local = steps.filter(({ ref }) => ref.namespace === service?.namespace);
  const found = local.find(({ ref }) => isKind(ref, "Service") && ref.name === service?.name);
  const selector = valueAt(found?.object, ["spec", "selector"]) as Labels | undefined;
  return local.filter(({ object }) => {
    const labels = isKind(object, "Job.batch", "CronJob.batch") ? undefined : templateOf(object)?.metadata?.labels;
    return selectsPods(selector, labels);
  });
}

/** For a step, the app's own workloads that serve a webhook which intercepts it. */
function interceptorsAmong(steps: Step[]): (step: Step) => Step[] {
  const webhooks = steps
    .flatMap(({ object }) => webhooksOf(object))
    .map((webhook) => ({ webhook, backends: backendsOf(webhook.clientConfig?.service, steps) }));
  return (step) => webhooks.flatMap(({ webhook, backends }) => (intercepts(webhook, step) ? backends : []));
}

function isUnfinishedBeforeJob({ object, action, live }: Step): boolean {
  const isComplete = action === "unchanged" && live && holds(live, "Complete");
  return isBeforeJob(object) && action !== "leave" && !isComplete;
}

/** One stage of a rollout. Each ends before the next begins. */
export type Stage =
  | { type: "apply" | "wait"; steps: Step[] }
  | { type: "resize"; resizes: Resize[] }
  | { type: "prune"; removals: Removal[] }
  | { type: "hooks"; hooks: Hook[] }
  | { type: "before-jobs"; jobs: Step[]; blocked: Step[] };

/** The order in which a plan is carried out, up to the final wait. */
export function stagesOf({ steps, resizes, removals, hooks }: Plan): Stage[] {
  const writesIn = (...waves: Wave[]): Step[] =>
    steps.filter((step) => isWrite(step) && waves.includes(waveOf(step.object)));
  const jobs = steps.filter(isUnfinishedBeforeJob);
  const blocked = writesIn("workloads").filter((step) => blockersOf(step, jobs).length > 0);
  const interceptorsOf = interceptorsAmong(steps);
  const intercepted = writesIn("custom", "dependents").filter((step) => interceptorsOf(step).length > 0);
  const postponed = new Set([...blocked, ...intercepted]);
  const apply = (wave: Wave): Stage => ({
    type: "apply",
    steps: steps.filter((step) => waveOf(step.object) === wave && !postponed.has(step)),
  });
  const makeWay = (isInTheWay: (ref: Ref) => boolean): Stage => ({
    type: "prune",
    removals: removals.filter(({ first, ref }) => first && isInTheWay(ref)),
  });
  return [
    apply("definitions"),
    { type: "wait", steps: writesIn("definitions").filter(({ ref }) => !isKind(ref, "Namespace")) },
    { type: "hooks", hooks: hooks.pre },
    makeWay(({ kind }) => kind === "Service"),
    apply("config"),
    apply("bindings"),
    { type: "resize", resizes },
    makeWay(({ kind }) => kind !== "Service" && kind !== "Ingress"),
    apply("workloads"),
    apply("webhooks"),
    apply("custom"),
    { type: "before-jobs", jobs, blocked },
    makeWay(({ kind }) => kind === "Ingress"),
    apply("dependents"),
    { type: "wait", steps: intercepted.flatMap(interceptorsOf) },
    { type: "apply", steps: intercepted },
  ];
}
