import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { CONFIG_MAPS } from "../../../shared/kube/resources.ts";
import { configMap, deployment, manifests } from "../../harness/apps.ts";
import { ok, sharedCluster, startProxy } from "../../harness/index.ts";
import { FAULTS, SILENCE, stateOf } from "./faults.ts";

vi.setConfig({ maxConcurrency: 8 });

/** Set FAULT_ROUNDS for a longer search. Each round meets every fault at other requests. */
const ROUNDS = Number(process.env.FAULT_ROUNDS ?? 1);
const SEED = Number(process.env.FAULT_SEED ?? 1);

const cluster = await sharedCluster();
const version = (key) =>
  manifests([
    configMap("shared", { key }),
    configMap(`only-${key}`),
    deployment("web", { spec: { replicas: 0 }, container: { args: [key] } }),
  ]);

/** Each starts where the one before it ends. */
const STEPS = [
  { line: "apply shop -f -", stdin: version("b"), result: "ready", leaves: ["only-b", "shared=b"] },
  { line: "rollback shop 1", result: "ready", leaves: ["only-a", "shared=a"] },
  { line: "delete shop", result: "deleted", leaves: [] },
];

async function contentOf(ns) {
  const maps = await ns.list(CONFIG_MAPS, "applyset.kubernetes.io/part-of");
  return maps.map(({ metadata: { name }, data }) => (name === "shared" ? `shared=${data.key}` : name));
}

async function installed() {
  const ns = await cluster.namespace();
  await ok(ns.app("apply shop -f -", { stdin: version("a") }));
  return ns;
}

/** Runs a step through a proxy that asks `judge` about the index of each request. */
async function runStep(ns, { line, stdin }, judge, timeout = "2m") {
  const proxy = await startProxy(ns);
  let index = 0;
  proxy.intercept = () => judge(index++);
  const { code, stdout, stderr } = await proxy.app(`${line} -o json --timeout ${timeout}`, { stdin });
  return { code, stderr, outcome: JSON.parse(stdout), requests: proxy.requests };
}

const requestCounts: number[] = [];
const clean = await installed();
for (const step of STEPS) requestCounts.push((await runStep(clean, step, () => undefined)).requests.length);

/** For each fault and round, the index of the request that it first meets in each step. */
function cases(faults: string[], seed: number): [string, number[]][] {
  const points = fc.noBias(fc.tuple(...requestCounts.map((count) => fc.nat(count - 1))));
  return fc
    .sample(points, { seed, numRuns: ROUNDS * faults.length })
    .map((at, run) => [faults[run % faults.length], at]);
}

describe.concurrent("apply, rollback and delete", () => {
  test.for(cases(Object.keys(FAULTS), SEED))("end whole after %s, twice from request %j", async ([fault, points]) => {
    const ns = await installed();
    for (const [number, step] of STEPS.entries()) {
      const judge = (index) => ([0, 1].includes(index - points[number]) ? FAULTS[fault] : undefined);
      const { code, stderr, outcome } = await runStep(ns, step, judge);
      expect({ code, result: outcome.result }, stderr).toEqual({ code: 0, result: step.result });
      expect(await contentOf(ns)).toEqual(step.leaves);
      const state = await stateOf(ns);
      expect(state?.lock).toBeUndefined();
      expect(state?.revisions.map(({ status }) => status)).toEqual(
        step.result === "deleted" ? undefined : Array(number + 2).fill("deployed"),
      );
    }
  });

  const lasting = { ...FAULTS, silence: SILENCE };
  const outages = cases(Object.keys(lasting), SEED + 1).map(([fault, points], run) => {
    const number = (run + Math.floor(run / Object.keys(lasting).length)) % STEPS.length;
    return [STEPS[number].line, fault, points[number], number];
  });
  test.for(outages)("%s tells where it stopped when %s lasts from request %i", async ([, fault, point, number]) => {
    const ns = await installed();
    for (const { line, stdin } of STEPS.slice(0, number)) await ok(ns.app(line, { stdin }));
    const [step, before] = [STEPS[number], await contentOf(ns)];
    const { code, stderr, outcome } = await runStep(
      ns,
      step,
      (index) => (index < point ? undefined : lasting[fault]),
      "2s",
    );
    const [after, state] = [await contentOf(ns), await stateOf(ns)];

    expect(stderr).not.toMatch(/unexpected/);
    // The number of requests varies a little, so the fault may have come after the last.
    expect([code, outcome.result], stderr).toEqual(code === 0 ? [0, step.result] : [1, "failed"]);
    if (code === 0) expect(after).toEqual(step.leaves);
    else expect(outcome.failure).toBeTruthy();
    if (!outcome.changes) expect(after).toEqual(before);
    const present = after.map((name) => name.split("=")[0]);
    for (const { name, action } of outcome.changes?.filter(({ kind }) => kind === "ConfigMap") ?? []) {
      expect(present.includes(name), `${name} was ${action}`).toBe(!["pruned", "deleted"].includes(action));
    }
    // The lock cannot be freed through a dead link, but the command has to say so.
    if (state?.lock) expect(stderr).toContain("expires within 15 s");

    await ok(ns.app(`${step.line} --steal-lock ${step.result === "deleted" ? "--ignore-not-found" : ""}`, step));
    expect(await contentOf(ns)).toEqual(step.leaves);
  });
});
