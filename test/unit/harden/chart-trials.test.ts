import { expect, test } from "vitest";
import { findKeys } from "../../../plugin/harden/chart/find-keys.ts";
import { withGeneratedValues } from "../../../plugin/harden/chart/generated.ts";
import { hardenChart } from "../../../plugin/harden/chart/harden-chart.ts";
import { chartPodsOf } from "../../../plugin/harden/chart/pods.ts";
import { unchangedResult } from "../../../plugin/harden/result.ts";
import { startsFromInForce } from "../../../plugin/harden/search/proposals.ts";
import { block, chartFiles, opened } from "./charts.ts";

const CONTEXT = block("securityContext", ".Values.sc", 4);
const WHOLE = {
  spec: block("volumes", ".Values.volumes", 2),
  container: CONTEXT + block("volumeMounts", ".Values.mounts", 4),
};
const FAILS = { type: "none-works", failure: { type: "check" } };

function resultWith(subject, needs, by = "check") {
  const inForce = new Map(
    Object.entries(needs).map(([name, own]) => [
      name,
      { profile: "hardened", ...own, proof: { by, image: "app:1", spec: "0".repeat(32) } },
    ]),
  );
  return unchangedResult({ subject: { ...subject, inForce } }, "hardened", []);
}

/** A cluster in which `works` decides each rendered pod's trial, and a second search finds `other`. */
function hardened(chartParts, needs, { works = () => true, other = needs, mayRun = true, by = "check" } = {}) {
  return opened(chartFiles(chartParts), {}, async (chart) => {
    const subject = {
      object: chart.base[0].object,
      template: chartPodsOf(chart.base)[0].template,
      context: {},
      checks: new Map(),
    };
    const tried = [];
    const runTrials = async (subjects) =>
      subjects.map((each) => {
        tried.push(each);
        if (!each.rendered) return resultWith(each, other);
        return works(each.rendered.spec)
          ? resultWith(each, needs, by === "check" ? by : "none")
          : { problem: FAILS, containers: [] };
      });
    const results = new Map([[0, resultWith(subject, needs, by)]]);
    const task = {
      chart,
      ...(await findKeys(chart)),
      barred: new Map(),
      profile: "hardened",
      results,
      mayRun: () => mayRun,
      runTrials,
    };
    const { values, outcomes } = await hardenChart(task);
    return { values, outcome: outcomes[0], tried };
  });
}

test("what is tried is the pod as the chart renders it with the values", async () => {
  const { values, outcome, tried } = await hardened(WHOLE, { app: { runAsUser: 101 } });
  expect(tried.map(({ rendered }) => rendered.spec.containers[0].securityContext)).toEqual([values.sc]);
  expect(outcome).toMatchObject({ passes: true, gaps: [] });
});

test.for([
  ["a read-only root", ({ readOnlyRootFilesystem }) => !readOnlyRootFilesystem, ["runAsUser", "seccompProfile"]],
  ["another user", ({ runAsUser }) => !runAsUser, ["seccompProfile"]],
  ["anything", () => false, []],
])("a pod that fails with %s gets only what a later trial proves", async ([, works, kept]) => {
  const { values, outcome } = await hardened(
    WHOLE,
    { app: { runAsUser: 101 } },
    { works: (spec) => works(spec.containers[0].securityContext) },
  );
  expect(["readOnlyRootFilesystem", "runAsUser", "seccompProfile"].filter((field) => values.sc?.[field])).toEqual(kept);
  expect(outcome).toMatchObject({ isLockedDown: false, setback: { problem: FAILS } });
});

test("a need that has no key is searched round, and what that forgoes is reported", async () => {
  const needs = { app: { runAsUser: 101, writable: ["/data"] } };
  const { values, outcome, tried } = await hardened({ container: CONTEXT }, needs, {
    other: { app: { profile: "restricted", runAsUser: 101 } },
  });
  expect(tried[0].unavailable.get("app")).toContain("writable");
  expect([values.sc.runAsUser, values.sc.readOnlyRootFilesystem]).toEqual([101, undefined]);
  expect(outcome.gaps.map(({ demand }) => demand.value.mountPath)).toContain("/data");
});

test("values never make a container root where the post-renderer could make it restricted", async () => {
  const other = { app: { profile: "restricted", runAsUser: 0, capabilities: ["CHOWN"] } };
  const { values } = await hardened(
    { container: CONTEXT },
    { app: { runAsUser: 101, writable: ["/data"] } },
    { other },
  );
  expect(Object.keys(values.sc)).toEqual(["allowPrivilegeEscalation", "seccompProfile"]);
});

test("a job that may not run gets values only if they make the very pod that was proved", async () => {
  const whole = await hardened(WHOLE, { app: { runAsUser: 101 } }, { mayRun: false });
  expect([whole.outcome.passes, whole.tried]).toEqual([true, []]);
  const part = await hardened({ container: CONTEXT }, { app: { runAsUser: 101 } }, { mayRun: false });
  expect([part.values, part.outcome.isLockedDown, part.tried]).toEqual([{}, false, []]);
});

test("a proof by permissions does not carry over to a container that gets another's mount", async () => {
  const needs = { app: { runAsUser: 101, writable: ["/data"] }, side: { runAsUser: 101 } };
  const { outcome } = await hardened({ ...WHOLE, containers: ["app", "side"] }, needs, { by: "permissions" });
  expect(outcome.containers.map(({ by }) => by)).toEqual(["permissions", "none"]);
});

test("trials get the release's generated passwords, and the next version's other data", async () => {
  const secret = (password, host) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "s" },
    stringData: { password, host },
  });
  const files = chartFiles({ files: { "templates/s.yaml": JSON.stringify(secret("{{ randAlpha 20 }}", "new")) } });
  const objects = await opened(files, {}, (chart) => withGeneratedValues(chart, [secret("stored", "old")]));
  expect(objects.find(({ kind }) => kind === "Secret").stringData).toEqual({ password: "stored", host: "new" });
});

test("with no key for variables, the second search starts from the same needs without them", async () => {
  const needs = { app: { runAsUser: 101, writable: ["/data"], env: { HOME: "/root" } } };
  const { tried } = await hardened(WHOLE, needs, { other: { app: { ...needs.app, env: undefined } } });
  const start = { inForce: tried[0].inForce.get("app"), unavailable: tried[0].unavailable.get("app"), test: "check" };
  expect(start.inForce).toMatchObject({ writable: ["/data"], env: undefined });
  expect([startsFromInForce(start), startsFromInForce({ ...start, unavailable: ["writable"] })]).toEqual([true, false]);
});
