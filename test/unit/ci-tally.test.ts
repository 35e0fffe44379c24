import { expect, test } from "vitest";
import { repoPath, run, tempDir } from "../harness/index.ts";

const file = (tier, status, ...tests) => ({
  name: repoPath("test", tier, "a.test.ts"),
  status,
  assertionResults: tests.map((each) => ({ status: each, fullName: "it" })),
});
const two = [file("unit", "passed", "passed"), file("cluster", "passed", "passed")];
const three = [...two, file("node", "passed", "passed")];

test.each([
  ["every tier passes", three, [], 0, "3 passed, 0 failed"],
  ["a tier is skipped", [...two, file("node", "passed", "skipped")], [], 1, "2 passed, 1 failed"],
  ["a test fails", [...three, file("node", "failed", "failed")], ["test:node"], 1, "3 passed, 1 failed"],
  ["a file does not load", [...three, file("node", "failed")], ["test:node"], 1, "3 passed, 1 failed"],
  ["Vitest fails outside any test", three, ["test"], 1, "3 passed, 1 failed"],
  ["lint fails", three, ["lint"], 1, "3 passed, 1 failed"],
])("CI's last line and exit code tell when %s", async (_, testResults, failedSteps, code, line) => {
  const reports = tempDir({ "test.json": JSON.stringify({ testResults }) });
  const result = await run(process.execPath, [".ci/tally.mjs", reports, ...failedSteps], { cwd: repoPath() });
  expect([result.code, result.stdout.trim().split("\n").at(-1)]).toEqual([code, line]);
});
