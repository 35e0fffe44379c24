import * as z from "zod";
import { isWaitTarget } from "../../../shared/defaults/rules/wait-for.ts";
import { clusterPermissions, permissions, security, serviceAccount } from "./access.ts";
import { process, serving, sidecar } from "./container.ts";
import { certificate, config, registry, secrets, storage } from "./data.ts";
import { expose, service } from "./network.ts";
import { annotations, count, fields, filled, label, labelMap, optional, positive, raw } from "./parts.ts";

const strategyType = z.enum(["RollingUpdate", "Recreate", "OnDelete"]);
const share = z.union([count, z.string().regex(/^\d+%$/, "must be a number or a percentage such as 25%")]);
const strategy = fields({
  type: optional(strategyType, "Recreate is for Deployments, OnDelete for StatefulSets and DaemonSets."),
  maxSurge: optional(share, "Extra pods during a rollout, for Deployments and DaemonSets."),
  maxUnavailable: optional(share, "Missing pods during a rollout, for Deployments and DaemonSets."),
  partition: optional(count, "For StatefulSets: only pods from this ordinal up are updated."),
});

const autoscale = fields({
  min: optional(positive, "The fewest replicas. Default: 1."),
  max: positive.describe("The most replicas."),
  cpu: optional(
    positive,
    "The CPU use to aim for, in percent of the request. Default: 80, if there is no other target.",
  ),
  memory: optional(positive, "The memory use to aim for, in percent of the request."),
  metrics: optional(z.array(raw), "Further metrics, as a HorizontalPodAutoscaler has them."),
  behavior: optional(raw, "How fast to scale, as a HorizontalPodAutoscaler has it."),
});

// A name of digits alone would lose its place in the order: JavaScript puts such keys first.
const memberName = label.regex(/\D/, "must not be a number");
const sidecars = optional(
  z.record(memberName, sidecar),
  "Native sidecars by name. They start in order before the main container, each once the last has passed its `health`, and stop after it. Their ports join the Service.",
);
const pod = optional(raw, "Any field of a Kubernetes pod spec, merged last.");

const job = fields({
  ...process,
  retries: optional(count, "Further tries after a failure. Default: 0."),
  timeoutSeconds: optional(positive, "Fail after this long."),
  sidecars,
  pod,
});

const { image, command, args, env, envFrom, resources, files, mounts, container } = process;

export const specSchema = fields({
  image,
  command,
  args,
  env,
  envFrom,
  resources,
  type: optional(
    z.enum(["Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"]),
    "Default: StatefulSet with `storage`, CronJob with `schedule`, else Deployment.",
  ),
  schedule: optional(
    z.string().regex(/^(@\w+( \S+)?|(\S+ +){4}\S+)$/, 'must be five cron fields, such as "0 3 * * *", or @daily'),
    "When a CronJob runs. A run is skipped while the last is still going, and tried three times.",
  ),
  timeZone: optional(filled, "The time zone of `schedule`. Default: the cluster's."),
  replicas: optional(
    count,
    "How many pods. Default: 1. More than one gives a disruption budget and a soft spread over nodes and zones. `pod: {topologySpreadConstraints: null}` leaves the spread to the scheduler.",
  ),
  autoscale: optional(autoscale, "A HorizontalPodAutoscaler, in place of `replicas`."),
  strategy: optional(
    z.union([strategyType, strategy]),
    "How pods are replaced. By default a Deployment rolls with none unavailable, and a pod behind a Service serves on for five seconds while traffic moves away. A single replica that mounts a claim of the app which only one node can mount is recreated.",
  ),
  ports: serving.ports,
  service,
  expose,
  health: serving.health,
  files,
  mounts,
  storage,
  config,
  secrets,
  registry,
  certificate,
  permissions,
  clusterPermissions,
  serviceAccount,
  waitFor: optional(
    z.array(z.string().refine(isWaitTarget, "must be HOST:PORT or an HTTP URL, such as db:5432")),
    "What must answer before its containers start: `HOST:PORT`, or an HTTP URL.",
  ),
  init: optional(
    z.record(memberName, fields(process)),
    "Init containers by name. They run in order, once the sidecars have started.",
  ),
  sidecars,
  before: optional(
    z.record(memberName, job),
    "Jobs by name that must succeed, one after another, before this Workload's new pods roll out. They run when they or its pods change. They have its image, env, mounts, account and `waitFor`, and are not behind its Service.",
  ),
  extends: optional(
    label,
    "Another Workload of the app, whose image, env, files, mounts, certificate, registry, security and account this one starts from, and whose `before` jobs it waits for. It can replace an inherited variable or path, but not remove one.",
  ),
  security,
  enabled: optional(
    z.boolean(),
    "`false` leaves the Workload and all its objects out, as in an overlay for one environment. `apply` then removes those that it had made, but keeps their data.",
  ),
  labels: optional(labelMap, "Labels for each object that the Workload gives."),
  annotations: optional(annotations, "Annotations for each object that the Workload gives."),
  podLabels: optional(labelMap, "Labels for its pods."),
  podAnnotations: optional(annotations, "Annotations for its pods."),
  container,
  pod,
  patches: optional(
    z.record(z.string(), raw),
    "Any field of the objects that it gives, merged last. `KIND` means the one with the Workload's name, or else each of that kind; `KIND/NAME` picks one.",
  ),
});

export const workloadSchema = fields({
  apiVersion: z.literal("kubectl-app.dev/v1").describe("The version of this format."),
  kind: z.literal("Workload").describe("A short form that `kubectl app` expands to Kubernetes objects."),
  metadata: fields({
    name: label.describe("Names its objects. A later document of the same name is an overlay."),
    namespace: optional(label, "Default: the app's."),
    labels: optional(labelMap, "The same as `spec.labels`."),
    annotations: optional(annotations, "The same as `spec.annotations`."),
  }).describe("The Workload's name."),
  spec: optional(specSchema, "What to run."),
});

export type Spec = z.output<typeof specSchema>;
