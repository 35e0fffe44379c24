import { join } from "node:path";
import { expect, test } from "vitest";
import { repoPath, run, tempDir } from "../harness/index.ts";

const file = (tier, status, ...tests) => ({
  name: `test/${tier}/a.test.ts`,
  status,
  assertionResults: tests.map((each) => ({ status: each, fullName: "it" })),
});
const controlPlane = [
  file("unit", "passed", "passed"),
  file("cluster", "passed", "passed"),
  file("long", "passed", "passed"),
];
const all = [...controlPlane, file("node", "passed", "passed")];

/** The exit code and the last line, in a checkout with these files beside it. */
async function tally(testResults, failedSteps, beside = {}) {
  const cwd = join(tempDir({ "checkout/test.json": JSON.stringify({ testResults }), ...beside }), "checkout");
  const { code, stdout } = await run(process.execPath, [repoPath(".ci/tally.mjs"), ".", ...failedSteps], { cwd });
  return [code, stdout.trim().split("\n").at(-1)];
}

test.each([
  ["every tier passes", all, [], 0, "4 passed, 0 failed"],
  ["a tier is skipped", [...controlPlane, file("node", "passed", "skipped")], [], 1, "3 passed, 1 failed"],
  ["a test fails", [...all, file("node", "failed", "failed")], ["test:node"], 1, "4 passed, 1 failed"],
  ["a file does not load", [...all, file("node", "failed")], ["test:node"], 1, "4 passed, 1 failed"],
  ["Vitest fails outside any test", all, ["test"], 1, "4 passed, 1 failed"],
  ["lint fails", all, ["lint"], 1, "4 passed, 1 failed"],
])("CI's last line and exit code tell when %s", async (_, testResults, failedSteps, code, line) => {
  expect(await tally(testResults, failedSteps)).toEqual([code, line]);
});

test("a skipped test fails CI only where ../shared exists", async () => {
  const testResults = [...all, file("unit", "passed", "skipped")];
  expect(await tally(testResults, [])).toEqual([0, "4 passed, 0 failed"]);
  expect(await tally(testResults, [], { "shared/README.md": "" })).toEqual([1, "4 passed, 1 failed"]);
});
