import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Decision } from "../shared/defaults/decision.ts";
import type { Informer } from "../shared/kube/informer.ts";
import { FULL_VERSION } from "../shared/version.ts";
import type { Caches } from "./caches.ts";
import type { CertificateStatus } from "./certs/rotator.ts";

/** `invalid` is a request that was no review; `error` is a review that could not be decided. */
export type ReviewResult = "mutated" | "unchanged" | "invalid" | "error";

export interface Metrics {
  registry: Registry;
  admission(result: ReviewResult, seconds?: number): void;
  /** `policies` are those that selected the pod. */
  decided(decisions: readonly Decision[], policies: readonly string[]): void;
}

const RESULTS: readonly ReviewResult[] = ["mutated", "unchanged", "invalid", "error"];

const POLICY_COUNTS = [
  ["reviews", "Reviews of pods that a policy selected."],
  ["changes", "Fields that a policy added or removed."],
  ["warnings", "What a policy could not do to a pod, and warned of."],
] as const;

type PolicyTally = Record<(typeof POLICY_COUNTS)[number][0], number>;

function seconds(milliseconds: number | undefined): number | undefined {
  return milliseconds && milliseconds / 1000;
}

/** Reads values when it is scraped: by the metric's one label, or a single number. */
type Sampler = () => Record<string, number | undefined> | number;

export function createMetrics(caches: Caches, certificates: CertificateStatus): Metrics {
  const registry = new Registry();
  const registers = [registry];

  /** A counter if its name ends in `_total`, as Prometheus has it, else a gauge. */
  function sampled(name: string, help: string, sample: Sampler, label?: string): void {
    const metric: Gauge | Counter = new (name.endsWith("_total") ? Counter : Gauge)({
      name,
      help,
      registers,
      labelNames: label ? [label] : [],
      collect(): void {
        metric.reset();
        const values = sample();
        if (typeof values === "number") metric.inc(values);
        for (const [key, value] of Object.entries(values)) {
          if (label && value !== undefined) metric.inc({ [label]: key }, value);
        }
      },
    });
  }

  function byCache(read: (cache: Informer<unknown>) => number | undefined): Sampler {
    return () => Object.fromEntries(Object.entries(caches.informers).map(([name, cache]) => [name, read(cache)]));
  }

  const admissions = new Counter({
    name: "kubectl_app_admissions_total",
    help: "Reviews, by result.",
    registers,
    labelNames: ["result"],
  });
  for (const result of RESULTS) admissions.inc({ result }, 0);
  const duration = new Histogram({
    name: "kubectl_app_admission_duration_seconds",
    help: "From a review's last byte to its answer.",
    registers,
    buckets: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5],
  });
  // A review makes a dozen decisions, and prom-client checks and hashes the labels of each: they are tallied here.
  const tallies = new Map<string, Record<Decision["action"], number>>();
  const decisions: Counter = new Counter({
    name: "kubectl_app_decisions_total",
    help: "Decisions, by rule and by whether it added, removed or skipped.",
    registers,
    labelNames: ["rule", "action"],
    collect(): void {
      for (const [rule, tally] of tallies) {
        for (const [action, count] of Object.entries(tally)) if (count > 0) decisions.inc({ rule, action }, count);
      }
      tallies.clear();
    },
  });

  const policyTallies = new Map<string, PolicyTally>();
  function tallyOf(policy: string): PolicyTally {
    const tally = policyTallies.get(policy) ?? { reviews: 0, changes: 0, warnings: 0 };
    policyTallies.set(policy, tally);
    return tally;
  }
  /** Every policy has its series from the start, so that a first warning is an increase; a deleted one has none. */
  function byPolicy(read: (name: string) => number): Sampler {
    return () => {
      for (const name of policyTallies.keys()) if (!caches.policies.has(name)) policyTallies.delete(name);
      return Object.fromEntries([...caches.policies.keys()].map((name) => [name, read(name)]));
    };
  }
  for (const [count, help] of POLICY_COUNTS) {
    sampled(
      `kubectl_app_policy_${count}_total`,
      help,
      byPolicy((name) => tallyOf(name)[count]),
      "policy",
    );
  }
  const usable = byPolicy((name) => (caches.policies.get(name)?.policy ? 1 : 0));
  sampled("kubectl_app_policy_ready", "1 if a policy is in use, 0 if it is unusable and skipped.", usable, "policy");

  const expiries: Sampler = () => ({
    serving: seconds(certificates.served?.chain[0]?.notAfter),
    ca: seconds(certificates.served?.bundle[0]?.notAfter),
  });
  const ages = byCache(({ error, heardAt }) => (error ? seconds(heardAt && Date.now() - heardAt) : 0));
  const sizes = byCache(({ items }) => items.size);
  sampled("kubectl_app_certificate_expiry_timestamp_seconds", "When what is in use expires.", expiries, "certificate");
  sampled("kubectl_app_cache_age_seconds", "How long a cache's watch has been down; 0 while it runs.", ages, "cache");
  sampled("kubectl_app_cache_objects", "Objects in a cache.", sizes, "cache");
  sampled("kubectl_app_cache_misses_total", "Reads of the API server during reviews.", () => caches.misses, "cache");
  sampled("kubectl_app_build_info", "The version that runs.", () => ({ [FULL_VERSION]: 1 }), "version");
  // prom-client's default metrics would wake the process a hundred times a second.
  sampled("process_resident_memory_bytes", "Resident memory.", process.memoryUsage.rss);
  sampled("process_cpu_seconds_total", "User and system processor time.", () => {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1e6;
  });

  return {
    registry,
    admission(result, elapsed): void {
      admissions.inc({ result });
      if (elapsed !== undefined) duration.observe(elapsed);
    },
    decided(made, policies): void {
      for (const name of policies) tallyOf(name).reviews++;
      for (const { rule, action, policy, warning } of made) {
        const tally = tallies.get(rule) ?? { add: 0, remove: 0, skip: 0 };
        tally[action]++;
        tallies.set(rule, tally);
        if (policy && action !== "skip") tallyOf(policy).changes++;
        if (policy && warning) tallyOf(policy).warnings++;
      }
    },
  };
}
