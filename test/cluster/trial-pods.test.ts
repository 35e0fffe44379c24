import fc from "fast-check";
import pLimit from "p-limit";
import { expect, test } from "vitest";
import { planTrials } from "../../plugin/harden/plan.ts";
import { containerNames, whyUnsafe } from "../../plugin/harden/subject.ts";
import { trialPod } from "../../plugin/harden/trials/pod.ts";
import { UID_RANGE } from "../../shared/defaults/context.ts";
import { containersOf } from "../../shared/defaults/pod.ts";
import { PODS, pathOf, SERVICE_ACCOUNTS } from "../../shared/kube/resources.ts";
import { pods } from "../defaults/generate.ts";
import { sharedCluster } from "../harness/index.ts";

const pick = fc.constantFrom;
const hook = pick(
  undefined,
  { sleep: { seconds: 1 } },
  { sleep: { seconds: 20 } },
  { exec: { command: ["true"] } },
  { httpGet: { port: 80 } },
);
const probe = pick(undefined, { tcpSocket: { port: 80 }, successThreshold: 1 }, { exec: { command: ["true"] } });
const RESTART_RULES = [{ action: "Restart", exitCodes: { operator: "In", values: [42] } }];

/** What a trial has to change about a container that keeps running. */
const habits = fc.record({
  lifecycle: fc.record({ postStart: hook, preStop: hook }),
  readinessProbe: probe,
  livenessProbe: probe,
  resizePolicy: pick(undefined, [{ resourceName: "memory", restartPolicy: "RestartContainer" }]),
  command: pick(undefined, ["sh", "-c", "echo $(HOME) $$"]),
  own: pick({}, {}, { restartPolicy: "Never", restartPolicyRules: RESTART_RULES }, { restartPolicy: "Always" }),
});

const awkwardPods = fc
  .tuple(pods, habits, pick("Always", "Always", "OnFailure", "Never"), pick(undefined, 20, 600))
  .map(([pod, { own, ...habit }, restartPolicy, terminationGracePeriodSeconds]) => {
    const [main, ...others] = pod.spec.containers;
    const initContainers = pod.spec.initContainers.map((each) => (each.restartPolicy ? { ...each, ...habit } : each));
    const containers = [{ ...main, ...habit, ...own }, ...others];
    const spec = { ...pod.spec, initContainers, containers, restartPolicy, terminationGracePeriodSeconds };
    return JSON.parse(JSON.stringify({ ...pod, spec }));
  });

function trialsOf(object, context) {
  const subject = { object, template: object, context, checks: new Map(), inForce: new Map() };
  const [plan] = planTrials([subject], [], false);
  const top = { uid: 999, gid: 999, mode: 0o700 };
  const data = plan.scratch.map((volume) => ({ volume, isClaim: true, owners: { top, files: [] } }));
  const blueprint = { ...plan, profile: "hardened", settle: 10_000, timeout: 120_000, data, newClaims: new Map() };
  const needs = containerNames(subject).flatMap((container) => [
    { container, field: "tighten", value: true },
    { container, field: "writable", value: "/var/lib/app" },
    { container, field: "writableCopy", value: "/var/lib/app" },
  ]);
  return {
    survey: trialPod(blueprint, { type: "survey", isLockedDown: false }),
    lockedSurvey: trialPod(blueprint, { type: "survey", isLockedDown: true }),
    control: trialPod(blueprint, { type: "control" }),
    needs: trialPod(blueprint, { type: "needs", needs, isOnNewVolume: false }),
    onNewVolume: trialPod(blueprint, { type: "needs", needs, isOnNewVolume: true }),
  };
}

test("each trial pod of a valid pod is valid", async () => {
  const ns = await (await sharedCluster()).namespace();
  for (const name of ["workload", "quiet"])
    await ns.client.create(pathOf(SERVICE_ACCOUNTS, ns.name), { metadata: { name } });
  const refusalOf = ({ metadata, spec }) =>
    ns.client
      .create(
        pathOf(PODS, ns.name),
        { apiVersion: "v1", kind: "Pod", metadata: { ...metadata, name: "a" }, spec },
        { query: { dryRun: "All" } },
      )
      .then(() => undefined, String);

  const sample = fc.sample(awkwardPods, { seed: 20, numRuns: 250 }).filter((pod) => !whyUnsafe(pod));
  const verdicts = await pLimit(8).map(sample, async (pod) => {
    if (await refusalOf(pod)) return [];
    const trials = Object.entries(trialsOf(pod, {}));
    return Promise.all(
      trials.map(async ([type, trial]) => ({ type, refusal: await refusalOf(trial), pod: JSON.stringify(pod) })),
    );
  });
  expect(
    verdicts
      .flat()
      .filter(({ refusal }) => refusal)
      .slice(0, 3),
  ).toEqual([]);
  expect(verdicts.filter(({ length }) => length > 0).length).toBeGreaterThan(50);
});

test("where OpenShift's anyuid admits a pod, no container of its control or survey has a seccomp profile", () => {
  const context = { namespace: { metadata: { name: "shop", annotations: { [UID_RANGE]: "1000600000/10000" } } } };
  const containers = [{ name: "web", image: "web", securityContext: { runAsUser: 0 } }];
  const { control, survey } = trialsOf(
    { apiVersion: "v1", kind: "Pod", metadata: { name: "web" }, spec: { containers } },
    context,
  );
  const all = [control, survey].flatMap(({ spec }) => containersOf(spec));
  expect(all.map(({ securityContext }) => securityContext.seccompProfile)).toEqual(Array(4).fill(undefined));
});
