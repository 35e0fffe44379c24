import { describe, expect, test } from "vitest";
import { expiredRevisions } from "../../plugin/inventory/history.ts";
import { isUpToDate } from "../../plugin/release/deploy.ts";
import { createInventory } from "../../plugin/release/inventory.ts";
import { nextRevision } from "../../plugin/release/prepare.ts";
import { finishedRevision } from "../../plugin/release/record.ts";
import { keptServing } from "../../plugin/release/rollback.ts";
import { claim, configMap, deployment } from "../harness/apps.ts";
import { owner, plan, step, withMetadata } from "./steps.ts";

const withUid = (object, uid) => ({ live: withMetadata(object, { uid }) });
const conf = (action, uid) => step(configMap("conf"), action, uid && withUid(configMap("conf"), uid));
const recorded = (uid) => [{ ...conf().ref, uid }];

describe("the next revision", () => {
  const release = { app: {}, description: "apply", restarts: {}, edits: [] };
  const first = nextRevision({ revisions: [] }, release, [configMap("a")]).revision;
  test.each([
    ["is the current one, if that is deployed and the same", "deployed", "a", { number: 1, status: "deployed" }, false],
    ["tries a failed one again under its number", "failed", "a", { number: 1, status: "pending" }, true],
    ["is new, if the objects differ", "deployed", "b", { number: 2, status: "pending" }, true],
  ])("%s", (_, status, name, expected, isStored) => {
    const { revision, partsToStore } = nextRevision({ current: 1, revisions: [{ ...first, status }] }, release, [
      configMap(name),
    ]);
    expect(revision).toMatchObject(expected);
    expect(partsToStore !== undefined).toBe(isStored);
  });
});

test.each([
  ["nothing differs", {}, true],
  ["the revision is new", { partsToStore: [] }, false],
  ["an object has drifted", { plan: plan({ steps: [conf("update", "1")] }) }, false],
  ["an object was made again under a new UID", { plan: plan({ steps: [conf("unchanged", "2")] }) }, false],
  ["a dead command left its lock", { state: { inventory: recorded("1"), lock: {} } }, false],
])("whether an app is up to date when %s", (_, differences, expected) => {
  const prepared = {
    plan: plan({ steps: [conf("unchanged", "1")] }),
    state: { inventory: recorded("1"), revisions: [] },
  };
  expect(isUpToDate({ ...prepared, ...differences })).toBe(expected);
});

test.each([
  ["a new object is listed without a UID", [], { steps: [conf("create")] }, [{ uid: undefined }]],
  ["an update keeps the recorded UID", recorded("1"), { steps: [conf("update", "1")] }, [{ uid: "1" }]],
  ["an adopted object is not yet ours", [], { steps: [conf("update", "1")] }, [{ uid: undefined }]],
  ["a removal is marked", recorded("1"), { removals: [conf("prune", "1")] }, [{ dropped: true, kept: undefined }]],
  [
    "a StatefulSet's claim is kept",
    [],
    { removals: [step(claim("c"), "keep", withUid(claim("c"), "1"))] },
    [{ kept: true }],
  ],
  ["what is gone is forgotten", recorded("1"), { staleEntries: recorded("1") }, []],
])("before the first write, %s", (_, stored, fields, expected) => {
  const inventory = createInventory(owner, stored);
  inventory.addPlanned(plan(fields));
  expect(inventory.entries()).toMatchObject(expected);
});

test.each([
  ["pending", { isDeployed: true }, true, { status: "deployed", verified: true }],
  ["pending", { isDeployed: true }, false, { status: "deployed", verified: false }],
  ["pending", { result: "interrupted" }, true, { status: "interrupted" }],
  ["pending", { result: "failed", failure: "refused" }, true, { status: "failed", failure: "refused" }],
  ["pending", { result: "failed", failure: "x", causes: [{ message: "crashed" }] }, true, { failure: "crashed" }],
  ["deployed", { result: "failed" }, true, { status: "deployed" }],
])("a %s revision after %j, waiting: %s", (status, rollout, wait, expected) => {
  const run = { completedJobs: [], wait };
  expect(
    finishedRevision(
      { status, verified: status === "deployed" || undefined, migrations: [] },
      { causes: [], ...rollout },
      run,
    ),
  ).toMatchObject(expected);
});

test.each([
  ["the oldest revision", "+++++++++++", undefined, [1]],
  ["failed revisions before good ones", "++++++++----", undefined, [9, 10]],
  ["never the last good one, nor the newest", "+---", 1, [2, 3]],
  ["down to --history-max", "+++++", 2, [1, 2, 3]],
  ["nothing if that is 0", "++++++++++++", 0, []],
])("the history drops %s", (_, outcomes, historyMax, expected) => {
  const revisions = [...outcomes].map((sign, i) => ({ number: i + 1, status: sign === "+" ? "deployed" : "failed" }));
  const expired = expiredRevisions({ current: revisions.length, revisions, historyMax });
  expect(expired.map(({ number }) => number)).toEqual(expected);
});

test.each([
  ["a pod is older than the failed apply", "2026-01-01", [], true],
  ["every pod is newer", "2026-01-03", [], false],
  ["a Service was cut off", "2026-01-01", [{ type: "selector-changes" }], false],
])("whether a rolled-back app kept serving when %s", (_, creationTimestamp, notes, expected) => {
  const managedFields = [{ manager: owner.manager, operation: "Apply", time: "2026-01-02" }];
  const web = step(deployment("web"), "update", { live: { metadata: { managedFields } } });
  const healths = [{ ref: web.ref, pods: [{ metadata: { creationTimestamp } }] }];
  expect(keptServing(plan({ steps: [web], notes }), healths)).toBe(expected);
});
