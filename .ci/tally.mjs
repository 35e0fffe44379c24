// tally.mjs REPORT_DIRECTORY [FAILED_STEP...]: sums up Vitest's reports. A tier in which nothing passed is a failure.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";

const [directory, ...failedSteps] = process.argv.slice(2);
const tests = readdirSync(directory)
  .filter((name) => name.endsWith(".json"))
  .flatMap((name) => JSON.parse(readFileSync(join(directory, name), "utf8")).testResults)
  .flatMap(({ name, status, assertionResults }) => {
    const failedOutsideTests = status === "failed" && !assertionResults.some((test) => test.status === "failed");
    const results = failedOutsideTests ? [...assertionResults, { status, fullName: "set-up" }] : assertionResults;
    return results.map((test) => ({ ...test, file: relative(".", name) }));
  });

const titleOf = ({ file, fullName }) => `${file}: ${fullName}`;
const passed = tests.filter(({ status }) => status === "passed");
const failures = tests.filter(({ status }) => status === "failed").map(titleOf);
// A test step that failed is already counted, by its tests.
const explained = failures.length > 0;
failures.push(...failedSteps.filter((step) => !(explained && step.startsWith("test"))).map((step) => `step ${step}`));
for (const tier of ["unit", "cluster", "long", "node"]) {
  if (!passed.some(({ file }) => file.startsWith(`test/${tier}/`))) failures.push(`the ${tier} tier did not run`);
}

// Tests that read the corpus skip where it is absent. With it there, no test has a reason to skip.
const skipped = tests.filter(({ status }) => status !== "passed" && status !== "failed").map(titleOf);
if (existsSync("../shared")) failures.push(...skipped.map((title) => `${title} (skipped)`));
else for (const title of skipped) console.log(`SKIPPED without ../shared: ${title}`);

for (const failure of failures) console.log(`FAILED ${failure}`);
console.log(`${passed.length} passed, ${failures.length} failed`);
process.exitCode = failures.length > 0 ? 1 : 0;
