import { expect, test } from "vitest";
import { assess, assessInService } from "../../plugin/health/assess.ts";
import { createSnapshot } from "../../plugin/health/snapshot.ts";

const template = (image: string) => ({ spec: { restartPolicy: "Never", containers: [{ name: "main", image }] } });
const ownedBy = (uid: string) => [{ uid, controller: true }];
const cronJob = (spec = {}) => ({
  apiVersion: "batch/v1",
  kind: "CronJob",
  metadata: { name: "backup", uid: "backup", creationTimestamp: "2026-01-05" },
  spec: {
    schedule: "@daily",
    concurrencyPolicy: "Forbid",
    jobTemplate: { spec: { template: template("new") } },
    ...spec,
  },
});

const STATES = {
  stuck: ["Pending", { waiting: { reason: "ErrImagePull", message: "not found" } }],
  working: ["Running", { running: {} }],
  Failed: ["Failed", { terminated: { exitCode: 1 } }],
  Complete: ["Succeeded", { terminated: { exitCode: 0 } }],
};

function run(how: keyof typeof STATES, day: number, image = "new") {
  const [phase, state] = STATES[how];
  const name = `run-${day}`;
  const metadata = { name, uid: name, creationTimestamp: `2026-01-0${day}`, ownerReferences: ownedBy("backup") };
  const status = { conditions: [{ type: how, status: "True" }] };
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: `${name}-x`, ownerReferences: ownedBy(name) },
    ...template(image),
    status: { phase, containerStatuses: [{ name: "main", restartCount: 0, state }] },
  };
  return [{ apiVersion: "batch/v1", kind: "Job", metadata, spec: { template: template(image) }, status }, pod];
}

test.each([
  ["no run yet", {}, [], /^scheduled @daily$/, undefined],
  ["a run at work", {}, run("working", 6), /^scheduled @daily$/, undefined],
  ["a run that cannot start", {}, run("stuck", 6), /job\/run-6 is stuck, and blocks later runs/, "ImagePull"],
  [
    "a failed run",
    {},
    [...run("Complete", 6), ...run("Failed", 7)],
    /^scheduled @daily; its last run, job\/run-7, failed$/,
    "Crash",
  ],
  ["a success after it", {}, [...run("Failed", 6), ...run("Complete", 7)], /^scheduled @daily$/, undefined],
  ["a failed run of an earlier template", {}, run("Failed", 4, "old"), /before the template changed/, undefined],
  ["a failed run that a webhook changed", {}, run("Failed", 6, "mirrored"), /failed$/, "Crash"],
  ["suspended after a failed run", { suspend: true }, run("Failed", 6), /^suspended; .* failed$/, undefined],
])("a CronJob is as well as its runs, which never hold up an apply: %s", (_, spec, runs, summary, reason) => {
  const object = cronJob(spec);
  const snapshot = createSnapshot([object, ...runs], []);
  const health = assessInService(object, snapshot);
  expect(health.summary).toMatch(summary);
  expect(health.causes[0]?.reason).toBe(reason);
  expect(health.state === "ready").toBe(reason === undefined);
  expect(assess(object, snapshot)).toMatchObject({ state: "ready", causes: [] });
});
