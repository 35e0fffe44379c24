import type { KubeObject } from "../../../shared/kube/objects.ts";
import { NEEDS } from "../../../shared/policy/needs.ts";
import { BLOCKS } from "../../app/app.ts";
import { derivedName, headlessName } from "../../app/names.ts";
import { merge } from "../../input/merge.ts";
import { inherit, rawForJobs } from "../inherit.ts";
import type { Spec } from "../schema/workload.ts";
import { entriesOf, object, type ResolvedWorkload, selectorLabelsOf, typeOf, unlessEmpty } from "../workload.ts";
import { podOf } from "./pod.ts";
import { rolloutOf } from "./rollout.ts";
import { storageClaimsOf } from "./volumes.ts";

/** The object that runs the Workload's pods, after the ConfigMaps that they need. */
export function expandController(workload: ResolvedWorkload): KubeObject[] {
  const { name, spec } = workload;
  const { template, configMaps } = podOf(workload);
  const selector = { matchLabels: selectorLabelsOf(name, workload.app) };
  const replicas = spec.autoscale ? undefined : (spec.replicas ?? 1);
  const job = { backoffLimit: 2, template };
  // With no probe, a pod is ready for a moment before it crashes, and the rollout would remove a good pod meanwhile.
  const minReadySeconds = template.spec.containers[0]?.readinessProbe ? undefined : 3;
  const specs = {
    Deployment: { replicas, selector, minReadySeconds, strategy: rolloutOf(spec), template },
    StatefulSet: {
      replicas,
      selector,
      serviceName: headlessName(name),
      podManagementPolicy: "Parallel",
      updateStrategy: rolloutOf(spec),
      template,
      volumeClaimTemplates: unlessEmpty(storageClaimsOf(spec).map((claim) => claim.template)),
    },
    DaemonSet: { selector, updateStrategy: rolloutOf(spec), template },
    Job: job,
    CronJob: {
      schedule: spec.schedule,
      timeZone: spec.timeZone,
      concurrencyPolicy: "Forbid",
      jobTemplate: { metadata: { labels: selector.matchLabels }, spec: job },
    },
  };
  const kind = typeOf(spec);
  return [...configMaps, object(kind.endsWith("Job") ? "batch/v1" : "apps/v1", kind, name, { spec: specs[kind] })];
}

/** The `before` Jobs. Their pods go by the Job's name, which keeps them out of the Workload's Service and budget. */
export function beforeJobsOf(workload: ResolvedWorkload, blocked: string[]): KubeObject[] {
  const { waitFor, podLabels, resources } = workload.spec;
  // The needs annotation is not inherited: it names the Workload's containers, which a job does not have.
  const { [NEEDS]: _, ...podAnnotations } = workload.spec.podAnnotations ?? {};
  const raw = rawForJobs(workload.spec);
  return entriesOf(workload.spec.before).flatMap(([key, { retries = 0, timeoutSeconds, ...own }]) => {
    const name = derivedName(workload.name, key);
    const spec: Spec = {
      ...own,
      type: "Job",
      waitFor,
      podLabels,
      podAnnotations,
      // What suits the Workload's program says nothing about another image.
      resources: own.resources ?? (own.image ? undefined : resources),
      container: merge(raw.container, own.container),
      pod: merge(raw.pod, own.pod),
    };
    const { template, configMaps } = podOf({ ...workload, ...inherit(workload, { name, spec }) }, workload.name);
    const job = { backoffLimit: retries, activeDeadlineSeconds: timeoutSeconds, template };
    return [...configMaps, object("batch/v1", "Job", name, { spec: job }, { [BLOCKS]: blocked.join(",") })];
  });
}
